//! Turns each fault into a return that no caller goes on from, and has the entry point report it.
//!
//! Needs: one entry point, and no indirect call or cycle. Adds nothing to a shader that cannot fault.

use indexmap::IndexSet;

use super::status::{self, DeviceMemory};
use crate::analysis::CallGraph;
use crate::fault::{FaultChannel, FaultKind, FaultSite, status_block};
use crate::{Builder, End, Function, Head, Jump, Meta, Module, Node, Op, Source, Type, Value, spv};

/// `loops_are_capped` is for a driver that ends all loops after some total of iterations.
pub fn run(module: &mut Module, channel: FaultChannel, loops_are_capped: bool) -> Vec<FaultSite> {
    let graph = CallGraph::new(module);
    let jumps = |test: fn(Jump) -> bool| graph.summarize(|id| module.functions[id].body.any_jump(test), |a, b| a | b);
    let (entry, model) = (module.entry_points[0].function, module.entry_points[0].model);
    let (mut may_fault, loops) =
        (jumps(|jump| matches!(jump, Jump::Fault(..))), jumps(|jump| matches!(jump, Jump::Continue(_))));
    let probes = loops_are_capped && matches!(channel, FaultChannel::Address(_)) && loops[entry.index()];
    may_fault[entry.index()] |= probes;
    if !may_fault[entry.index()] {
        return Vec::new();
    }

    let (memory, function) = (DeviceMemory::new(module, channel), &mut module.functions[entry]);
    let location = module.globals.location(Source { function: function.name.as_str().into(), ..Source::default() });
    if let Some(memory) = memory.filter(|_| probes) {
        let b = &mut Builder::new(&mut module.globals, &mut function.locals);
        after_outermost_loops(b, &mut function.body, &loops, &|b| {
            let is_cut = loops_have_ended(b, memory);
            b.leave_if(is_cut, |_| Jump::Fault(FaultKind::LoopCutShort, location).into());
        });
    }

    let zero = module.globals.u32(0);
    let code = module.globals.variable(spv::StorageClass::Private, Type::U32, Some(zero), Meta::named("vkfp_fault"));
    let mut sites = IndexSet::new();
    for (_, function) in module.functions.iter_mut().filter(|(id, _)| may_fault[id.index()]) {
        let give_up = Jump::Return.with(function.results.iter().map(|&ty| module.globals.undef(ty)));
        let mut b = Builder::new(&mut module.globals, &mut function.locals);
        function.body.each_region_mut(&mut |region| {
            if let Jump::Fault(kind, location) = region.end.jump {
                let site = b.globals.fault_site(kind, location);
                let number = b.u32(site.code());
                b.store(code, number);
                sites.insert(site);
                region.nodes.append(&mut b.nodes);
                region.end = give_up.clone();
            }
        });
        return_after_faults(&mut b, &mut function.body, &may_fault, code, &give_up);
    }

    let function = &mut module.functions[entry];
    let cut_short = module.globals.fault_site(FaultKind::LoopCutShort, location);
    at_exit(&mut module.globals, function, |b| {
        let mut number = b.load(code);
        if let Some(memory) = memory.filter(|_| probes) {
            let (is_cut, own) = (loops_have_ended(b, memory), b.u32(cut_short.code()));
            number = b.select(is_cut, own, number);
            sites.insert(cut_short);
        }
        let has_faulted = b.compare_with(spv::Op::INotEqual, number, 0);
        b.leave_if(has_faulted, |b| {
            if let Some(memory) = memory {
                let is_present = memory.is_present(b);
                b.if_then(is_present, |b| {
                    let word = memory.status(b, status_block::FAULT);
                    status::store_word(b, word, number);
                });
            }
            if model == spv::ExecutionModel::Fragment { Jump::Stop(spv::Op::Kill) } else { Jump::Return }.into()
        });
    });
    sites.into_iter().collect()
}

/// Runs `probe` after each loop, or call of a function that `loops`, that is in no loop itself. A probe spends
/// iterations too, so one in a loop would bring the cap nearer.
fn after_outermost_loops(
    b: &mut Builder<'_>,
    region: &mut crate::Region,
    loops: &[bool],
    probe: &impl Fn(&mut Builder<'_>),
) {
    *region = b.region(|b| {
        for mut node in region.nodes.drain(..) {
            let has_looped = match &node {
                Node::Construct(construct) => construct.head.is_loop(),
                Node::Inst(inst) => inst.named_functions().any(|callee| loops[callee.index()]),
            };
            node.regions_mut()
                .iter_mut()
                .filter(|_| !has_looped)
                .for_each(|inner| after_outermost_loops(b, inner, loops, probe));
            b.nodes.push(node);
            if has_looped {
                probe(b);
            }
        }
        std::mem::take(&mut region.end)
    });
}

/// One test serves all the leaves of a dispatch tree, since a leaf does nothing after its call.
fn return_after_faults(b: &mut Builder<'_>, body: &mut crate::Region, may_fault: &[bool], code: Value, give_up: &End) {
    let calls_faulting = |node: &Node| matches!(node.inst().map(|inst| inst.op), Some(Op::Call { callee, .. }) if may_fault[callee.index()]);
    let mut needs_test = vec![false; b.locals.label_count()];
    body.each_region_mut(&mut |region| {
        let is_suspect = |node: &Node, needs_test: &[bool]| match node {
            Node::Construct(construct) => needs_test[construct.label.index()],
            node => calls_faulting(node),
        };
        if !region.nodes.iter().any(|node| is_suspect(node, &needs_test)) {
            return;
        }
        let mut nodes = std::mem::take(&mut region.nodes).into_iter();
        while let Some(node) = nodes.next() {
            let is_suspect = is_suspect(&node, &needs_test);
            b.nodes.push(node);
            match region.end.jump {
                _ if !is_suspect => {}
                Jump::Exit(label) if nodes.len() == 0 => needs_test[label.index()] = true,
                Jump::Return if nodes.len() == 0 => {}
                _ => {
                    let number = b.load(code);
                    let has_faulted = b.compare_with(spv::Op::INotEqual, number, 0);
                    b.leave_if(has_faulted, |_| give_up.clone());
                }
            }
        }
        region.nodes = std::mem::take(&mut b.nodes);
    });
}

/// Runs `finish` wherever a function without results returns.
pub fn at_exit(globals: &mut crate::Globals, function: &mut Function, finish: impl FnOnce(&mut Builder<'_>)) {
    let (label, mut body) = (function.locals.label(), std::mem::take(&mut function.body));
    body.return_to(label);
    let mut b = Builder::new(globals, &mut function.locals);
    b.construct(label, &[], Head::Block, vec![body]);
    finish(&mut b);
    function.body = b.finish(Jump::Return);
}

/// Past its cap the driver runs every loop once, so a loop of two turns shows whether the cap has been reached.
fn loops_have_ended(b: &mut Builder<'_>, memory: DeviceMemory) -> Value {
    // The bound comes from memory, so that the driver cannot unroll the loop. No code has all its bits set.
    let word = memory.status(b, status_block::FAULT);
    let word = status::load_word(b, word);
    let (never, [zero, two]) = (b.compare_with(spv::Op::IEqual, word, u32::MAX.into()), [0, 2].map(|n| b.u32(n)));
    let bound = b.select(never, word, two);
    let turns = b.repeat(&[zero], &[Type::U32], |b, label, turns| {
        let is_done = b.op(spv::Op::UGreaterThanEqual, Type::BOOL, &[turns[0], bound]);
        b.leave_if(is_done, |_| Jump::Exit(label).with([turns[0]]));
        Jump::Continue(label).with([b.binary_with(spv::Op::IAdd, turns[0], 1)])
    });
    b.compare_with(spv::Op::ULessThan, turns[0], 2)
}
