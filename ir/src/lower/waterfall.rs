//! Wraps each indirect call whose pointer may diverge in a loop that serves one pointer value in each turn.
//!
//! Needs: target sets. Keeps: the lanes that call one function call it together. Loses: the `TAIL` flag.
//!
//! ```text
//! %r = call_indirect %p(%x)    =>    loop { %q = broadcast_first %p; if %p == %q { call_indirect uniform %q(%x) } }
//! ```

use crate::analysis::Divergence;
use crate::{Builder, CallFlags, Construct, FuncId, Head, Inst, Jump, Module, Operand, Type, Value, spv};

/// How lanes leave the loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// At the header, a turn after their call. Some drivers corrupt values that leave through a divergent `break`,
    /// or run the block before it with all lanes.
    LeaveAtHeader,
    /// Right after their call.
    LeaveAtCall,
}

/// Wraps the calls that may diverge and that `wanted` accepts, and marks those that cannot diverge as uniform.
/// Returns whether it made a loop. `divergence` is stale then.
pub fn run(
    module: &mut Module,
    divergence: &Divergence,
    shape: Shape,
    mut wanted: impl FnMut(FuncId, &Inst) -> bool,
) -> bool {
    let mut progress = false;
    for (id, function) in module.functions.iter_mut() {
        if !function.body.any_inst(is_open) {
            continue;
        }
        Builder::rewrite(&mut module.globals, function, |b, mut inst| {
            if is_open(&inst) && divergence.call_is_uniform(id, &inst) {
                inst.op.set_flag(CallFlags::UNIFORM, true);
            }
            if is_open(&inst) && wanted(id, &inst) {
                wrap(b, inst, shape);
                progress = true;
            } else {
                b.push(inst);
            }
        });
    }
    if progress {
        module.require_subgroup(spv::Capability::GroupNonUniformBallot);
    }
    progress
}

fn is_open(inst: &Inst) -> bool {
    inst.first_argument() == 1 && !inst.op.has_flag(CallFlags::UNIFORM)
}

fn wrap(b: &mut Builder<'_>, call: Inst, shape: Shape) {
    let results = call.results.to_vec();
    let types: Vec<Type> = results.iter().map(|&result| b.type_of(result)).collect();
    let label = b.locals.label();
    let (mut params, mut inits) = (Vec::new(), Vec::new());
    let body = b.region(|b| match shape {
        Shape::LeaveAtCall => {
            let (chosen, mine) = choose(b, &call);
            b.leave_if(mine, |b| Jump::Exit(label).with(call_uniformly(b, call, chosen, &types)));
            Jump::Continue(label).into()
        }
        Shape::LeaveAtHeader => {
            inits = types.iter().map(|&ty| b.globals.undef(ty)).collect();
            inits.push(b.globals.bool(false));
            params = types.iter().chain([&Type::BOOL]).map(|&ty| b.locals.value(ty)).collect();
            let (carried, done) = (&params[..types.len()], params[types.len()]);
            b.leave_if(done, |_| Jump::Exit(label).with(carried.iter().copied()));
            let (chosen, mine) = choose(b, &call);
            let next = b.if_else(mine, &types, |b| call_uniformly(b, call, chosen, &types), |_| carried.to_vec());
            Jump::Continue(label).with(next.into_iter().chain([mine]))
        }
    });
    b.nodes.push(Construct::new(label, results, Head::Loop { params, inits }, vec![body]).into());
}

/// The pointer of this turn, and whether it is this lane's.
fn choose(b: &mut Builder<'_>, call: &Inst) -> (Value, Value) {
    let pointer = call.value(0).expect("an indirect call has a pointer");
    let scope = b.u32(spv::Scope::Subgroup as u32);
    let chosen = b.op(spv::Op::GroupNonUniformBroadcastFirst, b.type_of(pointer), &[scope, pointer]);
    (chosen, b.op(spv::Op::IEqual, Type::BOOL, &[pointer, chosen]))
}

fn call_uniformly(b: &mut Builder<'_>, mut call: Inst, pointer: Value, types: &[Type]) -> Vec<Value> {
    call.operands[0] = Operand::Value(pointer);
    call.results = types.iter().map(|&ty| b.locals.value(ty)).collect();
    call.op.set_flag(CallFlags::UNIFORM, true);
    call.op.set_flag(CallFlags::TAIL, false);
    let results = call.results.to_vec();
    b.push(call);
    results
}
