//! Wraps each indirect call whose pointer may diverge in a loop that serves one pointer value in each turn.
//!
//! Needs: target sets. Keeps: the lanes that call one function call it together. Loses: the `TAIL` flag.
//!
//! Lanes leave at the header, a turn after their call. Some drivers corrupt values that leave through a divergent
//! `break`, or run the block before it with all lanes.
//!
//! ```text
//! %r = call_indirect %p(%x)    =>    loop { %q = broadcast_first %p; if %p == %q { call_indirect uniform %q(%x) } }
//! ```

use crate::analysis::Divergence;
use crate::{Builder, CallFlags, Construct, FuncId, Head, Inst, Jump, Module, Operand, Type, Value, spv};

/// Wraps the calls that may diverge and that `wanted` accepts, and marks those that cannot diverge as uniform.
/// Returns whether it made a loop. `divergence` is stale then.
pub fn run(module: &mut Module, divergence: &Divergence, mut wanted: impl FnMut(FuncId, &Inst) -> bool) -> bool {
    let mut progress = false;
    for (id, function) in module.functions.iter_mut() {
        if !function.body.any_inst(is_open) {
            continue;
        }
        Builder::rewrite(&mut module.globals, function, |b, mut inst| {
            if is_open(&inst) && divergence.call_is_uniform(id, &inst) {
                inst.op.set_flag(CallFlags::UNIFORM, true);
            }
            if is_open(&inst) && has_one_key_each(b.globals.callees(&inst)) && wanted(id, &inst) {
                wrap(b, inst);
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

/// A table may name a function twice, and a turn for each index would part its callers.
fn has_one_key_each(targets: &[FuncId]) -> bool {
    targets.iter().collect::<rustc_hash::FxHashSet<_>>().len() == targets.len()
}

fn wrap(b: &mut Builder<'_>, call: Inst) {
    let results = call.results.to_vec();
    let types: Vec<Type> = results.iter().map(|&result| b.type_of(result)).collect();
    let label = b.locals.label();
    let mut inits: Vec<Value> = types.iter().map(|&ty| b.globals.undef(ty)).collect();
    inits.push(b.globals.bool(false));
    let params: Vec<Value> = types.iter().chain([&Type::BOOL]).map(|&ty| b.locals.value(ty)).collect();
    let (carried, done) = (&params[..types.len()], params[types.len()]);
    let body = b.region(|b| {
        b.leave_if(done, |_| Jump::Exit(label).with(carried.iter().copied()));
        let (chosen, mine) = choose(b, &call);
        let next = b.if_else(mine, &types, |b| call_uniformly(b, call, chosen, &types), |_| carried.to_vec());
        Jump::Continue(label).with(next.into_iter().chain([mine]))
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
