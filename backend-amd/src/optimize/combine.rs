//! Folds negations and absolute values into their users, and fuses pairs of instructions.
//!
//! Needs: no dead code, since a pair fuses only if the inner result has one use. Leaves dead code.

use crate::isa::Opcode::{self, *};
use crate::isa::{Flags, Number};
use crate::mir::{Arg, At, Function, Inst, Op, fits_scalar_bus};
use crate::registers::Bank;

const SIGN: u32 = 1 << 31;

/// The outer instruction, the inner one, and their fusion. Its operands come from the inner's two and the outer's
/// other one, in this order.
const FUSIONS: [(Opcode, Opcode, Opcode, [usize; 3]); 12] = [
    (v_add_f32, v_mul_f32, v_fma_f32, [0, 1, 2]),
    (v_sub_f32, v_mul_f32, v_fma_f32, [0, 1, 2]),
    (v_add_nc_u32, v_add_nc_u32, v_add3_u32, [0, 1, 2]),
    (v_add_nc_u32, v_lshlrev_b32, v_lshl_add_u32, [1, 0, 2]),
    (v_add_nc_u32, s_lshl_b32, v_lshl_add_u32, [0, 1, 2]),
    (v_add_nc_u32, s_add_u32, v_add3_u32, [0, 1, 2]),
    (v_add_nc_u32, v_xor_b32, v_xad_u32, [0, 1, 2]),
    (v_lshlrev_b32, v_add_nc_u32, v_add_lshl_u32, [0, 1, 2]),
    (v_or_b32, v_lshlrev_b32, v_lshl_or_b32, [1, 0, 2]),
    (v_or_b32, v_and_b32, v_and_or_b32, [0, 1, 2]),
    (v_or_b32, v_or_b32, v_or3_b32, [0, 1, 2]),
    (v_xor_b32, v_xor_b32, v_xor3_b32, [0, 1, 2]),
];

struct Combiner {
    use_counts: Vec<u32>,
    /// By temporary: its definition, if that is an ALU instruction with two operands, and the stretch it is in.
    definitions: Vec<Option<Box<(Inst, u32)>>>,
    /// Counts blocks and calls. Fusing across one would lengthen two lives to save one.
    stretch: u32,
}

pub fn run(function: &mut Function) {
    let mut use_counts = vec![0; function.temp_bound];
    function.insts().flat_map(Inst::used).for_each(|temp| use_counts[temp.index()] += 1);
    let mut combiner = Combiner { use_counts, definitions: vec![None; function.temp_bound], stretch: 0 };
    for block in &mut function.blocks {
        combiner.stretch += 1;
        block.insts.iter_mut().for_each(|inst| combiner.visit(inst));
    }
}

fn constant(arg: &Arg) -> Option<u32> {
    if let At::Const(bits) = arg.at { Some(bits) } else { None }
}

/// Reorders operands with their modifiers.
fn permute(inst: &mut Inst, order: &[usize]) {
    let bits = |bits: u8| order.iter().enumerate().fold(0, |all, (to, &from)| all | (bits >> from & 1) << to);
    (inst.neg, inst.abs) = (bits(inst.neg), bits(inst.abs));
    inst.uses = order.iter().map(|&from| inst.uses[from].clone()).collect();
}

impl Combiner {
    fn visit(&mut self, inst: &mut Inst) {
        self.stretch += u32::from(matches!(inst.op, Op::Call(_)));
        let read_twice = inst.defined().all(|temp| self.use_counts[temp.index()] == 2);
        inst.read_twice = read_twice;
        if inst.has(Flags::F32) || matches!(inst.op, Op::VectorCompare(compare) if compare.number == Number::F32) {
            (0..inst.uses.len()).for_each(|n| while self.fold_modifier(inst, n) {});
        }
        if let (Op::Alu(_), [_, _]) = (inst.op, &inst.uses[..]) {
            if let Some(fused) =
                (0..2).find_map(|n| self.fuse(inst, n).filter(|fused| fits_scalar_bus(fused.op, &fused.uses)))
            {
                *inst = fused;
            } else if let [result] = inst.defs[0].temps[..] {
                self.definitions[result.index()] = Some(Box::new((inst.clone(), self.stretch)));
            }
        }
        // The short form wants a VGPR second.
        if inst.has(Flags::COMMUTES) && inst.uses[1].bank() != Some(Bank::Vector) {
            permute(inst, &[1, 0]);
        }
    }

    fn definition(&self, arg: &Arg) -> Option<&(Inst, u32)> {
        self.definitions[arg.temps.first()?.index()].as_deref()
    }

    fn fold_modifier(&mut self, inst: &mut Inst, n: usize) -> bool {
        let Some((inner, _)) = self.definition(&inst.uses[n]) else { return false };
        let (mut folded, bit) = (inst.clone(), 1 << n);
        match (inner.op, constant(&inner.uses[1])) {
            (Op::Alu(v_xor_b32 | s_xor_b32), Some(SIGN)) => folded.neg ^= bit & !inst.abs,
            (Op::Alu(v_and_b32 | s_and_b32), Some(bits)) if bits == !SIGN => folded.abs |= bit,
            _ => return false,
        }
        folded.uses[n] = inner.uses[0].clone();
        if folded.uses[n].temps.is_empty() && folded.uses[n].bank() == Some(Bank::Vector)
            || !fits_scalar_bus(folded.op, &folded.uses)
        {
            return false;
        }
        // The operand takes over the use that the inner instruction made, if that goes away.
        let old = inst.uses[n].temps[0].index();
        self.use_counts[old] -= 1;
        let extra = u32::from(self.use_counts[old] > 0);
        folded.uses[n].temps.iter().for_each(|temp| self.use_counts[temp.index()] += extra);
        *inst = folded;
        true
    }

    /// With the instruction that defines operand `n`.
    fn fuse(&self, outer: &Inst, n: usize) -> Option<Inst> {
        let (inner, stretch) = self.definition(&outer.uses[n])?;
        let is_alone = self.use_counts[outer.uses[n].temps[0].index()] == 1 && *stretch == self.stretch;
        let reads_wave_regs = inner.uses.iter().any(|arg| arg.reg().is_some_and(|reg| reg.wave_index().is_some()));
        if !is_alone || reads_wave_regs || outer.exact || inner.exact || inner.clamp || outer.abs >> n & 1 != 0 {
            return None;
        }
        let (Op::Alu(outer_op), Op::Alu(inner_op), other) = (outer.op, inner.op, &outer.uses[1 - n]) else {
            return None;
        };
        let mut fused = Inst { defs: outer.defs.clone(), ..inner.clone() };
        match (outer_op, inner_op, constant(other), inner.uses.iter().position(|arg| constant(arg).is_some())) {
            (v_min_f32, v_max_f32, Some(0x3f80_0000), Some(1))
                if constant(&inner.uses[1]) == Some(0) && outer.neg == 0 =>
            {
                return Some(Inst { clamp: true, ..fused });
            }
            (v_and_b32, v_lshrrev_b32, Some(mask @ ..SIGN), _) if (mask + 1).is_power_of_two() => {
                let operands = [inner.uses[1].clone(), inner.uses[0].clone(), mask.count_ones().into()];
                return Some(Inst::new(v_bfe_u32, fused.defs, operands));
            }
            (v_and_b32, v_xor_b32, _, Some(1)) if constant(&inner.uses[1]) == Some(u32::MAX) => {
                return Some(Inst::new(v_bfi_b32, fused.defs, [inner.uses[0].clone(), 0.into(), other.clone()]));
            }
            (v_lshlrev_b32, ..) if n == 0 => return None,
            _ => {}
        }
        let &(_, _, opcode, order) = FUSIONS.iter().find(|fusion| (fusion.0, fusion.1) == (outer_op, inner_op))?;
        let negated = outer.neg ^ if outer_op == v_sub_f32 { 2 } else { 0 };
        fused.op = opcode.into();
        fused.uses.push(other.clone());
        fused.neg ^= (negated >> n & 1) | (negated >> (1 - n) & 1) << 2;
        fused.abs |= (outer.abs >> (1 - n) & 1) << 2;
        permute(&mut fused, &order);
        Some(fused)
    }
}
