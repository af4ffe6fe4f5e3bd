//! Moves large Private arrays into a slot of the device's pool of stacks, which an invocation holds while it runs.
//! Some drivers take seconds to compile a large private array, or give up on it.
//!
//! Needs: one entry point; variables that are only indexed, loaded and stored.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::status::{self, DeviceMemory};
use super::words::{self, Memory};
use crate::analysis::chain_roots;
use crate::fault::{FaultChannel, status_block};
use crate::{Builder, Error, Global, Jump, Meta, Module, Operand, Result, Type, TypeKind, Value, spv};

/// Smaller variables stay where they are.
const LEAST_WORDS: u32 = 256;
/// Nothing moves unless it comes to more than this.
const MOST_PRIVATE_WORDS: u32 = 1024;
/// SwiftShader ends the process at 256 KiB of private memory.
const MOST_LEFT_WORDS: u32 = 48 << 10;

/// Moves as many variables as fit a slot of `slot_size` bytes. Returns whether any moved.
pub fn run(module: &mut Module, slot_size: u32, channel: FaultChannel, caps_loops: bool) -> Result<bool> {
    let globals = &module.globals;
    let size =
        |global: &Global| words::size(globals, globals.pointee(global.ty?)?).ok().filter(|&size| size > LEAST_WORDS);
    let is_private = |global: &Global| {
        global.op == spv::Op::Variable && global.operands[..] == [Operand::Literal(spv::StorageClass::Private as u32)]
    };
    let large = globals
        .iter()
        .filter(|(_, global)| is_private(global))
        .filter_map(|(id, global)| Some((id.into(), size(global)?)));
    let sizes: IndexMap<Value, u32> = large.collect();
    if sizes.is_empty() {
        return Ok(false);
    }
    // For each that is used: whether it is only indexed, loaded and stored.
    let mut fits = FxHashMap::default();
    for (_, function) in module.functions.iter() {
        let roots = chain_roots(function);
        function.body.each_inst(|inst| {
            for root in
                inst.values().map(|value| *roots.get(&value).unwrap_or(&value)).filter(|root| sizes.contains_key(root))
            {
                *fits.entry(root).or_insert(true) &=
                    inst.op.is_access_chain() || inst.is(spv::Op::Load) || inst.is(spv::Op::Store);
            }
        });
    }
    // Helper lanes cannot store to memory.
    let has_pool =
        matches!(channel, FaultChannel::Address(_)) && module.entry_points[0].model != spv::ExecutionModel::Fragment;
    let (mut offsets, mut end, mut left) = (FxHashMap::default(), 0u32, 0u32);
    for (variable, size) in sizes {
        match fits.get(&variable) {
            Some(true) if has_pool && size.saturating_add(end) <= slot_size / 4 => {
                offsets.insert(variable, end);
                end += size;
            }
            used => left = left.saturating_add(used.map_or(0, |_| size)),
        }
    }
    if left > MOST_LEFT_WORDS {
        return Err(Error::limit(
            "the stack and the variables that recursive calls lend are too large for this driver",
        ));
    }
    let Some(memory) = (end > MOST_PRIVATE_WORDS).then(|| DeviceMemory::new(module, channel)).flatten() else {
        return Ok(false);
    };
    let pair = module.globals.vector_type(Type::U32, 2);
    let [slot, address] = [("vkfp_slot", Type::U32), ("vkfp_stack", pair)]
        .map(|(name, ty)| module.globals.variable(spv::StorageClass::Private, ty, None, Meta::named(name)));
    let pool = Pool { memory, slot, address };

    module.each_function(|globals, function| {
        let mut places: FxHashMap<Value, Value> =
            offsets.iter().map(|(&variable, &offset)| (variable, globals.u32(offset))).collect();
        Builder::rewrite(globals, function, |b, inst| {
            let Some((pointer, &first)) = inst.value(0).and_then(|pointer| Some((pointer, places.get(&pointer)?)))
            else {
                return b.push(inst);
            };
            let ty = b.globals.pointee(b.type_of(pointer)).unwrap_or(Type::VOID);
            if inst.op.is_access_chain() {
                places.insert(inst.results[0], index(b, first, ty, inst.values().skip(1)));
                return;
            }
            let base = b.load(address);
            let words = Memory(|b: &mut Builder<'_>, index| memory.word(b, base, index));
            match inst.result() {
                Some(result) => words.load(b, first, &[ty]).into_iter().for_each(|value| b.copy(result, value)),
                None => words.store(b, first, &inst.values().skip(1).collect::<Vec<_>>()),
            }
        });
        let mut b = Builder::new(globals, &mut function.locals);
        function.body.each_region_mut(&mut |region| {
            if matches!(region.end.jump, Jump::Stop(_)) {
                pool.release(&mut b);
                region.nodes.append(&mut b.nodes);
            }
        });
    });
    let entry = &mut module.functions[module.entry_points[0].function];
    super::faults::at_exit(&mut module.globals, entry, |b| pool.release(b));
    let mut b = Builder::new(&mut module.globals, &mut entry.locals);
    pool.acquire(&mut b, slot_size);
    if caps_loops {
        pool.dismiss_unused_lanes(&mut b);
    }
    entry.body.nodes.splice(..0, b.nodes);
    if module.memory_model == spv::MemoryModel::Vulkan {
        module.capabilities.insert(spv::Capability::VulkanMemoryModelDeviceScope);
    }
    Ok(true)
}

/// The first word of the part that `indices` name in a `ty` that starts at word `first`.
fn index(b: &mut Builder<'_>, mut first: Value, mut ty: Type, indices: impl Iterator<Item = Value>) -> Value {
    for index in indices {
        let member = b.globals.bits(index).unwrap_or(0) as u32;
        let size = |b: &Builder<'_>, ty| words::size(b.globals, ty).map_or(0, u64::from);
        let part = b.globals.part_type(ty, member).unwrap_or(Type::VOID);
        first = if b.globals.kind(ty) == TypeKind::Struct {
            let offset = b.globals.members(ty).take(member as usize).map(|before| size(b, before)).sum();
            b.binary_with(spv::Op::IAdd, first, offset)
        } else {
            let cast = if b.globals.width(b.type_of(index)) == Some(32) { spv::Op::Bitcast } else { spv::Op::UConvert };
            let index = b.op(cast, Type::U32, &[index]);
            // An index out of bounds must not reach another invocation's stack.
            let last = b.u32(b.globals.part_count(ty).unwrap_or(1).saturating_sub(1));
            let index = b.op(crate::Op::Glsl(spv::GlslStd450Op::UMin), Type::U32, &[index, last]);
            let offset = b.binary_with(spv::Op::IMul, index, size(b, part));
            b.binary(spv::Op::IAdd, first, offset)
        };
        ty = part;
    }
    first
}

#[derive(Clone, Copy)]
struct Pool {
    memory: DeviceMemory,
    /// Private variables: the slot that this invocation holds, and its address.
    slot: Value,
    address: Value,
}

impl Pool {
    fn address(self, b: &mut Builder<'_>, offset: u32) -> [Value; 2] {
        [offset, offset + 4].map(|offset| {
            let half = self.memory.status(b, offset);
            status::load_word(b, half)
        })
    }

    fn pair(b: &mut Builder<'_>, halves: [Value; 2]) -> Value {
        let ty = b.globals.vector_type(Type::U32, 2);
        b.op(spv::Op::CompositeConstruct, ty, &halves)
    }

    /// Sets a slot's lock, and gives what it held.
    fn exchange(self, b: &mut Builder<'_>, slot: Value, held: u32) -> Value {
        let locks = self.address(b, status_block::POOL_LOCKS);
        let locks = Self::pair(b, locks);
        let lock = self.memory.word(b, locks, slot);
        let order = spv::MemorySemantics::ACQUIRE_RELEASE | spv::MemorySemantics::UNIFORM_MEMORY;
        let [scope, order, held] = [spv::Scope::Device as u32, order.bits(), held].map(|number| b.u32(number));
        b.op(spv::Op::AtomicExchange, Type::U32, &[lock, scope, order, held])
    }

    /// Lavapipe 22 runs the unused lanes of a batch too, without their accesses to memory. With no stack they would
    /// loop until its cap, so a lane that does not see its own lock leaves.
    fn dismiss_unused_lanes(self, b: &mut Builder<'_>) {
        let slot = b.load(self.slot);
        let held = self.exchange(b, slot, 1);
        let is_unused = b.compare_with(spv::Op::IEqual, held, 0);
        b.leave_if(is_unused, |_| Jump::Return.with([]));
    }

    fn release(self, b: &mut Builder<'_>) {
        let slot = b.load(self.slot);
        self.exchange(b, slot, 0);
    }

    /// The pool has more slots than the device runs invocations at once, so the search ends. Tickets spread it out.
    fn acquire(self, b: &mut Builder<'_>, slot_size: u32) {
        use spv::Op::*;
        let [scope, zero, one] = [spv::Scope::Device as u32, 0, 1].map(|number| b.u32(number));
        let (slots, no) = (self.memory.status(b, status_block::POOL_SLOTS), b.globals.bool(false));
        let slots = status::load_word(b, slots);
        let slot = b.repeat(&[zero, no], &[Type::U32], |b, label, tried| {
            b.leave_if(tried[1], |_| Jump::Exit(label).with([tried[0]]));
            let tickets = self.memory.status(b, status_block::POOL_TICKETS);
            let ticket = b.op(AtomicIAdd, Type::U32, &[tickets, scope, zero, one]);
            let slot = b.binary(UMod, ticket, slots);
            let held = self.exchange(b, slot, 1);
            Jump::Continue(label).with([slot, b.compare_with(IEqual, held, 0)])
        })[0];
        b.store(self.slot, slot);
        let ([low, high], size) = (self.address(b, status_block::POOL_STACKS), b.u32(slot_size & !3));
        let wide = b.globals.struct_type([Type::U32; 2], Meta::default());
        let offset = b.op(UMulExtended, wide, &[slot, size]);
        let offset = [0, 1].map(|half| b.extract(offset, half));
        let sum = b.op(IAddCarry, wide, &[low, offset[0]]);
        let [low, carry] = [0, 1].map(|half| b.extract(sum, half));
        let high = [offset[1], carry].into_iter().fold(high, |high, more| b.binary(IAdd, high, more));
        let address = Self::pair(b, [low, high]);
        b.store(self.address, address);
    }
}
