//! Turns the indirect calls that no table should serve into a switch over direct calls.
//!
//! Those are calls with at most two targets, calls whose keys lie far apart, and tail calls for a trampoline.

use smallvec::smallvec;
use vkfp_ir::fault::FaultKind;
use vkfp_ir::{Builder, CallFlags, Construct, Head, Inst, Jump, Module, Op, TargetSet, Values};

use crate::data::table_end;

pub fn suits_a_table(set: &TargetSet) -> bool {
    set.keys.len() > 2 && table_end(set) as usize <= 1024 + 8 * set.keys.len()
}

pub fn run(module: &mut Module, trampolines: bool) {
    module.each_function(|globals, function| {
        Builder::rewrite(globals, function, |b, inst| match inst.op {
            Op::CallIndirect { targets, flags }
                if !suits_a_table(&b.globals[targets]) || (trampolines && flags.contains(CallFlags::TAIL)) =>
            {
                let set = b.globals[targets].clone();
                dispatch(b, &inst, &set, flags);
            }
            _ => b.push(inst),
        });
    });
}

fn dispatch(b: &mut Builder<'_>, call: &Inst, set: &TargetSet, flags: CallFlags) {
    let Some(selector) = call.value(0) else { return };
    let label = b.locals.label();
    let onward = if flags.contains(CallFlags::TAIL) { Jump::Return } else { Jump::Exit(label) };
    // Several keys of a table may name one function, whose callers must run it together.
    let mut targets: Vec<_> = set.functions.iter().copied().zip(set.keys.iter().copied()).collect();
    targets.sort_unstable();
    let (mut cases, mut regions) = (Vec::new(), Vec::new());
    for same in targets.chunk_by(|a, b| a.0 == b.0) {
        cases.push(same.iter().map(|&(_, key)| key.into()).collect());
        regions.push(b.region(|b| {
            let results: Values = call.results.iter().map(|&result| b.locals.value(b.type_of(result))).collect();
            b.define(&results, Op::Call { callee: same[0].0, flags }, call.operands[1..].iter().copied());
            onward.with(results)
        }));
    }
    if set.complete && !cases.is_empty() {
        cases.pop();
    } else {
        if !set.by_index {
            cases.push(smallvec![0]);
            regions.push(Jump::Fault(FaultKind::NullCall, call.location).into());
        }
        regions.push(Jump::Fault(FaultKind::WrongSignature, call.location).into());
    }
    b.nodes.push(Construct::new(label, call.results.to_vec(), Head::Switch { selector, cases }, regions).into());
}
