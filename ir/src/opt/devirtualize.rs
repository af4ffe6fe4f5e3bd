//! Turns an indirect call with at most one possible target into a direct call.
//!
//! Needs: target sets. Keeps: the fault for a bad pointer.
//!
//! ```text
//! %r = call_indirect %p(%x)    =>    check %p == @f; %r = call @f(%x)
//! ```

use crate::fault::FaultKind;
use crate::report::Log;
use crate::{Builder, CallFlags, End, Jump, Module, Op, TargetSetId, Value, spv};

pub fn run(module: &mut Module, log: &mut Log) -> bool {
    let mut progress = false;
    for id in module.functions.ids() {
        let mut found = false;
        module.functions[id].body.each_inst(|inst| {
            if inst.first_argument() == 1 && module.callees(inst).len() <= 1 {
                log.call(module, id, inst, if module.callees(inst).is_empty() { "always faults" } else { "made direct" });
                found = true;
            }
        });
        if !found {
            continue;
        }
        progress = true;
        Builder::rewrite(&mut module.globals, &mut module.functions[id], |b, mut inst| {
            let (Op::CallIndirect { targets, flags }, Some(pointer)) = (inst.op, inst.value(0)) else { return b.push(inst) };
            match (&b.globals[targets].functions[..], &b.globals[targets].keys[..]) {
                ([], _) => {
                    let always = b.globals.bool(true);
                    b.leave_if(always, |b| b.bad_pointer(targets, pointer));
                    for result in inst.results {
                        let undefined = b.globals.undef(b.type_of(result));
                        b.copy(result, undefined);
                    }
                }
                (&[callee], &[key]) => {
                    if !b.globals[targets].complete {
                        let is_other = b.compare_with(spv::Op::INotEqual, pointer, key.into());
                        b.leave_if(is_other, |b| b.bad_pointer(targets, pointer));
                    }
                    inst.op = Op::Call { callee, flags: flags - CallFlags::UNIFORM };
                    inst.operands.remove(0);
                    b.push(inst);
                }
                _ => b.push(inst),
            }
        });
    }
    progress
}

impl Builder<'_> {
    /// The fault for a call whose operand is none of the set's keys.
    pub fn bad_pointer(&mut self, targets: TargetSetId, pointer: Value) -> End {
        let location = self.location;
        if !self.globals[targets].by_index {
            let is_null = self.compare_with(spv::Op::IEqual, pointer, 0);
            self.leave_if(is_null, |_| Jump::Fault(FaultKind::NullCall, location).into());
        }
        Jump::Fault(FaultKind::WrongSignature, location).into()
    }
}
