//! Lowers one call cycle: to a loop, to a body for each level, or to a loop with a stack.

use super::choice::{Scheme, Shape, survey};
use super::lockstep::Lockstep;
use super::recursion::Settings;
use super::stack::{Plan, RegisterBudget, StackMemory};
use super::{accumulate, base_cases, dispatch, frames, levels, merge_cycle, share_calls, stack_loop, tail_loop};
use crate::analysis::Summaries;
use crate::ops::Effects;
use crate::report::{self, Log};
use crate::{CallFlags, Error, FuncId, Function, Inst, Module, Op, Result, Stack, limits, opt, spv};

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
        // Dispatch has made direct calls, which would stand in the way of selects.
        let is_tiny = |callee| callee != core && self.summaries.size(callee) <= opt::inline::SMALL;
        opt::inline::into(module, core, &mut Log::default(), &mut { is_tiny });
        opt::clean(&mut module.globals, &mut module.functions[core]);
        opt::tail_calls::return_at_once(&mut module.functions[core]);
        self.summaries.adopt(module, core, effects);

        let is_convergent = effects.intersects(Effects::CONVERGENT);
        let may_loop = !is_convergent || settings.stack == Stack::Bytes(0);
        // Levels need no frames, so what cannot be kept in one is no reason to refuse yet.
        let frames = frames::preview(&mut module.globals, &module.functions[core], core, may_loop)
            .map_or(Vec::new(), |(cut, copy)| cut.describe(&module.globals, &copy));
        if most.is_some() && !is_convergent {
            accumulate::run(module, core, &[cycle.members, &cycle.callers].concat());
        }
        let (size, calls) = (self.summaries.size(core), survey(module, core));
        let keeps_sites = is_convergent || settings.avoids_inner_loops;
        let shape = Shape { core, size, calls, most_calls: most, may_loop, keeps_sites };
        let (scheme, pushed) = self.apply(module, shape, effects)?;
        [core].iter().chain(cycle.members).for_each(|&id| self.summaries.adopt(module, id, effects));
        Ok(Lowered { scheme, frames, pushed })
    }

    /// Returns a few words for what was done, and the words in the largest frame that is pushed.
    fn apply(&mut self, module: &mut Module, shape: Shape, effects: Effects) -> Result<(String, Option<u32>)> {
        let (core, scheme) = (shape.core, shape.scheme(module, self.settings));
        let level = if let Scheme::Stack = scheme { None } else { self.level(module, shape, &scheme) };
        let Some(level) = level else {
            let (frame, scheme) = self.stack_loop(module, shape, effects, self.settings.stack_registers)?;
            return Ok((scheme.to_owned(), Some(frame)));
        };
        let mut original = std::mem::replace(&mut module.functions[core], level);
        let (calls, deepest, pushed) = match scheme {
            Scheme::Levels(calls) => (calls, None, None),
            Scheme::LevelsOverStack(calls) => {
                let deepest = module.functions.add(Function::default());
                original.body.each_inst_mut(|inst| match &mut inst.op {
                    Op::Call { callee, .. } if *callee == core => *callee = deepest,
                    _ => {}
                });
                module.functions[deepest] = original;
                let most_calls = shape.most_calls.map(|most| most - calls - 1);
                // Its registers would be live in the loops of all levels, which is slow to compile.
                let shape = Shape { core: deepest, most_calls, ..shape };
                let (frame, _) = self.stack_loop(module, shape, effects, RegisterBudget::default())?;
                (calls, Some(deepest), Some(frame))
            }
            Scheme::Loop | Scheme::Stack => return Ok(("a loop".to_owned(), None)),
        };
        let added = levels::run(module, core, calls, deepest);
        deepest.into_iter().chain(added).for_each(|id| self.summaries.adopt(module, id, effects));
        let below = if deepest.is_some() { ", and below them one loop with a stack" } else { "" };
        Ok((format!("one body for each of {} levels{below}", calls + 1), pushed))
    }

    /// The function with its tail calls as a loop and its other calls at one site, as far as its shape asks for those.
    fn level(&self, module: &mut Module, shape: Shape, scheme: &Scheme) -> Option<Function> {
        let (globals, mut level) = (&mut module.globals, module.functions[shape.core].clone());
        if shape.loops_in_levels() {
            tail_loop::run(globals, &mut level, shape.core, shape.most_calls.filter(|_| shape.calls.must_count));
            opt::clean(globals, &mut level);
        }
        if shape.sites() > 1 && !shape.keeps_sites && !matches!(scheme, Scheme::Levels(0)) {
            let op = Op::Call { callee: shape.core, flags: CallFlags::empty() };
            share_calls::share(globals, &mut level, op, &self.summaries).then_some(())?;
            opt::clean(globals, &mut level);
        }
        Some(level)
    }

    /// Returns the words in the largest frame, and the scheme.
    fn stack_loop(
        &self,
        module: &mut Module,
        shape: Shape,
        effects: Effects,
        registers: RegisterBudget,
    ) -> Result<(u32, &'static str)> {
        let (core, most_calls) = (shape.core, shape.most_calls);
        let name = module.functions[core].name.clone();
        let mut lockstep =
            Lockstep { quad: effects.contains(Effects::DERIVATIVE), subgroup: effects.contains(Effects::SUBGROUP) };
        if effects.contains(Effects::BARRIER) {
            self.expose_barriers(module, core).map_err(|error| error.at(&name))?;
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
        // A stack that is declared in bytes has the frames of the function as written.
        if most_calls.is_some() && !effects.intersects(Effects::CONVERGENT) {
            *function = base_cases::keeping_a_frame(&mut module.globals, function, core);
        }
        if shape.may_loop {
            opt::tail_calls::run(&module.globals, function);
        }
        let cut = frames::cut(&mut module.globals, function, core, lockstep.any())?;
        let frame = cut.largest_frame();
        let most_words = self.settings.max_stack_size.max(1 << 16) / 4;
        // A control word, and the key of a lane in lockstep, hold a segment's number beside a depth.
        if cut.segments.len() >= 1 << 16 {
            return Err(Error::limit("the recursion has more than 65,535 calls and branches round them").at(&name));
        } else if frame > most_words {
            return Err(Error::limit(format!("a frame of {} bytes is larger than maxStackSize", 4 * u64::from(frame)))
                .at(&name));
        }
        let plan = Plan { memory: self.memory, registers, most_calls, counts_tail_calls: shape.calls.must_count };
        let frame = stack_loop::run(&mut module.globals, function, cut, plan, lockstep);
        opt::clean(&mut module.globals, function);
        Ok((frame, if lockstep.any() { "one loop with a stack, deepest lanes first" } else { "one loop with a stack" }))
    }

    /// Inlines every callee that holds a barrier, so that the loop can stop at each.
    fn expose_barriers(&self, module: &mut Module, core: FuncId) -> Result<()> {
        let summaries = &self.summaries;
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
