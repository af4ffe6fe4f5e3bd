//! Rewrites one function. A parameter or a merged handle becomes a tag followed by registers for its slots.

use rustc_hash::FxHashMap;

use super::shapes::{Part, Shape, ShapeId, Shapes};
use crate::analysis::Flow;
use crate::{Builder, FuncId, Function, Globals, Head, Inst, Jump, Label, Node, Operand, Region, Type, Value, spv};

pub fn function(globals: &mut Globals, function: &mut Function, id: FuncId, flow: &Flow, shapes: &mut Shapes) {
    let (merged, derived, targets) = Default::default();
    let mut this = Rewriter { id, flow, shapes, merged, derived, targets, first_new: function.locals.len() };
    let b = &mut Builder::new(globals, &mut function.locals);
    let family = flow.families.of(id);
    function.params = this.define(b, &function.params, family.params.collect());
    function.results =
        function.results.iter().zip(family.results).flat_map(|(&ty, port)| this.types(ty, port)).collect();
    this.region(b, &mut function.body);
}

/// A handle whose shape is known, with the values of its slots.
type Instance = (ShapeId, Vec<Value>);
type Continuation<'k> = &'k mut dyn FnMut(&mut Rewriter<'_>, &mut Builder<'_>, &[Instance]) -> Vec<Value>;

struct Rewriter<'a> {
    id: FuncId,
    flow: &'a Flow,
    shapes: &'a mut Shapes,
    /// Each lowered handle is one or the other: a node with its tag and registers, or an instruction on handles.
    merged: FxHashMap<Value, (usize, Vec<Value>)>,
    derived: FxHashMap<Value, Inst>,
    /// The nodes that the values of each jump go to, by label and whether it is a continue.
    targets: FxHashMap<(Label, bool), Vec<usize>>,
    first_new: usize,
}

impl Rewriter<'_> {
    fn nodes(&self, values: &[Value]) -> Vec<usize> {
        values.iter().map(|&value| self.flow.node(self.id, value)).collect()
    }

    fn is_lowered(&self, value: Value) -> bool {
        value.local().is_some_and(|index| index < self.first_new)
            && self.shapes.of_node.contains_key(&self.flow.node(self.id, value))
    }

    /// What stands for a value of type `ty` at a node.
    fn types(&self, ty: Type, node: usize) -> Vec<Type> {
        match self.shapes.of_node.contains_key(&node) {
            true => [&[Type::U32], &self.shapes.registers(node).types[..]].concat(),
            false => vec![ty],
        }
    }

    /// The values that are defined in place of `values`, which come from `nodes`.
    fn define(&mut self, b: &mut Builder<'_>, values: &[Value], nodes: Vec<usize>) -> Vec<Value> {
        let mut all = Vec::new();
        for (&value, node) in values.iter().zip(nodes) {
            if self.shapes.of_node.contains_key(&node) {
                let parts: Vec<Value> = self.types(Type::VOID, node).into_iter().map(|ty| b.locals.value(ty)).collect();
                all.extend(&parts);
                self.merged.insert(value, (node, parts));
            } else {
                all.push(value);
            }
        }
        all
    }

    /// What is given to `nodes` in place of `values`.
    fn pass(&mut self, b: &mut Builder<'_>, values: &[Value], nodes: impl IntoIterator<Item = usize>) -> Vec<Value> {
        let mut all = Vec::new();
        for (&value, node) in values.iter().zip(nodes) {
            let Some(wanted) = self.shapes.of_node.get(&node) else {
                all.push(value);
                continue;
            };
            let (has_tag, mut registers) = (wanted.len() > 1, self.shapes.registers(node));
            match self.merged.get(&value) {
                Some((from, parts)) if self.shapes.of_node[from].len() > 1 || !has_tag => {
                    all.push(parts[0]);
                    all.extend(registers.pack(b, &parts[1..]));
                }
                _ => all.extend(self.cases(
                    b,
                    &[value],
                    &mut Vec::new(),
                    &self.types(Type::VOID, node),
                    &mut |_, b, found| {
                        let (shape, slots) = &found[0];
                        std::iter::once(b.u32(*shape as u32)).chain(registers.pack(b, slots)).collect()
                    },
                )),
            }
        }
        all
    }

    /// Runs `next` for each combination of shapes that `handles` can have. It gives values of `types`.
    fn cases(
        &mut self,
        b: &mut Builder<'_>,
        handles: &[Value],
        found: &mut Vec<Instance>,
        types: &[Type],
        next: Continuation<'_>,
    ) -> Vec<Value> {
        let Some((&handle, rest)) = handles.split_first() else { return next(self, b, found) };
        let mut go_on = |this: &mut Rewriter<'_>, b: &mut Builder<'_>, instance: Instance| {
            found.push(instance);
            let values = this.cases(b, rest, found, types, next);
            found.pop();
            values
        };
        if let Some(inst) = self.derived.get(&handle).cloned() {
            let operands: Vec<Value> = inst.values().filter(|&value| b.globals.is_handle(b.type_of(value))).collect();
            return self.cases(b, &operands, &mut Vec::new(), types, &mut |this, b, inner| {
                let shapes: Vec<ShapeId> = inner.iter().map(|instance| instance.0).collect();
                let (shape, mut inner, mut slots) =
                    (this.shapes.derive(b.globals, b.locals, &inst, &shapes), inner.iter(), Vec::new());
                for value in inst.values() {
                    match b.globals.is_handle(b.type_of(value)) {
                        true => slots.extend(inner.next().into_iter().flat_map(|instance| &instance.1)),
                        false => slots.extend(value.local().map(|_| value)),
                    }
                }
                go_on(this, b, (shape, slots))
            });
        }
        let (tag, instances): (Value, Vec<Instance>) = match self.merged.get(&handle) {
            None => {
                (handle, self.shapes.root(b.globals, handle).map(|shape| (shape, Vec::new())).into_iter().collect())
            }
            Some((node, parts)) => {
                let mut registers = self.shapes.registers(*node);
                let instance =
                    |&shape| (shape, registers.unpack(self.shapes.slots(shape).iter().copied(), &parts[1..]));
                (parts[0], self.shapes.of_node[node].iter().map(instance).collect())
            }
        };
        match <[Instance; 1]>::try_from(instances) {
            Ok([only]) => go_on(self, b, only),
            Err(none) if none.is_empty() => types.iter().map(|&ty| b.globals.undef(ty)).collect(),
            Err(several) => {
                let label = b.locals.label();
                let cases =
                    several[..several.len() - 1].iter().map(|&(shape, _)| smallvec::smallvec![shape as u64]).collect();
                let arms = several
                    .into_iter()
                    .map(|each| b.region(|b| Jump::Exit(label).with(go_on(self, b, each))))
                    .collect();
                b.construct(label, types, Head::Switch { selector: tag, cases }, arms)
            }
        }
    }

    /// Makes the handle again.
    fn build(&self, b: &mut Builder<'_>, shape: ShapeId, slots: &mut dyn Iterator<Item = Value>) -> Value {
        let (op, mut ty, meta, parts) = match &self.shapes.all[shape] {
            Shape::Root(root) => return *root,
            Shape::Derived { op, ty, meta, parts } => (*op, *ty, meta, parts),
        };
        let operand = |part: &Part| match *part {
            Part::Handle(inner) => Some(self.build(b, inner, slots).into()),
            Part::Slot(_) => slots.next().map(Operand::Value),
            Part::Fixed(operand) => Some(operand),
        };
        let operands: Vec<Operand> = parts.iter().filter_map(operand).collect();
        // The variable has moved to Private storage.
        if let Some(pointee) =
            b.globals.pointee(ty).filter(|_| b.globals.storage_class(ty) == Some(spv::StorageClass::Function))
        {
            ty = b.globals.pointer_type(spv::StorageClass::Private, pointee);
        }
        let result = b.locals.value_with(ty, meta.clone());
        b.define(&[result], op, operands);
        result
    }

    fn inst(&mut self, b: &mut Builder<'_>, mut inst: Inst) {
        b.location = inst.location;
        if let Some(callee) = self.flow.families.called(b.globals, &inst) {
            let arguments = self.pass(b, &inst.arguments().collect::<Vec<_>>(), callee.params);
            inst.operands.truncate(inst.first_argument());
            inst.operands.extend(arguments.into_iter().map(Operand::Value));
            inst.results = self.define(b, &inst.results, callee.results.collect()).into();
            return b.push(inst);
        }
        if let Some(result) = inst.result().filter(|&result| self.is_lowered(result)) {
            self.derived.insert(result, inst);
            return;
        }
        let handles: Vec<Value> = inst.values().filter(|&value| self.is_lowered(value)).collect();
        if handles.is_empty() {
            return b.push(inst);
        }
        if inst.is_lifetime_marker() {
            return;
        }
        let types: Vec<Type> = inst.results.iter().map(|&result| b.type_of(result)).collect();
        let results = self.cases(b, &handles, &mut Vec::new(), &types, &mut |this, b, found| {
            let (mut copy, mut found) = (inst.clone(), found.iter());
            for value in copy.values_mut().filter(|value| handles.contains(value)) {
                *value =
                    found.next().map_or(*value, |(shape, slots)| this.build(b, *shape, &mut slots.iter().copied()));
            }
            copy.results.iter_mut().for_each(|result| *result = b.like(*result));
            let results = copy.results.to_vec();
            b.push(copy);
            results
        });
        inst.results.into_iter().zip(results).for_each(|(old, new)| b.copy(old, new));
    }

    fn region(&mut self, b: &mut Builder<'_>, region: &mut Region) {
        *region = b.region(|b| {
            for node in region.nodes.drain(..) {
                let mut construct = match node {
                    Node::Inst(inst) => {
                        self.inst(b, inst);
                        continue;
                    }
                    Node::Construct(construct) => construct,
                };
                let (results, carried) = (self.nodes(&construct.results), self.nodes(construct.head.params()));
                if let Head::Loop { params, inits } = &mut construct.head {
                    *inits = self.pass(b, inits, carried.iter().copied());
                    *params = self.define(b, params, carried.clone());
                }
                construct.results = self.define(b, &construct.results, results.clone());
                self.targets.extend([((construct.label, false), results), ((construct.label, true), carried)]);
                construct.regions.iter_mut().for_each(|inner| self.region(b, inner));
                b.nodes.push(Node::Construct(construct));
            }
            let jump = region.end.jump;
            let nodes = match jump.label() {
                Some(label) => self.targets[&(label, jump == Jump::Continue(label))].clone(),
                None if jump == Jump::Return => self.flow.families.of(self.id).results.collect(),
                None => return self.stop(b, &region.end),
            };
            jump.with(self.pass(b, &region.end.values, nodes))
        });
    }

    /// Only a task shader's payload can be a handle here, and an entry point has one payload.
    fn stop(&mut self, b: &mut Builder<'_>, end: &crate::End) -> crate::End {
        end.jump.with(end.values.iter().map(|&value| {
            let shape =
                self.is_lowered(value).then(|| self.shapes.of_node[&self.flow.node(self.id, value)].first()).flatten();
            shape.map_or(value, |&shape| self.build(b, shape, &mut std::iter::empty()))
        }))
    }
}
