//! A program with everything that decides how it is run and judged.

use std::rc::Rc;

use crate::language::{self, Program, Space, Type};
use crate::model::{self, Conditions, Outcome, Seat};
use crate::spirv::{self, Modules, Request, Spelling, Stack, Style};
use crate::stage::Stage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declared {
    Nothing,
    /// The very depth that the model reaches.
    NeededDepth,
    As(Stack),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expect {
    /// What the model gives, its faults included.
    Model,
    /// The program goes past this depth: each lane that does gives the right result, or overflows.
    RightOrOverflow(u32),
    /// The program goes so far past this depth that it must overflow.
    Overflow(u32),
    /// The right results, or the fault for a loop that the driver cut short.
    RightOrCutShort,
    /// No pipeline can be made, and a message says why.
    Refusal,
}

#[derive(Clone, Debug)]
pub struct Test {
    /// Defines `fn test(i: u32) -> u32`.
    pub source: Rc<str>,
    pub stage: Stage,
    pub style: Style,
    pub workgroups: usize,
    /// In the fragment stage, the square's outermost pixels are left out, so that their lanes are helpers.
    pub helpers_at_edge: bool,
    pub in_pipeline: Declared,
    pub in_shader: Declared,
    pub in_setting: Declared,
    pub expect: Expect,
    /// Otherwise a fault must lose the device.
    pub fault_query: bool,
}

impl Test {
    pub fn new(source: impl AsRef<str>) -> Self {
        Self {
            source: source.as_ref().into(),
            stage: Stage::Compute,
            style: Style::default(),
            workgroups: 1,
            helpers_at_edge: false,
            in_pipeline: Declared::NeededDepth,
            in_shader: Declared::Nothing,
            in_setting: Declared::Nothing,
            expect: Expect::Model,
            fault_query: true,
        }
    }

    pub fn stage(&self, stage: Stage) -> Self {
        Self { stage, ..self.clone() }
    }

    pub fn style(&self, change: impl FnOnce(&mut Style)) -> Self {
        let mut test = self.clone();
        change(&mut test.style);
        test
    }

    pub fn spelling(&self, spelling: Spelling) -> Self {
        self.style(|style| style.spelling = spelling)
    }

    pub fn stack(&self, stack: Stack) -> Self {
        Self { in_pipeline: Declared::As(stack), ..self.clone() }
    }

    pub fn undeclared(&self) -> Self {
        Self { in_pipeline: Declared::Nothing, ..self.clone() }
    }

    pub fn expect(&self, expect: Expect) -> Self {
        Self { expect, ..self.clone() }
    }

    pub fn whole_source(&self) -> String {
        self.stage.source(&self.source, self.workgroups)
    }

    /// Parses the program and runs the model, with no device.
    pub fn plan(&self) -> Plan<'_> {
        let mut plan = Plan { test: self, program: language::parse(&self.whole_source()), outcome: Outcome::default() };
        if self.expect != Expect::Refusal {
            let limit = if let Expect::Overflow(limit) = self.expect { Some(limit) } else { None };
            plan.outcome = plan.model(None, limit);
        }
        plan
    }
}

pub struct Plan<'a> {
    pub test: &'a Test,
    pub program: Program,
    /// With a workgroup as one subgroup. No case's calls depend on that.
    pub outcome: Outcome,
}

impl Plan<'_> {
    /// Drivers inline every call, and some ignore conditions that are nested deeply.
    const CONTROL_BODIES: u64 = 1500;
    const CONTROL_LEVELS: u32 = 24;

    pub fn model(&self, seats: Option<&[Seat]>, depth_limit: Option<u32>) -> Outcome {
        let Test { workgroups, helpers_at_edge, .. } = *self.test;
        model::run(&self.program, Conditions { workgroups, helpers_at_edge, seats, depth_limit })
    }

    pub fn resolve(&self, declared: Declared) -> Option<Stack> {
        match declared {
            Declared::Nothing => None,
            Declared::NeededDepth => Some(Stack::Depth(self.outcome.depth.max(1))),
            Declared::As(stack) => Some(stack),
        }
    }

    fn request(&self) -> Request<'_> {
        let Test { stage, style, in_shader, .. } = *self.test;
        Request { program: &self.program, stage, style, stack: self.resolve(in_shader), control: None }
    }

    pub fn modules(&self) -> Modules {
        spirv::write(self.request())
    }

    /// The same program in plain SPIR-V, or why there is none.
    pub fn control(&self) -> Result<Modules, &'static str> {
        const TOO_LARGE: &str = "the case is too large to unroll";
        if self.test.stage == Stage::Kernel {
            return Err("a kernel has no plain form");
        }
        if self.test.expect == Expect::Refusal || !self.outcome.faults.is_empty() {
            return Err("plain SPIR-V has no faults or refusals");
        }
        let mut parameters = self.program.functions.iter().flat_map(|function| &function.signature.parameters);
        if parameters
            .any(|ty| matches!(ty, Type::Pointer(Space::Input | Space::Output | Space::Uniform | Space::Push, _)))
        {
            return Err("drivers take no such pointer as an argument");
        }
        if self.outcome.edges.iter().any(|edge| edge.level > Self::CONTROL_LEVELS) {
            return Err(TOO_LARGE);
        }
        let style = Style { reversed_blocks: false, ..self.test.style };
        let modules = spirv::write(Request { control: Some(&self.outcome.edges), style, ..self.request() });
        if modules.inlined_bodies > Self::CONTROL_BODIES { Err(TOO_LARGE) } else { Ok(modules) }
    }

    /// The plain module of another stage of the pipeline.
    pub fn companion(&self, stage: Stage) -> Vec<u32> {
        let program = &language::parse(&stage.companion_source(self.test.stage));
        spirv::write(Request { program, stage, style: Style::default(), stack: None, control: None }).words.remove(0)
    }
}
