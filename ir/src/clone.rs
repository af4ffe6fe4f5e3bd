//! Replaces values by others, and copies code from one function into another.

use crate::{Globals, Head, Jump, Label, Locals, Node, Region, Value};

/// A map from local values to the values that replace them.
#[derive(Default)]
pub struct Substitution(Vec<Option<Value>>);

impl Substitution {
    pub fn set(&mut self, old: Value, new: Value) {
        let new = self.get(new);
        if let Some(index) = old.local().filter(|_| old != new) {
            if self.0.len() <= index {
                self.0.resize(index + 1, None);
            }
            self.0[index] = Some(new);
        }
    }

    /// Follows replacements to the last one.
    pub fn get(&self, mut value: Value) -> Value {
        while let Some(&Some(next)) = value.local().and_then(|index| self.0.get(index)) {
            value = next;
        }
        value
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Replaces every use.
    pub fn apply(&self, region: &mut Region) {
        if !self.is_empty() {
            region.each_use_mut(&mut |value| *value = self.get(*value));
        }
    }
}

/// Gives the values and labels of one function new names in another. Each keeps its type and decorations.
pub struct Renaming<'a> {
    from: &'a Locals,
    values: Vec<Option<Value>>,
    labels: Vec<Option<Label>>,
}

impl<'a> Renaming<'a> {
    pub fn new(from: &'a Locals) -> Self {
        Self { from, values: vec![None; from.len()], labels: vec![None; from.label_count()] }
    }

    /// Lets `old`, usually a parameter, stand for a value that the other function already has.
    pub fn bind(&mut self, old: Value, new: Value) {
        if let Some(index) = old.local() {
            self.values[index] = Some(new);
        }
    }

    pub fn value(&mut self, globals: &Globals, into: &mut Locals, old: Value) -> Value {
        let Some(index) = old.local() else { return old };
        *self.values[index]
            .get_or_insert_with(|| into.value_with(self.from.type_of(globals, old), self.from.meta(old).cloned()))
    }

    /// Moves a region, and all the variables of its function, into the other function.
    pub fn body(&mut self, globals: &Globals, into: &mut Locals, mut body: Region) -> Region {
        for &variable in &self.from.variables {
            let variable = self.value(globals, into, variable);
            into.variables.push(variable);
        }
        self.region(globals, into, &mut body);
        body
    }

    pub fn region(&mut self, globals: &Globals, into: &mut Locals, region: &mut Region) {
        region.each_use_mut(&mut |value| *value = self.value(globals, into, *value));
        region.each_region_mut(&mut |region| {
            for node in &mut region.nodes {
                let (results, params): (&mut [Value], &mut [Value]) = match node {
                    Node::Inst(inst) => (&mut inst.results, &mut []),
                    Node::Construct(construct) => {
                        construct.label = self.label(into, construct.label);
                        let params =
                            if let Head::Loop { params, .. } = &mut construct.head { &mut params[..] } else { &mut [] };
                        (&mut construct.results, params)
                    }
                };
                results.iter_mut().chain(params).for_each(|value| *value = self.value(globals, into, *value));
            }
            if let Jump::Exit(label) | Jump::Continue(label) = &mut region.end.jump {
                *label = self.label(into, *label);
            }
        });
    }

    fn label(&mut self, into: &mut Locals, old: Label) -> Label {
        *self.labels[old.index()].get_or_insert_with(|| into.label())
    }
}
