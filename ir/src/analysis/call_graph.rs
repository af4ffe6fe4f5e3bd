//! Which functions call which, and the cycles among them.

use super::Edges;
use crate::{FuncId, Inst, Module, Op, TargetSetId};

/// Functions that can all reach one another.
pub struct Component {
    pub functions: Vec<FuncId>,
    pub is_cycle: bool,
}

/// A target set is a node of its own, so that many sites with many targets make few edges.
pub struct CallGraph {
    /// Callees come first.
    pub components: Vec<Component>,
    edges: Edges,
    component_of: Vec<usize>,
    functions: usize,
}

impl CallGraph {
    /// Until indirect calls have targets, this holds the direct calls only.
    pub fn new(module: &Module) -> Self {
        Self::with(module, true)
    }

    /// The direct calls alone, whatever is known of the others.
    pub fn direct(module: &Module) -> Self {
        Self::with(module, false)
    }

    fn with(module: &Module, indirect: bool) -> Self {
        let functions = module.functions.bound();
        let mut edges = Edges::new(functions + module.globals.target_set_count());
        for (id, function) in module.functions.iter() {
            function.body.each_inst(|inst| {
                inst.named_functions().for_each(|callee| edges.add(id.index(), callee.index()));
                if let (true, Op::CallIndirect { targets, .. }) = (indirect, inst.op) {
                    let node = functions + targets.index();
                    if edges.from(node).next().is_none() {
                        module.globals[targets].functions.iter().for_each(|callee| edges.add(node, callee.index()));
                    }
                    edges.add(id.index(), node);
                }
            });
        }
        let (mut components, mut component_of) = (Vec::new(), vec![usize::MAX; edges.nodes()]);
        for mut nodes in edges.components(module.functions.iter().map(|(id, _)| id.index())) {
            let is_cycle = nodes.len() > 1 || edges.from(nodes[0]).any(|next| next == nodes[0]);
            nodes.sort_unstable();
            if nodes[0] < functions {
                nodes.iter().for_each(|&node| component_of[node] = components.len());
                let members = nodes.into_iter().filter(|&node| node < functions).map(FuncId::new);
                components.push(Component { functions: members.collect(), is_cycle });
            }
        }
        Self { components, edges, component_of, functions }
    }

    pub fn callees_first(&self) -> Vec<FuncId> {
        self.components.iter().flat_map(|component| component.functions.iter().copied()).collect()
    }

    pub fn cycles(&self) -> impl Iterator<Item = &[FuncId]> {
        self.components.iter().filter(|component| component.is_cycle).map(|component| &component.functions[..])
    }

    pub fn is_on_cycle(&self, function: FuncId) -> bool {
        self.components[self.component_of[function.index()]].is_cycle
    }

    pub fn are_together(&self, a: FuncId, b: FuncId) -> bool {
        self.component_of[a.index()] == self.component_of[b.index()]
    }

    /// Whether the instruction is a call that can lead back to `caller`.
    pub fn can_return_to(&self, caller: FuncId, inst: &Inst) -> bool {
        let node = match inst.op {
            Op::Call { callee, .. } => callee.index(),
            Op::CallIndirect { targets, .. } => self.node_of(targets),
            _ => return false,
        };
        self.component_of.get(node) == Some(&self.component_of[caller.index()])
    }

    fn node_of(&self, targets: TargetSetId) -> usize {
        self.functions + targets.index()
    }

    /// By function id.
    pub fn reachable(&self, roots: impl IntoIterator<Item = FuncId>) -> Vec<bool> {
        let mut reached = self.edges.reachable(roots.into_iter().map(FuncId::index));
        reached.truncate(self.functions);
        reached
    }

    /// The greatest sum along a chain of calls, where each component adds the weight of its first function once.
    pub fn deepest(&self, weight: impl Fn(FuncId) -> u32) -> u32 {
        let mut totals = vec![0u32; self.edges.nodes()];
        for nodes in self.edges.components(self.callees_first().into_iter().map(FuncId::index)) {
            let own = nodes
                .iter()
                .min()
                .filter(|&&first| first < self.functions)
                .map_or(0, |&first| weight(FuncId::new(first)));
            let below = nodes.iter().flat_map(|&node| self.edges.from(node)).map(|next| totals[next]).max();
            nodes.into_iter().for_each(|node| totals[node] = own.saturating_add(below.unwrap_or(0)));
        }
        totals.into_iter().max().unwrap_or(0)
    }

    /// Gives each function `own` joined with the result for all that it can call. By function id.
    pub fn summarize<T: Copy + Default>(&self, own: impl Fn(FuncId) -> T, join: impl Fn(T, T) -> T) -> Vec<T> {
        let mut totals = vec![T::default(); self.edges.nodes()];
        for nodes in self.edges.components(self.callees_first().into_iter().map(FuncId::index)) {
            let members = nodes.iter().filter(|&&node| node < self.functions).map(|&node| own(FuncId::new(node)));
            let callees = nodes.iter().flat_map(|&node| self.edges.from(node)).map(|next| totals[next]);
            let total = members.chain(callees).fold(T::default(), &join);
            nodes.into_iter().for_each(|node| totals[node] = total);
        }
        totals.truncate(self.functions);
        totals
    }
}
