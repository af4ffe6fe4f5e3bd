//! Finds the values that may differ between the lanes that compute them together, and the constructs in which some
//! lanes may wait for others.
//!
//! Needs: target sets. The functions of one set agree on which parameters and results diverge.
//!
//! Every fact is a node of one graph for the whole module, and an edge reads "if this diverges, so does that".
//! Values leave a loop only as its results, so lanes that leave in different iterations show up there.

use rustc_hash::{FxHashMap, FxHashSet};

use super::read_only::{chain_roots, read_only_variables};
use crate::ops::effects;
use crate::{
    CallFlags, Construct, FuncId, Function, Head, Inst, Jump, Label, Module, Node, Op, Region, TargetSetId, Value, spv,
};

#[derive(Clone, Debug)]
pub struct Divergence {
    layouts: Vec<Layout>,
    holds: Vec<bool>,
}

impl Divergence {
    pub fn of(module: &Module) -> Self {
        Self::with_merged_calls(module, |_| false)
    }

    /// For a back end in which lanes from different calls may run the functions that `merged` names together.
    pub fn with_merged_calls(module: &Module, merged: impl Fn(FuncId) -> bool) -> Self {
        let mut graph = Graph { nodes: 1, edges: Vec::new(), sets: FxHashSet::default() };
        let mut layouts = vec![Layout::default(); module.functions.bound()];
        for (id, function) in module.functions.iter() {
            let values = graph.add(function.locals.len());
            let labels = graph.add(3 * (function.locals.label_count() + 1));
            layouts[id.index()] = Layout { values, labels, results: graph.add(function.results.len()) };
        }
        let read_only = read_only_variables(module);
        for (id, function) in module.functions.iter() {
            let layout = layouts[id.index()];
            if merged(id) {
                layout.ports(function).for_each(|port| graph.edges.push((ALWAYS, port)));
            }
            let roots = chain_roots(function);
            let (scopes, crossed) = Default::default();
            let (graph, layouts, read_only) = (&mut graph, &layouts[..], &read_only[..]);
            Walk { module, function, layout, layouts, read_only, roots, graph, scopes, crossed }.run();
        }
        Self { layouts, holds: graph.solve() }
    }

    /// For a local value that existed when the analysis ran. Constants and variables' addresses do not diverge.
    pub fn is_divergent(&self, function: FuncId, value: Value) -> bool {
        self.layouts[function.index()].value(value).is_some_and(|node| self.holds[node])
    }

    pub fn result_is_divergent(&self, function: FuncId, index: usize) -> bool {
        self.holds[self.layouts[function.index()].results + index]
    }

    /// Whether lanes may wait at the end of a construct, or of the function for `None`, while others run in it.
    pub fn exits_apart(&self, function: FuncId, label: Option<Label>) -> bool {
        self.holds[self.layouts[function.index()].label(label) + EXITS_APART]
    }

    /// Whether lanes may wait for the next iteration of a loop while others run in it.
    pub fn continues_apart(&self, function: FuncId, label: Label) -> bool {
        self.holds[self.layouts[function.index()].label(Some(label)) + CONTINUES_APART]
    }

    /// Whether all lanes of a call go to the same function.
    pub fn call_is_uniform(&self, function: FuncId, call: &Inst) -> bool {
        !matches!(call.op, Op::CallIndirect { .. })
            || call.op.has_flag(CallFlags::UNIFORM)
            || !call.value(0).is_some_and(|pointer| self.is_divergent(function, pointer))
    }
}

/// The node that holds from the start.
const ALWAYS: usize = 0;
/// The nodes of a label.
const EXITS_APART: usize = 0;
const CONTINUES_APART: usize = 1;
const SPLIT: usize = 2;

/// The first nodes of a function.
#[derive(Clone, Copy, Debug, Default)]
struct Layout {
    values: usize,
    labels: usize,
    results: usize,
}

impl Layout {
    fn value(self, value: Value) -> Option<usize> {
        Some(self.values + value.local()?)
    }

    fn label(self, label: Option<Label>) -> usize {
        self.labels + 3 * label.map_or(0, |label| label.index() + 1)
    }

    /// The parameters and then the results.
    fn ports(self, function: &Function) -> impl Iterator<Item = usize> {
        let params = function.params.iter().filter_map(move |&param| self.value(param));
        params.chain(self.results..self.results + function.results.len())
    }
}

struct Graph {
    nodes: usize,
    edges: Vec<(usize, usize)>,
    /// The sets whose functions are tied together.
    sets: FxHashSet<TargetSetId>,
}

impl Graph {
    fn add(&mut self, count: usize) -> usize {
        self.nodes += count;
        self.nodes - count
    }

    fn solve(mut self) -> Vec<bool> {
        self.edges.sort_unstable();
        let mut holds = vec![false; self.nodes];
        let mut work = vec![ALWAYS];
        while let Some(node) = work.pop() {
            let first = self.edges.partition_point(|edge| edge.0 < node);
            for &(_, next) in self.edges[first..].iter().take_while(|edge| edge.0 == node) {
                if !std::mem::replace(&mut holds[next], true) {
                    work.push(next);
                }
            }
        }
        holds
    }
}

/// An enclosing construct, or the function.
struct Scope {
    label: Option<Label>,
    is_loop: bool,
    /// For exits and for continues: the nodes that receive the values.
    receivers: [Vec<usize>; 2],
    /// Likewise: how often a jump can run before its lanes go on, counted up to "more than once".
    arrivals: [u32; 2],
}

struct Walk<'a> {
    module: &'a Module,
    function: &'a Function,
    layout: Layout,
    layouts: &'a [Layout],
    read_only: &'a [bool],
    roots: FxHashMap<Value, Value>,
    graph: &'a mut Graph,
    scopes: Vec<Scope>,
    crossed: FxHashSet<(usize, usize)>,
}

impl Walk<'_> {
    fn run(mut self) {
        let results = (self.layout.results..).take(self.function.results.len()).collect();
        self.scopes.push(Scope { label: None, is_loop: false, receivers: [results, Vec::new()], arrivals: [0; 2] });
        self.region(&self.function.body);
        self.close();
    }

    fn edge(&mut self, from: usize, to: usize) {
        self.graph.edges.push((from, to));
    }

    fn flow(&mut self, value: Value, to: usize) {
        match self.layout.value(value) {
            Some(from) => self.edge(from, to),
            None if self.is_lane_input(value) => self.edge(ALWAYS, to),
            None => {}
        }
    }

    /// Such a variable stands for a different place in each lane.
    fn is_lane_input(&self, value: Value) -> bool {
        use spv::BuiltIn::*;
        let Some(global) = self.module.globals.get(value).filter(|global| global.is_variable()) else { return false };
        let built_in = global.meta.literal(spv::Decoration::BuiltIn).and_then(spv::BuiltIn::from_u32);
        global.operands[0].literal() == Some(spv::StorageClass::Input as u32)
            && !matches!(
                built_in,
                Some(WorkgroupId | NumWorkgroups | WorkgroupSize | SubgroupId | NumSubgroups | SubgroupSize)
            )
    }

    fn nodes(&self, values: &[Value]) -> Vec<usize> {
        values.iter().filter_map(|&value| self.layout.value(value)).collect()
    }

    fn region(&mut self, region: &Region) {
        for node in &region.nodes {
            match node {
                Node::Inst(inst) if inst.op.is_call() => self.call(inst),
                Node::Inst(inst) => self.inst(inst),
                Node::Construct(construct) => self.construct(construct),
            }
        }
        let (label, kind) = match region.end.jump {
            Jump::Exit(label) => (Some(label), EXITS_APART),
            Jump::Continue(label) => (Some(label), CONTINUES_APART),
            Jump::Return => (None, EXITS_APART),
            _ => return,
        };
        let Some(depth) = self.scopes.iter().rposition(|scope| scope.label == label) else { return };
        let apart = self.layout.label(label) + kind;
        for inner in depth + 1..self.scopes.len() {
            let split = self.layout.label(self.scopes[inner].label) + SPLIT;
            if self.crossed.insert((split, apart)) {
                self.edge(split, apart);
            }
        }
        let repeats = self.scopes[depth + kind..].iter().any(|scope| scope.is_loop);
        self.scopes[depth].arrivals[kind] += 1 + u32::from(repeats);
        for (n, &value) in region.end.values.iter().enumerate() {
            if let Some(&receiver) = self.scopes[depth].receivers[kind].get(n) {
                self.flow(value, receiver);
            }
        }
    }

    fn construct(&mut self, construct: &Construct) {
        let receivers = [self.nodes(&construct.results), self.nodes(construct.head.params())];
        let label = Some(construct.label);
        match &construct.head {
            Head::Block => {}
            Head::If(value) | Head::Switch { selector: value, .. } => {
                self.flow(*value, self.layout.label(label) + EXITS_APART);
            }
            Head::Loop { inits, .. } => inits.iter().zip(&receivers[1]).for_each(|(&init, &to)| self.flow(init, to)),
        }
        self.scopes.push(Scope { label, is_loop: construct.head.is_loop(), receivers, arrivals: [0; 2] });
        construct.regions.iter().for_each(|region| self.region(region));
        self.close();
    }

    fn close(&mut self) {
        let Some(scope) = self.scopes.pop() else { return };
        let label = self.layout.label(scope.label);
        self.edge(label + CONTINUES_APART, label + EXITS_APART);
        self.edge(label + EXITS_APART, label + SPLIT);
        for kind in [EXITS_APART, CONTINUES_APART] {
            if scope.arrivals[kind] > 1 {
                scope.receivers[kind].iter().for_each(|&receiver| self.edge(label + kind, receiver));
            }
        }
    }

    fn call(&mut self, call: &Inst) {
        let ports_of = |id: FuncId| self.layouts[id.index()].ports(&self.module.functions[id]);
        let Some(&first) = self.module.callees(call).first() else { return };
        let ports: Vec<usize> = ports_of(first).collect();
        let results = self.nodes(&call.results);
        if let Op::CallIndirect { targets, flags } = call.op {
            if self.graph.sets.insert(targets) {
                for &other in &self.module.callees(call)[1..] {
                    self.graph.edges.extend(ports.iter().zip(ports_of(other)).flat_map(|(&a, b)| [(a, b), (b, a)]));
                }
            }
            if let Some(pointer) = call.value(0).filter(|_| !flags.contains(CallFlags::UNIFORM)) {
                results.iter().for_each(|&result| self.flow(pointer, result));
            }
        }
        call.arguments().zip(&ports).for_each(|(argument, &param)| self.flow(argument, param));
        ports.iter().rev().zip(results.iter().rev()).for_each(|(&port, &result)| self.edge(port, result));
    }

    fn inst(&mut self, inst: &Inst) {
        use spv::Op::*;
        let Some(result) = inst.result().filter(|&result| !self.function.locals.has(result, spv::Decoration::Uniform))
        else {
            return;
        };
        let Some(node) = self.layout.value(result) else { return };
        let reduces = inst.literal(1) == Some(spv::GroupOperation::Reduce as u32);
        let arithmetic = GroupNonUniformIAdd as u32..=GroupNonUniformLogicalXor as u32;
        let follows_operands = match inst.op {
            Op::Spv(
                GroupNonUniformAll
                | GroupNonUniformAny
                | GroupNonUniformAllEqual
                | GroupNonUniformBroadcast
                | GroupNonUniformBroadcastFirst
                | GroupNonUniformBallot
                | SubgroupBallotKHR
                | SubgroupFirstInvocationKHR,
            ) => return,
            Op::Spv(op) if reduces && arithmetic.contains(&(op as u32)) => return,
            Op::Spv(GroupNonUniformBallotBitCount) => reduces,
            Op::Spv(GroupNonUniformBallotBitExtract | GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB) => {
                true
            }
            Op::Spv(Load) => inst.value(0).is_some_and(|pointer| self.is_shared_memory(pointer)),
            _ => effects(&self.module.globals, inst).is_empty(),
        };
        if follows_operands {
            inst.values().for_each(|value| self.flow(value, node));
        } else {
            self.edge(ALWAYS, node);
        }
    }

    /// Whether lanes that load through equal pointers see equal values.
    fn is_shared_memory(&self, pointer: Value) -> bool {
        use spv::StorageClass::*;
        let globals = &self.module.globals;
        match globals.storage_class(self.function.locals.type_of(globals, pointer)) {
            Some(
                Uniform | UniformConstant | StorageBuffer | PhysicalStorageBuffer | PushConstant | Workgroup | Input,
            ) => true,
            _ => self.roots.get(&pointer).unwrap_or(&pointer).global().is_some_and(|id| self.read_only[id.index()]),
        }
    }
}
