//! Numbers the values of a module as nodes of one graph, and follows values through jumps, calls and returns.

use super::Families;
use crate::{FuncId, Function, Globals, Head, Jump, Module, Node, Value};

/// Nodes: first the ports of [`Families`], then the globals, then each function's values.
pub struct Flow {
    pub families: Families,
    bases: Vec<usize>,
    pub nodes: usize,
}

impl Flow {
    pub fn new(module: &Module) -> Self {
        let families = Families::new(module);
        let (mut bases, mut nodes) = (vec![0; module.functions.bound()], families.port_count + module.globals.len());
        for (id, function) in module.functions.iter() {
            bases[id.index()] = nodes;
            nodes += function.locals.len();
        }
        Self { families, bases, nodes }
    }

    pub fn node(&self, function: FuncId, value: Value) -> usize {
        match value.global() {
            Some(id) => self.families.port_count + id.index(),
            None => self.bases[function.index()] + value.local().unwrap_or(0),
        }
    }

    /// Calls `copy(to, from)` for each way in which a value moves unchanged. `value` is whichever end is not a port.
    pub fn each_move(
        &self,
        globals: &Globals,
        id: FuncId,
        function: &Function,
        mut copy: impl FnMut(usize, usize, Value),
    ) {
        let (family, node) = (self.families.of(id), |value| self.node(id, value));
        function.params.iter().zip(family.params).for_each(|(&param, port)| copy(node(param), port, param));
        each_merge(function, |to, from| copy(node(to), node(from), to));
        function.body.each_region(&mut |region| {
            if region.end.jump == Jump::Return {
                family
                    .results
                    .clone()
                    .zip(&region.end.values)
                    .for_each(|(port, &value)| copy(port, node(value), value));
            }
            for inst in region.nodes.iter().filter_map(Node::inst) {
                if let Some(callee) = self.families.called(globals, inst) {
                    callee.params.zip(inst.arguments()).for_each(|(port, value)| copy(port, node(value), value));
                    inst.results.iter().zip(callee.results).for_each(|(&value, port)| copy(node(value), port, value));
                }
            }
        });
    }
}

/// Calls `merge(to, from)` for each value that a jump or a loop's entry gives to a result or a loop parameter.
pub fn each_merge(function: &Function, mut merge: impl FnMut(Value, Value)) {
    let mut constructs = vec![None; function.locals.label_count()];
    let mut pair = |to: &[Value], from: &[Value]| to.iter().zip(from).for_each(|(&to, &from)| merge(to, from));
    function.body.each_node(&mut |node| {
        if let Node::Construct(construct) = node {
            constructs[construct.label.index()] = Some(&**construct);
            if let Head::Loop { params, inits } = &construct.head {
                pair(params, inits);
            }
        }
    });
    function.body.each_region(&mut |region| {
        if let Some(target) = region.end.jump.label().and_then(|label| constructs[label.index()]) {
            let is_exit = matches!(region.end.jump, Jump::Exit(_));
            pair(if is_exit { &target.results } else { target.head.params() }, &region.end.values);
        }
    });
}
