//! Finds the shapes that each lowered handle can have.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::analysis::{Edges, Flow};
use crate::lower::registers::Registers;
use crate::scope::is_repeatable;
use crate::{Error, FuncId, Function, Globals, Inst, Meta, Module, Op, Operand, Result, Type, Value};

/// The most shapes of one handle, and the most instructions in one shape.
const MOST_SHAPES: usize = 1024;
const MOST_STEPS: usize = 32;

pub type ShapeId = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Shape {
    /// A variable, or a null pointer.
    Root(Value),
    Derived {
        op: Op,
        ty: Type,
        meta: Option<Arc<Meta>>,
        parts: Vec<Part>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Handle(ShapeId),
    /// An operand that is computed, such as an index.
    Slot(Type),
    Fixed(Operand),
}

#[derive(Default)]
pub struct Shapes {
    pub all: IndexSet<Shape>,
    /// For each shape: the types of its slots, depth first, and the number of its instructions.
    sizes: Vec<(Vec<Type>, usize)>,
    /// For each lowered node of the flow graph.
    pub of_node: FxHashMap<usize, BTreeSet<ShapeId>>,
}

impl Shapes {
    pub fn find(module: &Module, flow: &Flow, chosen: &[Vec<Value>]) -> Result<Self> {
        let (globals, mut this) = (&module.globals, Self::default());
        let (mut sources, mut made_by) = (Edges::new(flow.nodes), FxHashMap::<usize, (FuncId, &Inst)>::default());
        for (id, function) in module.functions.iter() {
            this.of_node.extend(chosen[id.index()].iter().map(|&value| (flow.node(id, value), BTreeSet::new())));
            let is_handle = |value: &Value| globals.is_handle(function.locals.type_of(globals, *value));
            flow.each_move(globals, id, function, |to, from, value| {
                if is_handle(&value) {
                    sources.add(to, from);
                }
            });
            function.body.each_inst(|inst| {
                let node = inst.result().filter(|_| !inst.op.is_call()).map(|result| flow.node(id, result));
                if let Some(node) = node.filter(|node| this.of_node.contains_key(node)) {
                    made_by.insert(node, (id, inst));
                    inst.values().filter(is_handle).for_each(|operand| sources.add(node, flow.node(id, operand)));
                }
            });
            // A port is lowered if any value at either end of it is.
            flow.each_move(globals, id, function, |to, from, _| {
                if this.of_node.contains_key(&to.max(from)) && to.min(from) < flow.families.port_count {
                    this.of_node.entry(to.min(from)).or_default();
                }
            });
        }
        let mut lowered: Vec<usize> = this.of_node.keys().copied().collect();
        lowered.sort_unstable();
        let mut sets: FxHashMap<usize, BTreeSet<ShapeId>> = FxHashMap::default();
        for component in sources.components(lowered) {
            let mut changed = true;
            while std::mem::take(&mut changed) {
                for &node in &component {
                    let global = node.checked_sub(flow.families.port_count).filter(|&index| index < globals.len());
                    let found: BTreeSet<ShapeId> = match (made_by.get(&node), global) {
                        (Some(&(id, inst)), _) => {
                            let function = &module.functions[id];
                            let operand = |value| sets.get(&flow.node(id, value));
                            this.derive_all(globals, function, inst, operand)
                                .map_err(|error| error.at(globals.place(inst.location)))?
                        }
                        (_, Some(index)) => {
                            this.root(globals, crate::GlobalId::new(index).into()).into_iter().collect()
                        }
                        _ => sources.from(node).filter_map(|source| sets.get(&source)).flatten().copied().collect(),
                    };
                    if found.len() > MOST_SHAPES {
                        return Err(too_many());
                    }
                    changed |= component.len() > 1 && sets.get(&node).is_none_or(|old| old.len() != found.len());
                    sets.insert(node, found);
                }
            }
        }
        this.of_node.iter_mut().for_each(|(node, set)| *set = sets.remove(node).unwrap_or_default());
        Ok(this)
    }

    fn intern(&mut self, shape: Shape) -> ShapeId {
        let (id, is_new) = self.all.insert_full(shape);
        if is_new {
            let (mut slots, mut steps) = (Vec::new(), 1);
            for part in if let Shape::Derived { parts, .. } = &self.all[id] { &parts[..] } else { &[] } {
                match *part {
                    Part::Handle(inner) => {
                        slots.extend(&self.sizes[inner].0);
                        steps += self.sizes[inner].1;
                    }
                    Part::Slot(ty) => slots.push(ty),
                    Part::Fixed(_) => {}
                }
            }
            self.sizes.push((slots, steps));
        }
        id
    }

    /// An undefined handle has no shape.
    pub fn root(&mut self, globals: &Globals, global: Value) -> Option<ShapeId> {
        (!globals.is_undef(global)).then(|| self.intern(Shape::Root(global)))
    }

    /// The shape that an instruction gives, from one shape for each of its operands that is a handle.
    pub fn derive(&mut self, globals: &Globals, locals: &crate::Locals, inst: &Inst, handles: &[ShapeId]) -> ShapeId {
        let (mut handles, result) = (handles.iter(), inst.results[0]);
        let part = |&operand: &Operand| match operand.value().map(|value| (value, locals.type_of(globals, value))) {
            Some((_, ty)) if globals.is_handle(ty) => Part::Handle(handles.next().copied().unwrap_or(0)),
            Some((value, ty)) if value.local().is_some() => Part::Slot(ty),
            _ => Part::Fixed(operand),
        };
        let parts = inst.operands.iter().map(part).collect();
        let meta = locals
            .meta(result)
            .filter(|meta| meta.has(crate::spv::Decoration::NonUniform))
            .map(|meta| Arc::new(Meta::decorated(meta.decorations.clone())));
        self.intern(Shape::Derived { op: inst.op, ty: locals.type_of(globals, result), meta, parts })
    }

    fn derive_all<'a>(
        &mut self,
        globals: &Globals,
        function: &Function,
        inst: &Inst,
        shapes_of: impl Fn(Value) -> Option<&'a BTreeSet<ShapeId>>,
    ) -> Result<BTreeSet<ShapeId>> {
        if !is_repeatable(globals, &function.locals, inst) {
            return Err(Error::unsupported(
                "a pointer or an image that was read from memory cannot enter a recursive call",
            ));
        }
        let mut choices = vec![Vec::new()];
        for operand in inst.values().filter(|&value| globals.is_handle(function.locals.type_of(globals, value))) {
            let longer = |choice: &Vec<ShapeId>| {
                shapes_of(operand)
                    .into_iter()
                    .flatten()
                    .map(|&shape| [&choice[..], &[shape]].concat())
                    .collect::<Vec<_>>()
            };
            choices = choices.iter().flat_map(longer).take(MOST_SHAPES + 1).collect();
        }
        let shapes: BTreeSet<ShapeId> =
            choices.iter().map(|choice| self.derive(globals, &function.locals, inst, choice)).collect();
        if shapes.iter().any(|&shape| self.sizes[shape].1 > MOST_STEPS) {
            return Err(Error::unsupported("a pointer is stepped from one recursive call to the next; pass an index"));
        }
        Ok(shapes)
    }

    pub fn slots(&self, shape: ShapeId) -> &[Type] {
        &self.sizes[shape].0
    }

    /// The places for the slots of a node's shapes.
    pub fn registers(&self, node: usize) -> Registers {
        let mut registers = Registers::default();
        for &shape in &self.of_node[&node] {
            registers.places(self.slots(shape).iter().copied());
        }
        registers
    }
}

fn too_many() -> Error {
    Error::limit(format!("a pointer or an image can name more than {MOST_SHAPES} different places"))
}
