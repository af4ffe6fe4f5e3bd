//! Flags the calls that count towards the depth, and takes the shader's own declaration of its stack out of the code.
//!
//! It runs before any pass changes the call graph, since the declaration is about the calls that the user wrote.

use crate::analysis::CallGraph;
use crate::{CallFlags, Module, Node, Op, Value};

/// Returns each declaration: whether it is in bytes, and its constant.
pub fn run(module: &mut Module) -> Vec<(bool, Value)> {
    let graph = CallGraph::direct(module);
    let mut declarations = Vec::new();
    for (id, function) in module.functions.iter_mut() {
        function.body.each_region_mut(&mut |region| {
            region.nodes.retain_mut(|node| {
                let Node::Inst(inst) = node else { return true };
                inst.op.set_flag(CallFlags::COUNTED, inst.first_argument() == 1 || graph.can_return_to(id, inst));
                inst.op.set_flag(CallFlags::TAIL, false);
                let Op::DeclareStack { in_bytes } = inst.op else { return true };
                declarations.extend(inst.value(0).map(|size| (in_bytes, size)));
                false
            });
        });
    }
    declarations
}
