//! Passes small variables by value instead of by pointer, and returns those that the callee writes.
//!
//! Needs: that no other argument of the call can point into the same variable.
//!
//! ```text
//! call @f(%pointer)    =>    %old = load %pointer; %new = call @f(%old); store %pointer, %new
//! ```

use rustc_hash::FxHashMap;

use crate::analysis::{Edges, Families, chain_roots};
use crate::{Builder, Function, Globals, Inst, Jump, Module, Node, Type, TypeKind, Value, spv};

pub fn run(module: &mut Module) -> bool {
    let families = Families::new(module);
    let ports = families.port_count;
    let mut facts = Facts {
        up: Edges::new(ports),
        down: Edges::new(ports),
        written: Vec::new(),
        aliased: Vec::new(),
        kept: families.fixed.clone(),
    };
    for (id, function) in module.functions.iter() {
        facts.gather(&module.globals, &families, function, families.of(id).params);
    }
    let aliased = facts.down.reachable(facts.aliased);
    let kept = facts.up.reachable(facts.kept.into_iter().chain((0..ports).filter(|&port| aliased[port])));
    let written = facts.up.reachable(facts.written);

    let mut progress = false;
    for (id, function) in module.functions.iter_mut() {
        let is_promoted = |b: &Builder<'_>, value: Value, port: usize| {
            !kept[port] && local_pointee(b.globals, b.type_of(value)).is_some()
        };
        Builder::rewrite(&mut module.globals, function, |b, mut inst| {
            let Some(callee) = families.called(b.globals, &inst) else { return b.push(inst) };
            let (first, mut returned) = (inst.first_argument(), Vec::new());
            for (argument, port) in inst.values_mut().skip(first).zip(callee.params) {
                if is_promoted(b, *argument, port) {
                    let value = b.load(*argument);
                    let pointer = std::mem::replace(argument, value);
                    returned.extend(written[port].then(|| (pointer, b.locals.value(b.type_of(value)))));
                    progress = true;
                }
            }
            inst.results.extend(returned.iter().map(|&(_, value)| value));
            b.push(inst);
            returned.into_iter().for_each(|(pointer, value)| b.store(pointer, value));
        });

        let (mut b, mut returned) = (Builder::new(&mut module.globals, &mut function.locals), Vec::new());
        for (param, port) in function.params.iter_mut().zip(families.of(id).params) {
            if let Some(ty) = local_pointee(b.globals, b.type_of(*param)).filter(|_| !kept[port]) {
                let variable = std::mem::replace(param, b.locals.value(ty));
                b.locals.variables.push(variable);
                b.store(variable, *param);
                returned.extend(written[port].then_some(variable));
                function.results.extend(written[port].then_some(ty));
                progress = true;
            }
        }
        function.body.nodes.splice(..0, b.nodes.drain(..));
        function.body.each_region_mut(&mut |region| {
            if region.end.jump == Jump::Return {
                region.end.values.extend(returned.iter().map(|&variable| b.load(variable)));
                region.nodes.append(&mut b.nodes);
            }
        });
    }
    progress
}

fn local_pointee(globals: &Globals, ty: Type) -> Option<Type> {
    globals.pointee(ty).filter(|_| globals.storage_class(ty) == Some(spv::StorageClass::Function))
}

/// Ports, by what is known of them directly.
struct Facts {
    /// From a parameter to the caller's parameters that are passed to it, and the reverse.
    up: Edges,
    down: Edges,
    written: Vec<usize>,
    aliased: Vec<usize>,
    /// Better left as pointers, or not allowed to be anything else.
    kept: Vec<usize>,
}

impl Facts {
    fn gather(&mut self, globals: &Globals, families: &Families, function: &Function, own: std::ops::Range<usize>) {
        let pointee = |value: Value| local_pointee(globals, function.locals.type_of(globals, value));
        let returns_pointer = function.results.iter().any(|&ty| globals.is_handle(ty));
        let mut port_of = FxHashMap::default();
        for (&param, port) in function.params.iter().zip(own) {
            if let Some(ty) = pointee(param) {
                port_of.insert(param, port);
                self.kept.extend((returns_pointer || !super::promote::is_small_data(globals, ty)).then_some(port));
            }
        }
        let roots = chain_roots(function);
        let root = |pointer: Value| *roots.get(&pointer).unwrap_or(&pointer);
        let port = |pointer: Value| port_of.get(&root(pointer)).copied();
        let variables: rustc_hash::FxHashSet<Value> = function.locals.variables.iter().copied().collect();
        let mut merged = Vec::new();
        function.body.each_region(&mut |region| {
            merged.extend(region.end.values.iter().filter_map(|&value| port(value)));
            for node in &region.nodes {
                match node {
                    Node::Construct(construct) => {
                        merged.extend(construct.head.uses().iter().filter_map(|&value| port(value)))
                    }
                    Node::Inst(inst) if inst.is(spv::Op::Load) => {}
                    Node::Inst(inst) if inst.op.is_access_chain() => {
                        self.kept
                            .extend(inst.value(0).and_then(port).filter(|_| indexes_array(globals, function, inst)));
                    }
                    Node::Inst(inst) => {
                        let Some(callee) = families.called(globals, inst) else {
                            self.written.extend(inst.values().filter_map(port));
                            continue;
                        };
                        let pointers: Vec<(Value, usize)> = inst
                            .arguments()
                            .zip(callee.params)
                            .filter(|&(value, _)| pointee(value).is_some())
                            .map(|(value, port)| (root(value), port))
                            .collect();
                        let is_known = |root: &Value| variables.contains(root) || port_of.contains_key(root);
                        let any_unknown = pointers.iter().any(|(root, _)| !is_known(root));
                        for &(root, to) in &pointers {
                            let is_shared = pointers.iter().any(|&(other, port)| other == root && port != to);
                            self.aliased.extend((any_unknown || is_shared).then_some(to));
                            if let Some(from) = port(root) {
                                self.up.add(to, from);
                                self.down.add(from, to);
                            }
                        }
                    }
                }
            }
        });
        self.written.extend(merged);
    }
}

/// Whether a chain picks an array's element by a value. Such an array stays in memory, so a copy would cost more.
fn indexes_array(globals: &Globals, function: &Function, chain: &Inst) -> bool {
    let mut ty = chain.value(0).and_then(|base| globals.pointee(function.locals.type_of(globals, base)));
    chain.values().skip(1).any(|index| {
        let is_array = ty.is_some_and(|ty| matches!(globals.kind(ty), TypeKind::Array { .. }));
        ty = ty.and_then(|ty| globals.part_type(ty, globals.bits(index).unwrap_or(0) as u32));
        is_array && globals.bits(index).is_none()
    })
}
