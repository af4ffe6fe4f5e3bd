//! What comes from the driver: built-ins, descriptors and push constants. Also the start of the program.

use vkfp_ir::spv::{BuiltIn, StorageClass};
use vkfp_ir::{Error, Result};

use super::pointers::{Base, Pointer};
use super::{Selector, uncovered};
use crate::abi::Place;
use crate::emit::{Int, Pair, Word, Words, ZERO, constant};
use crate::isa::{Access, Opcode, Space};
use crate::layout::Placement;
use crate::mir::{Arg, Inst, Op};
use crate::registers::{Bank, DATA, PINNED, Reg, SPARE, TTMP};

/// Memory of the driver's that the entry point loads once, into SGPRs that keep it for all functions.
#[derive(Default)]
pub struct Pins {
    /// The pointer's SGPR, the offset, and where the words go.
    loads: Vec<(Reg, u32, Arg)>,
    /// Descriptors are taken from below. Single words are taken from above, in pairs, since two may be an address.
    taken: [u16; 2],
}

impl Pins {
    fn find(&self, pointer: Reg, offset: u32, words: usize) -> Option<Reg> {
        self.loads.iter().find(|load| (load.0, load.1, usize::from(load.2.size)) == (pointer, offset, words))?.2.reg()
    }

    fn pin(&mut self, pointer: Reg, offset: u32, words: usize) -> Option<Reg> {
        if let Some(reg) = self.find(pointer, offset, words) {
            return Some(reg);
        }
        let (is_single, room) = (words == 1, words.max(2) as u16);
        let reg = match self.find(pointer, offset ^ 4, 1).filter(|_| is_single) {
            Some(neighbour) => Reg(neighbour.0 ^ 1),
            None if self.taken[0] + self.taken[1] + room > PINNED.len() as u16
                || offset > Space::Constant.max_offset() =>
            {
                return None;
            }
            None => {
                self.taken[usize::from(is_single)] += room;
                Reg(if is_single {
                    PINNED.end - self.taken[1] + (offset / 4 % 2) as u16
                } else {
                    PINNED.start + self.taken[0] - room
                })
            }
        };
        self.loads.push((pointer, offset, Arg::fixed(reg, words)));
        Some(reg)
    }
}

fn not_passed(what: impl std::fmt::Display) -> Error {
    Error::unsupported(format!("the driver does not pass {what}"))
}

impl Selector<'_> {
    /// The address of a 32-bit pointer.
    pub(super) fn in_window(pointer: Word) -> Pair {
        [pointer, Word::Fixed(DATA.plus(1))]
    }

    /// One word, or the four of a descriptor.
    pub(super) fn read_place(&mut self, place: &Place, words: usize) -> Words {
        match *place {
            Place::Sgpr(index) => (0..words).map(|n| Word::Fixed(Reg(index.into()).plus(n))).collect(),
            Place::Ttmp { index, shift, width } => {
                [self.e.field(Word::Fixed(TTMP.plus(index.into())), shift.into(), width.into(), false)][..].into()
            }
            Place::Memory { ref pointer, offset } => {
                let pinned = if let Place::Sgpr(index) = **pointer {
                    self.pool.pins.pin(Reg(index.into()), offset, words)
                } else {
                    None
                };
                if let Some(first) = pinned {
                    return (0..words).map(|n| Word::Fixed(first.plus(n))).collect();
                }
                let base = Self::in_window(self.read_place(pointer, 1)[0]);
                self.load_constant(Space::Constant, &base, ZERO, offset, words)
            }
        }
    }

    /// Puts the loads of the pinned words at the start of the entry point.
    pub(super) fn load_pins(&mut self) {
        let (mut insts, mut base) = (Vec::new(), None);
        self.pool.pins.loads.sort_by_key(|load| load.0);
        for (pointer, offset, to) in &self.pool.pins.loads {
            if base.is_none() {
                insts.push(Inst::mov(SPARE.plus(1), DATA.plus(1)));
            }
            if base.replace(pointer) != Some(pointer) {
                insts.push(Inst::mov(SPARE, *pointer));
            }
            let load = Op::Memory(Space::Constant, Access::Load(4 * to.size));
            insts.push(Inst::new(load, [to.clone()], [Arg::OFF, Arg::OFF, Arg::fixed(SPARE, 2)]).with_offset(*offset));
        }
        self.e.edit_block(0, |block| _ = block.insts.splice(0..0, insts));
    }

    pub(super) fn enter_program(&mut self) -> Result<()> {
        if self.plan.allocatable.of(Bank::Vector).start == 0 {
            let temp = self.e.temp(Bank::Vector);
            self.e.push(Inst::new(Op::Start, [Arg::constrained(temp, Bank::Vector.reg(0))], []));
            self.local_id = Word::Temp(temp);
        }
        let mut clears_lds = false;
        for variable in &self.plan.statics.initialized {
            clears_lds |= variable.class == StorageClass::Workgroup;
            if let Some(initial) =
                variable.global.operands[1].value().filter(|_| variable.class == StorageClass::Private)
            {
                let (pointer, scalars) = (self.global_pointer(variable.id)?, self.scalars(initial)?);
                self.store(&pointer, variable.pointee, &scalars)?;
            }
        }
        if clears_lds {
            let (e, end) = (self.e, self.plan.statics.lds_end);
            for start in (0..end).step_by(4 * self.invocations() as usize) {
                let address = e.int(Int::MinUnsigned, e.add(e.mul(self.local_index(), 4), start), end - 4);
                self.store(
                    &Pointer::new(Base::Lds, address, Placement::default()),
                    vkfp_ir::Type::U32,
                    &[ZERO.into()],
                )?;
            }
            self.workgroup_barrier(false);
        }
        Ok(())
    }

    pub(super) fn invocations(&self) -> u32 {
        self.plan.needs.workgroup_size.iter().product()
    }

    fn local_id(&self, axis: usize) -> Word {
        let size = self.plan.needs.workgroup_size;
        match axis {
            _ if size[axis] == 1 => ZERO,
            0 if size[0] == self.invocations() => {
                self.e.note_ceiling(self.local_id, size[0] - 1);
                self.local_id
            }
            _ => self.e.field(self.local_id, 10 * axis as u32, 10, false),
        }
    }

    fn local_index(&self) -> Word {
        let size = self.plan.needs.workgroup_size;
        (0..3).rfold(ZERO, |index, axis| self.e.add(self.e.mul(index, size[axis]), self.local_id(axis)))
    }

    /// One word of a built-in.
    pub(super) fn built_in(&mut self, built_in: BuiltIn, component: usize) -> Result<Word> {
        use BuiltIn::*;
        let (e, interface, axis) = (self.e, self.plan.interface, component.min(2));
        let (lanes, size) = (e.wave.lanes(), self.plan.needs.workgroup_size[axis]);
        let lane_mask = |from: u64| e.long(Int::ShiftLeft, constant(from), e.lane().widen());
        let word_of = |mask: Pair| if component < e.wave.mask_words() { mask[component] } else { ZERO };
        let inverse = |mask: Pair| e.long(Int::Xor, mask, constant(u64::MAX));
        Ok(match built_in {
            LocalInvocationId => self.local_id(axis),
            LocalInvocationIndex => self.local_index(),
            WorkgroupSize => size.into(),
            WorkgroupId | NumWorkgroups => {
                let places = if built_in == WorkgroupId { &interface.workgroup_id } else { &interface.workgroup_count };
                self.read_place(places[axis].as_ref().ok_or_else(|| not_passed(format_args!("{built_in:?}")))?, 1)[0]
            }
            GlobalInvocationId => e.add(e.mul(self.built_in(WorkgroupId, axis)?, size), self.local_id(axis)),
            SubgroupSize => lanes.into(),
            NumSubgroups => self.invocations().div_ceil(lanes).into(),
            SubgroupId if self.invocations() <= lanes => ZERO,
            SubgroupId => e.int(Int::ShiftRight, e.uniform(self.local_index()), lanes.ilog2()),
            SubgroupLocalInvocationId => e.lane(),
            SubgroupEqMask => word_of(lane_mask(1)),
            SubgroupGeMask => word_of(lane_mask(u64::MAX)),
            SubgroupGtMask => word_of(lane_mask(u64::MAX - 1)),
            SubgroupLtMask => word_of(inverse(lane_mask(u64::MAX))),
            SubgroupLeMask => word_of(inverse(lane_mask(u64::MAX - 1))),
            _ => return Err(uncovered(built_in)),
        })
    }

    /// The word of the push constants at a byte offset, which is a multiple of 4.
    pub(super) fn push_constant(&mut self, offset: Word) -> Result<Word> {
        let (e, places) = (self.e, &self.plan.interface.push_constants);
        if let Word::Const(offset) = offset {
            let place = places.iter().find(|place| place.0 == offset);
            let is_declared = self.plan.needs.push_constants.contains(&offset);
            return match place {
                Some((_, place)) => Ok(self.read_place(place, 1)[0]),
                None if is_declared => Err(not_passed(format_args!("the push constant at byte {offset}"))),
                None => Ok(ZERO),
            };
        }
        Ok(places
            .iter()
            .fold(ZERO, |found, (at, place)| e.select(e.equal(offset, *at), self.read_place(place, 1)[0], found)))
    }

    /// The place of a binding's first descriptor, and the stride of an array of them.
    pub(super) fn descriptor_place(&self, set: u32, binding: u32) -> Result<usize> {
        let buffers = &self.plan.interface.buffers;
        let found = buffers.iter().position(|buffer| (buffer.set, buffer.binding) == (set, binding));
        found.ok_or_else(|| not_passed(format_args!("binding {binding} of set {set}")))
    }

    /// A scalar load of memory that never changes.
    pub(super) fn load_constant(&self, space: Space, base: &[Word], dynamic: Word, offset: u32, words: usize) -> Words {
        let (dynamic, offset) = self.fit_offset(space, dynamic, offset);
        let dynamic = if dynamic == ZERO { Arg::OFF } else { self.e.tuple(Bank::Scalar, &[dynamic]) };
        let load = Inst::new(
            Op::Memory(space, Access::Load(4 * words as u8)),
            [],
            [dynamic, Arg::OFF, self.e.tuple(Bank::Scalar, base)],
        );
        self.e.compute(load.with_offset(offset), Bank::Scalar, words)
    }

    pub(super) fn workgroup_barrier(&self, orders_buffers: bool) {
        // A wave's own LDS accesses run in order.
        let is_alone = self.invocations() <= self.e.wave.lanes();
        if orders_buffers || !is_alone {
            self.e.push(Inst::plain(Op::Fence, orders_buffers.into()));
        }
        if is_alone {
            return;
        }
        if self.plan.interface.chip == crate::abi::Chip::Gfx1100 {
            self.e.push(Inst::plain(Opcode::s_barrier, 0));
        } else {
            self.e.push(Inst::new(Opcode::s_barrier_signal, [], [u32::MAX.into()]));
            self.e.push(Inst::plain(Opcode::s_barrier_wait, 0xffff));
        }
    }
}
