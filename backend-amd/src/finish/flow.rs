//! Runs a tracker along every path through the whole program, and inserts the waits that it asks for.
//!
//! An indirect jump may go to any function, and a return to any call.

use rustc_hash::FxHashMap;

use crate::isa::Opcode::*;
use crate::mir::{Inst, Op, Symbol};

pub trait Tracker: Clone + PartialEq {
    /// Takes on the worse of each fact.
    fn join(&mut self, other: &Self);
    /// Appends what must come before the instruction, and notes what it leaves behind.
    fn step(&mut self, inst: &Inst, waits: &mut Vec<Inst>);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Point {
    At(Symbol),
    AnyFunction,
    AfterAnyCall,
}

pub fn is_call(inst: &Inst) -> bool {
    matches!(inst.op, Op::Alu(s_swappc_b64) | Op::Jump(s_call_b64, _))
}

/// Whether it goes to another function.
pub fn leaves_function(inst: &Inst) -> bool {
    match inst.op {
        Op::Jump(_, to) => !matches!(to, Symbol::Label(_)),
        op => matches!(op, Op::Alu(s_swappc_b64 | s_setpc_b64)),
    }
}

pub fn insert_waits<T: Tracker>(insts: &mut Vec<Inst>, start: &T) {
    // The state at each point, and the last pass that read it.
    let mut known: FxHashMap<Point, (Option<T>, u32)> = FxHashMap::default();
    let (mut waits, mut owners) = (Vec::new(), Vec::new());
    for pass in 1.. {
        let (mut state, mut stale) = (Some(start.clone()), false);
        waits.clear();
        owners.clear();
        let merge = |into: &mut Option<T>, from: &Option<T>| match (into.as_mut(), from) {
            (Some(into), Some(from)) => into.join(from),
            (None, _) => into.clone_from(from),
            _ => {}
        };
        for (index, inst) in insts.iter().enumerate() {
            if let Some(state) = &mut state {
                state.step(inst, &mut waits);
                owners.resize(waits.len(), index);
            }
            let (sent, received) = match inst.op {
                Op::Label(label @ Symbol::Label(_)) => ([None; 2], [Some(Point::At(label)), None]),
                Op::Label(symbol) => ([None; 2], [Some(Point::At(symbol)), Some(Point::AnyFunction)]),
                Op::Jump(_, to) => ([Some(Point::At(to)), None], [is_call(inst).then_some(Point::AfterAnyCall), None]),
                Op::Alu(s_swappc_b64) => ([Some(Point::AnyFunction), None], [Some(Point::AfterAnyCall), None]),
                Op::Alu(s_setpc_b64) => {
                    let is_return = inst.uses[0].reg() == Some(crate::registers::LINK);
                    ([Some(Point::AfterAnyCall), (!is_return).then_some(Point::AnyFunction)], [None; 2])
                }
                Op::Alu(s_endpgm) => ([None; 2], [None; 2]),
                _ => continue,
            };
            for point in sent.into_iter().flatten() {
                let (there, read_in) = known.entry(point).or_default();
                let before = (*read_in == pass).then(|| there.clone());
                merge(there, &state);
                stale |= before.is_some_and(|before| before != *there);
            }
            if is_call(inst) || matches!(inst.op, Op::Jump(s_branch, _) | Op::Alu(s_setpc_b64 | s_endpgm)) {
                state = None;
            }
            for point in received.into_iter().flatten() {
                let (there, read_in) = known.entry(point).or_default();
                *read_in = pass;
                merge(&mut state, there);
            }
        }
        if !stale {
            break;
        }
    }
    if waits.is_empty() {
        return;
    }
    let mut waits = owners.into_iter().zip(waits).peekable();
    for (index, inst) in std::mem::replace(insts, Vec::with_capacity(insts.len() + waits.len())).into_iter().enumerate()
    {
        insts.extend(std::iter::from_fn(|| waits.next_if(|wait| wait.0 == index)).map(|wait| wait.1));
        insts.push(inst);
    }
}
