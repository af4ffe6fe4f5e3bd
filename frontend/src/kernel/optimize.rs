//! Keeps as much as it can out of memory, by inlining the functions that take pointers and splitting variables.
//!
//! Needs: flat code. Leaves: no copy of memory.

use vkfp_ir::analysis::CallGraph;
use vkfp_ir::report::Log;
use vkfp_ir::{FuncId, Function, Globals, Module, opt};

use super::data::Constants;
use super::{copies, split};

/// A function that takes a pointer is copied into its callers up to this many nodes. Drivers inline it anyway.
const INLINED: usize = 400;
/// A caller stops taking copies when they have added this many nodes.
const GROWTH: usize = 20_000;
/// Each round sees through one more pointer that is kept in a variable.
const ROUNDS: usize = 8;

pub fn run(module: &mut Module, constants: &mut Constants) {
    let graph = CallGraph::new(module);
    let mut calls = vec![0u32; module.functions.bound()];
    for (id, function) in module.functions.iter() {
        calls[id.index()] += 2 * u32::from(function.signature.is_some());
        function.body.each_inst(|inst| inst.named_functions().for_each(|callee| calls[callee.index()] += 1));
    }
    // The size and the nesting of each function that is done and is worth inlining.
    let mut candidates: Vec<Option<usize>> = vec![None; module.functions.bound()];
    for id in graph.callees_first() {
        let mut growth = 0;
        opt::inline::into(module, id, &mut Log::default(), &mut |callee: FuncId| {
            let size = candidates[callee.index()].filter(|_| growth < GROWTH);
            growth += size.unwrap_or(0);
            size.is_some()
        });
        let function = &mut module.functions[id];
        simplify(&mut module.globals, function, constants);
        let is_wide = |ty| module.globals.width(ty) == Some(64);
        let mut params = function.params.iter().map(|&param| function.locals.type_of(&module.globals, param));
        let (size, limit) = (function.body.size(), if calls[id.index()] == 1 { GROWTH } else { INLINED });
        let is_worth = params.any(is_wide) && size <= limit && function.body.nesting() <= 32;
        candidates[id.index()] = (is_worth && !graph.is_on_cycle(id)).then_some(size);
    }
}

fn simplify(globals: &mut Globals, function: &mut Function, constants: &mut Constants) {
    opt::clean(globals, function);
    for _ in 0..ROUNDS {
        let unrolled = copies::run(globals, function, constants, false);
        if unrolled {
            opt::tidy(globals, function);
        }
        if !split::run(globals, function) && !unrolled {
            break;
        }
        opt::clean(globals, function);
    }
    if copies::run(globals, function, constants, true) {
        opt::clean(globals, function);
    }
}
