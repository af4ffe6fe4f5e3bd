//! Chooses how one call cycle runs, from its shape and the driver's budgets.

use super::frames;
use super::recursion::Settings;
use crate::analysis::counts_down;
use crate::{CallFlags, FuncId, Inst, Module, Node, Stack, opt, spv};

/// With a body for each level, a lane waits for the others at every level. That costs more than a stack once a
/// search goes so deep.
const SEARCH_DEPTH: u32 = 8;
/// A frame of so many words costs little beside a body of more than so many nodes.
const SLIM_WORDS: u32 = 5;
const SLIM_ABOVE: u64 = 40;

/// Levels over a stack pay only for a small body that forks and reads no memory. So many levels take about four times
/// as long to compile as the stack alone.
const MIXED_SIZE: u64 = 40;
const MIXED_CALLS: u32 = 15;

pub enum Scheme {
    Loop,
    /// A body for each level, with so many calls between them.
    Levels(u32),
    /// The same, and the last level calls a stack loop. Few programs go as deep as they declare.
    LevelsOverStack(u32),
    Stack,
}

/// A function's calls to itself.
#[derive(Clone, Copy)]
pub struct Calls {
    pub tails: u64,
    pub others: u64,
    /// Whether a loop for the tail calls might not end.
    pub must_count: bool,
}

pub fn survey(module: &mut Module, core: FuncId) -> Calls {
    let (globals, function) = (&module.globals, &mut module.functions[core]);
    opt::tail_calls::run(globals, function);
    let is_tail = |inst: &Inst| inst.calls(core) && inst.op.has_flag(CallFlags::TAIL);
    let (mut tails, mut others) = (0, 0);
    function
        .body
        .each_inst(|inst| *if is_tail(inst) { &mut tails } else { &mut others } += u64::from(inst.calls(core)));
    // A countdown from a huge number is cut short only by the overflow of another call.
    let must_count = others == 0 || !counts_down(globals, function, &is_tail);
    opt::tail_calls::forget(function);
    Calls { tails, others, must_count }
}

/// A cycle that has become one function.
#[derive(Clone, Copy)]
pub struct Shape {
    pub core: FuncId,
    /// In nodes, with its callees.
    pub size: u64,
    pub calls: Calls,
    /// The most calls in progress, if a depth is declared.
    pub most_calls: Option<u32>,
    /// Whether tail calls may become jumps.
    pub may_loop: bool,
    /// Whether calls may not share one site, so that the driver gets a copy of the next level for each.
    pub keeps_sites: bool,
}

impl Shape {
    /// Whether the tail calls of a level become a loop. Counting its turns costs more than making the calls.
    pub fn loops_in_levels(self) -> bool {
        self.may_loop && (self.calls.others == 0 || !self.calls.must_count || self.keeps_sites)
    }

    /// The calls that are left in a level.
    pub fn sites(self) -> u64 {
        self.calls.others + if self.loops_in_levels() { 0 } else { self.calls.tails }
    }

    pub fn scheme(self, module: &mut Module, settings: &Settings) -> Scheme {
        let calls = match self.most_calls {
            _ if self.sites() == 0 => return Scheme::Loop,
            _ if settings.stack == Stack::Bytes(0) => return Scheme::Levels(0),
            Some(calls) => calls,
            None => return Scheme::Stack,
        };
        let is_search = !settings.forces_levels && self.is_search(module);
        if is_search && (!settings.has_slow_stack || self.has_slim_frames(module, settings, calls)) {
            return Scheme::Stack;
        }
        let branching = if self.keeps_sites { self.sites() } else { 1 };
        let copies = || (0..=calls).fold(0u64, |sum, level| sum.saturating_add(branching.saturating_pow(level)));
        let fits = calls < settings.most_levels && copies().saturating_mul(self.size) <= settings.level_budget;
        let may_mix = settings.has_slow_stack && !self.keeps_sites && self.size <= MIXED_SIZE && calls > MIXED_CALLS;
        if fits {
            Scheme::Levels(calls)
        } else if may_mix && self.forks() && !self.loads(module, is_indexed) {
            Scheme::LevelsOverStack(MIXED_CALLS)
        } else {
            Scheme::Stack
        }
    }

    fn loads(self, module: &Module, is_wanted: fn(spv::StorageClass) -> bool) -> bool {
        let (globals, function) = (&module.globals, &module.functions[self.core]);
        let class = |inst: &Inst| globals.storage_class(function.locals.type_of(globals, inst.value(0)?));
        function.body.any_inst(|inst| inst.is(spv::Op::Load) && class(inst).is_some_and(is_wanted))
    }

    fn forks(self) -> bool {
        self.calls.tails + self.calls.others > 1
    }

    /// Whether it is a deep search by loaded data, in which lanes soon part.
    pub fn is_search(self, module: &Module) -> bool {
        let mut calls_in_loop = false;
        module.functions[self.core].body.each_node(&mut |node| {
            calls_in_loop = calls_in_loop || loops_round_call(node, self.core);
        });
        (self.forks() || calls_in_loop)
            && self.most_calls.is_some_and(|calls| calls >= SEARCH_DEPTH)
            && self.loads(module, is_buffer)
    }

    /// For a driver with slow memory: whether the frames are so small that a stack still beats levels.
    fn has_slim_frames(self, module: &mut Module, settings: &Settings, calls: u32) -> bool {
        let cut = frames::preview(&mut module.globals, &module.functions[self.core], self.core, self.may_loop);
        cut.is_ok_and(|(cut, _)| match &cut.frames[..] {
            [only] if only.words == 1 && calls <= settings.stack_registers.column => !self.keeps_sites,
            _ => self.forks() && self.size > SLIM_ABOVE && cut.largest_frame() <= SLIM_WORDS,
        })
    }
}

pub fn loops_round_call(node: &Node, callee: FuncId) -> bool {
    matches!(node, Node::Construct(round) if round.head.is_loop() && round.regions[0].any_inst(|inst| inst.calls(callee)))
}

fn is_buffer(class: spv::StorageClass) -> bool {
    use spv::StorageClass::{PhysicalStorageBuffer, StorageBuffer, Uniform};
    matches!(class, StorageBuffer | PhysicalStorageBuffer | Uniform)
}

fn is_indexed(class: spv::StorageClass) -> bool {
    !matches!(class, spv::StorageClass::PushConstant | spv::StorageClass::Input)
}
