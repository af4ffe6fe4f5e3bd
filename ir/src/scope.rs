//! Restores the rule that a value is used only where it is in scope.
//!
//! Code that moves regions about may leave a use that its definition always runs before, but does not enclose.
//! Such a value goes through a variable, which promotion turns into results and loop parameters. A pointer or an
//! image is computed again at the use instead, since plain SPIR-V cannot merge those.

use rustc_hash::FxHashMap;

use crate::{Builder, Decoration, Function, Globals, Inst, Locals, Node, Region, Value, opt, spv};

/// Also promotes `temporaries`, which are variables that the caller made for the same purpose.
pub fn repair_scopes(globals: &mut Globals, function: &mut Function, mut temporaries: Vec<Value>) {
    let mut visible = vec![false; function.locals.len()];
    mark(&mut visible, function.params.iter().chain(&function.locals.variables), true);
    let mut repair = Repair { visible, recipes: FxHashMap::default(), homes: FxHashMap::default() };
    let mut b = Builder::new(globals, &mut function.locals);
    function.body.each_inst(|inst| {
        if let Some(result) = inst.result().filter(|_| is_repeatable(b.globals, b.locals, inst)) {
            repair.recipes.insert(result, inst.clone());
        }
    });
    let first_new = b.locals.variables.len();
    repair.uses(&mut b, &mut function.body, &[]);
    if !repair.homes.is_empty() {
        repair.definitions(&mut b, &mut function.body, &[]);
        temporaries.extend(&function.locals.variables[first_new..]);
    }
    if !temporaries.is_empty() {
        opt::promote::variables(globals, function, &temporaries);
    }
}

/// Whether the instruction gives a pointer or an image, and would give the same one again.
pub fn is_repeatable(globals: &Globals, locals: &Locals, inst: &Inst) -> bool {
    let class = |value| globals.storage_class(locals.type_of(globals, value));
    let loads_resource =
        || inst.is(spv::Op::Load) && inst.value(0).and_then(class) == Some(spv::StorageClass::UniformConstant);
    inst.result().is_some_and(|result| globals.is_handle(locals.type_of(globals, result)))
        && !inst.is(spv::Op::Select)
        && (crate::ops::effects(globals, inst).is_empty() || loads_resource())
}

fn mark<'a>(visible: &mut [bool], values: impl IntoIterator<Item = &'a Value>, to: bool) {
    values.into_iter().filter_map(|value| value.local()).for_each(|index| visible[index] = to);
}

struct Repair {
    visible: Vec<bool>,
    recipes: FxHashMap<Value, Inst>,
    homes: FxHashMap<Value, Value>,
}

impl Repair {
    fn uses(&mut self, b: &mut Builder<'_>, region: &mut Region, params: &[Value]) {
        mark(&mut self.visible, params, true);
        let mut inserted = Vec::new();
        for (at, node) in region.nodes.iter_mut().enumerate() {
            match node {
                Node::Inst(inst) => inst.values_mut().for_each(|value| self.fetch(b, value, 0)),
                Node::Construct(construct) => {
                    construct.head.uses_mut().iter_mut().for_each(|value| self.fetch(b, value, 0));
                }
            }
            inserted.extend(b.nodes.drain(..).map(|new| (at, new)));
            if let Node::Construct(construct) = node {
                construct.regions.iter_mut().for_each(|inner| self.uses(b, inner, construct.head.params()));
            }
            mark(&mut self.visible, node.results(), true);
        }
        region.end.values.iter_mut().for_each(|value| self.fetch(b, value, 0));
        mark(&mut self.visible, region.nodes.iter().flat_map(Node::results).chain(params), false);
        if !inserted.is_empty() {
            let mut inserted = inserted.into_iter().peekable();
            for (at, node) in std::mem::take(&mut region.nodes).into_iter().enumerate() {
                region.nodes.extend(std::iter::from_fn(|| Some(inserted.next_if(|new| new.0 == at)?.1)));
                region.nodes.push(node);
            }
        }
        region.nodes.append(&mut b.nodes);
    }

    /// Replaces a value that is out of scope by one that `b` computes.
    fn fetch(&mut self, b: &mut Builder<'_>, value: &mut Value, depth: u32) {
        if value.local().is_none_or(|index| self.visible[index]) {
            return;
        }
        let ty = b.type_of(*value);
        // Only bad input has chains this long, or cycles.
        if let Some(mut inst) = self.recipes.get(value).filter(|_| depth < 16).cloned() {
            let handles = inst.values().filter(|&operand| b.globals.is_handle(b.type_of(operand))).count() as u32;
            inst.values_mut().for_each(|operand| self.fetch(b, operand, depth + handles.max(1) * handles));
            *value = b.locals.value_with(ty, b.locals.meta(*value).cloned());
            inst.results[0] = *value;
            b.push(inst);
        } else {
            let home = *self.homes.entry(*value).or_insert_with(|| b.variable(ty));
            let loaded = b.load(home);
            b.locals.set_meta(home, b.locals.meta(*value).cloned());
            if b.locals.has(*value, spv::Decoration::NonUniform) {
                b.locals.decorate(loaded, Decoration::new(spv::Decoration::NonUniform, &[]));
            }
            *value = loaded;
        }
    }

    fn definitions(&self, b: &mut Builder<'_>, region: &mut Region, params: &[Value]) {
        let keep = |b: &mut Builder<'_>, values: &[Value]| {
            values
                .iter()
                .filter_map(|value| Some((*self.homes.get(value)?, *value)))
                .for_each(|(to, value)| b.store(to, value));
        };
        let outer = std::mem::take(&mut b.nodes);
        keep(b, params);
        for mut node in std::mem::take(&mut region.nodes) {
            if let Node::Construct(construct) = &mut node {
                construct.regions.iter_mut().for_each(|inner| self.definitions(b, inner, construct.head.params()));
            }
            let results = crate::Values::from_slice(node.results());
            b.nodes.push(node);
            keep(b, &results);
        }
        region.nodes = std::mem::replace(&mut b.nodes, outer);
    }
}
