//! A program, and the judgement of a run of it against the interpreter's run of its source.

use anyhow::{Result, bail, ensure};
use fastrand::Rng;
use vkfp_ir::fault::FaultKind;
use vkfp_ir::interp::{self, Buffer, Dispatch};
use vkfp_ir::ops::{self, Effects};
use vkfp_ir::{Builder, Module, Op, Stack, text};

use crate::recipe::{Calls, Recipe};
use crate::{assemble, build, interface};

/// Programs that take more steps are left out, to keep runs short.
const MOST_STEPS: u64 = 8_000;

pub struct Case {
    pub module: Module,
    pub stack: Option<Stack>,
    /// The same program, if SPIR-V can say it. It does not declare the stack.
    pub spirv: Option<Vec<u32>>,
}

/// What a run left behind.
#[derive(Clone)]
pub struct Run {
    pub buffers: Vec<Buffer>,
    pub fault: Option<FaultKind>,
}

/// What the program does with real calls and all the stack that it wants.
pub struct Reference {
    run: Run,
    depth: u32,
    pub steps: u64,
}

/// Whether an instruction other than a call has one of these effects.
pub fn uses(module: &Module, effects: Effects) -> bool {
    module.functions.iter().any(|(_, function)| {
        function.body.any_inst(|inst| !inst.op.is_call() && ops::effects(&module.globals, inst).intersects(effects))
    })
}

pub fn dispatch(subgroup_size: u32, step_limit: u64) -> Dispatch {
    Dispatch {
        groups: [interface::GROUPS, 1, 1],
        subgroup_size,
        push_constants: interface::push_constants(interp::address(interface::PHYSICAL)),
        stack: Some(Stack::Depth(u32::MAX)),
        step_limit,
        ..Dispatch::default()
    }
}

impl Case {
    /// The first recipe of this seed that makes a case.
    pub fn of_seed(seed: u64) -> (Recipe, Self) {
        let mut rng = Rng::with_seed(seed);
        loop {
            let recipe = Recipe::random(&mut rng);
            if let Some(case) = Self::of_recipe(&recipe) {
                return (recipe, case);
            }
        }
    }

    /// `None` if it cannot be built, or runs too long.
    pub fn of_recipe(recipe: &Recipe) -> Option<Self> {
        let mut module = build::build(recipe)?;
        vkfp_ir::verify(&module).unwrap_or_else(|error| panic!("{error}\n{}", text::print(&module)));
        let depth = match interp::run(&module, &dispatch(8, MOST_STEPS), &mut interface::buffers()) {
            Err(error) if error.kind == vkfp_ir::ErrorKind::Limit => return None,
            outcome => outcome.unwrap_or_else(|error| panic!("{error}\n{}", text::print(&module))).depth,
        };
        let declaration = match recipe.calls {
            Calls::Acyclic => None,
            Calls::Depth(spare) => Some((false, depth.saturating_add_signed(spare).max(1))),
            Calls::Bytes(bytes) => Some((true, bytes)),
            Calls::Tail => Some((true, 0)),
        };
        if let Some((in_bytes, size)) = declaration {
            let main = &mut module.functions[module.entry_points[0].function];
            let mut builder = Builder::new(&mut module.globals, &mut main.locals);
            let size = builder.u32(size);
            builder.effect(Op::DeclareStack { in_bytes }, &[size]);
            main.body.nodes.splice(..0, builder.nodes);
        }
        Some(Self::of_module(module))
    }

    /// The module must use the buffers of [`interface`].
    pub fn of_module(module: Module) -> Self {
        let mut stack = None;
        module.functions[module.entry_points[0].function].body.each_inst(|inst| {
            if let (Op::DeclareStack { in_bytes }, Some(size)) =
                (inst.op, inst.value(0).and_then(|size| module.globals.bits(size)))
            {
                stack = Some(if in_bytes { Stack::Bytes(size as u32) } else { Stack::Depth(size as u32) });
            }
        });
        let spirv = assemble::assemble(&module, &mut Rng::with_seed(module.globals.len() as u64));
        Self { module, stack, spirv }
    }

    pub fn reference(&self, subgroup_size: u32) -> Result<Reference> {
        let mut buffers = interface::buffers();
        let outcome = interp::run(&self.module, &dispatch(subgroup_size, 100 * MOST_STEPS), &mut buffers)?;
        let run = Run { buffers, fault: outcome.fault.map(|fault| fault.kind) };
        Ok(Reference { run, depth: outcome.depth, steps: outcome.steps })
    }

    pub fn may_fault(&self, reference: &Reference) -> bool {
        reference.run.fault.is_some() || self.may_overflow(reference)
    }

    pub fn may_overflow(&self, reference: &Reference) -> bool {
        match self.stack {
            Some(Stack::Depth(depth)) => reference.depth > depth,
            Some(Stack::Bytes(bytes)) => bytes > 0,
            None => false,
        }
    }

    pub fn judge(&self, reference: &Reference, run: &Run) -> Result<()> {
        let expected = &reference.run;
        // What a faulted lane does to the ballots and barriers of the others is open.
        let lanes_are_apart = !uses(&self.module, Effects::CONVERGENT);
        match (expected.fault, run.fault) {
            (Some(fault), None) => bail!("a fault is missing: {}", fault.describe()),
            (_, Some(FaultKind::StackOverflow)) => {
                ensure!(self.may_overflow(reference), "overflow within the declaration")
            }
            (None, Some(fault)) => bail!("a fault is false: {}", fault.describe()),
            _ => {}
        }
        if run.fault.is_some() && !lanes_are_apart {
            return Ok(());
        }
        let may_have_stopped = run.fault.is_some() && self.may_overflow(reference);
        let initial = interface::buffers();
        for index in [interface::DATA, interface::PHYSICAL] {
            let [found, right, initial] = [&run.buffers, &expected.buffers, &initial]
                .map(|buffers| bytemuck::pod_collect_to_vec::<u8, u32>(&buffers[index].bytes));
            // After an overflow, an invocation's result is right or was never stored.
            let is_result = |n: usize| index == interface::DATA && n % 8 == 4;
            let is_excused = |n: usize| may_have_stopped && (!is_result(n) || found[n] == initial[n]);
            if let Some(n) = (0..right.len()).find(|&n| found[n] != right[n] && !is_excused(n)) {
                bail!("a result is wrong: word {n} of buffer {index} is {:#x}, not {:#x}", found[n], right[n]);
            }
        }
        Ok(())
    }
}
