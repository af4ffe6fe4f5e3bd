//! Places the objects whose addresses are taken in arrays of words, called regions.
//!
//! Objects share a region only if one access may touch them both. An address in a region has the region's tag as its
//! high word, and `BIAS` plus its byte offset as its low word. No device has such an address.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;
use vkfp_ir::spv::{self, StorageClass};
use vkfp_ir::{Error, FuncId, Globals, Meta, Module, Result, Stack, Type, Value};

use super::super::calls::Calls;
use super::super::data::{Constants, Scalar};
use super::super::expr::Expr;
use super::super::flat::{self, Access, Addresses};
use super::super::points_to::{Object, PointsTo};

/// Keeps the low word from wrapping when a pointer steps a little outside its object.
pub const BIAS: u32 = 1 << 30;
/// Bytes in a region. Drivers copy constant data for each invocation.
const REGION_SIZE: u32 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Private = 1,
    Workgroup = 2,
    Constant = 3,
}

impl Space {
    /// The low bits of a tag tell the regions of one space apart.
    const NUMBER_BITS: u32 = 22;

    fn tag(self, number: u32) -> u32 {
        0x7e00_0000 | (self as u32) << Self::NUMBER_BITS | number & ((1 << Self::NUMBER_BITS) - 1)
    }

    pub fn holds(self, address: Expr<'_>) -> Expr<'_> {
        (address.halves()[1] >> u64::from(Self::NUMBER_BITS)).equals(u64::from(self.tag(0) >> Self::NUMBER_BITS))
    }
}

pub struct Region {
    pub space: Space,
    pub tag: u32,
    /// In bytes, with the stack.
    pub size: u32,
    members: Vec<Object>,
    /// The array, once something needs it.
    words: Option<Value>,
    /// Where recursive functions have variables here: the variable that holds the first free address.
    pub stack_top: Option<Value>,
    /// The bytes that each activation of a recursive function takes.
    pub frames: FxHashMap<FuncId, u32>,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub region: usize,
    /// From the start of the region, or else of the function's frame.
    pub offset: u32,
}

#[derive(Default)]
pub struct Regions {
    pub all: Vec<Region>,
    pub places: FxHashMap<Object, Place>,
    /// The bytes of all stacks.
    pub stack_size: u32,
}

struct Member {
    space: Space,
    size: u32,
    align: u32,
    /// An earlier member of the same region, or itself.
    leader: usize,
}

impl Regions {
    pub fn new(
        module: &mut Module,
        constants: &mut Constants,
        points_to: &PointsTo,
        calls: &Calls,
        stack: Stack,
    ) -> Result<Self> {
        let mut members = members(module, constants, points_to, calls)?;
        for (id, function) in module.functions.iter().filter(|&(id, _)| points_to.reaches(id)) {
            function.body.each_inst(|inst| {
                let (Some(access), Some(address)) = (Access::of(inst), inst.value(0)) else { return };
                let objects = points_to.of(id, address).iter().map(|place| place.0);
                let shared = |object: &Object| !matches!(object, Object::Data(it) if constants.arguments.contains(it));
                let touched = objects.filter(|&object| points_to.allows(access.class, object)).filter(shared);
                // Constants lie at the same addresses in every kernel, since one may leave them in a buffer for another.
                unite(&mut members, touched, |space| space == Space::Constant || calls.is_live(id));
            });
        }
        let mut regions = Self::default();
        let mut groups: IndexMap<usize, Vec<Object>> = IndexMap::new();
        for index in 0..members.len() {
            groups.entry(leader(&mut members, index)).or_default().extend(members.get_index(index).map(|it| *it.0));
        }
        for group in groups.into_values() {
            regions.add(&mut module.globals, group, &members, calls, stack)?;
        }
        for &variable in &constants.arguments {
            if let Some(place) = regions.places.get(&Object::Data(variable)) {
                regions.all[place.region].words = Some(variable);
            }
        }
        Ok(regions)
    }

    fn add(
        &mut self,
        globals: &mut Globals,
        group: Vec<Object>,
        members: &IndexMap<Object, Member>,
        calls: &Calls,
        stack: Stack,
    ) -> Result<()> {
        let (region, space) = (self.all.len(), members[&group[0]].space);
        let align = group.iter().map(|object| members[object].align).max().unwrap_or(4);
        let too_large =
            |what: &str| Error::limit(format!("{what} more than {REGION_SIZE} bytes; pass such data in a buffer"));
        let (mut size, mut frames) = (0u32, FxHashMap::default());
        for &object in &group {
            let end = match object {
                Object::Variable(function, _) if calls.is_recursive(function) => frames.entry(function).or_insert(0),
                _ => &mut size,
            };
            let offset = end.next_multiple_of(members[&object].align);
            *end = offset + members[&object].size.max(1).next_multiple_of(4);
            if *end > REGION_SIZE && space != Space::Constant || *end >= BIAS {
                return Err(too_large("variables take"));
            }
            self.places.insert(object, Place { region, offset });
        }
        frames.values_mut().for_each(|frame| *frame = frame.next_multiple_of(align));
        let mut stack_top = None;
        if !frames.is_empty() {
            size = size.next_multiple_of(align);
            let bottom = globals.u32(BIAS + size);
            stack_top =
                Some(globals.variable(StorageClass::Private, Type::U32, Some(bottom), Meta::named("data_stack_top")));
            let level = calls.heaviest_level(|function| frames.get(&function).map_or(0, |&frame| frame.into()));
            let bytes = match stack {
                Stack::Depth(depth) => level.saturating_mul(u64::from(depth) + 1),
                Stack::Bytes(bytes) => level + u64::from(bytes & !3),
            };
            let bytes = bytes.min((BIAS / 2).into()) as u32;
            (size, self.stack_size) = (size + bytes, self.stack_size.saturating_add(bytes));
        }
        let number =
            if let Object::Data(first) = group[0] { first.global().map_or(0, |id| id.0) } else { region as u32 };
        self.all.push(Region { space, tag: space.tag(number), size, members: group, words: None, stack_top, frames });
        Ok(())
    }

    /// The two words of an address in a module-scope variable, or of a function.
    pub fn pointer(&self, globals: &mut Globals, pointer: Scalar) -> [Value; 2] {
        let numbers = match pointer {
            Scalar::Function(function) => return [globals.address_of(Type::U32, function), globals.u32(0)],
            Scalar::Address(variable, offset) => self.places.get(&Object::Data(variable)).map_or([0; 2], |place| {
                [(BIAS + place.offset).wrapping_add(offset as u32), self.all[place.region].tag]
            }),
            Scalar::Bits(bits) => [bits as u32, (bits >> 32) as u32],
            Scalar::Open(_) => [0; 2],
        };
        numbers.map(|number| globals.u32(number))
    }

    /// The region's array.
    pub fn words(&mut self, globals: &mut Globals, constants: &mut Constants, index: usize) -> Result<Value> {
        let region = &self.all[index];
        if let Some(words) = region.words {
            return Ok(words);
        }
        let ty = globals.array_type(Type::U32, region.size / 4);
        let (class, name, initial) = match region.space {
            Space::Private => (StorageClass::Private, "private_memory", None),
            Space::Workgroup => (StorageClass::Workgroup, "local_memory", None),
            Space::Constant => {
                let image = self.image(globals, constants, region)?;
                (StorageClass::Private, "constant_memory", Some(globals.composite(ty, image)))
            }
        };
        Ok(*self.all[index].words.insert(globals.variable(class, ty, initial, Meta::named(name))))
    }

    fn image(&self, globals: &mut Globals, constants: &mut Constants, region: &Region) -> Result<Vec<Value>> {
        // One instruction holds the words, and its length has 16 bits.
        const SIZE: u32 = 4 * (0xffff - 3);
        if region.size > SIZE {
            return Err(Error::limit(format!(
                "constant tables take {} bytes, and the limit is {SIZE}; pass them in a buffer",
                region.size
            )));
        }
        let mut image = vec![globals.u32(0); region.size as usize / 4];
        for &object in &region.members {
            let Object::Data(variable) = object else { continue };
            let (data, words) =
                (constants.data(globals, variable)?, &mut image[self.places[&object].offset as usize / 4..]);
            for (word, offset) in words.iter_mut().zip((0..data.bytes.len() as u32).step_by(4)) {
                *word = globals.u32(data.plain(offset, 4) as u32);
            }
            for (&offset, &pointer) in &data.pointers {
                if offset % 4 != 0 {
                    return Err(Error::unsupported(format!(
                        "`{}` is packed so that a pointer in it is not aligned",
                        data.name
                    )));
                }
                words[offset as usize / 4..][..2].copy_from_slice(&self.pointer(globals, pointer));
            }
        }
        Ok(image)
    }
}

/// Every object that needs an address, with module-scope variables first and in the module's order.
fn members(
    module: &Module,
    constants: &mut Constants,
    points_to: &PointsTo,
    calls: &Calls,
) -> Result<IndexMap<Object, Member>> {
    let mut members = IndexMap::new();
    let mut add = |object, space, size, align: u32| {
        let leader = members.len();
        members.insert(object, Member { space, size, align: align.clamp(4, 4096).next_power_of_two(), leader });
    };
    let (mut named, mut escaped) = (IndexSet::new(), Vec::new());
    for (id, function) in module.functions.iter().filter(|&(id, _)| calls.is_live(id)) {
        function.body.each_use(&mut |value| named.extend(points_to.data.contains_key(&value).then_some(value)));
        let escapes = Addresses::new(&module.globals, function).escapes(function);
        let variables =
            function.locals.variables.iter().filter(|variable| variable.local().is_some_and(|index| escapes[index]));
        escaped.extend(variables.map(|&variable| (id, variable)));
    }
    let mut data: Vec<Value> = points_to.data.keys().copied().collect();
    data.sort();
    for variable in data {
        let data = constants.data(&module.globals, variable)?;
        match data.class {
            StorageClass::Workgroup if !named.contains(&variable) => {}
            StorageClass::Input => {}
            StorageClass::Workgroup => add(Object::Data(variable), Space::Workgroup, data.size, data.align),
            _ => add(Object::Data(variable), Space::Constant, data.size, data.align),
        }
    }
    for (id, variable) in escaped {
        let function = &module.functions[id];
        let align = function.locals.meta(variable).and_then(|meta| meta.literal(spv::Decoration::Alignment));
        add(
            Object::Variable(id, variable),
            Space::Private,
            flat::variable_size(&module.globals, function, variable),
            align.unwrap_or(4),
        );
    }
    Ok(members)
}

fn leader(members: &mut IndexMap<Object, Member>, mut index: usize) -> usize {
    while members[index].leader != index {
        members[index].leader = members[members[index].leader].leader;
        index = members[index].leader;
    }
    index
}

/// Puts the objects of each space that `counts` in one region.
fn unite(
    members: &mut IndexMap<Object, Member>,
    objects: impl Iterator<Item = Object>,
    counts: impl Fn(Space) -> bool,
) {
    let mut firsts: FxHashMap<Space, usize> = FxHashMap::default();
    for object in objects {
        let Some((index, _, &Member { space, .. })) = members.get_full(&object).filter(|it| counts(it.2.space)) else {
            continue;
        };
        let (first, other) = (leader(members, *firsts.entry(space).or_insert(index)), leader(members, index));
        members[first.max(other)].leader = first.min(other);
    }
}
