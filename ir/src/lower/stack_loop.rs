//! Runs a function that calls itself as one loop over its segments, with arguments in registers and frames on a stack.
//!
//! Where lanes must meet as they would in real calls, each iteration runs only the lanes with the greatest key: the
//! deepest, and among those the ones at the earliest segment. For workgroup barriers, an inner loop runs until every
//! lane is parked at one, and an outer loop executes it.

use super::frames::{Cut, Frame};
use super::registers::Homes;
use super::segments::{self, Segment};
use super::steps::{Steps, rolled_loop};
use super::words::{self, Memory};
use crate::fault::FaultKind;
use crate::{Builder, End, Function, Globals, Inst, Jump, Label, Op, Region, Type, Value, spv};

#[derive(Clone, Copy)]
pub struct StackMemory {
    /// A Private array of words, and its length.
    pub array: Value,
    pub limit: Value,
    /// A Private variable with the first free word, if one cycle can call another.
    pub shared_top: Option<Value>,
}

/// Which lanes must agree on what to run next.
#[derive(Clone, Copy, Default)]
pub struct Lockstep {
    pub quad: bool,
    pub subgroup: bool,
}

impl Lockstep {
    pub fn any(self) -> bool {
        self.quad || self.subgroup
    }
}

pub fn run(globals: &mut Globals, function: &mut Function, cut: Cut, stack: StackMemory, lockstep: Lockstep) {
    let Cut { mut segments, mut frames, varies } = cut;
    let b = &mut Builder::new(globals, &mut function.locals);
    let top = stack.shared_top.unwrap_or_else(|| b.variable(Type::U32));
    let base = if stack.shared_top.is_some() { b.load(top) } else { b.u32(0) };
    b.store(top, base);
    let (parked, no) = (b.variable(Type::BOOL), b.globals.bool(false));
    b.store(parked, no);

    // A first segment that only enters a loop takes no step of its own.
    let is_skipped = segments[0].body.nodes.is_empty()
        && matches!(segments[0].body.end.jump, Jump::Exit(label) if label == segments[1].label)
        && segments[1].after.is_none();
    let start = if is_skipped {
        let first = segments.remove(0);
        frames.iter_mut().for_each(|frame| frame.segment -= 1);
        (first.params, first.body.end)
    } else {
        (segments[0].params.clone(), Jump::Exit(segments[0].label).with(segments[0].params.iter().copied()))
    };
    // Lanes that run freely return and go on in one iteration. Lanes in lockstep return last, and so together.
    let at = if lockstep.any() { segments.len() } else { frames[0].segment };
    let params = function.results.iter().map(|&ty| b.locals.value(ty)).collect();
    segments.insert(at, Segment { label: b.locals.label(), params, body: Region::default(), after: None });
    frames.iter_mut().for_each(|frame| frame.segment += usize::from(frame.segment >= at));
    let machine =
        Machine { stack, top, base, parked, start, leave: segments[at].label, has_addresses: frames.len() > 1 };
    let barriers = machine.connect(b, &mut segments, &frames);
    let mut returned = Homes::default();
    frames.iter().for_each(|frame| machine.pop(b, &mut segments[frame.segment], frame, &mut returned));

    let arguments = function.params.iter().zip(varies).filter(|(_, varies)| *varies).map(|(&param, _)| param);
    let (mut entry, computed) = (machine.enter(arguments).into(), b.locals.label());
    let one_at_a_time = lockstep.any() || !barriers.is_empty();
    let steps = Steps::new(b, computed, &mut entry, &mut segments, one_at_a_time);
    segments[at].body = b.region(|b| machine.leave(b, &steps, &segments[at].params, frames[0].segment, &mut returned));
    let turn = lockstep.quad.then(|| b.variable(Type::U32));
    turn.into_iter().for_each(|turn| b.store(turn, base));
    steps.run(b, entry, |steps, b, _| {
        let iteration = |b: &mut Builder<'_>| {
            let current = one_at_a_time.then(|| machine.elect(b, steps.counter, segments.len(), lockstep, turn));
            steps.iteration(b, segments, current, &returned.variables);
        };
        if barriers.is_empty() { iteration(b) } else { machine.until_barrier(b, &barriers, iteration) }
    });
    function.body = b.finish(Jump::Unreachable);
}

struct Machine {
    stack: StackMemory,
    /// Variables: the first free word, and whether the lane waits at a barrier.
    top: Value,
    parked: Value,
    /// The first free word on entry.
    base: Value,
    /// The jump that a call makes, in terms of these parameters.
    start: (Vec<Value>, End),
    /// The segment that a return goes to.
    leave: Label,
    has_addresses: bool,
}

impl Machine {
    fn enter(&self, arguments: impl IntoIterator<Item = Value>) -> End {
        self.start.1.jump.with(arguments).followed_by(&self.start.0, &self.start.1)
    }

    fn memory(&self) -> Memory<impl Fn(&mut Builder<'_>, Value) -> Value> {
        let array = self.stack.array;
        Memory(move |b: &mut Builder<'_>, index| b.access(array, &[index]))
    }

    /// Turns calls, barriers and returns into jumps between segments. Returns the barriers.
    fn connect(&self, b: &mut Builder<'_>, segments: &mut [Segment], frames: &[Frame]) -> Vec<Inst> {
        let (labels, mut barriers) = (segments::indices(segments), Vec::new());
        for index in 0..segments.len() {
            let mut body = std::mem::take(&mut segments[index].body);
            segments::each_jump(&mut body, &labels, |region, target| {
                let Some((_, cut)) = &segments[target].after else { return };
                let (operands, kept) = segments[target].operands_and_kept(&region.end.values);
                let jump = b.region(|b| match frames.binary_search_by_key(&target, |frame| frame.segment) {
                    Ok(frame) => {
                        self.push(b, &frames[frame], kept);
                        self.enter(operands.iter().copied())
                    }
                    Err(_) => {
                        barriers.push(cut.clone());
                        let yes = b.globals.bool(true);
                        b.store(self.parked, yes);
                        region.end.jump.with(kept.iter().copied())
                    }
                });
                region.nodes.extend(jump.nodes);
                region.end = jump.end;
            });
            body.return_to(self.leave);
            segments[index].body = body;
        }
        barriers
    }

    fn each_variable_part(
        &self,
        b: &mut Builder<'_>,
        frame: &Frame,
        bottom: Value,
        visit: &mut dyn FnMut(&mut Builder<'_>, Value, Value),
    ) {
        let mut offset = 0;
        for &variable in &frame.variables {
            let first = b.binary_with(spv::Op::IAdd, bottom, offset);
            words::each_part(b, variable, first, visit);
            offset += b
                .globals
                .pointee(b.type_of(variable))
                .and_then(|ty| words::size(b.globals, ty).ok())
                .map_or(0, u64::from);
        }
    }

    fn push(&self, b: &mut Builder<'_>, frame: &Frame, kept: &[Value]) {
        b.location = frame.location;
        let bottom = b.load(self.top);
        let top = b.binary_with(spv::Op::IAdd, bottom, frame.words.into());
        let overflows = b.op(spv::Op::UGreaterThan, Type::BOOL, &[top, self.stack.limit]);
        b.leave_if(overflows, |_| Jump::Fault(FaultKind::StackOverflow, frame.location).into());
        self.each_variable_part(b, frame, bottom, &mut |b, part, first| {
            let value = b.load(part);
            self.memory().store(b, first, &[value]);
        });
        let address = self.has_addresses.then(|| b.u32(frame.segment as u32));
        let first = b.binary_with(spv::Op::IAdd, bottom, frame.variable_words.into());
        self.memory().store(b, first, &kept.iter().copied().chain(address).collect::<Vec<_>>());
        b.store(self.top, top);
    }

    /// Has the segment after a call take its parameters from the callee's results and from the frame.
    fn pop(&self, b: &mut Builder<'_>, segment: &mut Segment, frame: &Frame, returned: &mut Homes) {
        let start = b.region(|b| {
            b.location = frame.location;
            let (results, kept) = segment.results_and_kept();
            returned.load(b, results);
            let top = b.load(self.top);
            let bottom = b.binary_with(spv::Op::ISub, top, frame.words.into());
            b.store(self.top, bottom);
            self.each_variable_part(b, frame, bottom, &mut |b, part, first| {
                let value = self.memory().load(b, first, &[b.globals.pointee(b.type_of(part)).unwrap_or(Type::VOID)]);
                b.store(part, value[0]);
            });
            let first = b.binary_with(spv::Op::IAdd, bottom, frame.variable_words.into());
            let types: Vec<Type> = kept.iter().map(|&value| b.type_of(value)).collect();
            self.memory()
                .load(b, first, &types)
                .into_iter()
                .zip(kept)
                .for_each(|(loaded, &value)| b.copy(value, loaded));
            End::default()
        });
        segment.body.nodes.splice(..0, start.nodes);
        segment.params.clear();
    }

    /// The segment that returns: out of the loop, or to the segment after the last call.
    fn leave(
        &self,
        b: &mut Builder<'_>,
        steps: &Steps,
        results: &[Value],
        only_caller: usize,
        returned: &mut Homes,
    ) -> End {
        let top = b.load(self.top);
        let is_empty = b.op(spv::Op::IEqual, Type::BOOL, &[top, self.base]);
        b.leave_if(is_empty, |_| Jump::Return.with(results.iter().copied()));
        returned.store(b, results);
        let last = b.binary_with(spv::Op::ISub, top, 1);
        let next =
            if self.has_addresses { self.memory().load(b, last, &[Type::U32])[0] } else { b.u32(only_caller as u32) };
        b.store(steps.counter, next);
        Jump::Exit(steps.computed).into()
    }

    /// The segment that this lane runs now, or a number that is none.
    fn elect(
        &self,
        b: &mut Builder<'_>,
        counter: Value,
        segments: usize,
        lockstep: Lockstep,
        turn: Option<Value>,
    ) -> Value {
        use spv::GlslStd450Op::{UMax, UMin};
        use spv::Op::*;
        let (top, next) = (b.load(self.top), b.load(counter));
        let depth = b.binary_with(IAdd, top, 1);
        let depth = b.binary_with(IMul, depth, segments as u64);
        let key = b.binary(ISub, depth, next);
        let mut greatest = key;
        if let Some(turn) = turn {
            // A lane of the quad that is not in the loop gives anything, but not this turn's number each time.
            let before = b.load(turn);
            let one = b.u32(1);
            let step = b.op(Op::Glsl(UMin), Type::U32, &[key, one]);
            let now = b.binary(IAdd, before, step);
            b.store(turn, now);
            for direction in [0, 1] {
                let direction = b.u32(direction);
                let [other, stamp] = [greatest, now]
                    .map(|own| b.subgroup(GroupNonUniformQuadSwap, &[own.into(), direction.into()], own));
                let (is_here, greater) =
                    (b.op(IEqual, Type::BOOL, &[stamp, now]), b.op(Op::Glsl(UMax), Type::U32, &[greatest, other]));
                greatest = b.select(is_here, greater, greatest);
            }
        }
        if lockstep.subgroup {
            let reduce = crate::Operand::Literal(spv::GroupOperation::Reduce as u32);
            // Helper lanes may be left out of this.
            let all = b.subgroup(GroupNonUniformUMax, &[reduce, greatest.into()], key);
            greatest = b.op(Op::Glsl(UMax), Type::U32, &[greatest, all]);
        }
        let (runs, none) = (b.op(IEqual, Type::BOOL, &[key, greatest]), b.u32(u32::MAX));
        b.select(runs, next, none)
    }

    /// Runs `iteration` until the lane is parked, and then one barrier that is as strong as any of `barriers`.
    fn until_barrier(&self, b: &mut Builder<'_>, barriers: &[Inst], iteration: impl FnOnce(&mut Builder<'_>)) {
        let label = b.locals.label();
        let body = b.region(|b| {
            let is_parked = b.load(self.parked);
            b.leave_if(is_parked, |_| Jump::Exit(label).into());
            iteration(b);
            Jump::Continue(label).into()
        });
        b.nodes.push(rolled_loop(label, Vec::new(), Vec::new(), body).into());
        // Every lane is at the same one, so running each kind in turn holds nobody back.
        let mut kinds = indexmap::IndexSet::new();
        barriers.iter().filter(|barrier| kinds.insert(&barrier.operands)).for_each(|barrier| b.push(barrier.clone()));
        let no = b.globals.bool(false);
        b.store(self.parked, no);
    }
}
