//! Runs segments in one loop. Each is guarded by a test of a counter, so a jump forward takes no further iteration.

use rustc_hash::FxHashMap;

use super::dispatch;
use super::registers::Homes;
use super::segments::{self, Segment};
use crate::{Builder, Construct, End, Head, Jump, Label, Operand, Operands, Region, Type, Value, spv};

/// The most guards that stand side by side. More are grouped under tests of ranges.
const FAN_OUT: usize = 16;

pub struct Steps {
    /// A variable: the index of the segment that a lane runs next.
    pub counter: Value,
    /// An exit to this label leaves a segment that has set the counter itself. It goes forward, and brings nothing.
    pub computed: Label,
    labels: FxHashMap<Label, usize>,
    /// Whether lanes can reach a segment at the start of an iteration.
    is_resumed: Vec<bool>,
    /// Whether every jump goes to the first segment, which then sends each lane to exactly one other.
    is_star: bool,
    /// Parameters of such segments, and of the others.
    carried: Homes,
    passed: Homes,
}

impl Steps {
    /// `entry` runs before the loop, and its jumps say where lanes start. With `one_at_a_time`, a lane runs at most
    /// one segment in each iteration.
    pub fn new(
        b: &mut Builder<'_>,
        computed: Label,
        entry: &mut Region,
        segments: &mut [Segment],
        one_at_a_time: bool,
    ) -> Self {
        let (labels, mut is_resumed) = (segments::indices(segments), vec![one_at_a_time; segments.len()]);
        segments::each_jump(entry, &labels, |_, target| is_resumed[target] = true);
        let mut is_star = !is_resumed[1..].contains(&true);
        for (index, segment) in segments.iter_mut().enumerate() {
            segments::each_jump(&mut segment.body, &labels, |_, target| {
                is_resumed[target] |= target <= index;
                is_star &= target == 0 && index != 0;
            });
        }
        Self {
            counter: b.variable(Type::U32),
            computed,
            labels,
            is_resumed,
            is_star,
            carried: Homes::default(),
            passed: Homes::default(),
        }
    }

    fn homes(&mut self, segment: usize) -> &mut Homes {
        if self.is_resumed[segment] { &mut self.carried } else { &mut self.passed }
    }

    /// Makes each jump to a segment set the counter and leave the construct `label`.
    fn resolve(&mut self, b: &mut Builder<'_>, body: &mut Region, label: Label) {
        let outer = std::mem::take(&mut b.nodes);
        body.each_region_mut(&mut |region| {
            let Jump::Exit(target) = region.end.jump else { return };
            if let Some(&target) = self.labels.get(&target) {
                self.homes(target).store(b, &region.end.values);
                let index = b.u32(target as u32);
                b.store(self.counter, index);
            } else if target != self.computed {
                return;
            }
            region.nodes.append(&mut b.nodes);
            region.end = Jump::Exit(label).into();
        });
        b.nodes = outer;
    }

    /// The code of one iteration. `current` is the segment that a lane may run, if lanes run one at a time.
    /// `scratch` are variables that no iteration leaves anything in.
    pub fn iteration(
        &mut self,
        b: &mut Builder<'_>,
        segments: Vec<Segment>,
        current: Option<Value>,
        scratch: &[Value],
    ) {
        let mut segments = segments.into_iter().enumerate();
        let steps = b.region(|b| {
            if current.is_none() && !self.is_resumed[1..].contains(&true) {
                segments.next().into_iter().for_each(|(index, first)| self.step(b, index, first, None));
            }
            if self.is_star {
                self.one_of(b, segments.map(|(_, segment)| Some(segment)).collect());
            } else {
                self.group(b, &mut segments, self.is_resumed.len(), current);
            }
            End::default()
        });
        if current.is_none() {
            self.passed.variables.iter().chain(scratch).for_each(|&variable| b.start_lifetime(variable));
        }
        b.nodes.extend(steps.nodes);
    }

    /// Writes the segments after the first as the leaves of a tree.
    fn one_of(&mut self, b: &mut Builder<'_>, mut segments: Vec<Option<Segment>>) {
        let (label, counter) = (b.locals.label(), b.load(self.counter));
        let cases: Vec<(u32, usize)> = (1..=segments.len()).map(|index| (index as u32, index)).collect();
        let tree = dispatch::tree(b, counter, &cases, 2, &mut |b, index| {
            segments[index - 1].take().into_iter().for_each(|segment| self.step(b, index, segment, None));
            Jump::Exit(label).into()
        });
        b.construct(label, &[], Head::Block, vec![tree]);
    }

    /// Writes the next segments, at most `count`.
    fn group(
        &mut self,
        b: &mut Builder<'_>,
        segments: &mut impl ExactSizeIterator<Item = (usize, Segment)>,
        count: usize,
        current: Option<Value>,
    ) {
        let mut left = count.min(segments.len());
        let size = left.div_ceil(FAN_OUT);
        while left > 0 {
            let (first, size) = (self.is_resumed.len() - segments.len(), size.min(left));
            let counter = current.unwrap_or_else(|| b.load(self.counter));
            if size == 1 {
                let is_next = b.compare_with(spv::Op::IEqual, counter, first as u64);
                segments.next().into_iter().for_each(|(index, segment)| self.step(b, index, segment, Some(is_next)));
            } else {
                let offset = b.binary_with(spv::Op::ISub, counter, first as u64);
                let is_within = b.compare_with(spv::Op::ULessThan, offset, size as u64);
                b.if_then(is_within, |b| self.group(b, segments, size, current));
            }
            left -= size;
        }
    }

    fn step(&mut self, b: &mut Builder<'_>, index: usize, mut segment: Segment, guard: Option<Value>) {
        let label = b.locals.label();
        self.resolve(b, &mut segment.body, label);
        let body = b.region(|b| {
            self.homes(index).load(b, &segment.params);
            // The segment's jump sets all that the next one needs.
            self.carried.variables.iter().chain([&self.counter]).for_each(|&variable| b.start_lifetime(variable));
            b.nodes.append(&mut segment.body.nodes);
            segment.body.end
        });
        match guard {
            Some(guard) => b.construct(label, &[], Head::If(guard), vec![body, Jump::Exit(label).into()]),
            None => b.construct(label, &[], Head::Block, vec![body]),
        };
    }

    /// Writes `entry`, and then the loop whose body `build` writes.
    pub fn run(
        mut self,
        b: &mut Builder<'_>,
        mut entry: Region,
        build: impl FnOnce(&mut Self, &mut Builder<'_>, Label),
    ) {
        let (before, label) = (b.locals.label(), b.locals.label());
        self.resolve(b, &mut entry, before);
        let body = b.region(|b| {
            build(&mut self, b, label);
            Jump::Continue(label).into()
        });
        self.carried.variables.iter().chain([&self.counter]).for_each(|&variable| b.start_lifetime(variable));
        b.construct(before, &[], Head::Block, vec![entry]);
        b.nodes.push(rolled_loop(label, Vec::new(), Vec::new(), body).into());
    }
}

/// A loop that the driver is asked not to unroll, since it exists to keep one copy of its body.
pub fn rolled_loop(label: Label, params: Vec<Value>, inits: Vec<Value>, body: Region) -> Construct {
    Construct { hints: keep_rolled(), ..Construct::new(label, Vec::new(), Head::Loop { params, inits }, vec![body]) }
}

pub fn keep_rolled() -> Operands {
    smallvec::smallvec![Operand::Literal(spv::LoopControl::DONT_UNROLL.bits())]
}
