//! Replaces a call by the callee's body, as a block whose returns are exits.
//!
//! Keeps: the depth, since calls in the body count if the call that it replaces did.

use crate::analysis::{CallGraph, Summaries};
use crate::report::Log;
use crate::{
    Builder, CallFlags, Construct, FuncId, Function, Globals, Head, Inst, Jump, Module, Node, Op, Region, Renaming,
};

/// A callee of at most this many nodes costs no more than its call.
pub const SMALL: u64 = 16;
/// Calls that lie deeper stay, which bounds the nesting that a long chain of calls makes.
const DEEPEST: usize = 48;

/// Inlines small functions and those with one call. Needs target sets. Returns the functions that changed.
pub fn run(module: &mut Module, log: &mut Log) -> Vec<FuncId> {
    only(module, log, |_| true)
}

/// [`run`] for the callees that `may_inline` accepts.
pub fn only(module: &mut Module, log: &mut Log, may_inline: impl Fn(FuncId) -> bool) -> Vec<FuncId> {
    let graph = CallGraph::new(module);
    let summaries = Summaries::new(module, &graph);
    let mut uses = vec![0u32; module.functions.bound()];
    module.entry_points.iter().for_each(|entry| uses[entry.function.index()] += 2);
    for (id, function) in module.functions.iter() {
        uses[id.index()] += 2 * u32::from(function.signature.is_some());
        function.body.each_inst(|inst| inst.named_functions().for_each(|callee| uses[callee.index()] += 1));
    }
    // Every call in a small function is to a small function, so copying one gives no other function a second call.
    let reaches_cycle = graph.summarize(|id| graph.is_on_cycle(id), |a, b| a | b);
    let is_small = |id: FuncId| summaries.size(id) <= SMALL && !reaches_cycle[id.index()];
    let (mut changed, mut absorbed) = (Vec::new(), vec![false; module.functions.bound()]);
    // Callers first, so that a chain is copied once and not once for each link.
    let mut order = graph.callees_first();
    order.reverse();
    order.sort_by_key(|id| uses[id.index()] == 1);
    for id in order {
        if absorbed[id.index()] {
            continue;
        }
        let mut wanted = |callee: FuncId| {
            absorbed[callee.index()] |= uses[callee.index()] == 1 && may_inline(callee);
            absorbed[callee.index()] || is_small(callee) && may_inline(callee)
        };
        if into(module, id, log, &mut wanted) {
            changed.push(id);
        }
    }
    changed
}

/// Inlines the calls of one function, and then those in what it inlined, wherever `wanted` accepts the callee.
pub fn into(module: &mut Module, id: FuncId, log: &mut Log, wanted: &mut dyn FnMut(FuncId) -> bool) -> bool {
    let Some(mut function) = module.functions.remove(id) else { return false };
    let mut body = std::mem::take(&mut function.body);
    let progress = region(module, &mut function, &mut body, 0, log, wanted);
    function.body = body;
    module.functions.restore(id, function);
    progress
}

fn region(
    module: &mut Module,
    caller: &mut Function,
    contents: &mut Region,
    depth: usize,
    log: &mut Log,
    wanted: &mut dyn FnMut(FuncId) -> bool,
) -> bool {
    let mut progress = false;
    for node in &mut contents.nodes {
        if let Node::Inst(ref call @ Inst { op: Op::Call { callee: id, .. }, .. }) = *node
            && depth < DEEPEST
            && module.functions.get(id).is_some()
            && wanted(id)
        {
            log.named_call(module, &caller.name, call, "inlined");
            *node = expand(&mut Builder::new(&mut module.globals, &mut caller.locals), &module.functions[id], call);
            progress = true;
        }
        for inner in node.regions_mut() {
            progress |= region(module, caller, inner, depth + 1, log, wanted);
        }
    }
    progress
}

/// Puts the body of `by` in place of each call of a function to itself.
pub fn self_calls(globals: &mut Globals, function: &mut Function, id: FuncId, by: &Function) {
    Builder::rewrite(globals, function, |b, inst| {
        let node = if inst.calls(id) { expand(b, by, &inst) } else { Node::Inst(inst) };
        b.nodes.push(node);
    });
}

/// The block that does what `call` does.
pub fn expand(b: &mut Builder<'_>, callee: &Function, call: &Inst) -> Node {
    let mut renaming = Renaming::new(&callee.locals);
    callee.params.iter().zip(call.arguments()).for_each(|(&param, argument)| renaming.bind(param, argument));
    let first_new = b.locals.variables.len();
    let mut body = renaming.body(b.globals, b.locals, callee.body.clone());
    let label = b.locals.label();
    body.return_to(label);
    body.each_inst_mut(|inst| {
        inst.op.set_flag(CallFlags::TAIL, false);
        if call.op.has_flag(CallFlags::COUNTED) {
            inst.op.set_flag(CallFlags::COUNTED, true);
        }
    });
    // Each activation has its own variables, so nothing in them lasts from one to the next.
    let markers = b.region(|b| {
        (first_new..b.locals.variables.len()).for_each(|index| b.start_lifetime(b.locals.variables[index]));
        Jump::Unreachable.into()
    });
    body.nodes.splice(..0, markers.nodes);
    Construct::new(label, call.results.to_vec(), Head::Block, vec![body]).into()
}
