//! Shortens runs of instructions that only allocation brings together.

use rustc_hash::FxHashSet;

use crate::isa::Opcode::*;
use crate::mir::{Arg, At, Inst, Op};
use crate::registers::{ALLOCATED_SGPRS, EXEC};

pub fn run(insts: Vec<Inst>) -> Vec<Inst> {
    let targets: FxHashSet<_> =
        insts.iter().filter_map(|inst| if let Op::Jump(_, to) = inst.op { Some(to) } else { None }).collect();
    let mut out: Vec<Inst> = Vec::with_capacity(insts.len());
    for inst in insts {
        let is_unused_label = matches!(inst.op, Op::Label(label) if !targets.contains(&label));
        if is_unused_label || (is_move(&inst) && inst.defs[0].at == inst.uses[0].at) {
            continue;
        }
        out.push(inst);
        while let Some((count, shorter)) = shorten(&out) {
            out.truncate(out.len() - count);
            out.push(shorter);
        }
    }
    out
}

fn is_move(inst: &Inst) -> bool {
    matches!(inst.op, Op::Alu(s_mov_b32 | s_mov_b64 | v_mov_b32))
}

fn is_and_not(inst: &Inst) -> bool {
    matches!(inst.op, Op::Alu(s_and_not1_b32 | s_and_not1_b64))
}

/// How many instructions at the end to replace, and by what.
fn shorten(insts: &[Inst]) -> Option<(usize, Inst)> {
    let sets_exec_to =
        |inst: &Inst, mask: &Arg| is_move(inst) && inst.defs[0].reg() == Some(EXEC) && inst.uses[0].at == mask.at;
    match insts {
        // An arm without instructions. Selection reads the mask of the waiting lanes only here.
        [.., split, enter, leave]
            if is_and_not(split)
                && split.uses[0].reg() == Some(EXEC)
                && sets_exec_to(enter, &split.uses[1])
                && sets_exec_to(leave, &split.defs[0]) =>
        {
            Some((3, Inst { defs: leave.defs.clone(), read_twice: true, ..split.clone() }))
        }
        // The mask of that arm, if the arm was all that read it.
        [.., mask, remove]
            if mask.read_twice
                && remove.read_twice
                && remove.writes_exec()
                && is_and_not(remove)
                && mask.defs.first().is_some_and(|def| def.at == remove.uses[1].at) =>
        {
            let narrow = Inst { defs: remove.defs.clone(), read_twice: false, ..mask.clone() };
            match mask.op {
                Op::VectorCompare(compare) => Some((2, Inst { op: Op::VectorCompare(compare.inverse()), ..narrow })),
                _ if is_and_not(mask) && mask.uses[0].reg() == Some(EXEC) => {
                    Some((2, Inst { op: if mask.is(s_and_not1_b32) { s_and_b32 } else { s_and_b64 }.into(), ..narrow }))
                }
                _ => None,
            }
        }
        [.., low, high] if low.is(s_mov_b32) && high.is(s_mov_b32) => {
            let pair = |low: &Arg, high: &Arg| match (low.at, high.at) {
                (At::Reg(low), At::Reg(high)) if low.0 % 2 == 0 && low.0 < ALLOCATED_SGPRS && high == low.plus(1) => {
                    Some(Arg::fixed(low, 2))
                }
                (At::Const(low @ (0 | u32::MAX)), At::Const(high)) if low == high => Some(low.into()),
                _ => None,
            };
            Some((2, Inst::mov(pair(&low.defs[0], &high.defs[0])?, pair(&low.uses[0], &high.uses[0])?)))
        }
        _ => None,
    }
}
