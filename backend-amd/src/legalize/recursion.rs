//! Makes a function that calls itself take fewer calls.
//!
//! A last call whose result is only summed becomes a loop, a small function gets copies of itself in place of its
//! calls, and the test for the base case runs before each call that is left.
//!
//! Needs: a declared depth, which bounds the loop. Keeps: which lanes run an operation across lanes together.

use vkfp_ir::analysis::{CallGraph, Summaries};
use vkfp_ir::lower::{accumulate, survey, tail_loop};
use vkfp_ir::ops::{Effects, effects};
use vkfp_ir::{Builder, FuncId, Function, Globals, Inst, Jump, Module, Node, Op, opt};

/// The most nodes of a function with its copies, and the most levels that they cover.
const MOST_NODES: usize = 130;
const MOST_LEVELS: u32 = 4;
/// The most nodes in a test for the base case.
const GUARD_NODES: usize = 8;

fn calls(inst: &Inst, id: FuncId) -> bool {
    matches!(inst.op, Op::Call { callee, .. } if callee == id)
}

/// Returns, by function id, how many levels of the declared depth one of its calls to itself stands for.
pub fn run(module: &mut Module, depth: u32) -> Vec<u32> {
    let mut levels = vec![1; module.functions.bound()];
    let graph = CallGraph::new(module);
    let alone = graph.cycles().filter_map(|members| if let [id] = *members { Some(id) } else { None });
    let ids: Vec<FuncId> = alone.filter(|&id| module.functions[id].signature.is_none()).collect();
    if ids.is_empty() {
        return levels;
    }
    let summaries = Summaries::new(module, &graph);
    let mut callers = vec![Vec::new(); module.functions.bound()];
    for (caller, function) in module.functions.iter() {
        function.body.each_inst(|inst| {
            inst.named_functions()
                .filter(|&callee| callee != caller)
                .for_each(|callee| callers[callee.index()].push(caller))
        });
    }
    for id in ids {
        if !summaries.effects(id).intersects(Effects::CONVERGENT) {
            callers[id.index()].dedup();
            accumulate::run(module, id, &callers[id.index()]);
            let (.., must_count) = survey(module, id);
            tail_loop::run(&mut module.globals, &mut module.functions[id], id, must_count.then_some(depth));
        }

        let (globals, function) = (&mut module.globals, &mut module.functions[id]);
        opt::clean(globals, function);
        if function.locals.variables.is_empty() {
            levels[id.index()] = unroll(globals, function, id, depth);
        }
        opt::tail_calls::run(globals, function);
    }
    levels
}

fn unroll(globals: &mut Globals, function: &mut Function, id: FuncId, depth: u32) -> u32 {
    let (once, mut levels) = (function.clone(), 1);
    loop {
        let mut sites = 0;
        function.body.each_inst(|inst| sites += usize::from(calls(inst, id)));
        if sites == 0
            || levels == MOST_LEVELS.min(depth.max(1))
            || function.body.size() + sites * once.body.size() > MOST_NODES
        {
            break;
        }
        replace_calls(globals, function, id, &once);
        levels += 1;
    }
    if let Some(guard) = guard(globals, &once, id) {
        replace_calls(globals, function, id, &guard);
    }
    opt::clean(globals, function);
    levels
}

fn replace_calls(globals: &mut Globals, function: &mut Function, id: FuncId, by: &Function) {
    Builder::rewrite(globals, function, |b, inst| {
        let node = if calls(&inst, id) { opt::inline::expand(b, by, &inst) } else { Node::Inst(inst) };
        b.nodes.push(node);
    });
}

/// A function that returns what `once` does before it has any effect, and otherwise calls it.
fn guard(globals: &mut Globals, once: &Function, id: FuncId) -> Option<Function> {
    let mut guard = once.clone();
    let mut call = None;
    once.body.each_inst(|inst| call = call.take().or_else(|| calls(inst, id).then(|| inst.clone())));
    let mut b = Builder::new(globals, &mut guard.locals);
    let mut nodes = std::mem::take(&mut guard.body.nodes);
    // The first turn of a loop that is the whole function.
    if let [Node::Construct(whole)] = &mut nodes[..]
        && let vkfp_ir::Head::Loop { params, inits } = &whole.head
    {
        params.iter().zip(inits).for_each(|(&param, &init)| b.copy(param, init));
        nodes = std::mem::take(&mut whole.regions[0].nodes);
    }
    let (mut size, mut end) = (0, 0);
    for (index, node) in nodes.iter().enumerate() {
        let alone = vkfp_ir::Region { nodes: vec![node.clone()], ..Default::default() };
        let own = if let Node::Construct(construct) = node { Some(construct.label) } else { None };
        size += alone.size();
        let leaves_otherwise =
            node.regions().iter().any(|arm| arm.any_jump(|jump| jump != Jump::Return && jump.label() != own));
        if size > GUARD_NODES || leaves_otherwise || alone.any_inst(|inst| !effects(b.globals, inst).is_empty()) {
            break;
        }
        end = if alone.any_jump(|jump| jump == Jump::Return) { index + 1 } else { end };
    }
    let mut call = call.filter(|_| end > 0)?;
    b.nodes.extend(nodes.drain(..end));
    call.operands = once.params.iter().map(|&param| param.into()).collect();
    call.results = once.results.iter().map(|&ty| b.locals.value(ty)).collect();
    let end = Jump::Return.with(call.results.clone());
    b.push(call);
    guard.body = b.finish(end);
    Some(guard)
}
