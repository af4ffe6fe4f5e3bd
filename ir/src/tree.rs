//! Structured control flow.
//!
//! Lanes that enter a construct together leave it together, unless they jump past it. Lanes that are together in
//! one iteration of a loop start the next together.

use smallvec::SmallVec;

use crate::fault::FaultKind;
use crate::{Inst, Label, Location, Operands, Value, Values, spv};

/// Nodes that run in order, and then a jump. No region falls off its end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Region {
    pub nodes: Vec<Node>,
    pub end: End,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Inst(Inst),
    Construct(Box<Construct>),
}

/// Runs one of its regions. `Exit(label)` goes on after it, and gives its results.
#[derive(Clone, Debug, PartialEq)]
pub struct Construct {
    pub label: Label,
    pub results: Vec<Value>,
    pub head: Head,
    pub regions: Vec<Region>,
    /// SPIR-V's selection or loop control: the mask and its parameters, or nothing.
    pub hints: Operands,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Head {
    /// One region.
    Block,
    /// Two regions: then and else.
    If(Value),
    /// One region for each case, and a last one for the default. Case values are zero-extended.
    Switch { selector: Value, cases: Vec<SmallVec<[u64; 2]>> },
    /// One region. `params` start as `inits`, and `Continue(label)` gives them new values.
    Loop { params: Vec<Value>, inits: Vec<Value> },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct End {
    pub jump: Jump,
    pub values: Values,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Jump {
    /// Leaves an enclosing construct.
    Exit(Label),
    /// Starts the next iteration of an enclosing loop.
    Continue(Label),
    Return,
    /// Ends the invocation with a SPIR-V terminator such as `OpKill`.
    Stop(spv::Op),
    /// Reports a fault and ends the invocation.
    Fault(FaultKind, Location),
    #[default]
    Unreachable,
}

impl Jump {
    pub fn label(self) -> Option<Label> {
        if let Self::Exit(label) | Self::Continue(label) = self { Some(label) } else { None }
    }

    pub fn with(self, values: impl IntoIterator<Item = Value>) -> End {
        End { jump: self, values: values.into_iter().collect() }
    }
}

impl End {
    /// The end that does at once what this exit does, and then `next`, which comes right after `results`.
    pub fn followed_by(&self, results: &[Value], next: &Self) -> Self {
        let given =
            |value: &Value| results.iter().position(|result| result == value).map_or(*value, |n| self.values[n]);
        next.jump.with(next.values.iter().map(given))
    }
}

impl From<Jump> for End {
    fn from(jump: Jump) -> Self {
        Self { jump, values: Values::new() }
    }
}

impl From<End> for Region {
    fn from(end: End) -> Self {
        Self { nodes: Vec::new(), end }
    }
}

impl From<Jump> for Region {
    fn from(jump: Jump) -> Self {
        End::from(jump).into()
    }
}

impl From<Construct> for Node {
    fn from(construct: Construct) -> Self {
        Self::Construct(Box::new(construct))
    }
}

impl Head {
    /// The values read on entry.
    pub fn uses(&self) -> &[Value] {
        match self {
            Self::Block => &[],
            Self::If(value) | Self::Switch { selector: value, .. } => std::slice::from_ref(value),
            Self::Loop { inits, .. } => inits,
        }
    }

    pub fn uses_mut(&mut self) -> &mut [Value] {
        match self {
            Self::Block => &mut [],
            Self::If(value) | Self::Switch { selector: value, .. } => std::slice::from_mut(value),
            Self::Loop { inits, .. } => inits,
        }
    }

    /// A loop's parameters; nothing for the others.
    pub fn params(&self) -> &[Value] {
        if let Self::Loop { params, .. } = self { params } else { &[] }
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, Self::Loop { .. })
    }
}

impl Construct {
    pub fn new(label: Label, results: Vec<Value>, head: Head, regions: Vec<Region>) -> Self {
        Self { label, results, head, regions, hints: Operands::new() }
    }
}

impl Node {
    pub fn results(&self) -> &[Value] {
        match self {
            Self::Inst(inst) => &inst.results,
            Self::Construct(construct) => &construct.results,
        }
    }

    pub fn regions(&self) -> &[Region] {
        if let Self::Construct(construct) = self { &construct.regions } else { &[] }
    }

    pub fn regions_mut(&mut self) -> &mut [Region] {
        if let Self::Construct(construct) = self { &mut construct.regions } else { &mut [] }
    }

    pub fn inst(&self) -> Option<&Inst> {
        if let Self::Inst(inst) = self { Some(inst) } else { None }
    }
}

/// Walks over a region and everything nested in it, in program order.
impl Region {
    /// A construct comes before its contents.
    pub fn each_node<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        for node in &self.nodes {
            visit(node);
            node.regions().iter().for_each(|region| region.each_node(visit));
        }
    }

    pub fn each_node_mut(&mut self, visit: &mut impl FnMut(&mut Node)) {
        for node in &mut self.nodes {
            visit(node);
            node.regions_mut().iter_mut().for_each(|region| region.each_node_mut(visit));
        }
    }

    pub fn each_inst<'a>(&'a self, mut visit: impl FnMut(&'a Inst)) {
        self.each_node(&mut |node| node.inst().into_iter().for_each(&mut visit));
    }

    pub fn each_inst_mut(&mut self, mut visit: impl FnMut(&mut Inst)) {
        self.each_node_mut(&mut |node| {
            if let Node::Inst(inst) = node {
                visit(inst);
            }
        });
    }

    /// A region comes after the regions in it.
    pub fn each_region<'a>(&'a self, visit: &mut impl FnMut(&'a Region)) {
        self.nodes.iter().flat_map(Node::regions).for_each(|region| region.each_region(visit));
        visit(self);
    }

    /// A region comes after the regions in it, so what `visit` adds is not visited.
    pub fn each_region_mut(&mut self, visit: &mut impl FnMut(&mut Region)) {
        self.nodes.iter_mut().flat_map(Node::regions_mut).for_each(|region| region.each_region_mut(visit));
        visit(self);
    }

    /// Every value that is read: by instructions, by constructs and by jumps.
    pub fn each_use(&self, visit: &mut impl FnMut(Value)) {
        for node in &self.nodes {
            match node {
                Node::Inst(inst) => inst.values().for_each(&mut *visit),
                Node::Construct(construct) => {
                    construct.head.uses().iter().copied().for_each(&mut *visit);
                    construct.regions.iter().for_each(|region| region.each_use(visit));
                }
            }
        }
        self.end.values.iter().copied().for_each(visit);
    }

    pub fn each_use_mut(&mut self, visit: &mut impl FnMut(&mut Value)) {
        for node in &mut self.nodes {
            match node {
                Node::Inst(inst) => inst.values_mut().for_each(&mut *visit),
                Node::Construct(construct) => {
                    construct.head.uses_mut().iter_mut().for_each(&mut *visit);
                    construct.regions.iter_mut().for_each(|region| region.each_use_mut(visit));
                }
            }
        }
        self.end.values.iter_mut().for_each(visit);
    }

    /// Turns each return into an exit from the construct that will hold this region.
    pub fn return_to(&mut self, label: Label) {
        self.each_region_mut(&mut |region| {
            if region.end.jump == Jump::Return {
                region.end.jump = Jump::Exit(label);
            }
        });
    }

    pub fn any_inst(&self, mut test: impl FnMut(&Inst) -> bool) -> bool {
        let mut found = false;
        self.each_inst(|inst| found = found || test(inst));
        found
    }

    pub fn any_jump(&self, mut test: impl FnMut(Jump) -> bool) -> bool {
        let mut found = false;
        self.each_region(&mut |region| found = found || test(region.end.jump));
        found
    }

    /// The number of nodes.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.each_region(&mut |region| size += region.nodes.len());
        size
    }

    /// The most constructs that lie inside one another.
    pub fn nesting(&self) -> usize {
        self.nodes.iter().flat_map(Node::regions).map(|region| 1 + region.nesting()).max().unwrap_or(0)
    }
}
