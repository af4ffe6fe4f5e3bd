//! Chooses how one call cycle runs, and lowers it: to a loop, to a body for each level, or to a loop with a stack.

use super::recursion::Settings;
use super::stack_loop::{self, Lockstep, StackMemory};
use super::{accumulate, dispatch, frames, levels, merge_cycle, share_calls, tail_loop};
use crate::analysis::{Summaries, counts_down};
use crate::ops::Effects;
use crate::report::{self, Log};
use crate::{CallFlags, Error, FuncId, Inst, Module, Op, Result, Stack, limits, opt, spv};

/// With a body for each level, a lane waits for the others at every level. That costs more than a stack once a
/// search by loaded data, with so many nodes in its body, goes so deep.
const SEARCH_SIZE: u64 = 40;
const SEARCH_DEPTH: u32 = 8;

pub struct Cycle<'a> {
    pub members: &'a [FuncId],
    /// The other functions that call a member.
    pub callers: Vec<FuncId>,
    /// The most calls in progress, if a depth is declared.
    pub most_calls: Option<u32>,
}

pub struct Lowered {
    /// A few words for what was done.
    pub scheme: String,
    /// The frames that the calls have when the stack is declared in bytes, which is what the queries report.
    pub frames: Vec<report::Frame>,
    /// The words in the largest frame that is really pushed.
    pub pushed: Option<u32>,
}

pub struct Lowering<'a> {
    pub settings: &'a Settings,
    pub memory: StackMemory,
    pub summaries: Summaries,
}

impl Lowering<'_> {
    pub fn cycle(&mut self, module: &mut Module, cycle: &Cycle<'_>) -> Result<Lowered> {
        let (settings, most) = (self.settings, cycle.most_calls);
        let effects = self.summaries.effects(cycle.members[0]);
        let core = merge_cycle::run(module, cycle.members, &cycle.callers, settings.leaf_size);
        let tidy = |module: &mut Module| opt::clean(&mut module.globals, &mut module.functions[core]);
        tidy(module);
        opt::tail_calls::return_at_once(&mut module.functions[core]);
        self.summaries.adopt(module, core, effects);

        let is_convergent = effects.intersects(Effects::CONVERGENT);
        let may_loop = !is_convergent || settings.stack == Stack::Bytes(0);
        let frames = plain_frames(module, core, may_loop);
        if most.is_some() && !is_convergent {
            accumulate::run(module, core, &[cycle.members, &cycle.callers].concat());
        }
        let (tails, others, must_count) = survey(module, core);
        let keeps_sites = is_convergent || settings.avoids_inner_loops;
        let levels = self.levels(module, core, most, tails + others, keeps_sites);
        // Counting a loop's turns at every level costs more than making the last call like the others.
        let loops = may_loop && (others == 0 || !must_count || levels.is_none() || keeps_sites);
        if loops {
            tail_loop::run(&mut module.globals, &mut module.functions[core], core, most.filter(|_| must_count));
            tidy(module);
        }

        let sites = if loops { others } else { tails + others };
        let op = Op::Call { callee: core, flags: CallFlags::empty() };
        let (scheme, pushed) = if sites == 0 {
            ("a loop".to_owned(), None)
        } else if let Some(calls) =
            self.levels(module, core, most, sites, keeps_sites).filter(|_| levels.is_some() || keeps_sites)
            && (sites == 1
                || keeps_sites
                || calls == 0
                || share_calls::share(&mut module.globals, &mut module.functions[core], op, &self.summaries))
        {
            tidy(module);
            levels::run(module, core, calls).into_iter().for_each(|level| self.summaries.adopt(module, level, effects));
            (format!("one body for each of {} levels", calls + 1), None)
        } else {
            let (frame, scheme) = self.stack_loop(module, &self.summaries, core, effects)?;
            (scheme.to_owned(), Some(frame))
        };
        [core].iter().chain(cycle.members).for_each(|&id| self.summaries.adopt(module, id, effects));
        Ok(Lowered { scheme, frames, pushed })
    }

    /// The calls that a row of levels must allow, if such a row is the better scheme.
    fn levels(&self, module: &Module, core: FuncId, most: Option<u32>, sites: u64, keeps_sites: bool) -> Option<u32> {
        let (settings, size, function) = (self.settings, self.summaries.size(core), &module.functions[core]);
        if settings.stack == Stack::Bytes(0) {
            return Some(0);
        }
        let reads_buffer = |inst: &Inst| {
            use spv::StorageClass::{PhysicalStorageBuffer, StorageBuffer, Uniform};
            let class = inst
                .value(0)
                .and_then(|from| module.globals.storage_class(function.locals.type_of(&module.globals, from)));
            inst.is(spv::Op::Load) && matches!(class, Some(StorageBuffer | PhysicalStorageBuffer | Uniform))
        };
        let is_search =
            !settings.forces_levels && sites > 1 && size > SEARCH_SIZE && function.body.any_inst(reads_buffer);
        // Calls that cannot share one site give the driver a copy of the next level each.
        let branching = if keeps_sites { sites } else { 1 };
        let copies =
            |calls: u32| (0..=calls).fold(0u64, |sum, level| sum.saturating_add(branching.saturating_pow(level)));
        most.filter(|&calls| calls < settings.most_levels && (calls <= SEARCH_DEPTH || !is_search))
            .filter(|&calls| copies(calls).saturating_mul(size) <= settings.level_budget)
    }

    /// Returns the words in the largest frame, and the scheme.
    fn stack_loop(
        &self,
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

/// A function's tail calls to itself, its other calls to itself, and whether a loop for the former might not end.
pub fn survey(module: &mut Module, core: FuncId) -> (u64, u64, bool) {
    let (globals, function) = (&module.globals, &mut module.functions[core]);
    opt::tail_calls::run(globals, function);
    let is_site = |inst: &Inst| matches!(inst.op, Op::Call { callee, .. } if callee == core);
    let is_tail = |inst: &Inst| is_site(inst) && inst.op.has_flag(CallFlags::TAIL);
    let (mut tails, mut others) = (0, 0);
    function.body.each_inst(|inst| *if is_tail(inst) { &mut tails } else { &mut others } += u64::from(is_site(inst)));
    // A countdown from a huge number is cut short only by the overflow of another call.
    let must_count = others == 0 || !counts_down(globals, function, &is_tail);
    opt::tail_calls::forget(function);
    (tails, others, must_count)
}

fn plain_frames(module: &mut Module, core: FuncId, may_loop: bool) -> Vec<report::Frame> {
    let mut plain = module.functions[core].clone();
    if may_loop {
        tail_loop::run(&mut module.globals, &mut plain, core, None);
        opt::clean(&mut module.globals, &mut plain);
    }
    // Levels need no frames, so what cannot be kept in one is no reason to refuse yet.
    frames::cut(&mut module.globals, &mut plain, core, false)
        .map_or(Vec::new(), |cut| cut.describe(&module.globals, &plain))
}
