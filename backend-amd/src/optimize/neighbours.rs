//! Joins loads, and stores, of neighbouring words into one access of up to four.
//!
//! A load moves up to the one before it, and a store down to the one after it.

use crate::isa::{Access, Space};
use crate::mir::{Arg, Coherence, Function, Inst, Op};

/// How many instructions back a neighbour is looked for.
const REACH: usize = 32;

/// The space, and whether it stores, of a plain access to whole words.
fn plain_access(inst: &Inst) -> Option<(Space, bool)> {
    match inst.op {
        _ if inst.coherence != Coherence::Wave || inst.uses.len() != 3 => None,
        Op::Memory(Space::Lds, _) => None,
        Op::Memory(space, Access::Load(4..)) if !inst.defs[0].temps.is_empty() => Some((space, false)),
        Op::Memory(space, Access::Store(4..)) if !inst.uses[1].temps.is_empty() => Some((space, true)),
        _ => None,
    }
}

fn data(inst: &Inst) -> &Arg {
    inst.defs.first().unwrap_or(&inst.uses[1])
}

/// Whether an access may move past an instruction.
fn passes(space: Space, stores: bool, other: &Inst, function_calls: &[crate::mir::Call]) -> bool {
    match other.op {
        Op::Call(call) => space.is_scalar() && function_calls[call as usize].pushes.is_none(),
        Op::Copy => false,
        _ if space.is_scalar() => true,
        Op::Memory(theirs, access) => {
            let is_apart =
                theirs.is_scalar() || theirs == Space::Lds || (theirs == Space::Scratch) != (space == Space::Scratch);
            is_apart || (!stores && matches!(access, Access::Load(_)) && other.coherence == Coherence::Wave)
        }
        _ => other.op != Op::Fence && !other.writes_exec(),
    }
}

pub fn run(function: &mut Function) {
    for index in 0..function.blocks.len() {
        let mut out: Vec<Inst> = Vec::new();
        for inst in std::mem::take(&mut function.blocks[index].insts) {
            let Some((space, stores)) = plain_access(&inst) else {
                out.push(inst);
                continue;
            };
            let follows = |earlier: &Inst| {
                plain_access(earlier) == Some((space, stores))
                    && (&earlier.uses[0], &earlier.uses[2]) == (&inst.uses[0], &inst.uses[2])
                    && earlier.offset + 4 * u32::from(data(earlier).size) == inst.offset
                    && data(earlier).size + data(&inst).size <= 4
            };
            let mut back = out.iter().enumerate().rev().take(REACH);
            let found = back.find(|(_, earlier)| follows(earlier) || !passes(space, stores, earlier, &function.calls));
            let Some((at, earlier)) = found.filter(|(_, earlier)| follows(earlier)) else {
                out.push(inst);
                continue;
            };
            let joined = Arg::temps(&[&data(earlier).temps[..], &data(&inst).temps[..]].concat());
            if stores {
                let mut store = out.remove(at);
                (store.op, store.uses[1]) = (Op::Memory(space, Access::Store(4 * joined.size)), joined);
                out.push(store);
            } else {
                (out[at].op, out[at].defs[0]) = (Op::Memory(space, Access::Load(4 * joined.size)), joined);
            }
        }
        function.blocks[index].insts = out.into_iter().flat_map(split_three).flatten().collect();
    }
}

/// gfx11 has no scalar load of three words.
fn split_three(inst: Inst) -> [Option<Inst>; 2] {
    let Op::Memory(space @ (Space::Constant | Space::ConstantBuffer), Access::Load(12)) = inst.op else {
        return [Some(inst), None];
    };
    [0..2, 2..3].map(|words| {
        let load = Inst::new(
            Op::Memory(space, Access::Load(4 * words.len() as u8)),
            [Arg::temps(&inst.defs[0].temps[words.clone()])],
            inst.uses.clone(),
        );
        Some(load.with_offset(inst.offset + 4 * words.start as u32))
    })
}
