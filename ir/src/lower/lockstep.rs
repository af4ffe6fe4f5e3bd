//! Has the lanes of a stack loop meet as they would in real calls.
//!
//! Each iteration runs only the lanes with the greatest key: the deepest, and among those the ones at the earliest
//! segment. For workgroup barriers, an inner loop runs until every lane is parked at one, and an outer loop executes it.

use super::steps::rolled_loop;
use crate::{Builder, Inst, Jump, Op, Type, Value, spv};

/// Which lanes must agree on what to run next.
#[derive(Clone, Copy, Default)]
pub struct Lockstep {
    pub quad: bool,
    pub subgroup: bool,
}

impl Lockstep {
    pub fn any(self) -> bool {
        self.quad || self.subgroup
    }
}

/// The segment that this lane runs now, or a number that is none. `top`, `counter` and `turn` are variables.
pub fn elect(
    b: &mut Builder<'_>,
    top: Value,
    counter: Value,
    segments: usize,
    lockstep: Lockstep,
    turn: Option<Value>,
) -> Value {
    use spv::GlslStd450Op::{UMax, UMin};
    use spv::Op::*;
    let (top, next) = (b.load(top), b.load(counter));
    let depth = b.binary_with(IAdd, top, 1);
    let depth = b.binary_with(IMul, depth, segments as u64);
    let key = b.binary(ISub, depth, next);
    let mut greatest = key;
    if let Some(turn) = turn {
        // A lane of the quad that is not in the loop gives anything, but not this turn's number each time.
        let before = b.load(turn);
        let one = b.u32(1);
        let step = b.op(Op::Glsl(UMin), Type::U32, &[key, one]);
        let now = b.binary(IAdd, before, step);
        b.store(turn, now);
        for direction in [0, 1] {
            let direction = b.u32(direction);
            let [other, stamp] =
                [greatest, now].map(|own| b.subgroup(GroupNonUniformQuadSwap, &[own.into(), direction.into()], own));
            let (is_here, greater) =
                (b.op(IEqual, Type::BOOL, &[stamp, now]), b.op(Op::Glsl(UMax), Type::U32, &[greatest, other]));
            greatest = b.select(is_here, greater, greatest);
        }
    }
    if lockstep.subgroup {
        let reduce = crate::Operand::Literal(spv::GroupOperation::Reduce as u32);
        // Helper lanes may be left out of this.
        let all = b.subgroup(GroupNonUniformUMax, &[reduce, greatest.into()], key);
        greatest = b.op(Op::Glsl(UMax), Type::U32, &[greatest, all]);
    }
    let (runs, none) = (b.op(IEqual, Type::BOOL, &[key, greatest]), b.u32(u32::MAX));
    b.select(runs, next, none)
}

/// Runs `iteration` until the lane is parked, and then one barrier that is as strong as any of `barriers`.
pub fn until_barrier(b: &mut Builder<'_>, parked: Value, barriers: &[Inst], iteration: impl FnOnce(&mut Builder<'_>)) {
    let label = b.locals.label();
    let body = b.region(|b| {
        let is_parked = b.load(parked);
        b.leave_if(is_parked, |_| Jump::Exit(label).into());
        iteration(b);
        Jump::Continue(label).into()
    });
    b.nodes.push(rolled_loop(label, Vec::new(), Vec::new(), body).into());
    // Every lane is at the same one, so running each kind in turn holds nobody back.
    let mut kinds = indexmap::IndexSet::new();
    barriers.iter().filter(|barrier| kinds.insert(&barrier.operands)).for_each(|barrier| b.push(barrier.clone()));
    let no = b.globals.bool(false);
    b.store(parked, no);
}
