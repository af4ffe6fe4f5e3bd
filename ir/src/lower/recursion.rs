//! Removes every call cycle, callees first, and sizes the stack that they share.
//!
//! Needs: one entry point, complete target sets, and no pointer or image among the parameters on a cycle.

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::handles::Lent;
use super::scheme::{Cycle, Lowered, Lowering};
pub use super::stack::RegisterBudget;
use super::stack::StackMemory;
use crate::analysis::{CallGraph, Summaries};
use crate::report::{Log, Report};
use crate::{CallFlags, Error, FuncId, Module, Result, Stack, opt};

pub struct Settings {
    pub stack: Stack,
    pub max_stack_size: u32,
    /// A cycle gets a body for each level if there are at most so many, with at most so many nodes between them.
    pub most_levels: u32,
    pub level_budget: u64,
    /// It gets them even where a stack would be faster.
    pub forces_levels: bool,
    /// Whether a word on the stack costs as much as dozens of instructions.
    pub has_slow_stack: bool,
    pub stack_registers: RegisterBudget,
    /// The shortest array to hold a stack.
    pub least_words: u32,
    /// The most cases in one switch.
    pub leaf_size: usize,
    /// No level gets a loop through which its calls share one site.
    pub avoids_inner_loops: bool,
    pub subgroup_operations: bool,
    pub quad_operations: bool,
}

pub fn run(module: &mut Module, settings: &Settings, lent: &[Lent], report: &mut Report, log: &mut Log) -> Result<()> {
    let graph = CallGraph::new(module);
    let Some(name) = graph.cycles().next().map(|members| module.functions[members[0]].name.clone()) else {
        return Ok(());
    };
    let depth = if let Stack::Depth(depth) = settings.stack { Some(depth) } else { None };
    let is_nested = graph.deepest(|id| u32::from(graph.is_on_cycle(id))) > 1;
    let mut lowering = Lowering {
        settings,
        memory: StackMemory::new(&mut module.globals, is_nested),
        summaries: Summaries::new(module, &graph),
    };
    let mut callers = outside_callers(module, &graph);
    let lent: FxHashMap<FuncId, &Lent> = lent.iter().map(|lent| (lent.function, lent)).collect();
    // By the first member of each cycle: the words that it pushes, and those that the queries report.
    let (mut pushed, mut reported) = (FxHashMap::default(), FxHashMap::default());
    let bounds: Vec<_> =
        graph.cycles().map(|members| depth.map(|depth| most_calls(module, &graph, members, depth))).collect();
    let mut bounds = bounds.into_iter();
    for component in &graph.components {
        let (members, first) = (&component.functions[..], component.functions[0]);
        if !component.is_cycle {
            lowering.summaries.measure(module, &graph, first);
            continue;
        }
        let first_site = log.0.as_ref().map_or(0, Vec::len);
        for &id in members {
            module.functions[id].body.each_inst(|inst| {
                if graph.can_return_to(id, inst) {
                    log.call(module, id, inst, "");
                }
            });
        }
        let cycle = Cycle {
            members,
            callers: callers.remove(&first).into_iter().flatten().collect(),
            most_calls: bounds.next().flatten(),
        };
        let Lowered { scheme, mut frames, pushed: frame } = lowering.cycle(module, &cycle)?;
        log.0.iter_mut().flat_map(|sites| &mut sites[first_site..]).for_each(|site| site.lowering.clone_from(&scheme));

        let largest = frames.iter().map(|frame| frame.bytes / 4).chain(frame).max().unwrap_or(0);
        let total = |frame: u32| frame.saturating_mul(cycle.most_calls.unwrap_or(0));
        // What a function lends to its callees counts as part of its frames.
        let lent = members.iter().filter_map(|id| lent.get(id)).max_by_key(|lent| lent.words);
        for (frame, lent) in frames.iter_mut().zip(lent.into_iter().cycle()) {
            frame.bytes = frame.bytes.saturating_add(lent.words.saturating_mul(4));
            frame.contents.extend(lent.names.iter().cloned());
        }
        report.frames.append(&mut frames);
        pushed.extend(frame.map(|frame| (first, total(frame))));
        reported.insert(
            first,
            total(largest).saturating_add(lent.map_or(0, |lent| lent.words.saturating_mul(lent.activations))),
        );
    }

    // A cycle's frames lie above those of the cycles that call it.
    let deepest = |words: &FxHashMap<FuncId, u32>| graph.deepest(|id| words.get(&id).copied().unwrap_or(0));
    let (words, bytes) = match settings.stack {
        Stack::Depth(_) => (deepest(&pushed), deepest(&reported).saturating_mul(4)),
        Stack::Bytes(bytes) => (bytes / 4, bytes),
    };
    if bytes > settings.max_stack_size {
        return Err(Error::limit(format!(
            "the calls of `{name}` need a stack of {bytes} bytes at the declared depth, and maxStackSize is {}",
            settings.max_stack_size
        )));
    }
    report.stack_size = report.stack_size.max(bytes);
    opt::dead_code::functions(module, |_| false);
    if !pushed.is_empty() {
        lowering.memory.finish(module, words, settings.least_words);
    }
    Ok(())
}

/// By the first member of each cycle: the other functions that call into it.
fn outside_callers(module: &Module, graph: &CallGraph) -> FxHashMap<FuncId, IndexSet<FuncId>> {
    let first: FxHashMap<FuncId, FuncId> =
        graph.cycles().flat_map(|members| members.iter().map(|&id| (id, members[0]))).collect();
    let (mut callers, mut entered) = (FxHashMap::<FuncId, IndexSet<FuncId>>::default(), FxHashMap::default());
    for (id, function) in module.functions.iter() {
        function.body.each_inst(|inst| {
            let cycles = || {
                module.callees(inst).iter().filter_map(|callee| first.get(callee).copied()).collect::<FxHashSet<_>>()
            };
            for &cycle in
                inst.op.is_call().then(|| &*entered.entry(inst.op).or_insert_with(cycles)).into_iter().flatten()
            {
                if !graph.are_together(cycle, id) {
                    callers.entry(cycle).or_default().insert(id);
                }
            }
        });
    }
    callers
}

/// The most calls among a cycle's members that can be in progress, if at most `depth` of them count.
pub fn most_calls(module: &Module, graph: &CallGraph, members: &[FuncId], depth: u32) -> u32 {
    let places: FxHashMap<FuncId, usize> = members.iter().enumerate().map(|(place, &id)| (id, place)).collect();
    let mut uncounted = crate::analysis::Edges::new(members.len());
    for (place, &id) in members.iter().enumerate() {
        module.functions[id].body.each_inst(|inst| {
            if graph.can_return_to(id, inst) && !inst.op.has_flag(CallFlags::COUNTED) {
                inst.named_functions().for_each(|callee| uncounted.add(place, places[&callee]));
            }
        });
    }
    let mut chains = vec![0u32; members.len()];
    for place in uncounted.components(0..members.len()).into_iter().flatten() {
        chains[place] = uncounted.from(place).map(|callee| chains[callee] + 1).max().unwrap_or(0);
    }
    let longest = chains.into_iter().max().unwrap_or(0);
    depth.saturating_add(1).saturating_mul(longest).saturating_add(depth)
}
