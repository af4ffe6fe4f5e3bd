//! Which 32-bit constants can reach a value. Parts of composites and of variables are not told apart.

use std::rc::Rc;

use super::{Edges, Flow, chain_roots};
use crate::{FuncId, Function, GlobalId, Globals, Inst, Module, Node, Type, TypeKind, Value, spv};

/// Sorted. `None` is any value.
pub type ConstantSet = Option<Rc<[u32]>>;

/// A cycle of values that has not settled after this many rounds can be anything.
const ROUNDS: usize = 8;
/// Once this many constants have been copied between sets, the rest can be anything.
const FUEL: usize = 1 << 22;

/// The sets for `wanted`, in order.
pub fn constant_sets(module: &Module, wanted: &[(FuncId, Value)]) -> Vec<ConstantSet> {
    let flow = Flow::new(module);
    // The last node stands for any value.
    let any = flow.nodes;
    let mut sources = Edges::new(any + 1);
    flow.families.fixed.iter().for_each(|&port| sources.add(port, any));
    let mut sets: Vec<ConstantSet> = vec![Some(Rc::from([])); any];
    sets.push(None);
    for (id, global) in module.globals.iter() {
        let node = |id: GlobalId| flow.node(FuncId(0), id.into());
        let is_private = global.ty.and_then(|ty| module.globals.storage_class(ty)) == Some(spv::StorageClass::Private);
        match global.op {
            spv::Op::Constant | spv::Op::ConstantNull => {
                sets[node(id)] = Some(Rc::from([module.globals.bits(id.into()).unwrap_or(0) as u32]));
            }
            spv::Op::ConstantComposite | spv::Op::Variable if global.op != spv::Op::Variable || is_private => {
                let parts = global.operands.iter().filter_map(|part| part.global());
                parts
                    .filter(|&part| module.globals[part].ty.is_some_and(|ty| may_hold(&module.globals, ty)))
                    .for_each(|part| sources.add(node(id), node(part)));
            }
            spv::Op::Undef => {}
            _ => sources.add(node(id), any),
        }
    }
    for (id, function) in module.functions.iter() {
        flow.each_move(&module.globals, id, function, |to, from, _| sources.add(to, from));
        connect(&module.globals, function, |to, from| {
            sources.add(flow.node(id, to), from.map_or(any, |from| flow.node(id, from)))
        });
    }

    let nodes = || wanted.iter().map(|&(function, value)| flow.node(function, value));
    let mut fuel = FUEL;
    for component in sources.components(nodes()) {
        let settles = (0..ROUNDS).any(|_| {
            let changes = component.iter().rev().filter(|&&node| {
                let joined = join(std::iter::once(node).chain(sources.from(node)).map(|each| &sets[each]), &mut fuel);
                let old = std::mem::replace(&mut sets[node], joined);
                old.map(|set| set.len()) != sets[node].as_ref().map(|set| set.len())
            });
            changes.count() == 0 || component.len() == 1
        });
        component.into_iter().filter(|_| !settles).for_each(|node| sets[node] = None);
    }
    nodes().map(|node| sets[node].clone()).collect()
}

fn join<'a>(sets: impl Iterator<Item = &'a ConstantSet>, fuel: &mut usize) -> ConstantSet {
    let mut sets: Vec<&Rc<[u32]>> = sets.map(Option::as_ref).collect::<Option<_>>()?;
    sets.sort_by_key(|set| std::cmp::Reverse(set.len()));
    let largest = sets[0];
    sets.retain(|set| !set.is_empty() && !Rc::ptr_eq(set, largest));
    if sets.is_empty() {
        return Some(largest.clone());
    }
    sets.push(largest);
    *fuel = fuel.checked_sub(sets.iter().map(|set| set.len()).sum())?;
    let mut all: Vec<u32> = sets.into_iter().flat_map(|set| set.iter().copied()).collect();
    all.sort_unstable();
    all.dedup();
    Some(all.into())
}

/// Whether a pointer value can be in a value of this type without a conversion.
fn may_hold(globals: &Globals, ty: Type) -> bool {
    !matches!(globals.kind(globals.scalar_type(ty)), TypeKind::Bool | TypeKind::Float { .. } | TypeKind::Matrix { .. })
}

/// Calls `source(to, from)` for what instructions do. A variable stands for its contents, and `None` for any value.
fn connect(globals: &Globals, function: &Function, mut source: impl FnMut(Value, Option<Value>)) {
    use spv::Op::*;
    let roots = chain_roots(function);
    let root = |pointer: Value| *roots.get(&pointer).unwrap_or(&pointer);
    let ty = |value: Value| function.locals.type_of(globals, value);
    let is_pointer = |value: &Value| globals.storage_class(ty(*value)).is_some();
    // A pointer that is not a chain into a variable holds any value, and so does a variable that one may point to.
    function.params.iter().filter(|param| is_pointer(param)).for_each(|&param| source(param, None));
    let mut escaped = Vec::new();
    let mut visit = |inst: &Inst, escaped: &mut Vec<Value>| match (inst.result(), inst.value(0), inst.value(1)) {
        _ if inst.op.is_access_chain() || inst.is_lifetime_marker() => {}
        (Some(result), Some(pointer), _) if inst.is(Load) => {
            source(result, Some(root(pointer)).filter(|_| !is_pointer(&result)))
        }
        (_, Some(pointer), Some(value)) if inst.is(Store) => {
            escaped.push(value);
            if may_hold(globals, ty(value)) {
                source(root(pointer), Some(value));
            }
        }
        (result, ..) => {
            escaped.extend(inst.values().chain(inst.results.iter().copied()).filter(is_pointer));
            let moves = [CopyObject, CopyLogical, Select, CompositeConstruct, CompositeExtract, CompositeInsert];
            match result {
                Some(result) if moves.iter().any(|&op| inst.is(op)) => {
                    inst.values()
                        .filter(|&value| may_hold(globals, ty(value)))
                        .for_each(|value| source(result, Some(value)));
                }
                Some(result) if !inst.op.is_call() => source(result, None),
                _ => {}
            }
        }
    };
    function.body.each_region(&mut |region| {
        escaped.extend(&region.end.values);
        for node in &region.nodes {
            match node {
                Node::Inst(inst) => visit(inst, &mut escaped),
                Node::Construct(construct) => escaped
                    .extend(construct.head.uses().iter().chain(&construct.results).chain(construct.head.params())),
            }
        }
    });
    escaped.into_iter().filter(is_pointer).for_each(|pointer| source(root(pointer), None));
}
