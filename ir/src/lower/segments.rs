//! Cuts a region at some of its instructions, and at the merge points round them, into segments that jump to one
//! another. A jump to a segment is an exit to its label, and brings every value that is live there.
//!
//! Segments come in structured order: one can lead back to an earlier one only through a loop's header.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::scope::is_repeatable;
use crate::{Builder, Construct, End, Head, Inst, Jump, Label, Node, Region, Value, spv};

pub struct Segment {
    pub label: Label,
    pub params: Vec<Value>,
    pub body: Region,
    /// Set if the one jump here comes right after a cut: that cut's number in program order, and the instruction.
    /// The instruction's results are the first parameters.
    pub after: Option<(usize, Inst)>,
}

/// The first segment has `params`. Any other value from outside the region stays as it is.
///
/// With `keeps_lanes_apart`, each cut and the end of each iteration is a segment of its own. Running the earliest
/// segment first then brings the same lanes together as the region did.
pub fn split(
    b: &mut Builder<'_>,
    params: Vec<Value>,
    mut region: Region,
    is_cut: &dyn Fn(&Inst) -> bool,
    keeps_lanes_apart: bool,
) -> Vec<Segment> {
    extract_early(&params, &mut region);
    let mut dissolved = FxHashSet::default();
    find_dissolved(&region, is_cut, &mut dissolved);
    let (segments, continues, meetings) = Default::default();
    let mut splitter = Splitter { b, is_cut, dissolved, keeps_lanes_apart, segments, continues, meetings, cuts: 0 };
    let label = splitter.b.locals.label();
    let first = splitter.start(label, params, None);
    splitter.segments[first].body = splitter.region(region);
    splitter.meetings.extend(splitter.continues.into_values());
    let mut segments = splitter.segments;
    skip_empty(&mut segments, &splitter.meetings);
    repeat_cheap_values(b, &mut segments);
    pass_live_values(b, &mut segments);
    segments
}

/// Calls `visit` on each region that ends in a jump to one of `labels`, with the index that the label has there.
pub fn each_jump(body: &mut Region, labels: &FxHashMap<Label, usize>, mut visit: impl FnMut(&mut Region, usize)) {
    body.each_region_mut(&mut |region| {
        if let Jump::Exit(label) = region.end.jump
            && let Some(&target) = labels.get(&label)
        {
            visit(region, target);
        }
    });
}

pub fn indices(segments: &[Segment]) -> FxHashMap<Label, usize> {
    segments.iter().enumerate().map(|(index, segment)| (segment.label, index)).collect()
}

/// Takes a composite apart where it is made, if only its parts are used. Then only the live parts cross a cut.
fn extract_early(params: &[Value], body: &mut Region) {
    let (mut uses, mut extracts) = (FxHashMap::<Value, isize>::default(), FxHashMap::<Value, Vec<Inst>>::default());
    let mut defined: FxHashSet<Value> = params.iter().copied().collect();
    body.each_use(&mut |value| *uses.entry(value).or_default() += 1);
    body.each_node(&mut |node| defined.extend(node.results()));
    let source =
        |inst: &Inst| inst.value(0).filter(|whole| inst.is(spv::Op::CompositeExtract) && defined.contains(whole));
    body.each_inst(|inst| source(inst).into_iter().for_each(|whole| *uses.entry(whole).or_default() -= 1));
    body.each_region_mut(&mut |region| {
        region.nodes.retain(|node| {
            let moved = node.inst().and_then(|inst| Some((inst, source(inst).filter(|whole| uses[whole] == 0)?)));
            moved.inspect(|&(inst, whole)| extracts.entry(whole).or_default().push(inst.clone())).is_none()
        });
    });
    let mut follow = |nodes: &mut Vec<Node>, values: &[Value]| {
        let mut wholes = values.to_vec();
        while let Some(whole) = wholes.pop() {
            for inst in extracts.remove(&whole).into_iter().flatten() {
                wholes.extend(&inst.results);
                nodes.push(Node::Inst(inst));
            }
        }
    };
    body.each_region_mut(&mut |region| {
        for node in std::mem::take(&mut region.nodes) {
            let results = crate::Values::from_slice(node.results());
            region.nodes.push(node);
            follow(&mut region.nodes, &results);
        }
    });
    let mut first = Vec::new();
    follow(&mut first, params);
    body.nodes.splice(..0, first);
}

fn find_dissolved(region: &Region, is_cut: &dyn Fn(&Inst) -> bool, dissolved: &mut FxHashSet<Label>) -> bool {
    let holds_cut = |node: &&Node| match node {
        Node::Inst(inst) => is_cut(inst),
        Node::Construct(construct) => {
            let holding = construct.regions.iter().filter(|inner| find_dissolved(inner, is_cut, dissolved)).count();
            holding > 0 && dissolved.insert(construct.label)
        }
    };
    region.nodes.iter().filter(holds_cut).count() > 0
}

struct Splitter<'s, 'a> {
    b: &'s mut Builder<'a>,
    is_cut: &'s dyn Fn(&Inst) -> bool,
    dissolved: FxHashSet<Label>,
    keeps_lanes_apart: bool,
    segments: Vec<Segment>,
    /// For each dissolved loop, the segment that starts its next iteration.
    continues: FxHashMap<Label, Label>,
    /// Segments that must stay although they are empty, since lanes wait there for their turn.
    meetings: FxHashSet<Label>,
    cuts: usize,
}

impl Splitter<'_, '_> {
    fn start(&mut self, label: Label, params: Vec<Value>, after: Option<(usize, Inst)>) -> usize {
        self.segments.push(Segment { label, params, body: Region::default(), after });
        self.segments.len() - 1
    }

    /// Returns what comes before the first cut. The rest goes to new segments.
    fn region(&mut self, region: Region) -> Region {
        let (mut head, mut open, mut nodes) = (Region::default(), None::<usize>, Vec::new());
        let mut close = |this: &mut Self, nodes: &mut Vec<Node>, end: End, next: Option<usize>| {
            let piece = std::mem::replace(&mut open, next).map_or(&mut head, |index| &mut this.segments[index].body);
            *piece = Region { nodes: std::mem::take(nodes), end };
        };
        for mut node in region.nodes {
            match node {
                Node::Inst(inst) if (self.is_cut)(&inst) => {
                    if self.keeps_lanes_apart {
                        let label = self.b.locals.label();
                        let own = self.start(label, Vec::new(), None);
                        self.meetings.insert(label);
                        close(self, &mut nodes, Jump::Exit(label).into(), Some(own));
                    }
                    // The jump brings the cut's operands in place of its results, which do not exist yet.
                    let label = self.b.locals.label();
                    let end = Jump::Exit(label).with(inst.values());
                    let next = self.start(label, inst.results.to_vec(), Some((self.cuts, inst)));
                    self.cuts += 1;
                    close(self, &mut nodes, end, Some(next));
                }
                Node::Construct(mut construct) if self.dissolved.contains(&construct.label) => {
                    let (label, results) = (construct.label, std::mem::take(&mut construct.results));
                    let end = self.construct(*construct, &mut nodes);
                    let next = self.start(label, results, None);
                    close(self, &mut nodes, end, Some(next));
                }
                _ => {
                    for inner in node.regions_mut() {
                        inner.each_region_mut(&mut |inner| self.redirect(&mut inner.end));
                    }
                    nodes.push(node);
                }
            }
        }
        let mut end = region.end;
        self.redirect(&mut end);
        close(self, &mut nodes, end, None);
        head
    }

    fn redirect(&self, end: &mut End) {
        if let Jump::Continue(label) = end.jump {
            end.jump = self.continues.get(&label).map_or(end.jump, |&segment| Jump::Exit(segment));
        }
    }

    /// The construct's label goes to the segment after it.
    fn construct(&mut self, mut construct: Construct, nodes: &mut Vec<Node>) -> End {
        let Head::Loop { params, inits } = construct.head else {
            construct.regions = construct.regions.into_iter().map(|arm| self.region(arm)).collect();
            construct.label = self.b.locals.label();
            nodes.push(construct.into());
            return End::default();
        };
        let header = self.b.locals.label();
        let latch = if self.keeps_lanes_apart { self.b.locals.label() } else { header };
        self.continues.insert(construct.label, latch);
        let carried: Vec<Value> = params.iter().map(|&param| self.b.like(param)).collect();
        let first = self.start(header, params, None);
        self.segments[first].body = self.region(construct.regions.remove(0));
        if latch != header {
            let last = self.start(latch, carried.clone(), None);
            self.segments[last].body = Jump::Exit(header).with(carried).into();
        }
        Jump::Exit(header).with(inits)
    }
}

/// Sends the jumps to a segment that only jumps on straight to where it goes.
fn skip_empty(segments: &mut Vec<Segment>, kept: &FxHashSet<Label>) {
    let first = segments[0].label;
    let is_empty = |segment: &mut Segment| {
        segment.body.nodes.is_empty()
            && segment.after.is_none()
            && segment.label != first
            && !kept.contains(&segment.label)
    };
    // Its parameters must have no other user.
    let mut users: FxHashMap<Value, Option<Label>> = FxHashMap::default();
    for segment in segments.iter() {
        let own = Some(segment.label);
        segment.body.each_use(&mut |value| {
            users.entry(value).and_modify(|user| *user = user.filter(|_| *user == own)).or_insert(own);
        });
    }
    let is_closed = |segment: &Segment| {
        segment.params.iter().all(|param| users.get(param).is_none_or(|&user| user == Some(segment.label)))
    };
    let skipped: Vec<Segment> = segments.extract_if(.., |segment| is_empty(segment) && is_closed(segment)).collect();
    let mut forwards: FxHashMap<Label, (Vec<Value>, End)> = FxHashMap::default();
    let follow = |end: &mut End, forwards: &FxHashMap<Label, (Vec<Value>, End)>| {
        if let Jump::Exit(label) = end.jump
            && let Some((params, next)) = forwards.get(&label)
        {
            *end = end.followed_by(params, next);
        }
    };
    for Segment { label, params, mut body, .. } in skipped.into_iter().rev() {
        follow(&mut body.end, &forwards);
        forwards.insert(label, (params, body.end));
    }
    segments
        .iter_mut()
        .for_each(|segment| segment.body.each_region_mut(&mut |region| follow(&mut region.end, &forwards)));
}

/// The segment that defines each value.
fn owners(segments: &[Segment]) -> FxHashMap<Value, usize> {
    let mut owners = FxHashMap::default();
    for (index, segment) in segments.iter().enumerate() {
        owners.extend(segment.params.iter().map(|&param| (param, index)));
        segment.body.each_node(&mut |node| {
            let params = if let Node::Construct(construct) = node { construct.head.params() } else { &[] };
            owners.extend(node.results().iter().chain(params).map(|&value| (value, index)));
        });
    }
    owners
}

/// Computes pointers, images and push constants again in each segment that uses them.
fn repeat_cheap_values(b: &mut Builder<'_>, segments: &mut [Segment]) {
    let (owners, mut recipes) = (owners(segments), FxHashMap::<Value, Inst>::default());
    for segment in segments.iter() {
        segment.body.each_inst(|inst| {
            let is_fixed = |pointer: Value| {
                recipes.get(&pointer).is_some_and(|chain| chain.values().all(|value| value.global().is_some()))
            };
            let is_pushed =
                |pointer: Value| b.globals.storage_class(b.type_of(pointer)) == Some(spv::StorageClass::PushConstant);
            if is_repeatable(b.globals, b.locals, inst)
                || inst.is(spv::Op::Load) && inst.value(0).is_some_and(|from| is_pushed(from) && is_fixed(from))
            {
                recipes.extend(inst.result().map(|result| (result, inst.clone())));
            }
        });
    }
    for (index, segment) in segments.iter_mut().enumerate() {
        let mut copies = FxHashMap::default();
        let recipe = |value: &Value| recipes.get(value).filter(|_| owners[value] != index);
        let repeated = b.region(|b| {
            segment.body.each_use_mut(&mut |value| repeat(b, value, &recipe, &mut copies));
            End::default()
        });
        segment.body.nodes.splice(..0, repeated.nodes);
    }
}

fn repeat<'a>(
    b: &mut Builder<'_>,
    value: &mut Value,
    recipe: &impl Fn(&Value) -> Option<&'a Inst>,
    copies: &mut FxHashMap<Value, Value>,
) {
    let Some(inst) = recipe(value) else { return };
    if !copies.contains_key(value) {
        let mut inst = inst.clone();
        inst.values_mut().for_each(|operand| repeat(b, operand, recipe, copies));
        inst.results[0] = b.like(*value);
        copies.insert(*value, inst.results[0]);
        b.push(inst);
    }
    *value = copies[value];
}

/// Gives each segment a parameter for each value of another segment that is live at its start.
fn pass_live_values(b: &mut Builder<'_>, segments: &mut [Segment]) {
    let (owners, labels) = (owners(segments), indices(segments));
    let (mut sources, mut pending) = (vec![Vec::new(); segments.len()], Vec::new());
    for (index, segment) in segments.iter_mut().enumerate() {
        each_jump(&mut segment.body, &labels, |_, target| sources[target].push(index));
        segment.body.each_use(&mut |value| pending.push((index, value)));
    }
    pending.reverse();
    let mut live = vec![IndexSet::<Value, FxBuildHasher>::default(); segments.len()];
    while let Some((index, value)) = pending.pop() {
        if owners.get(&value).is_some_and(|&owner| owner != index) && live[index].insert(value) {
            pending.extend(sources[index].iter().map(|&source| (source, value)));
        }
    }
    live.iter_mut().for_each(|values| values.sort_unstable());
    for (segment, own) in segments.iter_mut().zip(&live) {
        each_jump(&mut segment.body, &labels, |region, target| region.end.values.extend(live[target].iter().copied()));
        let fresh: Vec<Value> = own.iter().map(|&value| b.like(value)).collect();
        segment.body.each_use_mut(&mut |value| *value = own.get_index_of(value).map_or(*value, |at| fresh[at]));
        segment.params.extend(fresh);
    }
}

impl Segment {
    /// For a segment after a cut: the cut's results, and the values that are live across it.
    pub fn results_and_kept(&self) -> (&[Value], &[Value]) {
        self.params.split_at(self.after.as_ref().map_or(0, |(_, cut)| cut.results.len()))
    }

    /// The same split of what the jump to it brings: the cut's operands, and the values that are live across it.
    pub fn operands_and_kept<'a>(&self, brought: &'a [Value]) -> (&'a [Value], &'a [Value]) {
        brought.split_at(brought.len() - self.results_and_kept().1.len())
    }
}
