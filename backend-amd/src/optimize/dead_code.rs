//! Removes the instructions and copies whose results nothing needs. Selection makes many, and relies on this.

use smallvec::SmallVec;

use crate::isa::{Access, Flags};
use crate::mir::{Coherence, Exit, Function, Inst, Op};
use crate::registers::NULL;

fn has_effect(inst: &Inst) -> bool {
    let writes_fixed = inst.defs.iter().any(|def| def.temps.is_empty() && def.reg() != Some(NULL));
    match inst.op {
        Op::Copy | Op::ScalarCompare(_) => false,
        Op::Memory(_, Access::Load(_)) => writes_fixed || inst.coherence == Coherence::Device,
        Op::Memory(_, Access::Atomic(..)) | Op::Call(_) | Op::Start => true,
        _ => writes_fixed || inst.defs.is_empty() || inst.writes_exec(),
    }
}

pub fn run(function: &mut Function) {
    let insts: Vec<&Inst> = function.insts().collect();
    let scc_setter = |before: usize| insts[..before].iter().rposition(|inst| inst.has(Flags::SETS_SCC));
    // By temporary: each instruction that defines it, and as which result.
    let mut definitions: Vec<SmallVec<[(u32, u32); 1]>> = vec![SmallVec::new(); function.temp_bound];
    for (index, inst) in (0..).zip(&insts) {
        inst.defined().zip(0..).for_each(|(temp, n)| definitions[temp.index()].push((index, n)));
    }
    let mut work: Vec<(usize, usize)> =
        (0..insts.len()).filter(|&index| has_effect(insts[index])).map(|index| (index, 0)).collect();
    let mut end = 0;
    for block in &function.blocks {
        end += block.insts.len();
        if matches!(block.exit, Exit::Branch { opcode, .. } if opcode.has(Flags::READS_SCC)) {
            work.extend(scc_setter(end).map(|index| (index, 0)));
        }
    }
    let (mut kept, mut needed) = (vec![false; insts.len()], vec![false; function.temp_bound]);
    while let Some((index, result)) = work.pop() {
        let inst = insts[index];
        let seen = std::mem::replace(&mut kept[index], true);
        let operands = if inst.op == Op::Copy {
            &inst.uses[result..=result]
        } else if seen {
            continue;
        } else {
            &inst.uses[..]
        };
        for temp in operands.iter().flat_map(|arg| &arg.temps) {
            if !std::mem::replace(&mut needed[temp.index()], true) {
                work.extend(definitions[temp.index()].iter().map(|&(index, n)| (index as usize, n as usize)));
            }
        }
        if inst.has(Flags::READS_SCC) {
            work.extend(scc_setter(index).map(|index| (index, 0)));
        }
    }
    let mut kept = kept.into_iter();
    for block in &mut function.blocks {
        block.insts.retain(|_| kept.next() == Some(true));
        for inst in &mut block.insts {
            let is_needed = |def: &crate::mir::Arg| def.temps.iter().any(|temp| needed[temp.index()]);
            match inst.op {
                Op::Copy => {
                    (inst.defs, inst.uses) =
                        inst.defs.drain(..).zip(inst.uses.drain(..)).filter(|pair| is_needed(&pair.0)).unzip()
                }
                Op::Memory(_, Access::Atomic(atomic, _)) if atomic != crate::isa::Atomic::Swap => {
                    inst.defs.retain(|def| is_needed(def))
                }
                _ => {}
            }
        }
    }
}
