//! Lets the calls of a function that go to the same place share one call, in a loop. Drivers inline every call,
//! so this leaves them one copy of the callee, or of a dispatch tree, in place of many.
//!
//! Needs: no convergent operation from the first call to the last, since lanes from different calls run together.
//!
//! ```text
//! A; call @f; B; call @f; C    =>    A; loop { call @f; if first { B } else { C; exit } }
//! ```

use indexmap::IndexMap;

use super::registers::Homes;
use super::segments::{self, Segment};
use super::sink;
use super::steps::Steps;
use crate::analysis::{CallGraph, Summaries};
use crate::ops::Effects;
use crate::report::Log;
use crate::{Builder, CallFlags, Function, Globals, Head, Inst, Jump, Module, Node, Op, Region, Type, Value};

/// Shares the calls whose copies after the first would add up to more than `budget` nodes. Needs no cycles.
pub fn run(module: &mut Module, budget: u64, log: &mut Log) {
    let graph = CallGraph::new(module);
    let mut summaries = Summaries::new(module, &graph);
    for id in graph.callees_first() {
        let mut groups: IndexMap<Op, (u64, u64)> = IndexMap::new();
        module.functions[id].body.each_inst(|inst| {
            if inst.op.is_call() {
                groups
                    .entry(destination(inst))
                    .or_insert_with(|| (0, summaries.size_of_all(module.callees(inst))))
                    .0 += 1;
            }
        });
        let savings = groups.into_iter().map(|(op, (sites, size))| ((sites - 1).saturating_mul(size), op));
        let mut savings: Vec<(u64, Op)> = savings.filter(|&(saved, _)| saved > budget).collect();
        savings.sort_by_key(|&(saved, _)| std::cmp::Reverse(saved));
        // Each loop cuts through the ones before it, so only the few that save most are made.
        for (_, op) in savings.into_iter().take(3) {
            let mut sites = Vec::new();
            module.functions[id].body.each_inst(|inst| sites.extend((destination(inst) == op).then(|| inst.clone())));
            let function = &mut module.functions[id];
            if share(&mut module.globals, function, op, &summaries) {
                crate::opt::clean(&mut module.globals, function);
                sites
                    .iter()
                    .for_each(|site| log.call(module, id, site, &format!("one loop shared by {} calls", sites.len())));
            }
        }
        summaries.measure(module, &graph, id);
    }
}

/// What a call does, without its flags.
pub fn destination(inst: &Inst) -> Op {
    let mut op = inst.op;
    op.set_flag(CallFlags::all(), false);
    op
}

/// Shares the calls whose [`destination`] is `op`, if the code round them allows it.
pub fn share(globals: &mut Globals, function: &mut Function, op: Op, summaries: &Summaries) -> bool {
    let is_site = |inst: &Inst| destination(inst) == op;
    let holds_site =
        |node: &Node| node.inst().is_some_and(is_site) || node.regions().iter().any(|inner| inner.any_inst(is_site));
    // The smallest run of nodes that holds every site.
    let mut region = &mut function.body;
    let run = loop {
        let (Some(first), Some(last)) =
            (region.nodes.iter().position(holds_site), region.nodes.iter().rposition(holds_site))
        else {
            return false;
        };
        let arms = region.nodes[first].regions().iter().enumerate().filter(|(_, arm)| arm.any_inst(is_site));
        match arms.map(|(arm, _)| arm).collect::<Vec<_>>()[..] {
            [] if first == last => return false,
            [arm] if first == last => region = &mut region.nodes[first].regions_mut()[arm],
            _ => break first..last + 1,
        }
    };
    let mut b = Builder::new(globals, &mut function.locals);
    let label = b.locals.label();
    let span = Region { nodes: region.nodes.drain(run.clone()).collect(), end: Jump::Exit(label).into() };
    let passes_handle = |inst: &Inst| {
        inst.values().chain(inst.results.iter().copied()).any(|value| b.globals.is_handle(b.type_of(value)))
    };
    let is_unfit = |inst: &Inst| {
        summaries.of(b.globals, b.locals, inst).intersects(Effects::CONVERGENT) || is_site(inst) && passes_handle(inst)
    };
    if span.any_inst(is_unfit) {
        region.nodes.splice(run.start..run.start, span.nodes);
        return false;
    }
    // What the rest of the region uses leaves the span as its results.
    let mut defined = rustc_hash::FxHashSet::default();
    defined.extend(span.nodes.iter().flat_map(Node::results).copied());
    let mut exported = indexmap::IndexSet::<Value>::new();
    region.each_use(&mut |value| exported.extend(defined.contains(&value).then_some(value)));
    let (handles, exported): (Vec<Value>, Vec<Value>) =
        exported.into_iter().partition(|&value| b.globals.is_handle(b.type_of(value)));
    if !handles.is_empty() {
        region.nodes.splice(run.start..run.start, span.nodes);
        return false;
    }
    let results: Vec<Value> = exported.iter().map(|&value| b.like(value)).collect();
    let mut renamed = crate::Substitution::default();
    exported.iter().zip(&results).for_each(|(&old, &new)| renamed.set(old, new));
    renamed.apply(region);

    let body = b.region(|b| {
        build_loop(b, Region { nodes: span.nodes, end: Jump::Exit(label).with(exported) }, op);
        Jump::Unreachable.into()
    });
    region.nodes.insert(run.start, crate::Construct::new(label, results, Head::Block, vec![body]).into());
    true
}

fn build_loop(b: &mut Builder<'_>, span: Region, op: Op) {
    let mut steps = segments::split(b, Vec::new(), span, &|inst| destination(inst) == op, false);
    let sites: Vec<&Inst> = steps.iter().filter_map(|segment| Some(&segment.after.as_ref()?.1)).collect();
    let mut call = sites[0].clone();
    call.op = op;
    call.op.set_flag(CallFlags::COUNTED, sites.iter().all(|site| site.op.has_flag(CallFlags::COUNTED)));
    call.results = call.results.iter().map(|&result| b.like(result)).collect();
    let types: Vec<Type> = call.values().map(|operand| b.type_of(operand)).collect();
    let prelude = sink::run(b, &mut steps, &[], &types);
    call.values_mut().zip(prelude.operands).for_each(|(operand, value)| *operand = value);

    // The shared call takes the place of the first segment, which runs before the loop.
    let (label, computed, resume) = (b.locals.label(), b.locals.label(), b.locals.value(Type::U32));
    let (mut kept, mut returned, labels) = (Homes::default(), Homes::default(), segments::indices(&steps));
    for index in 0..steps.len() {
        let mut body = std::mem::take(&mut steps[index].body);
        segments::each_jump(&mut body, &labels, |region, target| {
            if steps[target].after.is_some() {
                b.extend(region, |b, end| {
                    let (operands, live) = steps[target].operands_and_kept(&end.values);
                    kept.store(b, live);
                    Jump::Exit(label).with(operands.iter().copied().chain([b.u32(target as u32)]))
                });
            }
        });
        steps[index].body = body;
    }
    for segment in steps.iter_mut().filter(|segment| segment.after.is_some()) {
        let loads = b.region(|b| {
            let (results, live) = segment.results_and_kept();
            returned.load(b, results);
            kept.load(b, live);
            kept.variables.iter().for_each(|&variable| b.start_lifetime(variable));
            Jump::Unreachable.into()
        });
        segment.body.nodes.splice(..0, loads.nodes);
        segment.params.clear();
    }
    let params = prelude.params.into_iter().chain([resume]).collect();
    let mut entry =
        std::mem::replace(&mut steps[0], Segment { label, params, body: Region::default(), after: None }).body;
    let machine = Steps::new(b, computed, &mut entry, &mut steps, false);
    steps[0].body = b.region(|b| {
        let results = call.results.clone();
        b.nodes = prelude.nodes;
        b.push(call);
        returned.store(b, &results);
        b.store(machine.counter, resume);
        Jump::Exit(computed).into()
    });
    kept.variables.iter().for_each(|&variable| b.start_lifetime(variable));
    machine.run(b, entry, |machine, b, _| machine.iteration(b, steps, None, &returned.variables));
}
