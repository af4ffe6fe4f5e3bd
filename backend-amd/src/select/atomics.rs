//! Atomics and barriers.

use vkfp_ir::spv::{self, MemorySemantics};
use vkfp_ir::{Inst, Result};

use super::pointers::{Base, Pointer};
use super::{Selector, malformed, uncovered};
use crate::abi::Chip;
use crate::emit::{Words, constant, pair_of};
use crate::isa::{Access, Atomic, Opcode};
use crate::mir::{self, Op};

const ORDERS_BOTH: MemorySemantics = MemorySemantics::ACQUIRE_RELEASE.union(MemorySemantics::SEQUENTIALLY_CONSISTENT);

impl Selector<'_> {
    fn semantics(&self, inst: &Inst, n: usize) -> Result<MemorySemantics> {
        self.fixed(inst, n).map(MemorySemantics::from_bits_truncate)
    }

    fn fence(&self, semantics: MemorySemantics) {
        self.e.push(mir::Inst::plain(Op::Fence, semantics.contains(MemorySemantics::UNIFORM_MEMORY).into()));
    }

    /// Lets later loads see what other waves have written.
    fn invalidate_caches(&self, semantics: MemorySemantics) {
        if semantics.contains(MemorySemantics::UNIFORM_MEMORY)
            && semantics.intersects(ORDERS_BOTH | MemorySemantics::ACQUIRE)
        {
            let opcodes: &[Opcode] = match self.plan.interface.chip {
                Chip::Gfx1100 => &[Opcode::buffer_gl1_inv, Opcode::buffer_gl0_inv],
                Chip::Gfx1201 => &[Opcode::global_inv],
            };
            opcodes.iter().for_each(|&opcode| self.e.push(mir::Inst::plain(opcode, 0)));
        }
    }

    pub(super) fn barrier(&mut self, op: spv::Op, inst: &Inst) -> Result<()> {
        let is_control = op == spv::Op::ControlBarrier;
        let semantics = self.semantics(inst, 1 + usize::from(is_control))?;
        if is_control && self.fixed(inst, 0)? != spv::Scope::Subgroup as u32 {
            self.workgroup_barrier(semantics.contains(MemorySemantics::UNIFORM_MEMORY));
        } else {
            self.fence(semantics);
        }
        self.invalidate_caches(semantics);
        Ok(())
    }

    pub(super) fn atomic(&mut self, op: spv::Op, inst: &Inst) -> Result<()> {
        use spv::Op::*;
        let target = Self::value_operand(inst, 0)?;
        let pointer = Pointer { read_only: false, ..self.pointer(target)? };
        let leaf = self.types.leaf(self.types.0.pointee(self.type_of(target)).ok_or_else(|| malformed(inst))?)?;
        let (bytes, words) = (leaf.bytes() as u8, leaf.words());
        let atomic = match op {
            AtomicLoad | AtomicStore | AtomicExchange => Atomic::Swap,
            AtomicCompareExchange | AtomicCompareExchangeWeak => Atomic::CompareSwap,
            AtomicIIncrement | AtomicIAdd => Atomic::Add,
            AtomicIDecrement | AtomicISub => Atomic::Sub,
            AtomicSMin => Atomic::MinSigned,
            AtomicUMin => Atomic::MinUnsigned,
            AtomicSMax => Atomic::MaxSigned,
            AtomicUMax => Atomic::MaxUnsigned,
            AtomicAnd => Atomic::And,
            AtomicOr => Atomic::Or,
            AtomicXor => Atomic::Xor,
            AtomicFAddEXT if bytes == 4 => Atomic::AddFloat,
            AtomicFMinEXT if bytes == 4 => Atomic::MinFloat,
            AtomicFMaxEXT if bytes == 4 => Atomic::MaxFloat,
            _ => return Err(uncovered(format_args!("{op:?} of {} bits", leaf.bits))),
        };
        let (access, operands) = match op {
            _ if bytes < 4 || matches!(pointer.base, Base::Scratch) => {
                return Err(uncovered(format_args!("{op:?} on this memory")));
            }
            AtomicLoad => (Access::Load(bytes), Vec::new()),
            AtomicStore => (Access::Store(bytes), vec![self.number(inst, 3)?]),
            AtomicIIncrement | AtomicIDecrement => (Access::Atomic(atomic, bytes), vec![constant(1)]),
            _ if atomic == Atomic::CompareSwap => {
                (Access::Atomic(atomic, bytes), vec![self.number(inst, 4)?, self.number(inst, 5)?])
            }
            _ => (Access::Atomic(atomic, bytes), vec![self.number(inst, 3)?]),
        };
        let data: Words = operands.iter().flat_map(|pair| pair[..words].iter().copied()).collect();
        let semantics = self.semantics(inst, 2)?;
        if semantics.intersects(ORDERS_BOTH | MemorySemantics::RELEASE) {
            self.fence(semantics);
        }
        let address = self.address(&pointer, 0, bytes.into(), true)?;
        let result = self.access(address, access, &data, if op == AtomicStore { 0 } else { words });
        if semantics.intersects(ORDERS_BOTH | MemorySemantics::ACQUIRE) {
            self.fence(semantics);
            self.invalidate_caches(semantics);
        }
        if op == AtomicStore { Ok(()) } else { self.give(inst, [pair_of(&result)]) }
    }
}
