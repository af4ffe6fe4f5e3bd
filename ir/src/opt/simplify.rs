//! Folds instructions, forwards merged values that are always the same, and straightens control flow.
//!
//! Keeps: which lanes run each instruction together.
//!
//! ```text
//! if %c { return } else { A }; B    =>    if %c { return }; A; B
//! ```

use super::fold::Folder;
use crate::{Builder, Construct, End, Function, Globals, Head, Jump, Node, Region, Substitution, Value};

pub fn run(globals: &mut Globals, function: &mut Function) -> bool {
    walk(globals, function, true)
}

/// Adds no construct and no jump.
pub fn values_only(globals: &mut Globals, function: &mut Function) -> bool {
    walk(globals, function, false)
}

fn walk(globals: &mut Globals, function: &mut Function, reshape: bool) -> bool {
    let mut walk = Walk {
        folder: Folder::default(),
        replaced: Substitution::default(),
        levels: vec![0; function.locals.len()],
        exits: vec![Arrivals::default(); function.locals.label_count()],
        continues: vec![Arrivals::default(); function.locals.label_count()],
        b: Builder::new(globals, &mut function.locals),
        reshape,
        is_stale: false,
        progress: false,
    };
    walk.region(&mut function.body, 0);
    if walk.is_stale {
        walk.replaced.apply(&mut function.body);
    }
    walk.progress
}

#[derive(Clone, Copy, PartialEq)]
enum Brought {
    Nothing,
    Always(Value),
    Several,
}

/// What the jumps to one place bring.
#[derive(Clone, Default)]
struct Arrivals {
    count: usize,
    values: Vec<Brought>,
    /// For a loop: bringing a parameter back to itself counts as nothing.
    params: Vec<Value>,
}

impl Arrivals {
    fn add(&mut self, globals: &Globals, values: &[Value]) {
        self.values.resize(values.len(), Brought::Nothing);
        for (n, (brought, &value)) in self.values.iter_mut().zip(values).enumerate() {
            if !globals.is_undef(value) && self.params.get(n) != Some(&value) && *brought != Brought::Always(value) {
                *brought = if *brought == Brought::Nothing { Brought::Always(value) } else { Brought::Several };
            }
        }
    }
}

struct Walk<'a> {
    b: Builder<'a>,
    folder: Folder,
    replaced: Substitution,
    /// How many constructs enclose each value's definition.
    levels: Vec<u32>,
    exits: Vec<Arrivals>,
    continues: Vec<Arrivals>,
    reshape: bool,
    /// A value has been replaced after some of its uses were visited.
    is_stale: bool,
    progress: bool,
}

impl Walk<'_> {
    fn place(&mut self, values: &[Value], level: u32) {
        values.iter().filter_map(|value| value.local()).for_each(|index| self.levels[index] = level);
    }

    fn region(&mut self, region: &mut Region, level: u32) {
        let mut nodes = Vec::with_capacity(region.nodes.len());
        region.end = self.contents(std::mem::take(region), level, &mut nodes);
        region.nodes = nodes;
    }

    fn contents(&mut self, region: Region, level: u32, out: &mut Vec<Node>) -> End {
        for node in region.nodes {
            match node {
                Node::Inst(mut inst) => {
                    inst.values_mut().for_each(|value| *value = self.replaced.get(*value));
                    if let Some(value) = self.folder.fold(&mut self.b, &mut inst) {
                        self.replaced.set(inst.results[0], value);
                        self.progress = true;
                    } else {
                        self.place(&inst.results, level);
                        out.push(Node::Inst(inst));
                    }
                }
                Node::Construct(construct) => {
                    if let Some(end) = self.construct(construct, level, out) {
                        return end;
                    }
                }
            }
        }
        let mut end = region.end;
        end.values.iter_mut().for_each(|value| *value = self.replaced.get(*value));
        let arrivals = match end.jump {
            Jump::Exit(label) => &mut self.exits[label.index()],
            Jump::Continue(label) => &mut self.continues[label.index()],
            _ => return end,
        };
        arrivals.count += 1;
        arrivals.add(self.b.globals, &end.values);
        end
    }

    /// Returns the end of the enclosing region, if nothing comes back from the construct.
    fn construct(&mut self, mut construct: Box<Construct>, level: u32, out: &mut Vec<Node>) -> Option<End> {
        let label = construct.label;
        construct.head.uses_mut().iter_mut().for_each(|value| *value = self.replaced.get(*value));
        if let Some(taken) = self.taken_arm(&construct.head) {
            self.make_block(&mut construct, taken);
        }
        if let Head::Loop { params, inits } = &construct.head {
            self.place(params, level + 1);
            self.continues[label.index()].params.clone_from(params);
            self.continues[label.index()].add(self.b.globals, inits);
        }
        // How many exits to this construct each arm holds.
        let mut exits = smallvec::SmallVec::<[usize; 2]>::new();
        for region in &mut construct.regions {
            let before = self.exits[label.index()].count;
            self.region(region, level + 1);
            exits.push(self.exits[label.index()].count - before);
        }
        if let Head::Loop { params, inits } = &construct.head {
            let arrivals = std::mem::take(&mut self.continues[label.index()]);
            self.is_stale |= self.forward(params, &arrivals, level);
            if arrivals.count == 0 && self.reshape {
                params.iter().zip(inits).for_each(|(&param, &init)| self.replaced.set(param, init));
                self.make_block(&mut construct, 0);
            }
        }
        let arrivals = std::mem::take(&mut self.exits[label.index()]);
        self.place(&construct.results, level);
        let Some(arm) = self.arm_to_hoist(&construct, &exits) else {
            self.forward(&construct.results, &arrivals, level);
            out.push(Node::Construct(construct));
            return (arrivals.count == 0 && self.reshape).then(End::default);
        };
        self.progress = true;
        let Region { nodes, end } = std::mem::replace(&mut construct.regions[arm], Jump::Exit(label).into());
        let results = std::mem::take(&mut construct.results);
        if construct.head != Head::Block {
            out.push(Node::Construct(construct));
        }
        nodes.iter().for_each(|node| self.place(node.results(), level));
        out.extend(nodes);
        if end.jump != Jump::Exit(label) {
            return Some(end);
        }
        results.into_iter().zip(end.values).for_each(|(result, value)| self.replaced.set(result, value));
        None
    }

    fn make_block(&mut self, construct: &mut Construct, arm: usize) {
        construct.regions = vec![construct.regions.swap_remove(arm)];
        construct.head = Head::Block;
        construct.hints.clear();
        self.progress = true;
    }

    fn taken_arm(&self, head: &Head) -> Option<usize> {
        let selected = || self.b.globals.bits(head.uses()[0]);
        match head {
            _ if !self.reshape => None,
            Head::If(_) => selected().map(|truth| usize::from(truth == 0)),
            Head::Switch { cases, .. } if cases.is_empty() => Some(0),
            Head::Switch { cases, .. } => {
                selected().map(|bits| cases.iter().position(|case| case.contains(&bits)).unwrap_or(cases.len()))
            }
            _ => None,
        }
    }

    /// The arm whose contents can follow the construct: no other arm comes back, and it only at its end.
    fn arm_to_hoist(&self, construct: &Construct, exits: &[usize]) -> Option<usize> {
        let own = Jump::Exit(construct.label);
        let is_straight = |arm: &usize| exits[*arm] == usize::from(construct.regions[*arm].end.jump == own);
        let is_done =
            |arm: &usize| construct.regions[*arm].nodes.is_empty() && construct.regions[*arm].end == own.into();
        let weight = |arm: usize| {
            (construct.regions[arm].nodes.len(), matches!(construct.regions[arm].end.jump, Jump::Continue(_)))
        };
        match (&construct.head, exits) {
            _ if !self.reshape => None,
            (Head::Block, _) => Some(0).filter(is_straight),
            (Head::If(_), [0, 0]) => Some(usize::from(weight(0) <= weight(1))),
            (Head::If(_), [0, _] | [_, 0]) => {
                Some(usize::from(exits[0] == 0)).filter(is_straight).filter(|arm| !is_done(arm))
            }
            _ => None,
        }
    }

    /// Replaces each merged value that can only be one value from outside the construct. Returns whether any was.
    fn forward(&mut self, merged: &[Value], arrivals: &Arrivals, level: u32) -> bool {
        let mut any = false;
        for (&merged, &brought) in merged.iter().zip(&arrivals.values) {
            let value = match brought {
                Brought::Nothing => self.b.globals.undef(self.b.type_of(merged)),
                Brought::Always(value) => self.replaced.get(value),
                Brought::Several => continue,
            };
            if value.local().is_none_or(|index| self.levels[index] <= level) {
                self.replaced.set(merged, value);
                any = true;
            }
        }
        self.progress |= any;
        any
    }
}
