//! Gives a function that calls itself one copy for each level of the declared depth. No stack is left: each level
//! keeps its values in registers of its own.

use crate::fault::FaultKind;
use crate::{Builder, FuncId, Jump, Module, Op};

/// The copy at the end of `calls` calls faults in place of calling. Returns the new functions, deepest first.
pub fn run(module: &mut Module, core: FuncId, calls: u32) -> Vec<FuncId> {
    let mut added = Vec::new();
    let (original, mut deeper) = (module.functions[core].clone(), None);
    for level in (0..=calls).rev() {
        let mut copy = original.clone();
        Builder::rewrite(&mut module.globals, &mut copy, |b, mut inst| match (&mut inst.op, deeper) {
            (Op::Call { callee, .. }, Some(deeper)) if *callee == core => {
                *callee = deeper;
                b.push(inst);
            }
            (Op::Call { callee, .. }, None) if *callee == core => {
                let always = b.globals.bool(true);
                b.leave_if(always, |_| Jump::Fault(FaultKind::StackOverflow, inst.location).into());
                inst.results.iter().for_each(|&result| b.leave_undefined(result));
            }
            _ => b.push(inst),
        });
        if level == 0 {
            module.functions[core] = copy;
        } else {
            deeper = Some(module.functions.add(copy));
            added.extend(deeper);
        }
    }
    added
}
