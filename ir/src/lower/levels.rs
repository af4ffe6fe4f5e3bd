//! Gives a function that calls itself one copy for each level of the declared depth. No stack is left: each level
//! keeps its values in registers of its own.

use super::choice::loops_round_call;
use super::steps::keep_rolled;
use crate::fault::FaultKind;
use crate::{Builder, FuncId, Jump, Module, Node, Op};

/// The copy at the end of `calls` calls goes on to `deepest`, or else faults in place of calling. Returns the new
/// functions, deepest first.
pub fn run(module: &mut Module, core: FuncId, calls: u32, deepest: Option<FuncId>) -> Vec<FuncId> {
    let (mut original, mut deeper, mut added) = (module.functions[core].clone(), deepest, Vec::new());
    // A driver that unrolled a loop round the call would copy every deeper level.
    original.body.each_node_mut(&mut |node| {
        if loops_round_call(node, core)
            && let Node::Construct(round) = node
        {
            round.hints = keep_rolled();
        }
    });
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
