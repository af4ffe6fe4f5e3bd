//! Moves the instructions that give the same result in every iteration to before their loop.
//!
//! A load moves only from the start of the loop, which runs anyway. Loops with recursive calls are left alone, since
//! they keep no register.

use crate::isa::{Access, Flags, Opcode};
use crate::mir::{Exit, Function, Inst, Op};
use crate::registers::{Bank, Clobbers, DATA, NULL, PINNED, TTMP};

/// The most registers, by bank, that one loop's invariants may take.
const ROOM: [usize; 2] = [12, 8];

fn is_movable(inst: &Inst, always_runs: bool) -> bool {
    let is_constant = |reg| {
        reg < crate::registers::Reg(PINNED.end) || [DATA, DATA.plus(1)].contains(&reg) || (TTMP..NULL).contains(&reg)
    };
    let reads_state =
        inst.uses.iter().filter(|arg| arg.temps.is_empty()).flat_map(|arg| arg.regs()).any(|reg| !is_constant(reg));
    let gives_one = matches!(&inst.defs[..], [result] if !result.temps.is_empty());
    gives_one
        && !reads_state
        && !inst.writes_exec()
        && match inst.op {
            Op::Memory(space, Access::Load(_)) => space.is_scalar() && always_runs,
            // Most moves cost less than the register that they would hold. This one builds a pair.
            Op::Alu(Opcode::s_mov_b32) => inst.uses[0].reg().is_some(),
            Op::Alu(Opcode::v_mov_b32 | Opcode::v_div_fmas_f64) => false,
            Op::Alu(opcode) => {
                !opcode.has(Flags::READS_SCC) && opcode.is_vector() == (inst.defs[0].bank() == Some(Bank::Vector))
            }
            _ => false,
        }
}

pub fn run(function: &mut Function) {
    let predecessors = function.predecessors(Bank::Scalar);
    // By temporary: the last block that defines it, and whether only one instruction does.
    let mut definitions = vec![(0, 0u32); function.temp_bound];
    for (index, block) in function.blocks.iter().enumerate() {
        block
            .insts
            .iter()
            .flat_map(Inst::defined)
            .for_each(|temp| definitions[temp.index()] = (index, definitions[temp.index()].1 + 1));
    }
    for (header, predecessors) in predecessors.iter().enumerate().rev() {
        let Some(&latch) = predecessors.last().filter(|&&last| last >= header) else { continue };
        let is_recursive = |inst: &Inst| match inst.op {
            Op::Call(call) => function.calls[call as usize].clobbers.bounds == Clobbers::ALL.bounds,
            _ => false,
        };
        if function.blocks[header..=latch].iter().flat_map(|block| &block.insts).any(is_recursive) {
            continue;
        }
        let (mut room, mut moved, mut always_runs) = (ROOM, Vec::new(), true);
        for block in &mut function.blocks[header..=latch] {
            let feeds_scc = |n: usize| {
                let next =
                    block.insts[n + 1..].iter().find(|inst| inst.has(Flags::READS_SCC) || inst.has(Flags::SETS_SCC));
                next.map_or(matches!(block.exit, Exit::Branch { opcode, .. } if opcode.has(Flags::READS_SCC)), |next| {
                    next.has(Flags::READS_SCC)
                })
            };
            let pinned: Vec<bool> =
                (0..block.insts.len()).map(|n| block.insts[n].has(Flags::SETS_SCC) && feeds_scc(n)).collect();
            for (inst, pinned) in std::mem::take(&mut block.insts).into_iter().zip(pinned) {
                let is_invariant = inst.used().all(|temp| definitions[temp.index()].0 < header);
                let is_alone = inst.defined().all(|temp| definitions[temp.index()].1 == 1);
                let bank = inst.defined().next().map_or(0, |temp| temp.bank() as usize);
                if is_invariant
                    && is_alone
                    && !pinned
                    && is_movable(&inst, always_runs)
                    && room[bank] >= inst.defined().count()
                {
                    room[bank] -= inst.defined().count();
                    inst.defined().for_each(|temp| definitions[temp.index()].0 = header - 1);
                    moved.push(inst);
                } else {
                    block.insts.push(inst);
                }
            }
            always_runs &= matches!(block.exit, Exit::Goto(_)) && block.logical.len() == 1;
        }
        function.blocks[header - 1].insts.extend(moved);
    }
}
