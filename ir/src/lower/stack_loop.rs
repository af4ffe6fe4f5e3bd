//! Runs a function that calls itself as one loop over its segments, with arguments in registers and frames on a stack.
//!
//! Lanes that run freely pass through an iteration in this order, so that one can return and call again in it:
//!
//! ```text
//! the function's start, up to a call  |  return and pop  |  what follows each call  |  the call: count and push
//! ```

use super::frames::{Cut, Frame};
use super::lockstep::{self, Lockstep};
use super::registers::Homes;
use super::segments::{self, Segment};
use super::sink;
use super::stack::{Plan, Stack};
use super::steps::Steps;
use crate::fault::FaultKind;
use crate::{Builder, End, Function, Globals, Inst, Jump, Label, Location, Region, Type, Value, spv};

/// Needs: at least one frame. Returns the words of memory in the largest.
pub fn run(globals: &mut Globals, function: &mut Function, cut: Cut, mut plan: Plan, lockstep: Lockstep) -> u32 {
    let Cut { mut segments, mut frames, tail_calls, varies } = cut;
    let b = &mut Builder::new(globals, &mut function.locals);
    let start = take_start(&mut segments, &mut frames);
    let one_at_a_time = lockstep.any() || segments.iter().filter(|each| each.after.is_some()).count() > frames.len();
    // Lanes in lockstep return last, and so together. With only one place to return to, a return goes straight there.
    let is_direct = frames.len() == 1 && !one_at_a_time;
    let leave = if lockstep.any() { segments.len() } else { frames[0].segment };
    if !is_direct {
        segments.insert(leave, empty_segment(b, function.results.iter().copied()));
        frames.iter_mut().for_each(|frame| frame.segment += usize::from(frame.segment >= leave));
    }
    plan.counts_tail_calls &= !tail_calls.is_empty();
    let stack = Stack::new(b, plan, &frames, !one_at_a_time);
    let (parked, no) = (b.variable(Type::BOOL), b.globals.bool(false));
    b.store(parked, no);
    let returns = if is_direct { b.locals.label() } else { segments[leave].label };
    let mut machine =
        Machine { stack, frames: &frames, tail_calls: &tail_calls, parked, start, returns, shared_call: None };
    let shared_call =
        (frames.len() + tail_calls.len() > 1 && !one_at_a_time).then(|| machine.shared_call(b, &mut segments));
    machine.shared_call = shared_call.as_ref().map(|segment| segment.label);
    let barriers = machine.connect(b, &mut segments);
    segments.extend(shared_call);
    let mut returned = Homes::default();
    if is_direct {
        machine.return_directly(b, &mut segments, &frames[0]);
    } else {
        frames.iter().for_each(|frame| machine.resume(b, &mut segments[frame.segment], frame, &mut returned));
    }

    let arguments = function.params.iter().zip(varies).filter(|(_, varies)| *varies).map(|(&param, _)| param);
    let (mut entry, computed) = (machine.enter(arguments).into(), b.locals.label());
    let steps = Steps::new(b, computed, &mut entry, &mut segments, one_at_a_time);
    if !is_direct {
        segments[leave].body = b.region(|b| {
            let results = &segments[leave].params;
            let (next, popped) = machine.pop(b, results);
            returned.store(b, &[results, &popped[..]].concat());
            b.store(steps.counter, next);
            Jump::Exit(computed).into()
        });
    }
    let turn = lockstep.quad.then(|| b.variable(Type::U32));
    turn.into_iter().for_each(|turn| b.store(turn, machine.stack.base));
    steps.run(b, entry, |steps, b, _| {
        let iteration = |b: &mut Builder<'_>| {
            let current = one_at_a_time
                .then(|| lockstep::elect(b, machine.stack.top, steps.counter, segments.len(), lockstep, turn));
            steps.iteration(b, segments, current, &returned.variables);
        };
        if barriers.is_empty() { iteration(b) } else { lockstep::until_barrier(b, parked, &barriers, iteration) }
    });
    function.body = b.finish(Jump::Unreachable);
    frames.iter().map(|frame| machine.stack.step(frame)).max().unwrap_or(0)
}

/// The jump that a call makes, in terms of some parameters. A first segment that only enters a loop is left out.
fn take_start(segments: &mut Vec<Segment>, frames: &mut [Frame]) -> (Vec<Value>, End) {
    let is_skipped = segments[0].body.nodes.is_empty()
        && matches!(segments[0].body.end.jump, Jump::Exit(label) if label == segments[1].label)
        && segments[1].after.is_none();
    if is_skipped {
        let first = segments.remove(0);
        frames.iter_mut().for_each(|frame| frame.segment -= 1);
        (first.params, first.body.end)
    } else {
        (segments[0].params.clone(), Jump::Exit(segments[0].label).with(segments[0].params.iter().copied()))
    }
}

fn empty_segment(b: &mut Builder<'_>, types: impl Iterator<Item = Type>) -> Segment {
    let params = types.map(|ty| b.locals.value(ty)).collect();
    Segment { label: b.locals.label(), params, body: Region::default(), after: None }
}

fn overflow_at(location: Location) -> End {
    Jump::Fault(FaultKind::StackOverflow, location).into()
}

struct Machine<'a> {
    stack: Stack,
    frames: &'a [Frame],
    tail_calls: &'a [(Label, Location)],
    /// A variable: whether the lane waits at a barrier.
    parked: Value,
    start: (Vec<Value>, End),
    /// Where a return jumps to.
    returns: Label,
    shared_call: Option<Label>,
}

impl Machine<'_> {
    fn enter(&self, arguments: impl IntoIterator<Item = Value>) -> End {
        self.start.1.jump.with(arguments).followed_by(&self.start.0, &self.start.1)
    }

    /// The segment that all calls go through. Its parameters are what a call has saved, and then the prelude's.
    fn shared_call(&self, b: &mut Builder<'_>, segments: &mut [Segment]) -> Segment {
        let types: Vec<Type> = self.start.0.iter().map(|&param| b.type_of(param)).collect();
        let tail_labels: Vec<Label> = self.tail_calls.iter().map(|&(label, _)| label).collect();
        let prelude = sink::run(b, segments, &tail_labels, &types);
        let mut segment = empty_segment(b, (0..=self.stack.shared_words()).map(|_| Type::U32));
        segment.body = b.region(|b| {
            let address = segment.params[0];
            let count = |b: &mut Builder<'_>| self.stack.count_call(b, |b| self.overflow(b, address));
            if self.stack.counts_tail_calls() {
                count(b);
            }
            let has_frame = match self.tail_calls {
                [] => b.globals.bool(true),
                _ => b.compare_with(spv::Op::ULessThan, address, self.tail_address(0).into()),
            };
            b.if_then(has_frame, |b| {
                if !self.stack.counts_tail_calls() {
                    count(b);
                }
                self.stack.push(b, &segment.params);
            });
            b.nodes.extend(prelude.nodes);
            self.enter(prelude.operands)
        });
        segment.params.extend(prelude.params);
        segment
    }

    /// Tail calls have addresses after those of the frames, so that a fault can name them.
    fn tail_address(&self, call: usize) -> u32 {
        self.stack.address(&self.frames[self.frames.len() - 1]) + 1 + call as u32
    }

    /// The fault of the call with this address.
    fn overflow(&self, b: &mut Builder<'_>, address: Value) -> End {
        let tails =
            self.tail_calls.iter().enumerate().map(|(call, &(_, location))| (self.tail_address(call), location));
        let mut sites: Vec<(u32, Location)> =
            self.frames.iter().map(|frame| (self.stack.address(frame), frame.location)).chain(tails).collect();
        sites.dedup_by_key(|&mut (_, location)| location);
        for pair in sites.windows(2) {
            let is_here = b.compare_with(spv::Op::ULessThan, address, pair[1].0.into());
            b.leave_if(is_here, |_| overflow_at(pair[0].1));
        }
        overflow_at(sites[sites.len() - 1].1)
    }

    fn call(&self, b: &mut Builder<'_>, frame: &Frame, arguments: &[Value], kept: &[Value]) -> End {
        let saved = self.stack.save(b, frame, kept);
        if let Some(shared) = self.shared_call {
            return Jump::Exit(shared).with(saved.iter().chain(arguments).copied());
        }
        self.stack.count_call(b, |_| overflow_at(frame.location));
        self.stack.push(b, &saved);
        self.enter(arguments.iter().copied())
    }

    fn tail_call(&self, b: &mut Builder<'_>, call: usize, arguments: &[Value]) -> End {
        if let Some(shared) = self.shared_call {
            let mut saved = vec![b.globals.undef(Type::U32); 1 + self.stack.shared_words() as usize];
            saved[0] = b.u32(self.tail_address(call));
            return Jump::Exit(shared).with(saved.iter().chain(arguments).copied());
        }
        if self.stack.counts_tail_calls() {
            self.stack.count_call(b, |_| overflow_at(self.tail_calls[call].1));
        }
        self.enter(arguments.iter().copied())
    }

    /// Turns calls, barriers and returns into jumps between segments. Returns the barriers.
    fn connect(&self, b: &mut Builder<'_>, segments: &mut [Segment]) -> Vec<Inst> {
        let (labels, mut barriers) = (segments::indices(segments), Vec::new());
        let tail_labels = self.tail_calls.iter().enumerate().map(|(index, &(label, _))| (label, index)).collect();
        for index in 0..segments.len() {
            let mut body = std::mem::take(&mut segments[index].body);
            segments::each_jump(&mut body, &labels, |region, target| {
                let Some((_, cut)) = &segments[target].after else { return };
                b.extend(region, |b, end| {
                    let (operands, kept) = segments[target].operands_and_kept(&end.values);
                    if let Ok(frame) = self.frames.binary_search_by_key(&target, |frame| frame.segment) {
                        return self.call(b, &self.frames[frame], operands, kept);
                    }
                    barriers.push(cut.clone());
                    let yes = b.globals.bool(true);
                    b.store(self.parked, yes);
                    end.jump.with(kept.iter().copied())
                });
            });
            segments::each_jump(&mut body, &tail_labels, |region, call| {
                b.extend(region, |b, end| self.tail_call(b, call, &end.values));
            });
            body.return_to(self.returns);
            segments[index].body = body;
        }
        barriers
    }

    /// Leaves the loop if the stack is empty. Otherwise gives the segment to go on at, and the columns' words.
    fn pop(&self, b: &mut Builder<'_>, results: &[Value]) -> (Value, Vec<Value>) {
        let is_empty = self.stack.is_empty(b);
        b.leave_if(is_empty, |_| Jump::Return.with(results.iter().copied()));
        self.stack.pop(b)
    }

    /// Has the segment after a call take its parameters from what was `returned`, and from the frame.
    fn resume(&self, b: &mut Builder<'_>, segment: &mut Segment, frame: &Frame, returned: &mut Homes) {
        let start = b.region(|b| {
            let (results, kept) = segment.results_and_kept();
            let popped: Vec<Value> = (0..self.stack.shared_words()).map(|_| b.locals.value(Type::U32)).collect();
            returned.load(b, &[results, &popped[..]].concat());
            self.stack.restore(b, frame, kept, &popped);
            End::default()
        });
        segment.body.nodes.splice(..0, start.nodes);
        segment.params.clear();
    }

    /// Makes the segment after the only call the one that returns jump to.
    fn return_directly(&self, b: &mut Builder<'_>, segments: &mut [Segment], frame: &Frame) {
        let segment = &mut segments[frame.segment];
        let (results, kept) = segment.results_and_kept();
        let start = b.region(|b| {
            let (_, popped) = self.pop(b, results);
            self.stack.restore(b, frame, kept, &popped);
            End::default()
        });
        segment.params.truncate(results.len());
        segment.body.nodes.splice(..0, start.nodes);
        segment.label = self.returns;
    }
}
