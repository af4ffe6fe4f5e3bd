//! Makes a function that calls itself take fewer calls.
//!
//! A last call whose result is only summed becomes a loop, a small function gets copies of itself in place of its
//! calls, and the test for the base case runs before each call that is left. A search whose lanes part becomes one
//! loop with a stack.
//!
//! Needs: a declared depth, which bounds the loop. Keeps: which lanes run an operation across lanes together.

use vkfp_ir::analysis::{CallGraph, Divergence, Summaries};
use vkfp_ir::lower::{accumulate, base_cases, search_loop, survey, tail_loop};
use vkfp_ir::ops::Effects;
use vkfp_ir::report::Report;
use vkfp_ir::{FuncId, Function, Globals, Module, opt};

/// The most nodes of a function with its copies, and the most levels that they cover.
const MOST_NODES: usize = 130;
const MOST_LEVELS: u32 = 4;

/// Returns, by function id, how many levels of the declared depth one of its calls to itself stands for. The stacks
/// of searches go into `report`.
pub fn run(module: &mut Module, depth: u32, max_stack_size: u32, report: &mut Report) -> Vec<u32> {
    let mut levels = vec![1; module.functions.bound()];
    let graph = CallGraph::new(module);
    let alone = graph.cycles().filter_map(|members| if let [id] = *members { Some(id) } else { None });
    let ids: Vec<FuncId> = alone.filter(|&id| module.functions[id].signature.is_none()).collect();
    if ids.is_empty() {
        return levels;
    }
    let (summaries, divergence) = (Summaries::new(module, &graph), Divergence::of(module));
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
            let free = max_stack_size.saturating_sub(report.stack_size);
            let search = divergence.exits_apart(id, None).then(|| search_loop::run(module, id, depth, free));
            if let Some(mut frames) = search.flatten() {
                report.stack_size += frames.iter().map(|frame| frame.bytes * depth).max().unwrap_or(0);
                report.frames.append(&mut frames);
                continue;
            }
            let must_count = survey(module, id).must_count;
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
        function.body.each_inst(|inst| sites += usize::from(inst.calls(id)));
        if sites == 0
            || levels == MOST_LEVELS.min(depth.max(1))
            || function.body.size() + sites * once.body.size() > MOST_NODES
        {
            break;
        }
        opt::inline::self_calls(globals, function, id, &once);
        levels += 1;
    }
    base_cases::run(globals, function, id, &once);
    opt::clean(globals, function);
    levels
}
