//! Turns variables into values.
//!
//! Needs: a variable that is only loaded, stored and indexed, and indexed dynamically only within a vector.
//! Structs and small arrays are split, so that each member is live on its own.
//!
//! ```text
//! store %v, %a; if %c { store %v, %b }; %x = load %v    =>    %x = if %c { exit %b } else { exit %a }
//! ```

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::{
    Builder, Construct, Function, Globals, Head, Inst, Jump, Meta, Node, Operand, Region, Substitution, Type, TypeKind,
    Value, spv,
};

/// The most parts into which an aggregate is split.
const MOST_PARTS: u32 = 64;

pub fn run(globals: &mut Globals, function: &mut Function) -> bool {
    let all = function.locals.variables.clone();
    !all.is_empty() && variables(globals, function, &all)
}

/// Promotes those of `candidates` that allow it.
pub fn variables(globals: &mut Globals, function: &mut Function, candidates: &[Value]) -> bool {
    let mut uses = Uses {
        places: vec![None; function.locals.len()],
        escapes: vec![false; candidates.len()],
        slots: Vec::new(),
        stores: Vec::new(),
        spans: vec![Span::default(); function.locals.label_count()],
        clock: 0,
    };
    let mut b = Builder::new(globals, &mut function.locals);
    for (variable, &pointer) in candidates.iter().enumerate() {
        uses.declare(&b, variable, pointer);
    }
    uses.region(&b, &function.body);
    if uses.escapes.iter().all(|&escapes| escapes) {
        return false;
    }
    for place in &mut uses.places {
        place.take_if(|place| uses.escapes[place.variable]);
    }
    let mut promoter = Promoter {
        current: vec![None; uses.slots.len()],
        seen: vec![0; uses.slots.len()],
        merges: vec![Merges::default(); uses.spans.len()],
        uses: &uses,
        undo: Vec::new(),
        loops: Vec::new(),
        replaced: Substitution::default(),
    };
    promoter.region(&mut b, &mut function.body);
    function.locals.variables.retain(|&variable| uses.place(variable).is_none());
    true
}

/// Whether a value of this type is plain data that promotion splits whole.
pub fn is_small_data(globals: &Globals, ty: Type) -> bool {
    match globals.kind(ty) {
        TypeKind::Bool | TypeKind::Int { .. } | TypeKind::Float { .. } | TypeKind::Vector { .. } => true,
        TypeKind::Pointer { .. } => !globals.is_handle(ty),
        _ => {
            let members = split_members(globals, ty);
            !members.is_empty() && members.into_iter().all(|member| is_small_data(globals, member))
        }
    }
}

/// The number of slots that hold a value of this type. Anything that is not split takes one.
fn parts(globals: &Globals, ty: Type) -> u32 {
    split_parts(globals, ty, &mut (4 * MOST_PARTS)).filter(|&parts| parts <= MOST_PARTS).unwrap_or(1)
}

fn split_parts(globals: &Globals, ty: Type, fuel: &mut u32) -> Option<u32> {
    *fuel = fuel.checked_sub(1)?;
    match (globals.kind(ty), globals.part_count(ty)) {
        (TypeKind::Struct, Some(1..)) => globals.members(ty).map(|member| split_parts(globals, member, fuel)).sum(),
        (TypeKind::Array { element, .. } | TypeKind::Matrix { column: element, .. }, Some(count @ 1..)) => {
            count.checked_mul(split_parts(globals, element, fuel)?).filter(|&parts| parts <= MOST_PARTS)
        }
        _ => Some(1),
    }
}

/// The types of the members into which a value is split, or nothing.
fn split_members(globals: &Globals, ty: Type) -> SmallVec<[Type; 8]> {
    let is_split = matches!(globals.kind(ty), TypeKind::Struct | TypeKind::Array { .. } | TypeKind::Matrix { .. })
        && split_parts(globals, ty, &mut (4 * MOST_PARTS)).is_some_and(|parts| parts <= MOST_PARTS);
    let count = globals.part_count(ty).filter(|_| is_split).unwrap_or(0);
    (0..count).filter_map(|index| globals.part_type(ty, index)).collect()
}

/// What a pointer names: the slots from `first` that hold a `ty`, or one component of the vector in that slot.
#[derive(Clone, Copy)]
struct Place {
    variable: usize,
    first: u32,
    ty: Type,
    component: Option<Value>,
}

/// One part of a variable. Times count nodes in program order.
struct Slot {
    variable: usize,
    ty: Type,
    name: Option<Arc<Meta>>,
    last_load: u32,
    touched: bool,
    /// When a store comes before every other access, on every path: its time. Loops round it carry nothing.
    born: u32,
    /// Whether the region of that store has ended.
    buried: bool,
}

#[derive(Clone, Default)]
struct Span {
    time: Range<u32>,
    stores: Range<usize>,
}

struct Uses {
    places: Vec<Option<Place>>,
    escapes: Vec<bool>,
    slots: Vec<Slot>,
    /// The slots stored to, in program order.
    stores: Vec<u32>,
    spans: Vec<Span>,
    clock: u32,
}

impl Uses {
    fn place(&self, pointer: Value) -> Option<Place> {
        *self.places.get(pointer.local()?)?
    }

    fn declare(&mut self, b: &Builder<'_>, variable: usize, pointer: Value) {
        let (Some(ty), Some(index)) = (b.globals.pointee(b.type_of(pointer)), pointer.local()) else {
            self.escapes[variable] = true;
            return;
        };
        self.places[index] = Some(Place { variable, first: self.slots.len() as u32, ty, component: None });
        let name = b.locals.name(pointer).filter(|&name| name != "param").map(|name| Arc::new(Meta::named(name)));
        let mut pending: SmallVec<[Type; 8]> = smallvec::smallvec![ty];
        while let Some(ty) = pending.pop() {
            let members = split_members(b.globals, ty);
            if members.is_empty() {
                let name = name.clone();
                self.slots.push(Slot { variable, ty, name, last_load: 0, touched: false, born: 0, buried: false });
            }
            pending.extend(members.into_iter().rev());
        }
    }

    fn escape(&mut self, values: impl IntoIterator<Item = Value>) {
        for value in values {
            if let Some(place) = self.place(value) {
                self.escapes[place.variable] = true;
            }
        }
    }

    fn region(&mut self, b: &Builder<'_>, region: &Region) {
        let mut born_here = Vec::new();
        for node in &region.nodes {
            self.clock += 1;
            match node {
                Node::Inst(inst) => self.inst(b, inst, &mut born_here),
                Node::Construct(construct) => {
                    self.escape(construct.head.uses().iter().copied());
                    let (time, stores) = (self.clock, self.stores.len());
                    construct.regions.iter().for_each(|inner| self.region(b, inner));
                    let span = Span { time: time..self.clock, stores: stores..self.stores.len() };
                    self.spans[construct.label.index()] = span;
                }
            }
        }
        self.escape(region.end.values.iter().copied());
        born_here.into_iter().for_each(|slot: u32| self.slots[slot as usize].buried = true);
    }

    fn inst(&mut self, b: &Builder<'_>, inst: &Inst, born_here: &mut Vec<u32>) {
        use spv::Op::*;
        let Some(place) = inst.value(0).and_then(|pointer| self.place(pointer)) else {
            return self.escape(inst.values());
        };
        self.escape(inst.values().skip(1));
        let accessed = match place.component {
            Some(_) => b.globals.scalar_type(place.ty),
            None => place.ty,
        };
        let moves = |value: Option<Value>| value.is_some_and(|value| b.type_of(value) == accessed);
        let is_lifetime = inst.is_lifetime_marker();
        let (loads, stores) = if inst.is(Load) && moves(inst.result()) {
            (true, false)
        } else if inst.is(Store) && moves(inst.value(1)) || is_lifetime {
            (place.component.is_some(), true)
        } else {
            let derived = (inst.op.is_access_chain() || inst.is(CopyObject)).then(|| index(b.globals, place, inst));
            match (derived.flatten(), inst.result().and_then(Value::local)) {
                (Some(derived), Some(result)) => self.places[result] = Some(derived),
                _ => self.escapes[place.variable] = true,
            }
            return;
        };
        for index in place.first..place.first + parts(b.globals, place.ty) {
            let slot = &mut self.slots[index as usize];
            if !slot.touched && !loads {
                slot.born = self.clock;
                born_here.push(index);
            } else if slot.buried {
                slot.born = 0;
            }
            slot.touched = true;
            if loads {
                slot.last_load = self.clock;
            }
            if stores {
                self.stores.push(index);
            }
        }
    }
}

/// The place that an access chain names, if promotion can follow it.
fn index(globals: &Globals, mut place: Place, chain: &Inst) -> Option<Place> {
    for index in chain.values().skip(1) {
        if matches!(globals.kind(place.ty), TypeKind::Vector { .. }) && place.component.is_none() {
            place.component = Some(index);
        } else {
            let (members, at) = (split_members(globals, place.ty), usize::try_from(globals.bits(index)?).ok()?);
            place.ty = *members.get(at)?;
            place.first += members[..at].iter().map(|&member| parts(globals, member)).sum::<u32>();
        }
    }
    Some(place)
}

/// The slots that the jumps to one label carry.
#[derive(Clone, Default)]
struct Merges {
    exit: Vec<u32>,
    repeat: Vec<u32>,
}

struct Promoter<'a> {
    uses: &'a Uses,
    /// `None` is undefined.
    current: Vec<Option<Value>>,
    undo: Vec<(u32, Option<Value>)>,
    seen: Vec<u32>,
    merges: Vec<Merges>,
    /// When each enclosing loop starts.
    loops: Vec<u32>,
    replaced: Substitution,
}

impl Promoter<'_> {
    fn get(&self, b: &mut Builder<'_>, slot: u32) -> Value {
        self.current[slot as usize].unwrap_or_else(|| b.globals.undef(self.uses.slots[slot as usize].ty))
    }

    fn set(&mut self, slot: u32, value: Option<Value>) {
        self.undo.push((slot, std::mem::replace(&mut self.current[slot as usize], value)));
    }

    fn fresh(&mut self, b: &mut Builder<'_>, slot: u32) -> Value {
        let Slot { ty, name, .. } = &self.uses.slots[slot as usize];
        let value = b.locals.value_with(*ty, name.clone());
        self.set(slot, Some(value));
        value
    }

    fn region(&mut self, b: &mut Builder<'_>, region: &mut Region) {
        let (outer, mark) = (std::mem::replace(&mut b.nodes, Vec::with_capacity(region.nodes.len())), self.undo.len());
        for node in region.nodes.drain(..) {
            match node {
                Node::Inst(inst) => self.inst(b, inst),
                Node::Construct(mut construct) => {
                    self.construct(b, &mut construct);
                    b.nodes.push(Node::Construct(construct));
                }
            }
        }
        region.end.values.iter_mut().for_each(|value| *value = self.replaced.get(*value));
        let carried = match region.end.jump {
            Jump::Exit(label) => &self.merges[label.index()].exit[..],
            Jump::Continue(label) => &self.merges[label.index()].repeat[..],
            _ => &[],
        };
        region.end.values.extend(carried.iter().map(|&slot| self.get(b, slot)));
        self.undo.drain(mark..).rev().for_each(|(slot, value)| self.current[slot as usize] = value);
        region.nodes = std::mem::replace(&mut b.nodes, outer);
    }

    /// Whether a load may see the slot's value from `time`, later or in another iteration of an enclosing loop.
    fn may_be_loaded(&self, slot: &Slot, time: u32) -> bool {
        let outermost = self.loops.get(self.loops.partition_point(|&start| start < slot.born));
        slot.last_load > outermost.map_or(time, |&start| start.min(time))
    }

    fn construct(&mut self, b: &mut Builder<'_>, construct: &mut Construct) {
        construct.head.uses_mut().iter_mut().for_each(|value| *value = self.replaced.get(*value));
        let (uses, label) = (self.uses, construct.label.index());
        let Span { time, stores } = uses.spans[label].clone();
        let mut stored = uses.stores[stores].to_vec();
        stored.retain(|&index| {
            let slot = &uses.slots[index as usize];
            std::mem::replace(&mut self.seen[index as usize], time.start) != time.start
                && !uses.escapes[slot.variable]
                && slot.born < time.start
        });
        let live = |this: &Self, time| -> Vec<u32> {
            stored.iter().copied().filter(|&slot| this.may_be_loaded(&uses.slots[slot as usize], time)).collect()
        };
        self.merges[label].exit = live(self, time.end);
        if let Head::Loop { params, inits } = &mut construct.head {
            let carried = live(self, time.start);
            for &slot in &carried {
                inits.push(self.get(b, slot));
                params.push(self.fresh(b, slot));
            }
            self.merges[label].repeat = carried;
            self.loops.push(time.start);
        }
        construct.regions.iter_mut().for_each(|region| self.region(b, region));
        self.loops.truncate(self.loops.len() - usize::from(construct.head.is_loop()));
        for slot in std::mem::take(&mut self.merges[label]).exit {
            construct.results.push(self.fresh(b, slot));
        }
    }

    fn inst(&mut self, b: &mut Builder<'_>, mut inst: Inst) {
        inst.values_mut().for_each(|value| *value = self.replaced.get(*value));
        let Some(place) = inst.value(0).and_then(|pointer| self.uses.place(pointer)) else { return b.push(inst) };
        b.location = inst.location;
        let component = place.component.map(|index| self.replaced.get(index));
        match (inst.result(), inst.value(1)) {
            (Some(result), _) if inst.is(spv::Op::Load) => {
                let mut value = self.load(b, place.first, place.ty);
                if let Some(index) = component {
                    value = b.op(spv::Op::VectorExtractDynamic, b.type_of(result), &[value, index]);
                }
                if b.locals.has(result, spv::Decoration::NonUniform) {
                    b.copy(result, value);
                } else {
                    self.replaced.set(result, value);
                }
            }
            (_, Some(mut value)) if inst.is(spv::Op::Store) => {
                if let Some(index) = component {
                    let vector = self.get(b, place.first);
                    value = b.op(spv::Op::VectorInsertDynamic, place.ty, &[vector, value, index]);
                }
                self.store(b, place.first, place.ty, value);
            }
            (None, _) if component.is_none() => {
                (place.first..place.first + parts(b.globals, place.ty)).for_each(|slot| self.set(slot, None));
            }
            _ => {}
        }
    }

    fn load(&mut self, b: &mut Builder<'_>, mut slot: u32, ty: Type) -> Value {
        let members = split_members(b.globals, ty);
        if members.is_empty() {
            return self.get(b, slot);
        }
        let mut values = Vec::new();
        for member in members {
            values.push(Operand::Value(self.load(b, slot, member)));
            slot += parts(b.globals, member);
        }
        b.inst(spv::Op::CompositeConstruct, ty, values)
    }

    fn store(&mut self, b: &mut Builder<'_>, mut slot: u32, ty: Type, value: Value) {
        if b.globals.is_undef(value) {
            return (slot..slot + parts(b.globals, ty)).for_each(|slot| self.set(slot, None));
        }
        let members = split_members(b.globals, ty);
        if members.is_empty() {
            // The name is for `vkfp explain`, which lists what frames hold.
            if b.locals.meta(value).is_none() {
                b.locals.set_meta(value, self.uses.slots[slot as usize].name.clone());
            }
            return self.set(slot, Some(value));
        }
        for (index, member) in members.into_iter().enumerate() {
            let part = b.extract(value, index as u32);
            self.store(b, slot, member, part);
            slot += parts(b.globals, member);
        }
    }
}
