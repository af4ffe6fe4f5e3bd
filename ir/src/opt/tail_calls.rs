//! Flags the calls after which a function only returns their results.
//!
//! An exit after which the function only returns becomes that return first.

use rustc_hash::FxHashMap;

use crate::analysis::chain_roots;
use crate::{CallFlags, End, Function, Globals, Jump, Label, Node, Region, Value, spv};

pub fn run(globals: &Globals, function: &mut Function) {
    return_at_once(function);
    let roots = chain_roots(function);
    let lends_local = |argument: Value| {
        globals.storage_class(function.locals.type_of(globals, argument)) == Some(spv::StorageClass::Function)
            && !function.params.contains(roots.get(&argument).unwrap_or(&argument))
    };
    function.body.each_region_mut(&mut |region| {
        let last = region.nodes.len().wrapping_sub(1);
        for (at, node) in region.nodes.iter_mut().enumerate() {
            if let Node::Inst(inst) = node {
                let is_last = at == last && region.end.jump == Jump::Return && region.end.values == inst.results;
                inst.op.set_flag(CallFlags::TAIL, is_last && !inst.arguments().any(lends_local));
            }
        }
    });
}

pub fn return_at_once(function: &mut Function) {
    return_early(&mut function.body, &mut FxHashMap::default());
}

/// For a pass that may put code after a tail call.
pub fn forget(function: &mut Function) {
    function.body.each_inst_mut(|inst| inst.op.set_flag(CallFlags::TAIL, false));
}

/// `returning` gives, for a construct after which the function only returns, its results and that return.
fn return_early(region: &mut Region, returning: &mut FxHashMap<Label, (Vec<Value>, End)>) {
    if let Jump::Exit(label) = region.end.jump
        && let Some((results, next)) = returning.get(&label)
    {
        region.end = region.end.followed_by(results, next);
    }
    if region.end.jump == Jump::Return {
        while region.nodes.pop_if(|node| node.inst().is_some_and(|inst| inst.is_lifetime_marker())).is_some() {}
        if let Some(Node::Construct(last)) = region.nodes.last_mut() {
            returning.insert(last.label, (std::mem::take(&mut last.results), std::mem::take(&mut region.end)));
        }
    }
    region.nodes.iter_mut().flat_map(Node::regions_mut).for_each(|inner| return_early(inner, returning));
}
