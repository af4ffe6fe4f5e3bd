//! Turns an indirect call with at most one possible target into a direct call.
//!
//! Needs: target sets. Keeps: the fault for a bad pointer.
//!
//! ```text
//! %r = call_indirect %p(%x)    =>    check %p == @f; %r = call @f(%x)
//! ```

use crate::lower::check_pointers;
use crate::report::Log;
use crate::{Builder, CallFlags, Module, Op};

pub fn run(module: &mut Module, log: &mut Log) -> bool {
    let mut progress = false;
    for id in module.functions.ids() {
        let mut found = false;
        module.functions[id].body.each_inst(|inst| {
            if inst.first_argument() == 1 && module.callees(inst).len() <= 1 {
                log.call(
                    module,
                    id,
                    inst,
                    if module.callees(inst).is_empty() { "always faults" } else { "made direct" },
                );
                found = true;
            }
        });
        if !found {
            continue;
        }
        progress = true;
        Builder::rewrite(&mut module.globals, &mut module.functions[id], |b, mut inst| {
            let Op::CallIndirect { targets, flags } = inst.op else { return b.push(inst) };
            match b.globals[targets].functions[..] {
                [] => {
                    check_pointers::check(b, &inst);
                    inst.results.iter().for_each(|&result| b.leave_undefined(result));
                }
                [callee] => {
                    check_pointers::check(b, &inst);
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
