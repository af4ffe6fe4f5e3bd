//! Removes every call cycle: each becomes one function that calls only itself, and then a loop or a row of levels.
//!
//! Needs: one entry point, complete target sets, and no pointer or image among the parameters on a cycle.

use rustc_hash::FxHashMap;

use super::handles::Lent;
use super::stack_loop::{self, Lockstep, StackMemory};
use super::{accumulate, dispatch, frames, levels, merge_cycle, share_calls, tail_loop};
use crate::analysis::{CallGraph, Summaries};
use crate::ops::Effects;
use crate::report::{Log, Report};
use crate::{CallFlags, Error, FuncId, Global, Inst, Meta, Module, Op, Operand, Result, Stack, Type, limits, opt, spv};

pub struct Settings {
    pub stack: Stack,
    pub max_stack_size: u32,
    /// A cycle gets a body for each level if there are at most so many, with at most so many nodes between them.
    pub most_levels: u32,
    pub level_budget: u64,
    /// The shortest array to hold a stack.
    pub least_words: u32,
    /// The most cases in one switch.
    pub leaf_size: usize,
    /// No level gets a loop through which its calls share one site.
    pub avoids_inner_loops: bool,
    pub subgroup_operations: bool,
    pub quad_operations: bool,
}

/// Turns the one indirect call of a cycle into direct calls, and inlines what then has one caller. A tracer whose
/// materials call it back is then a single function.
pub fn gather(module: &mut Module, leaf_size: usize, log: &mut Log) {
    let graph = CallGraph::new(module);
    let mut any = false;
    for members in graph.cycles() {
        let mut sites = Vec::new();
        for &id in members {
            module.functions[id].body.each_inst(|inst| {
                sites.extend((inst.first_argument() == 1 && graph.can_return_to(id, inst)).then(|| (id, inst.clone())))
            });
        }
        if let [(id, site)] = &sites[..]
            && !module.callees(site).contains(id)
        {
            log.call(module, *id, site, "tree of direct calls");
            dispatch::calls(&mut module.globals, &mut module.functions[*id], leaf_size, |inst| inst.op == site.op);
            any = true;
        }
    }
    if any {
        opt::find_targets::forget_unused_signatures(module);
        let on_cycle = |id: FuncId| graph.is_on_cycle(id);
        for id in opt::inline::only(module, &mut Log::default(), on_cycle) {
            opt::clean(&mut module.globals, &mut module.functions[id]);
        }
        opt::dead_code::functions(module, |_| false);
    }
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

pub fn run(module: &mut Module, settings: &Settings, lent: &[Lent], report: &mut Report, log: &mut Log) -> Result<()> {
    let graph = CallGraph::new(module);
    let depth = if let Stack::Depth(depth) = settings.stack { Some(depth) } else { None };
    let mut cycles = Vec::new();
    for members in graph.cycles() {
        for &id in members {
            module.functions[id]
                .body
                .each_inst(|inst| cycles.extend(graph.can_return_to(id, inst).then(|| (members[0], id, inst.clone()))));
        }
    }
    if cycles.is_empty() {
        return Ok(());
    }
    let is_nested = graph.deepest(|id| u32::from(graph.is_on_cycle(id))) > 1;
    let mut lowering = Lowering { settings, memory: memory(module, is_nested), needs: FxHashMap::default(), report };
    let bounds: Vec<Option<u32>> =
        graph.cycles().map(|members| depth.map(|depth| most_calls(module, &graph, members, depth))).collect();
    let mut summaries = Summaries::new(module, &graph);
    for (members, most) in graph.cycles().zip(bounds) {
        let first_site = log.0.as_ref().map_or(0, Vec::len);
        cycles.iter().filter(|site| site.0 == members[0]).for_each(|(_, id, inst)| log.call(module, *id, inst, ""));
        let first_frame = lowering.report.frames.len();
        let scheme = lowering.cycle(module, &mut summaries, members, most)?;
        lowering.add_lent(members, first_frame, lent);
        log.0.iter_mut().flat_map(|sites| &mut sites[first_site..]).for_each(|site| site.lowering.clone_from(&scheme));
    }

    // A cycle's frames lie above those of the cycles that call it.
    let total = |part: fn(&Needs) -> u32| graph.deepest(|id| lowering.needs.get(&id).map_or(0, part));
    let (allocated, declared) = (total(|needs| needs.allocated), total(|needs| needs.allocated.max(needs.plain)));
    let (words, bytes) = match settings.stack {
        Stack::Depth(_) => (allocated, declared.saturating_mul(4)),
        Stack::Bytes(bytes) => (bytes / 4, bytes),
    };
    if bytes > settings.max_stack_size {
        let name = &module.functions[cycles[0].1].name;
        return Err(Error::limit(format!(
            "the calls of `{name}` need a stack of {bytes} bytes at the declared depth, and maxStackSize is {}",
            settings.max_stack_size
        )));
    }
    let (memory, is_used) = (lowering.memory, lowering.needs.values().any(|needs| needs.has_loop));
    report.stack_size = report.stack_size.max(bytes);
    opt::dead_code::functions(module, |_| false);
    if is_used {
        finish_memory(module, memory, words, settings.least_words);
    }
    Ok(())
}

/// The limit is a specialization constant until its value is known, so that nothing folds it.
fn memory(module: &mut Module, is_shared: bool) -> StackMemory {
    let globals = &mut module.globals;
    let (ty, zero) = (globals.array_type(Type::U32, 1), globals.u32(0));
    StackMemory {
        array: globals.variable(spv::StorageClass::Private, ty, None, Meta::named("vkfp_stack")),
        limit: globals.add_value(spv::Op::SpecConstant, Type::U32, [Operand::Literal(0)]),
        shared_top: is_shared
            .then(|| globals.variable(spv::StorageClass::Private, Type::U32, Some(zero), Meta::named("vkfp_top"))),
    }
}

/// Gives the stack its length. The array is made anew, since a global comes after its type.
fn finish_memory(module: &mut Module, memory: StackMemory, words: u32, least_words: u32) {
    let globals = &mut module.globals;
    if let Some(limit) = memory.limit.global() {
        globals.replace(limit, Global::new(spv::Op::Constant, Some(Type::U32), [Operand::Literal(words)]));
    }
    let ty = globals.array_type(Type::U32, words.max(least_words));
    let array = globals.variable(spv::StorageClass::Private, ty, None, Meta::named("vkfp_stack"));
    module.each_function(|_, function| {
        function.body.each_use_mut(&mut |value| *value = if *value == memory.array { array } else { *value })
    });
}

/// Words of stack.
struct Needs {
    allocated: u32,
    /// What the same calls take when the stack is declared in bytes, which is what the queries report.
    plain: u32,
    has_loop: bool,
}

struct Lowering<'a> {
    settings: &'a Settings,
    memory: StackMemory,
    /// By the first member of each cycle.
    needs: FxHashMap<FuncId, Needs>,
    report: &'a mut Report,
}

impl Lowering<'_> {
    /// `most` is the most calls in progress, if a depth is declared. Returns a few words for what was done.
    fn cycle(
        &mut self,
        module: &mut Module,
        summaries: &mut Summaries,
        members: &[FuncId],
        most: Option<u32>,
    ) -> Result<String> {
        let settings = self.settings;
        let effects = summaries.effects(members[0]);
        let reaches = |id: FuncId| {
            !members.contains(&id)
                && module.functions[id]
                    .body
                    .any_inst(|inst| module.callees(inst).iter().any(|callee| members.binary_search(callee).is_ok()))
        };
        let callers: Vec<FuncId> = module.functions.ids().into_iter().filter(|&id| reaches(id)).collect();
        let core = merge_cycle::run(module, members, &callers, settings.leaf_size);
        let callers = [members, &callers].concat();
        let calls_core = |inst: &Inst| matches!(inst.op, Op::Call { callee, .. } if callee == core);
        let tidy = |module: &mut Module| opt::clean(&mut module.globals, &mut module.functions[core]);
        tidy(module);
        opt::tail_calls::return_at_once(&mut module.functions[core]);
        *summaries = Summaries::new(module, &CallGraph::new(module));

        let is_convergent = effects.intersects(Effects::CONVERGENT);
        let loops_tails = !is_convergent || settings.stack == Stack::Bytes(0);
        let mut plain = module.functions[core].clone();
        if loops_tails {
            tail_loop::run(&mut module.globals, &mut plain, core, None);
            opt::clean(&mut module.globals, &mut plain);
        }
        // Levels need no frames, so what cannot be kept in one is no reason to refuse yet.
        let plain_frame = frames::cut(&mut module.globals, &mut plain, core, false).map_or(0, |cut| {
            self.report.frames.extend(cut.describe(&module.globals, &plain));
            cut.largest_frame()
        });
        let mut needs = Needs { allocated: 0, plain: plain_frame.saturating_mul(most.unwrap_or(0)), has_loop: false };

        if most.is_some() && !is_convergent {
            accumulate::run(module, core, &callers);
        }
        if loops_tails {
            tail_loop::run(&mut module.globals, &mut module.functions[core], core, most);
            tidy(module);
        }
        let mut sites = 0u64;
        module.functions[core].body.each_inst(|inst| sites += u64::from(calls_core(inst)));
        // Calls that cannot share one site give the driver a copy of the next level each.
        let keeps_sites = is_convergent || settings.avoids_inner_loops;
        let branching = if keeps_sites { sites } else { 1 };
        let copies =
            |calls: u32| (0..=calls).fold(0u64, |sum, level| sum.saturating_add(branching.saturating_pow(level)));
        let fits = |&calls: &u32| {
            calls < settings.most_levels && copies(calls).saturating_mul(summaries.size(core)) <= settings.level_budget
        };
        let op = Op::Call { callee: core, flags: CallFlags::empty() };
        let calls = if settings.stack == Stack::Bytes(0) { Some(0) } else { most.filter(fits) };
        let scheme = if sites == 0 {
            "a loop".to_owned()
        } else if let Some(calls) = calls
            && (sites == 1
                || keeps_sites
                || calls == 0
                || share_calls::share(&mut module.globals, &mut module.functions[core], op, summaries))
        {
            tidy(module);
            levels::run(module, core, calls);
            format!("one body for each of {} levels", calls + 1)
        } else {
            let (frame, scheme) = self.stack_loop(module, summaries, core, effects)?;
            (needs.allocated, needs.has_loop) = (frame.saturating_mul(most.unwrap_or(0)), true);
            scheme.to_owned()
        };
        self.needs.insert(members[0], needs);
        *summaries = Summaries::new(module, &CallGraph::new(module));
        Ok(scheme)
    }

    /// Counts the variables that a cycle's functions lend as part of its frames, which start at `first_frame`.
    fn add_lent(&mut self, members: &[FuncId], first_frame: usize, lent: &[Lent]) {
        let own = lent.iter().filter(|lent| members.binary_search(&lent.function).is_ok());
        let (Some(largest), Some(needs)) = (own.max_by_key(|lent| lent.words), self.needs.get_mut(&members[0])) else {
            return;
        };
        needs.plain =
            needs.plain.max(needs.allocated).saturating_add(largest.words.saturating_mul(largest.activations));
        for frame in &mut self.report.frames[first_frame..] {
            frame.bytes = frame.bytes.saturating_add(largest.words.saturating_mul(4));
            frame.contents.extend(largest.names.iter().cloned());
        }
    }

    /// Returns the words in the largest frame, and the scheme.
    fn stack_loop(
        &mut self,
        module: &mut Module,
        summaries: &Summaries,
        core: FuncId,
        effects: Effects,
    ) -> Result<(u32, &'static str)> {
        let name = module.functions[core].name.clone();
        let mut lockstep =
            Lockstep { quad: effects.contains(Effects::DERIVATIVE), subgroup: effects.contains(Effects::SUBGROUP) };
        if effects.contains(Effects::BARRIER) {
            self.expose_barriers(module, summaries, core).map_err(|error| error.at(&name))?;
            // What else the whole workgroup runs together, such as setting a mesh's size, is not parked at.
            let is_other = |inst: &Inst| inst.is(spv::Op::SetMeshOutputsEXT);
            lockstep.subgroup |= module.functions[core].body.any_inst(is_other);
        }
        for (is_needed, is_there, capability, what) in [
            (lockstep.quad, self.settings.quad_operations, spv::Capability::GroupNonUniformQuad, "derivatives"),
            (
                lockstep.subgroup,
                self.settings.subgroup_operations,
                spv::Capability::GroupNonUniformArithmetic,
                "subgroup operations or uniform indices",
            ),
        ] {
            if is_needed && !is_there {
                let cause =
                    format!("{what} in recursion this deep need {capability:?}, which the device lacks in this stage");
                return Err(Error::unsupported(cause).at(&name));
            } else if is_needed {
                module.require_subgroup(capability);
            }
        }
        let function = &mut module.functions[core];
        let cut = frames::cut(&mut module.globals, function, core, lockstep.any())?;
        let frame = cut.largest_frame();
        let most_words = self.settings.max_stack_size.max(1 << 16) / 4;
        if frame > most_words || cut.segments.len() as u64 * u64::from(most_words + 2) > u32::MAX.into() {
            return Err(Error::limit(format!("a frame of {} bytes is larger than maxStackSize", 4 * u64::from(frame)))
                .at(&name));
        }
        stack_loop::run(&mut module.globals, function, cut, self.memory, lockstep);
        opt::clean(&mut module.globals, function);
        Ok((frame, if lockstep.any() { "one loop with a stack, deepest lanes first" } else { "one loop with a stack" }))
    }

    /// Inlines every callee that holds a barrier, so that the loop can stop at each.
    fn expose_barriers(&self, module: &mut Module, summaries: &Summaries, core: FuncId) -> Result<()> {
        let has_barrier = |callee: FuncId| callee != core && summaries.effects(callee).contains(Effects::BARRIER);
        if summaries.size(core) > limits::LOWERED_VALUES as u64 {
            return Err(Error::limit("the functions with barriers that it calls are too large to inline"));
        }
        loop {
            let sets: Vec<bool> = (0..module.globals.target_set_count())
                .map(|set| {
                    module.globals[crate::TargetSetId::new(set)]
                        .functions
                        .iter()
                        .any(|&callee| module.functions.get(callee).is_some() && has_barrier(callee))
                })
                .collect();
            let is_hidden = |inst: &Inst| match inst.op {
                Op::CallIndirect { targets, .. } => sets[targets.index()],
                _ => inst.named_functions().any(has_barrier),
            };
            if !module.functions[core].body.any_inst(is_hidden) {
                return Ok(());
            }
            dispatch::calls(&mut module.globals, &mut module.functions[core], self.settings.leaf_size, is_hidden);
            if !opt::inline::into(module, core, &mut Log::default(), &mut |callee| has_barrier(callee)) {
                return Err(Error::limit("a barrier in recursion lies under too many calls and branches"));
            }
            opt::clean(&mut module.globals, &mut module.functions[core]);
        }
    }
}
