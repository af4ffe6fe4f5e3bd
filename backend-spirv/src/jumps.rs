//! Leaves only the jumps that SPIR-V has and that every driver gets right.
//!
//! Afterwards there are no blocks. A region goes on after its own construct, breaks from the innermost loop, or
//! stops the invocation; a loop continues, and a function returns, only at the end of its body.
//!
//! Any other jump sets a flag, and the code that it passes over is guarded by that flag. Guards follow one another
//! and do not nest, so the same device flattens conditions that lie too deep. No flag is needed where the code
//! after an `if` can move into its one arm that comes back.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vkfp_ir::{Builder, Construct, End, Function, Globals, Head, Jump, Label, Node, Region, Type, Value, Values, spv};

use crate::Traps;
use crate::nesting::{self, Depth};

/// Conditions that would nest deeper than this are flattened. Callers and guards add to it.
const FLATTEN_BEYOND: u32 = 56;
/// Code moves into an arm only above this depth.
const SINK_ABOVE: u32 = 24;

pub fn legalize(globals: &mut Globals, function: &mut Function, callees: &[Depth], traps: Traps) {
    if function.body.nodes.iter().all(|node| node.inst().is_some()) {
        return;
    }
    let mut facts = vec![Facts::default(); function.locals.label_count()];
    nesting::measure(&function.body, callees, &mut |label, depth| facts[label.index()].height = depth.conditions);
    survey(&function.body, 1, &mut facts);
    let first_new = function.locals.variables.len();
    let mut b = Builder::new(globals, &mut function.locals);
    let (skipping, target) = (b.variable(Type::BOOL), b.variable(Type::U32));
    let (homes, forwards) = (FxHashMap::default(), FxHashMap::default());
    let mut this = Legalizer { b, traps, facts, skipping, target, homes, forwards, breakable: None };

    let mut run = Run::default();
    this.set_skipping(false);
    this.open(Jump::Return, &function.results);
    this.region(std::mem::take(&mut function.body), Jump::Return, &mut run);
    this.arrive(Jump::Return, &mut run);
    let end = Jump::Return.with(this.load(Jump::Return));
    function.body = this.close(run, end).0;
    let temporaries = function.locals.variables[first_new..].to_vec();
    vkfp_ir::repair_scopes(globals, function, temporaries);
}

#[derive(Clone, Copy, Default)]
struct Facts {
    level: u32,
    height: u32,
    exits: u32,
    /// Some jump goes past the construct.
    is_left: bool,
}

/// Returns the level of the outermost construct that a jump in `region` goes to; 0 for a return.
fn survey(region: &Region, level: u32, facts: &mut [Facts]) -> u32 {
    let mut outermost = u32::MAX;
    for node in &region.nodes {
        if let Node::Construct(construct) = node {
            facts[construct.label.index()].level = level;
            let reach = construct.regions.iter().map(|inner| survey(inner, level + 1, facts)).min().unwrap_or(level);
            facts[construct.label.index()].is_left = reach < level;
            outermost = outermost.min(reach);
        }
    }
    if let Jump::Exit(label) = region.end.jump {
        facts[label.index()].exits += 1;
    }
    outermost.min(match region.end.jump {
        Jump::Return => 0,
        jump => jump.label().map_or(u32::MAX, |label| facts[label.index()].level),
    })
}

type Jumps = SmallVec<[Jump; 2]>;

/// One region of the output. The builder holds its last stretch, which needs a guard if any jump is in flight.
#[derive(Default)]
struct Run {
    done: Vec<Node>,
    in_flight: Jumps,
    /// Set once every lane has left, which makes the rest dead.
    end: Option<End>,
    depth: u32,
}

/// Where lanes leave a loop. Until they get there, a flag guards the rest of the body.
#[derive(Clone, Copy, PartialEq)]
enum WayOut {
    Anywhere,
    Header,
    Latch,
}

/// The innermost loop, if a break may leave it.
struct Breakable {
    label: Label,
    level: u32,
    flagged: Jumps,
}

struct Legalizer<'a> {
    b: Builder<'a>,
    traps: Traps,
    facts: Vec<Facts>,
    /// Variables: whether a jump is in flight, and which.
    skipping: Value,
    target: Value,
    /// The variables that carry each jump's values, by its number.
    homes: FxHashMap<u32, Values>,
    /// For a construct with nothing after it: its results, and where its region goes.
    forwards: FxHashMap<Label, (Vec<Value>, End)>,
    breakable: Option<Breakable>,
}

fn number(jump: Jump) -> u32 {
    match jump {
        Jump::Exit(label) => 2 * label.0 + 1,
        Jump::Continue(label) => 2 * label.0 + 2,
        _ => 0,
    }
}

fn join(into: &mut Jumps, jumps: impl IntoIterator<Item = Jump>) {
    for jump in jumps {
        if !into.contains(&jump) {
            into.push(jump);
        }
    }
}

impl Legalizer<'_> {
    fn set_skipping(&mut self, on: bool) {
        let on = self.b.globals.bool(on);
        self.b.store(self.skipping, on);
    }

    /// Makes the variables for a jump's values. Storing to them now tells promotion that loops need not carry them.
    fn open(&mut self, jump: Jump, types: &[Type]) {
        let homes: Values = types.iter().map(|&ty| self.b.variable(ty)).collect();
        self.homes.insert(number(jump), homes);
        self.forget(jump);
    }

    /// Says that no lane has made the jump, so that nothing carries its values.
    fn forget(&mut self, jump: Jump) {
        self.homes[&number(jump)].iter().for_each(|&home| self.b.start_lifetime(home));
    }

    fn open_for(&mut self, jump: Jump, values: &[Value]) {
        let types: SmallVec<[Type; 8]> = values.iter().map(|&value| self.b.type_of(value)).collect();
        self.open(jump, &types);
    }

    fn store(&mut self, jump: Jump, values: &[Value]) {
        self.homes[&number(jump)].iter().zip(values).for_each(|(&home, &value)| self.b.store(home, value));
    }

    fn load(&mut self, jump: Jump) -> Values {
        self.homes[&number(jump)].iter().map(|&home| self.b.load(home)).collect()
    }

    fn receive(&mut self, jump: Jump, into: &[Value]) {
        for (&home, &value) in self.homes[&number(jump)].iter().zip(into) {
            self.b.define(&[value], spv::Op::Load, [home.into()]);
        }
    }

    /// Ends the current stretch, with `end` if it does not go on.
    fn flush(&mut self, run: &mut Run, end: Option<End>) {
        let mut stretch = std::mem::take(&mut self.b.nodes);
        if run.end.is_some() {
            return;
        }
        if run.in_flight.is_empty() {
            run.end = end;
        } else if !stretch.is_empty() || end.is_some() {
            let (label, skipping) = (self.b.locals.label(), self.b.load(self.skipping));
            let running = self.b.region(|b| {
                let no = b.globals.bool(false);
                b.store(self.skipping, no);
                b.nodes.append(&mut stretch);
                end.unwrap_or(Jump::Exit(label).into())
            });
            self.b.construct(label, &[], Head::If(skipping), vec![Jump::Exit(label).into(), running]);
            stretch = std::mem::take(&mut self.b.nodes);
        }
        run.done.append(&mut stretch);
    }

    /// Guards what follows against these jumps too.
    fn launch(&mut self, run: &mut Run, jumps: impl IntoIterator<Item = Jump>) {
        let mut jumps = jumps.into_iter().peekable();
        if jumps.peek().is_some() {
            self.flush(run, None);
            join(&mut run.in_flight, jumps.filter(|_| run.end.is_none()));
        }
    }

    /// The place that `jump` goes to: lanes that made it run again.
    fn arrive(&mut self, jump: Jump, run: &mut Run) {
        if !run.in_flight.contains(&jump) {
            return;
        }
        self.flush(run, None);
        run.in_flight.retain(|other| *other != jump);
        if run.in_flight.is_empty() {
            self.set_skipping(false);
        } else {
            let (skipping, target) = (self.b.load(self.skipping), self.b.load(self.target));
            let elsewhere = self.b.compare_with(spv::Op::INotEqual, target, number(jump).into());
            let skipping = self.b.binary(spv::Op::LogicalAnd, skipping, elsewhere);
            self.b.store(self.skipping, skipping);
        }
        run.done.append(&mut self.b.nodes);
    }

    fn close(&mut self, mut run: Run, end: End) -> (Region, Jumps) {
        self.flush(&mut run, None);
        (Region { nodes: run.done, end: run.end.unwrap_or(end) }, run.in_flight)
    }

    fn flag(&mut self, jump: Jump) {
        self.set_skipping(true);
        let number = self.b.u32(number(jump));
        self.b.store(self.target, number);
    }

    fn forwarded(&self, mut end: End) -> End {
        while let Jump::Exit(label) = end.jump
            && let Some((results, next)) = self.forwards.get(&label)
        {
            end = end.followed_by(results, next);
        }
        end
    }

    fn is_break(&self, jump: Jump) -> bool {
        self.breakable.as_ref().is_some_and(|innermost| match jump {
            Jump::Exit(label) => self.facts[label.index()].level <= innermost.level,
            Jump::Continue(label) => self.facts[label.index()].level < innermost.level,
            jump => jump == Jump::Return,
        })
    }

    /// `natural` is the jump that falling off the end of the output makes.
    fn end(&mut self, end: End, natural: Jump, run: &mut Run) {
        let end = self.forwarded(end);
        let jump = end.jump;
        match jump {
            Jump::Unreachable => return,
            Jump::Stop(_) | Jump::Fault(..) => return self.flush(run, Some(end)),
            _ => self.store(jump, &end.values),
        }
        if self.is_break(jump)
            && let Some(innermost) = &mut self.breakable
        {
            let label = innermost.label;
            if jump != Jump::Exit(label) {
                join(&mut innermost.flagged, [jump]);
                self.flag(jump);
            }
            self.flush(run, Some(Jump::Exit(label).into()));
        } else if jump != natural {
            self.flag(jump);
            self.launch(run, [jump]);
        }
    }

    fn region(&mut self, region: Region, natural: Jump, run: &mut Run) {
        let (mut nodes, mut end) = (region.nodes.into_iter(), region.end);
        while let Some(node) = nodes.next() {
            let mut construct = match node {
                Node::Inst(inst) => {
                    self.b.push(inst);
                    continue;
                }
                Node::Construct(construct) => *construct,
            };
            let label = construct.label;
            if nodes.len() == 0 && !construct.head.is_loop() {
                self.forwards.insert(label, (std::mem::take(&mut construct.results), end));
                return self.construct(construct, natural, run);
            }
            if let Some(arm) = self.arm_for_the_rest(&construct, run) {
                let arm = &mut construct.regions[arm];
                let given = std::mem::replace(&mut arm.end, std::mem::take(&mut end)).values;
                let copies = self.b.region(|b| {
                    construct.results.drain(..).zip(given).for_each(|(result, value)| b.copy(result, value));
                    End::default()
                });
                arm.nodes.extend(copies.nodes.into_iter().chain(nodes));
                return self.construct(construct, natural, run);
            }
            let results = std::mem::take(&mut construct.results);
            self.open_for(Jump::Exit(label), &results);
            self.construct(construct, Jump::Exit(label), run);
            self.arrive(Jump::Exit(label), run);
            self.receive(Jump::Exit(label), &results);
        }
        self.end(end, natural, run);
    }

    /// The one arm that comes back, if moving the rest of the region there saves a flag.
    fn arm_for_the_rest(&self, construct: &Construct, run: &Run) -> Option<usize> {
        let facts = self.facts[construct.label.index()];
        let arm = construct.regions.iter().position(|arm| arm.end.jump == Jump::Exit(construct.label))?;
        let other =
            construct.regions.get(1usize.checked_sub(arm)?).filter(|_| matches!(construct.head, Head::If(_)))?;
        let breaks = self.is_break(self.forwarded(other.end.clone()).jump);
        (facts.exits == 1 && facts.is_left && !breaks && run.depth < SINK_ABOVE).then_some(arm)
    }

    fn construct(&mut self, mut construct: Construct, natural: Jump, run: &mut Run) {
        let depth = run.depth + u32::from(!run.in_flight.is_empty());
        match construct.head {
            Head::Block => self.region(construct.regions.remove(0), natural, run),
            Head::Loop { .. } => self.repeat(construct, depth, run),
            _ if depth + self.facts[construct.label.index()].height > FLATTEN_BEYOND => {
                self.flatten(construct, natural, run);
            }
            _ => {
                let (outer, mut in_flight) = (std::mem::take(&mut self.b.nodes), Jumps::new());
                for arm in &mut construct.regions {
                    let mut inner = Run { depth: depth + 1, ..Run::default() };
                    self.region(std::mem::take(arm), natural, &mut inner);
                    let (region, jumps) = self.close(inner, Jump::Exit(construct.label).into());
                    *arm = region;
                    join(&mut in_flight, jumps);
                }
                self.b.nodes = outer;
                self.b.nodes.push(construct.into());
                self.launch(run, in_flight);
            }
        }
    }

    /// Writes the arms one after another. The branch itself only sets the flag for a jump to the start of an arm.
    fn flatten(&mut self, mut construct: Construct, natural: Jump, run: &mut Run) {
        let arms = std::mem::take(&mut construct.regions);
        let starts: Vec<Jump> = arms.iter().map(|_| Jump::Exit(self.b.locals.label())).collect();
        for &start in &starts {
            let outer = std::mem::take(&mut self.b.nodes);
            self.flag(start);
            construct.regions.push(self.b.finish(Jump::Exit(construct.label)));
            self.b.nodes = outer;
        }
        self.b.nodes.push(construct.into());
        self.launch(run, starts.iter().copied());
        let last = arms.len() - 1;
        for (index, (arm, start)) in arms.into_iter().zip(starts).enumerate() {
            self.arrive(start, run);
            self.region(arm, if index == last { natural } else { Jump::Unreachable }, run);
        }
    }

    fn repeat(&mut self, mut construct: Construct, depth: u32, run: &mut Run) {
        let (label, facts) = (construct.label, self.facts[construct.label.index()]);
        let (exit, again, body) = (Jump::Exit(label), Jump::Continue(label), construct.regions.remove(0));
        let empty = Head::Loop { params: Vec::new(), inits: Vec::new() };
        let Head::Loop { params, inits } = std::mem::replace(&mut construct.head, empty) else { return };
        self.open_for(again, &params);
        self.store(again, &inits);
        let at_header = facts.exits == 1 && !facts.is_left && leaves_at_header(&body, label);
        let way_out = match self.traps {
            Traps { breaks_corrupt_values: true, .. } if !at_header => WayOut::Header,
            Traps { breaks_skip_nothing: true, .. } if holds_work(&body) => WayOut::Latch,
            _ => WayOut::Anywhere,
        };
        let breakable =
            (way_out == WayOut::Anywhere).then(|| Breakable { label, level: facts.level, flagged: Jumps::new() });
        let enclosing = std::mem::replace(&mut self.breakable, breakable);
        let outer = std::mem::take(&mut self.b.nodes);

        let mut inner = Run { depth, ..Run::default() };
        self.set_skipping(false);
        self.receive(again, &params);
        self.forget(again);
        self.region(body, again, &mut inner);
        self.arrive(again, &mut inner);
        let (mut body, mut in_flight) = self.close(inner, again.into());
        if way_out == WayOut::Header || !in_flight.is_empty() {
            let skipping = self.b.load(self.skipping);
            self.b.leave_if(skipping, |_| exit.into());
            let at = if way_out == WayOut::Header { 0 } else { body.nodes.len() };
            body.nodes.splice(at..at, self.b.nodes.drain(..));
            join(&mut in_flight, (way_out == WayOut::Header).then_some(exit));
        }
        join(&mut in_flight, std::mem::replace(&mut self.breakable, enclosing).into_iter().flat_map(|own| own.flagged));
        if way_out != WayOut::Header {
            in_flight.iter().chain([&exit]).for_each(|&jump| self.forget(jump));
            body.nodes.splice(..0, self.b.nodes.drain(..));
        }
        construct.regions.push(body);
        self.b.nodes = outer;
        self.b.nodes.push(construct.into());
        self.launch(run, in_flight);
    }
}

/// Whether a loop's body has enough in it that a last turn with no lanes matters.
pub fn holds_work(body: &Region) -> bool {
    let mut found = false;
    body.each_node(&mut |node| {
        found |= match node {
            Node::Inst(inst) => inst.op.is_call(),
            Node::Construct(inner) => inner.head.is_loop(),
        };
    });
    found
}

/// Whether the loop's first branch leaves it, with nothing that the iteration has computed.
fn leaves_at_header(body: &Region, label: Label) -> bool {
    let Some(first) = body.nodes.iter().position(|node| node.inst().is_none()) else { return false };
    let computed = |value: &Value| body.nodes[..first].iter().any(|node| node.results().contains(value));
    let is_exit = |arm: &Region| {
        arm.nodes.is_empty() && arm.end.jump == Jump::Exit(label) && !arm.end.values.iter().any(computed)
    };
    matches!(&body.nodes[first], Node::Construct(branch) if matches!(branch.head, Head::If(_)))
        && body.nodes[first].regions().iter().any(is_exit)
}
