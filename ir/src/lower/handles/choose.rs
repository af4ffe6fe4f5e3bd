//! Finds the handles to lower: those that plain SPIR-V does not allow, and all that are made from or into them.

use crate::analysis::{CallGraph, Edges, Flow, each_merge};
use crate::scope::is_repeatable;
use crate::{Module, Value, spv};

/// By function id: its local values to lower.
pub fn handles(module: &Module, graph: &CallGraph, flow: &Flow) -> Vec<Vec<Value>> {
    use spv::Capability::{VariablePointers, VariablePointersStorageBuffer};
    use spv::StorageClass::{Function, Private, StorageBuffer, UniformConstant, Workgroup};
    let (globals, has) = (&module.globals, |capability| module.capabilities.contains(&capability));
    let mut related = Edges::new(flow.nodes);
    // Handles that are not allowed, those that cannot stay in any case, and those whose origin is hidden.
    let (mut illegal, mut recursive, mut opaque, mut all) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (id, function) in module.functions.iter() {
        let (ty, node) = (|value| function.locals.type_of(globals, value), |value| flow.node(id, value));
        let is_handle = |value: &Value| globals.is_handle(ty(*value));
        let class = |value| globals.storage_class(ty(value));
        let may_vary = |value| match class(value) {
            Some(StorageBuffer) => has(VariablePointers) || has(VariablePointersStorageBuffer),
            class => class == Some(Workgroup) && has(VariablePointers),
        };
        let is_global = |node: usize| (0..globals.len()).contains(&node.wrapping_sub(flow.families.port_count));
        let mut relate = |a: usize, b: usize| {
            if !is_global(a) && !is_global(b) {
                related.add(a, b);
                related.add(b, a);
            }
        };
        let mut own: Vec<Value> =
            function.params.iter().chain(&function.locals.variables).copied().filter(is_handle).collect();
        let declared: rustc_hash::FxHashSet<Value> = own.iter().copied().collect();
        let is_declared =
            |value: Value| declared.contains(&value) || globals.get(value).is_some_and(crate::Global::is_variable);
        flow.each_move(globals, id, function, |to, from, value| {
            if is_handle(&value) {
                relate(to, from);
                recursive.extend((graph.is_on_cycle(id) && function.params.contains(&value)).then_some(to));
            }
        });
        let returned = flow.families.of(id).results.zip(&function.results).filter(|(_, ty)| globals.is_handle(**ty));
        returned.for_each(|(port, _)| if graph.is_on_cycle(id) { &mut recursive } else { &mut illegal }.push(port));
        each_merge(function, |merged, _| {
            if is_handle(&merged) {
                own.push(merged);
                illegal.extend((!may_vary(merged)).then(|| node(merged)));
                recursive.extend(graph.is_on_cycle(id).then(|| node(merged)));
            }
        });
        function.body.each_inst(|inst| {
            own.extend(inst.results.iter().copied().filter(is_handle));
            if let Some(callee) = flow.families.called(globals, inst) {
                let is_allowed = |value| {
                    may_vary(value)
                        || is_declared(value) && matches!(class(value), Some(Function | Private | UniformConstant))
                };
                illegal.extend(
                    inst.arguments()
                        .zip(callee.params)
                        .filter(|(value, _)| is_handle(value) && !is_allowed(*value))
                        .map(|(_, port)| port),
                );
            } else if let Some(result) = inst.result().filter(is_handle) {
                if is_repeatable(globals, &function.locals, inst) {
                    inst.values().filter(is_handle).for_each(|operand| relate(node(result), node(operand)));
                } else {
                    opaque.push(node(result));
                }
                // Stepping a pointer makes ever longer shapes, and is allowed only where merging is.
                opaque.extend(
                    (inst.is(spv::Op::PtrAccessChain) || inst.is(spv::Op::UntypedPtrAccessChainKHR))
                        .then(|| node(result)),
                );
            }
        });
        own.sort_unstable();
        own.dedup();
        all.push((id, own));
    }
    let opaque = related.reachable(opaque);
    let lowered = related.reachable(illegal.into_iter().filter(|&node| !opaque[node]).chain(recursive));
    let mut chosen = vec![Vec::new(); module.functions.bound()];
    for (id, own) in all {
        chosen[id.index()] = own.into_iter().filter(|&value| lowered[flow.node(id, value)]).collect();
    }
    chosen
}
