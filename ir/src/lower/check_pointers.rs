//! Puts the test for a bad pointer before each indirect call that needs one, which makes every target set complete.

use smallvec::SmallVec;

use crate::fault::FaultKind;
use crate::{Builder, CallFlags, Head, Inst, Jump, Module, Op, TargetSet, Type, Value, spv};

/// Keys in more runs than this are tested by a switch.
const MOST_RANGES: usize = 4;

pub fn run(module: &mut Module) {
    let mut completed = vec![None; module.globals.target_set_count()];
    module.each_function(|globals, function| {
        if function.body.any_inst(|inst| inst.first_argument() == 1) {
            Builder::rewrite(globals, function, |b, mut inst| {
                check(b, &inst);
                if let Op::CallIndirect { targets, .. } = &mut inst.op {
                    let complete = || b.globals.target_set(TargetSet { complete: true, ..b.globals[*targets].clone() });
                    *targets = *completed[targets.index()].get_or_insert_with(complete);
                }
                b.push(inst);
            });
        }
    });
}

/// Faults unless the call's pointer is one of its keys.
pub fn check(b: &mut Builder<'_>, call: &Inst) {
    let (Op::CallIndirect { targets, .. }, Some(pointer)) = (call.op, call.value(0)) else { return };
    if b.globals[targets].complete {
        return;
    }
    let (keys, by_index, location) = (b.globals[targets].keys.clone(), b.globals[targets].by_index, call.location);
    let is_bad = is_none_of(b, pointer, &keys);
    b.leave_if(is_bad, |b| {
        if !by_index {
            let is_null = b.compare_with(spv::Op::IEqual, pointer, 0);
            b.leave_if(is_null, |_| Jump::Fault(FaultKind::NullCall, location).into());
        }
        Jump::Fault(FaultKind::WrongSignature, location).into()
    });
}

/// `keys` ascend.
fn is_none_of(b: &mut Builder<'_>, pointer: Value, keys: &[u32]) -> Value {
    let ranges: SmallVec<[&[u32]; MOST_RANGES]> = keys.chunk_by(|&a, &b| a + 1 == b).collect();
    let [no, yes] = [false, true].map(|truth| b.globals.bool(truth));
    if ranges.len() > MOST_RANGES {
        let label = b.locals.label();
        let head = Head::Switch { selector: pointer, cases: vec![keys.iter().map(|&key| key.into()).collect()] };
        return b.construct(
            label,
            &[Type::BOOL],
            head,
            [no, yes].map(|bad| Jump::Exit(label).with([bad]).into()).into(),
        )[0];
    }
    ranges.into_iter().fold(yes, |outside, range| {
        let offset = b.binary_with(spv::Op::ISub, pointer, range[0].into());
        let is_past = b.compare_with(spv::Op::UGreaterThanEqual, offset, range.len() as u64);
        b.binary(spv::Op::LogicalAnd, outside, is_past)
    })
}

/// Plays a device with uniform calls only: a call whose pointer differs between lanes faults.
pub fn require_uniform(module: &mut Module) {
    let divergence = crate::analysis::Divergence::of(module);
    let mut is_checked = false;
    for (id, function) in module.functions.iter_mut() {
        Builder::rewrite(&mut module.globals, function, |b, mut inst| {
            if let Some(pointer) =
                inst.value(0).filter(|_| inst.first_argument() == 1 && !divergence.call_is_uniform(id, &inst))
            {
                let first = b.subgroup(spv::Op::GroupNonUniformBroadcastFirst, &[pointer.into()], pointer);
                let differs = b.op(spv::Op::INotEqual, Type::BOOL, &[pointer, first]);
                b.leave_if(differs, |_| Jump::Fault(FaultKind::NonUniformCall, inst.location).into());
                inst.op.set_flag(CallFlags::UNIFORM, true);
                is_checked = true;
            }
            b.push(inst);
        });
    }
    if is_checked {
        module.require_subgroup(spv::Capability::GroupNonUniformBallot);
    }
}
