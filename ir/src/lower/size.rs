//! Refuses, before the work is done, a module that lowering would make too large.

use crate::analysis::CallGraph;
use crate::{Error, FuncId, Module, Result, limits};

fn within(values: usize, what: impl FnOnce() -> String) -> Result<()> {
    if values <= limits::LOWERED_VALUES {
        return Ok(());
    }
    Err(Error::limit(format!("{} would pass the limit of {} values after lowering", what(), limits::LOWERED_VALUES)))
}

/// Each entry point gets its own copy of the functions that it calls.
pub fn of_entry_points(module: &Module, entries: impl Iterator<Item = FuncId>) -> Result<()> {
    let (graph, mut total) = (CallGraph::new(module), 0);
    let sizes: Vec<_> = module.functions.iter().map(|(id, function)| (id, function.body.size())).collect();
    for entry in entries {
        let reached = graph.reachable([entry]);
        total += sizes.iter().filter(|(id, _)| reached[id.index()]).map(|(_, size)| size).sum::<usize>();
        within(total, || "the code of all the entry points".to_owned())?;
    }
    Ok(())
}

/// Each recursive call may have to keep a share of its function's values. Needs target sets.
pub fn of_frames(module: &Module) -> Result<()> {
    let graph = CallGraph::new(module);
    graph.cycles().flatten().try_for_each(|&id| {
        let (function, mut calls) = (&module.functions[id], 0);
        function.body.each_inst(|inst| calls += usize::from(graph.can_return_to(id, inst)));
        within(function.body.size().saturating_mul(calls) / 4, || {
            format!("the {calls} recursive calls in `{}`", function.name)
        })
    })
}

/// Each indirect call becomes a branch, a call and an exit for each of its targets.
pub fn of_dispatch(module: &Module) -> Result<()> {
    let mut leaves = 0;
    for (_, function) in module.functions.iter() {
        function.body.each_inst(|inst| leaves += inst.first_argument() * module.callees(inst).len());
    }
    within(leaves.saturating_mul(4), || format!("a call for each of {leaves} pairs of call site and target"))
}
