//! Lays a function's blocks out in a row, with as few branches as their order allows.

use super::{Code, jump};
use crate::isa::Opcode::{self, *};
use crate::mir::{Block, Exit, Function, Inst, Op};

/// The most instructions of a function's last block that are copied in place of a branch to it.
const SHORT_ENDING: usize = 3;
/// Likewise for each block of a loop's test.
const SHORT_TEST: usize = 10;

pub fn inverse(branch: Opcode) -> Opcode {
    match branch {
        s_cbranch_execz => s_cbranch_execnz,
        s_cbranch_execnz => s_cbranch_execz,
        s_cbranch_scc0 => s_cbranch_scc1,
        _ => s_cbranch_scc0,
    }
}

/// By block: the first block from there that does something.
fn destinations(blocks: &[Block]) -> Vec<usize> {
    let mut destinations: Vec<usize> = (0..blocks.len()).collect();
    for (index, block) in blocks.iter().enumerate().rev() {
        if let (Exit::Goto(next), true) = (block.exit, block.insts.is_empty()) {
            destinations[index] = destinations[next];
        }
    }
    destinations
}

pub fn run(function: Function, code: &mut Code) -> Vec<Inst> {
    let mut blocks = function.blocks;
    let destinations = destinations(&blocks);
    for block in &mut blocks {
        block.exit = match block.exit {
            Exit::Goto(next) => Exit::Goto(destinations[next]),
            Exit::Branch { taken, next, .. } if destinations[taken] == destinations[next] => {
                Exit::Goto(destinations[next])
            }
            Exit::Branch { opcode, taken, next } => {
                Exit::Branch { opcode, taken: destinations[taken], next: destinations[next] }
            }
            Exit::End => Exit::End,
        };
    }
    let mut reached = vec![false; blocks.len()];
    let mut work = vec![destinations[0]];
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut reached[block], true) {
            work.extend(blocks[block].successors(crate::registers::Bank::Scalar));
        }
    }
    let mut order: Vec<usize> = (0..blocks.len()).filter(|&block| reached[block]).collect();
    order.sort_by_key(|&block| (block != destinations[0], blocks[block].aside));
    let labels: Vec<_> = blocks.iter().map(|_| code.label()).collect();
    let is_short = |block: &Block| {
        let limit = if block.exit == Exit::End { SHORT_ENDING } else { SHORT_TEST };
        block.insts.len() <= limit && !block.insts.iter().any(|inst| matches!(inst.op, Op::Label(_)))
    };
    let copies: Vec<Option<Vec<Inst>>> =
        blocks.iter().map(|block| is_short(block).then(|| block.insts.clone())).collect();
    let mut insts = Vec::new();
    for (position, &block) in order.iter().enumerate() {
        let following = order.get(position + 1).copied();
        insts.push(Inst::plain(Op::Label(labels[block]), 0));
        insts.append(&mut blocks[block].insts);
        let mut exit = blocks[block].exit;
        // A copy of a loop's test at its end saves the branch back to it.
        if let Exit::Goto(header) = exit
            && header <= block
        {
            let chain: Vec<usize> = std::iter::successors(Some(header), |&at| match blocks[at].exit {
                Exit::Goto(next) if next > at => Some(next),
                _ => None,
            })
            .take(4)
            .collect();
            let last = blocks[chain[chain.len() - 1]].exit;
            if let (Some(test), Exit::Branch { .. }) =
                (chain.iter().map(|&at| copies[at].clone()).collect::<Option<Vec<_>>>(), last)
            {
                insts.extend(test.into_iter().flatten());
                exit = last;
            }
        }
        let onward = match exit {
            Exit::End => continue,
            Exit::Goto(next) => next,
            Exit::Branch { opcode, taken, next } => {
                let inverts = Some(taken) == following || (Some(next) != following && next <= block);
                insts.push(if inverts { jump(inverse(opcode), labels[next]) } else { jump(opcode, labels[taken]) });
                if inverts { taken } else { next }
            }
        };
        if Some(onward) != following {
            let ending = copies[onward].clone().filter(|_| blocks[onward].exit == Exit::End);
            insts.extend(ending.unwrap_or_else(|| vec![jump(s_branch, labels[onward])]));
        }
    }
    insts
}
