//! Removes whatever nothing with an effect depends on: instructions, constructs, merged values and variables, and
//! across a module also parameters, results and functions.

use crate::analysis::{CallGraph, Edges, Flow, each_merge};
use crate::ops::{self, Effects};
use crate::{FuncId, Function, Globals, Head, Inst, Jump, Label, Module, Node, Region, Value, spv};

pub fn run(globals: &Globals, function: &mut Function) {
    let local = |value: Value| value.local().map_or(0, |index| 1 + index);
    let mut edges = Edges::new(1 + function.locals.len() + function.locals.label_count());
    each_merge(function, |to, from| edges.add(local(to), local(from)));
    let place = Place { always: 0, value: &local, labels: 1 + function.locals.len(), has_ports: false };
    let owners = place.connect(globals, function, &mut edges);
    place.sweep(globals, function, &edges.reachable([0]), &owners);
}

/// Also removes the parameters and results that no function of a family needs.
pub fn across_calls(module: &mut Module) {
    let flow = Flow::new(module);
    let always = flow.nodes;
    let mut labels = vec![always + 1];
    module.functions.iter().for_each(|(_, each)| labels.push(labels[labels.len() - 1] + each.locals.label_count()));
    let mut edges = Edges::new(labels[labels.len() - 1]);
    flow.families.fixed.iter().for_each(|&port| edges.add(always, port));
    let mut owners = Vec::new();
    for ((id, function), &labels) in module.functions.iter().zip(&labels) {
        flow.each_move(&module.globals, id, function, |to, from, _| edges.add(to, from));
        let place = Place { always, value: &|value| flow.node(id, value), labels, has_ports: true };
        owners.push(place.connect(&module.globals, function, &mut edges));
    }
    let needed = edges.reachable([always]);
    for (((id, function), &labels), owners) in module.functions.iter_mut().zip(&labels).zip(owners) {
        let family = flow.families.of(id);
        keep(&mut function.params, &needed[family.params]);
        keep(&mut function.results, &needed[family.results.clone()]);
        function.body.each_region_mut(&mut |region| {
            if region.end.jump == Jump::Return {
                region.end.values = kept(&region.end.values, &needed[family.results.clone()]);
            }
        });
        function.body.each_inst_mut(|inst| {
            if let Some(callee) = flow.families.called(&module.globals, inst) {
                let mask: Vec<bool> = std::iter::repeat_n(true, inst.first_argument())
                    .chain(needed[callee.params].iter().copied())
                    .collect();
                inst.operands = kept(&inst.operands, &mask);
                inst.results = kept(&inst.results, &needed[callee.results]);
            }
        });
        let place = Place { always, value: &|value| flow.node(id, value), labels, has_ports: true };
        place.sweep(&module.globals, function, &needed, &owners);
    }
}

/// Removes the functions that no entry point reaches, and that `is_wanted` does not keep.
pub fn functions(module: &mut Module, is_wanted: impl Fn(&Function) -> bool) {
    let wanted = module.functions.iter().filter(|(_, function)| is_wanted(function)).map(|(id, _)| id);
    let roots: Vec<FuncId> = module.entry_points.iter().map(|entry| entry.function).chain(wanted).collect();
    for (index, reached) in CallGraph::new(module).reachable(roots).into_iter().enumerate() {
        if !reached {
            module.functions.remove(FuncId::new(index));
        }
    }
}

fn kept<T: Copy, C: FromIterator<T>>(items: &[T], mask: &[bool]) -> C {
    items.iter().zip(mask).filter(|(_, keep)| **keep).map(|(&item, _)| item).collect()
}

fn keep<T: Copy>(items: &mut Vec<T>, mask: &[bool]) {
    *items = kept(items, mask);
}

/// Where one function's values and constructs lie in the graph. An edge leads to what its source needs.
struct Place<'a> {
    always: usize,
    value: &'a dyn Fn(Value) -> usize,
    labels: usize,
    /// Whether the graph already ties arguments and returned values to their users.
    has_ports: bool,
}

/// Reading an input can be an effect: `SampleId` turns sample shading on.
fn reads_interface(globals: &Globals, inst: &Inst, owners: &Owners) -> bool {
    let variable = || inst.value(0).and_then(|pointer| pointer.local().map_or(Some(pointer), |index| owners[index]));
    let class = || globals.storage_class(globals.get(variable()?)?.ty?);
    inst.is(spv::Op::Load) && matches!(class(), Some(spv::StorageClass::Input | spv::StorageClass::Output))
}

/// For each pointer into a variable: that variable.
type Owners = Vec<Option<Value>>;

impl Place<'_> {
    fn label(&self, label: Label) -> usize {
        self.labels + label.index()
    }

    /// The node that decides whether an instruction stays.
    fn reason(&self, globals: &Globals, inst: &Inst, owners: &Owners) -> Option<usize> {
        let owner = || owners[inst.value(0)?.local()?].filter(|_| inst.is(spv::Op::Store) || inst.is_lifetime_marker());
        if ops::effects(globals, inst).contains(Effects::WRITES) || reads_interface(globals, inst, owners) {
            Some(owner().filter(|variable| variable.local().is_some()).map_or(self.always, self.value))
        } else {
            inst.result().map(self.value)
        }
    }

    fn connect(&self, globals: &Globals, function: &Function, edges: &mut Edges) -> Owners {
        let mut owners = vec![None; function.locals.len()];
        function.locals.variables.iter().for_each(|&variable| owners[variable.local().unwrap_or(0)] = Some(variable));
        self.connect_region(globals, &function.body, self.always, edges, &mut owners);
        owners
    }

    fn connect_region(
        &self,
        globals: &Globals,
        region: &Region,
        parent: usize,
        edges: &mut Edges,
        owners: &mut Owners,
    ) {
        for node in &region.nodes {
            match node {
                Node::Inst(inst) => {
                    if let (true, Some(result)) = (inst.op.is_access_chain(), inst.result().and_then(Value::local)) {
                        owners[result] =
                            inst.value(0).and_then(|base| base.local().map_or(Some(base), |index| owners[index]));
                    }
                    let Some(reason) = self.reason(globals, inst, owners) else { continue };
                    let count = if self.has_ports && inst.op.is_call() { inst.first_argument() } else { usize::MAX };
                    inst.values().take(count).for_each(|operand| edges.add(reason, (self.value)(operand)));
                    edges.add(reason, parent);
                }
                Node::Construct(construct) => {
                    let own = self.label(construct.label);
                    edges.add(own, parent);
                    construct.results.iter().for_each(|&result| edges.add((self.value)(result), own));
                    if let Head::If(selector) | Head::Switch { selector, .. } = construct.head {
                        edges.add(own, (self.value)(selector));
                    }
                    construct.regions.iter().for_each(|inner| self.connect_region(globals, inner, own, edges, owners));
                }
            }
        }
        match region.end.jump {
            Jump::Exit(label) => edges.add(self.label(label), parent),
            Jump::Unreachable => {}
            Jump::Continue(_) => edges.add(self.always, parent),
            jump => {
                edges.add(self.always, parent);
                if jump != Jump::Return || !self.has_ports {
                    region.end.values.iter().for_each(|&value| edges.add(self.always, (self.value)(value)));
                }
            }
        }
    }

    fn sweep(&self, globals: &Globals, function: &mut Function, needed: &[bool], owners: &Owners) {
        function.locals.variables.retain(|&variable| needed[(self.value)(variable)]);
        let mut masks = vec![[Vec::new(), Vec::new()]; function.locals.label_count()];
        self.sweep_region(globals, &mut function.body, needed, owners, &mut masks);
    }

    fn sweep_region(
        &self,
        globals: &Globals,
        region: &mut Region,
        needed: &[bool],
        owners: &Owners,
        masks: &mut [[Vec<bool>; 2]],
    ) {
        let mask =
            |values: &[Value]| -> Vec<bool> { values.iter().map(|&value| needed[(self.value)(value)]).collect() };
        region.nodes.retain_mut(|node| match node {
            Node::Inst(inst) => self.reason(globals, inst, owners).is_some_and(|reason| needed[reason]),
            Node::Construct(construct) if needed[self.label(construct.label)] => {
                let [results, carried] = [&construct.results[..], construct.head.params()].map(mask);
                keep(&mut construct.results, &results);
                if let Head::Loop { params, inits } = &mut construct.head {
                    keep(params, &carried);
                    keep(inits, &carried);
                }
                masks[construct.label.index()] = [results, carried];
                construct.regions.iter_mut().for_each(|inner| self.sweep_region(globals, inner, needed, owners, masks));
                true
            }
            Node::Construct(_) => false,
        });
        if let Some(label) = region.end.jump.label() {
            let is_continue = region.end.jump == Jump::Continue(label);
            region.end.values = kept(&region.end.values, &masks[label.index()][usize::from(is_continue)]);
        }
    }
}
