//! Finds the Private variables that keep their initial value, such as constant tables.

use rustc_hash::FxHashMap;

use crate::{Function, Module, Node, Value, spv};

/// By global id: whether it is an initialized Private variable that is only indexed and loaded.
pub fn read_only_variables(module: &Module) -> Vec<bool> {
    let is_candidate = |global: &crate::Global| {
        global.op == spv::Op::Variable
            && global.operands.len() == 2
            && global.operands[0].literal() == Some(spv::StorageClass::Private as u32)
    };
    let mut read_only: Vec<bool> = module.globals.iter().map(|(_, global)| is_candidate(global)).collect();
    for (_, global) in module.globals.iter() {
        global.operands.iter().filter_map(|operand| operand.global()).for_each(|id| read_only[id.index()] = false);
    }
    for (_, function) in module.functions.iter() {
        let roots = chain_roots(function);
        let mut escape = |value: Value| {
            if let Some(id) = roots.get(&value).unwrap_or(&value).global() {
                read_only[id.index()] = false;
            }
        };
        function.body.each_region(&mut |region| {
            region.end.values.iter().copied().for_each(&mut escape);
            for node in &region.nodes {
                match node {
                    Node::Inst(inst) if inst.op.is_access_chain() || inst.is(spv::Op::Load) => {}
                    Node::Inst(inst) => inst.values().for_each(&mut escape),
                    Node::Construct(construct) => construct.head.uses().iter().copied().for_each(&mut escape),
                }
            }
        });
    }
    read_only
}

/// The pointer at the start of each access chain.
pub fn chain_roots(function: &Function) -> FxHashMap<Value, Value> {
    let mut roots = FxHashMap::default();
    function.body.each_inst(|inst| {
        if let (true, Some(result), Some(base)) = (inst.op.is_access_chain(), inst.result(), inst.value(0)) {
            roots.insert(result, *roots.get(&base).unwrap_or(&base));
        }
    });
    roots
}
