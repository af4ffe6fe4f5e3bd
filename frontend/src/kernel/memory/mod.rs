//! Turns flat addresses and accesses into ones that Vulkan has.
//!
//! Needs: flat code without copies, and what each address may point to. An access that can reach one kind of memory
//! goes straight there. Only one that can reach several asks the address which.
//!
//! ```text
//! %x = load %p    =>    if high(%p) == tag { %x = private_memory[low(%p) / 4] } else { %x = *(buffer *)%p }
//! ```

mod buffers;
mod regions;
mod vectors;
mod words;
mod work_items;

use indexmap::IndexMap;
use vkfp_ir::fault::FaultKind;
use vkfp_ir::spv::{self, MemorySemantics, Op::*, Scope};
use vkfp_ir::{Builder, Error, FuncId, Function, Globals, Inst, Jump, Meta, Module, Op, Result, Source, Value};

use super::Target;
use super::calls::Calls;
use super::data::{Constants, Scalar};
use super::expr::{self, Code, Expr};
use super::flat::{Access, Addresses, Linear};
use super::points_to::{Object, Offsets, PointsTo};
use super::refusal::{self, Lowered};
use buffers::Buffers;
pub use regions::Space;
use regions::{BIAS, Regions};
use words::{Action, Spot};
use work_items::WorkItems;

/// Gives the bytes of stack that the variables of recursive functions take.
pub fn run(
    module: &mut Module,
    constants: &mut Constants,
    points_to: &PointsTo,
    calls: &Calls,
    target: &Target,
    workgroup_size: [Value; 3],
) -> Result<u32> {
    let stack = calls.declared_stack(module, target);
    let regions = Regions::new(module, constants, points_to, calls, stack)?;
    let stack_size = regions.stack_size;
    // A stack declared in bytes is shared with the frames, so it is within the limit already.
    if stack_size > target.max_stack_size && matches!(stack, vkfp_ir::Stack::Depth(_)) {
        return Err(Error::limit(format!(
            "at the declared depth, the variables of recursive functions need {stack_size} bytes of stack, and maxStackSize is {}",
            target.max_stack_size
        )));
    }
    let coherent = module
        .functions
        .iter()
        .any(|(id, it)| calls.is_live(id) && it.body.any_inst(|inst| fences_buffers(&module.globals, inst)));
    let (buffers, work_items) = (Buffers::new(target, coherent), WorkItems::new(workgroup_size));
    let mut memory = Memory {
        constants,
        points_to,
        calls,
        regions,
        buffers,
        work_items,
        int64: target.int64,
        loads_without_lanes: target.loads_without_lanes,
    };
    for (id, function) in module.functions.iter_mut().filter(|&(id, _)| calls.is_live(id)) {
        memory.function(&mut module.globals, id, function);
    }
    Ok(stack_size)
}

fn fences_buffers(globals: &Globals, inst: &Inst) -> bool {
    let semantics = inst.values().last().filter(|_| inst.is(MemoryBarrier) || inst.is(ControlBarrier));
    semantics
        .and_then(|it| globals.bits(it))
        .is_some_and(|bits| bits as u32 & MemorySemantics::UNIFORM_MEMORY.bits() != 0)
}

struct Memory<'a> {
    constants: &'a mut Constants,
    points_to: &'a PointsTo,
    calls: &'a Calls,
    regions: Regions,
    buffers: Buffers,
    work_items: WorkItems,
    int64: bool,
    loads_without_lanes: bool,
}

/// The function being lowered.
struct Context {
    id: FuncId,
    addresses: Addresses,
    /// The low word of the address of its frame, in each region in which it has one.
    frames: IndexMap<usize, Value>,
}

/// One flat access.
#[derive(Clone, Copy)]
struct Request<'a, 'e> {
    context: &'a Context,
    action: Action<'a, 'e>,
    access: Access,
    address: Expr<'e>,
    linear: &'a Linear,
}

/// The places in one region that an access may touch.
type Candidate = (usize, Vec<(Object, Offsets)>);

impl Memory<'_> {
    /// A load from constant data with so few possible addresses chooses among their values.
    const CHOICES: usize = 8;

    fn function(&mut self, globals: &mut Globals, id: FuncId, function: &mut Function) {
        let mut context = Context { id, addresses: Addresses::new(globals, function), frames: IndexMap::new() };
        let location = globals.location(Source { function: function.name.as_str().into(), ..Source::default() });
        function
            .locals
            .variables
            .retain(|&variable| !self.regions.places.contains_key(&Object::Variable(id, variable)));
        for variable in function.locals.variables.clone() {
            let name = function.locals.name(variable).map(|name| Meta::named(name).into());
            function.locals.set_meta(variable, name);
        }
        let mut b = Builder::new(globals, &mut function.locals);
        let in_buffer = |address, access: Access| {
            let objects = self.points_to.of(id, address).iter().map(|place| place.0);
            objects.filter(|&object| self.points_to.allows(access.class, object)).eq([Object::External])
        };
        function.body.each_region_mut(&mut |region| vectors::run(&mut b, region, &context.addresses, &in_buffer));
        let mut tops = Vec::new();
        for (index, region) in self.regions.all.iter().enumerate() {
            let (Some(top), Some(&frame)) = (region.stack_top, region.frames.get(&id)) else { continue };
            expr::write(&mut b, |code| {
                let start = code.of(top).load();
                let end = start + u64::from(frame);
                end.gt(u64::from(BIAS + region.size)).leave_if(Jump::Fault(FaultKind::StackOverflow, location).into());
                code.of(top).store(end);
                context.frames.insert(index, start.value);
                tops.push((top, start.value));
            });
        }
        let prologue = std::mem::take(&mut b.nodes);
        b.rewrite_region(&mut function.body, &mut |b, inst| expr::write(b, |code| self.inst(code, &context, inst)));
        function.body.each_region_mut(&mut |region| {
            if region.end.jump == Jump::Return {
                tops.iter().for_each(|&(top, start)| b.store(top, start));
                region.nodes.append(&mut b.nodes);
            }
        });
        function.body.nodes.splice(..0, prologue);
    }

    fn inst(&mut self, code: Code<'_>, context: &Context, inst: Inst) {
        let operands = code.all(&inst.values().collect::<Vec<_>>());
        let results = match (inst.op, &operands[..], Access::of(&inst)) {
            (Op::Spv(ConvertPtrToU), &[variable], _) => {
                let home = self.home(code, context, variable.value);
                Ok(vec![
                    home.map_or(code.u64(0), |(low, region)| code.pack(low, code.u32(self.regions.all[region].tag))),
                ])
            }
            (Op::Spv(LifetimeStart), &[variable], _) if self.home(code, context, variable.value).is_some() => return,
            (Op::Spv(PtrAccessChain), &[base, bytes], _) => {
                let places = self.points_to.of(context.id, base.value);
                if self.int64 || places.first().is_none_or(|place| place.0 == Object::External) {
                    Ok(vec![base + bytes])
                } else {
                    let [low, high] = base.halves();
                    Ok(vec![code.pack(low + context.addresses.low(bytes), high)])
                }
            }
            (Op::Spv(op), &[address, ref values @ ..], Some(access)) => {
                let action = match (inst.result(), values) {
                    (Some(result), _) if op == Load => Action::Load(code.of(result).ty()),
                    (None, &[value]) => Action::Store(value),
                    _ => Action::Atomic(op, values),
                };
                let linear = &context.addresses.of(address.value);
                let access = Access { align: access.align.max(linear.align()), ..access };
                self.access(Request { context, action, access, address, linear })
            }
            _ => return code.builder(|b| b.push(inst)),
        };
        let results = results.unwrap_or_else(|cause| {
            refusal::leave(code, &cause);
            Vec::new()
        });
        if let Some(result) = inst.result() {
            let value = results.first().copied().unwrap_or(code.undef(code.of(result).ty())).value;
            code.builder(|b| b.copy(result, value));
        }
    }

    /// The low word of a variable's address, and its region. `None` if it needs no address.
    fn home<'e>(&self, code: Code<'e>, context: &Context, variable: Value) -> Option<(Expr<'e>, usize)> {
        let object = variable.local().map_or(Object::Data(variable), |_| Object::Variable(context.id, variable));
        let place = self.regions.places.get(&object)?;
        let low = match context.frames.get(&place.region) {
            Some(&frame) => code.of(frame) + u64::from(place.offset),
            None => code.u32(BIAS + place.offset),
        };
        Some((low, place.region))
    }

    fn access<'e>(&mut self, request: Request<'_, 'e>) -> Lowered<Vec<Expr<'e>>> {
        let Request { context, access, address, linear, .. } = request;
        let code = address.code;
        if linear.in_variable && self.home(code, context, linear.root).is_none() {
            return match linear.root.local() {
                Some(_) => self.in_array(request, code.of(linear.root), Scope::Invocation),
                None => self.builtin(request),
            };
        }
        let mut external = false;
        let mut candidates: IndexMap<usize, Vec<(Object, Offsets)>> = IndexMap::new();
        for &(object, offsets) in self.points_to.of(context.id, address.value) {
            if !self.points_to.allows(access.class, object) {
                continue;
            }
            external |= object == Object::External;
            if let Some(place) = self.regions.places.get(&object) {
                candidates.entry(place.region).or_default().push((object, offsets));
            }
        }
        self.check_data(request, &candidates, external)?;
        let reads = matches!(request.action, Action::Load(_) | Action::Atomic(AtomicLoad, _));
        let keeps_data = reads || self.calls.only_constructs(context.id);
        candidates.retain(|&region, _| keeps_data || self.regions.all[region].space != Space::Constant);
        self.dispatch(request, &candidates.into_iter().collect::<Vec<_>>(), external)
    }

    /// Refuses the module-scope variables that would need memory of their own on the device.
    fn check_data(
        &mut self,
        request: Request<'_, '_>,
        candidates: &IndexMap<usize, Vec<(Object, Offsets)>>,
        external: bool,
    ) -> Lowered<()> {
        let objects: Vec<Object> = candidates.values().flatten().map(|place| place.0).collect();
        for &object in &objects {
            let Object::Data(variable) = object else { continue };
            let data = request
                .address
                .code
                .globals(|globals| self.constants.data(globals, variable))
                .map_err(|error| error.cause)?;
            let name = super::source_name(&data.name);
            if data.imported && !external && objects.len() == 1 {
                return Err(format!("the variable `{name}` is declared but not defined"));
            }
            let writes = !matches!(request.action, Action::Load(_) | Action::Atomic(AtomicLoad, _));
            if writes
                && !self.calls.only_constructs(request.context.id)
                && data.is_writable()
                && !data.imported
                && data.class != spv::StorageClass::Workgroup
            {
                return Err(format!(
                    "the program-scope variable `{name}` may be written; keep such state in a buffer argument"
                ));
            }
        }
        Ok(())
    }

    fn dispatch<'e>(
        &mut self,
        request: Request<'_, 'e>,
        candidates: &[Candidate],
        external: bool,
    ) -> Lowered<Vec<Expr<'e>>> {
        let address = request.address;
        let Some(((region, places), others)) = candidates.split_first() else {
            // What points nowhere is NULL or was never set.
            return Ok(if external { self.in_buffer(request)? } else { Vec::new() });
        };
        if others.is_empty() && !external {
            return self.in_region(request, *region, places);
        }
        let is_here = address.halves()[1].equals(u64::from(self.regions.all[*region].tag));
        let (this, failure) = (std::cell::RefCell::new(self), std::cell::Cell::new(None));
        let checked = |arm: Lowered<Vec<Expr<'e>>>| arm.map_err(|cause| failure.set(Some(cause))).unwrap_or_default();
        let results = is_here.branch(
            || checked(this.borrow_mut().in_region(request, *region, places)),
            || checked(this.borrow_mut().dispatch(request, others, external)),
        );
        failure.take().map_or(Ok(results), Err)
    }

    fn in_buffer<'e>(
        &mut self,
        Request { action, access, mut address, .. }: Request<'_, 'e>,
    ) -> Lowered<Vec<Expr<'e>>> {
        // `p ? *p : 0` would crash. A zero that seems to differ between lanes makes the driver mask the load.
        if self.loads_without_lanes && matches!(action, Action::Load(_) | Action::Atomic(AtomicLoad, _)) {
            let lane = self.work_items.read(address.code, spv::BuiltIn::SubgroupLocalInvocationId, 0)?;
            let zero = (lane * (lane + 1)) & 1;
            address = address | zero.resize(64);
        }
        Ok(self.buffers.perform(action, access, address))
    }

    fn in_region<'e>(
        &mut self,
        request: Request<'_, 'e>,
        region: usize,
        places: &[(Object, Offsets)],
    ) -> Lowered<Vec<Expr<'e>>> {
        let (code, space) = (request.address.code, self.regions.all[region].space);
        if let Some(chosen) = (space == Space::Constant).then(|| self.choose(request, places)).flatten() {
            return Ok(vec![chosen]);
        }
        let words =
            code.globals(|globals| self.regions.words(globals, self.constants, region)).map_err(|error| error.cause)?;
        self.in_array(
            request,
            code.of(words),
            if space == Space::Workgroup { Scope::Workgroup } else { Scope::Invocation },
        )
    }

    /// A load from a small table, such as a slot of a few vtables, as selects.
    fn choose<'e>(&mut self, request: Request<'_, 'e>, places: &[(Object, Offsets)]) -> Option<Expr<'e>> {
        let (code, Action::Load(ty)) = (request.address.code, request.action) else { return None };
        let mut choices: Vec<(u32, Scalar)> = Vec::new();
        for &(object, Offsets { start, stride }) in places {
            let Object::Data(variable) = object else { return None };
            let data = code
                .globals(|globals| self.constants.data(globals, variable))
                .ok()
                .filter(|data| !data.is_writable())?;
            let fitting = u32::try_from(start).unwrap_or(u32::MAX)..(data.size + 1).saturating_sub(request.access.size);
            let offsets = fitting.step_by(if stride == 0 { usize::MAX } else { stride as usize });
            for offset in offsets.filter(|offset| offset % request.access.align.min(request.access.size).min(4) == 0) {
                choices.push((
                    self.regions.places[&object].offset + offset,
                    data.read(offset.into(), request.access.size)?,
                ));
                (choices.len() <= Self::CHOICES).then_some(())?;
            }
        }
        let (words, bytes) = self.position(request);
        let at = words * 4 + bytes;
        let mut values = choices.into_iter().map(|(offset, scalar)| {
            (offset, code.globals(|globals| self.regions.pointer(globals, scalar)).map(|word| code.of(word)))
        });
        let first = values.next()?.1;
        let [low, high] = values.fold(first, |chosen, (offset, value)| {
            let here = at.equals(u64::from(offset));
            [0, 1].map(|n| chosen[n].unless(here, value[n]))
        });
        Some(if request.access.size == 8 { code.pack(low, high) } else { low }.bitcast(ty))
    }

    /// The offset of an access in its array, as a number of words plus a signed number of bytes.
    fn position<'e>(&self, Request { context, address, linear, .. }: Request<'_, 'e>) -> (Expr<'e>, Expr<'e>) {
        let code = address.code;
        let root = match linear.in_variable {
            true => self.home(code, context, linear.root).map_or(code.u32(BIAS), |home| home.0),
            false => context.addresses.low(code.of(linear.root)),
        };
        let (mut words, mut bytes) = (code.u32(0), root + linear.offset.wrapping_sub(BIAS.into()));
        for &(term, scale) in &linear.terms {
            let term = context.addresses.low(code.of(term));
            if scale % 4 == 0 { words = words + term * (scale as i64 / 4) as u64 } else { bytes = bytes + term * scale }
        }
        (words, bytes)
    }

    fn in_array<'e>(&self, request: Request<'_, 'e>, array: Expr<'e>, scope: Scope) -> Lowered<Vec<Expr<'e>>> {
        if matches!(request.action, Action::Atomic(..)) && request.access.size != 4 {
            return Err("64-bit atomics are supported on global memory only".to_owned());
        }
        let (words, bytes) = self.position(request);
        Ok(words::perform(array.code, request.action, request.access, 4, |offset, piece| {
            let bytes = bytes + u64::from(offset);
            let shift = (piece.size < 4).then(|| if piece.align < 4 { (bytes & 3) << 3 } else { bytes.with(0) });
            let options = Spot::options(piece.volatile && scope != Scope::Invocation, None);
            Spot { pointer: array.index(&[words + bytes.shift_signed(2)]), shift, scope, options }
        }))
    }

    fn builtin<'e>(&mut self, request: Request<'_, 'e>) -> Lowered<Vec<Expr<'e>>> {
        let (code, linear) = (request.address.code, request.linear);
        let builtin = code.globals(|globals| {
            spv::BuiltIn::from_u32(globals.get(linear.root)?.meta.literal(spv::Decoration::BuiltIn)?)
        });
        let axis = linear.exact().map(|(_, offset)| offset / u64::from(request.access.size));
        match (builtin, request.action, axis) {
            (Some(builtin), Action::Load(ty), Some(axis @ ..3)) => {
                Ok(vec![self.work_items.read(code, builtin, axis as u32)?.convert(UConvert, ty)])
            }
            _ => Err("an input variable is used other than to read a built-in".to_owned()),
        }
    }
}
