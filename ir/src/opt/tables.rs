//! Turns a variable that only ever receives constants, each always in the same place, into a constant table.
//!
//! A load before the store is undefined, so it may as well see the constant. The table is a Private variable with
//! an initializer and the `NonWritable` decoration, which folding and `find_targets` read through.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::analysis::chain_roots;
use crate::{Decoration, FuncId, Function, Globals, Inst, Meta, Module, Node, Type, TypeKind, Value, spv};

/// The most parts of a table that is filled piece by piece.
const MOST_PARTS: u32 = 1 << 14;

/// A variable, with its function if it has one.
type Variable = (Option<FuncId>, Value);

/// Returns the functions that changed.
pub fn run(module: &mut Module) -> Vec<FuncId> {
    let mut found: IndexMap<Variable, Option<Contents>> = IndexMap::new();
    for (id, global) in module.globals.iter().filter(|(_, global)| global.op == spv::Op::Variable) {
        let is_private = global.ty.and_then(|ty| module.globals.storage_class(ty)) == Some(spv::StorageClass::Private);
        let initial = global.operands.get(1).and_then(|initial| initial.value());
        if is_private
            && module.globals.constant_contents(id.into()).is_none()
            && initial.is_none_or(|value| module.globals.is_constant(value))
        {
            found.insert((None, id.into()), Some(initial.map_or(Contents::Unknown, Contents::Whole)));
        }
    }
    for (id, function) in module.functions.iter() {
        found.extend(function.locals.variables.iter().map(|&variable| ((Some(id), variable), Some(Contents::Unknown))));
        gather(&module.globals, id, function, &mut found);
    }
    let mut tables = FxHashMap::default();
    for ((owner, variable), contents) in found {
        let Some(contents) = contents.filter(|contents| !matches!(contents, Contents::Unknown)) else { continue };
        let (ty, name) = match (owner.map(|id| &module.functions[id].locals), module.globals.get(variable)) {
            (Some(locals), _) => {
                (Some(locals.type_of(&module.globals, variable)), locals.name(variable).map(str::to_owned))
            }
            (None, global) => (global.and_then(|global| global.ty), global.and_then(|global| global.meta.name.clone())),
        };
        let Some(ty) = ty.and_then(|ty| module.globals.pointee(ty)) else { continue };
        if let Some(initial) = contents.constant(&mut module.globals, ty) {
            let meta = Meta { name, ..Meta::decorated([Decoration::new(spv::Decoration::NonWritable, &[])]) };
            tables.insert(
                (owner, variable),
                module.globals.variable(spv::StorageClass::Private, ty, Some(initial), meta),
            );
        }
    }
    let mut changed = Vec::new();
    for (id, function) in module.functions.iter_mut().filter(|_| !tables.is_empty()) {
        let table = |root: Value| tables.get(&(root.local().map(|_| id), root)).copied();
        changed.extend(redirect(&mut module.globals, function, table).then_some(id));
    }
    changed
}

enum Contents {
    Unknown,
    Whole(Value),
    Parts(BTreeMap<u32, Contents>),
}

impl Contents {
    /// `None` if this conflicts with what is there.
    fn store(&mut self, path: &[u32], value: Value) -> Option<()> {
        if let Self::Unknown = self {
            *self = if path.is_empty() { Self::Whole(value) } else { Self::Parts(BTreeMap::new()) };
        }
        match (self, path) {
            (Self::Whole(old), []) => (*old == value).then_some(()),
            (Self::Parts(parts), [index, rest @ ..]) => parts.entry(*index).or_insert(Self::Unknown).store(rest, value),
            _ => None,
        }
    }

    fn constant(&self, globals: &mut Globals, ty: Type) -> Option<Value> {
        match self {
            Self::Whole(value) => Some(*value),
            // A device address has no null constant.
            Self::Unknown => Some(globals.null(ty)).filter(|_| globals.width(ty).is_some()),
            Self::Parts(parts) => {
                let count = globals.part_count(ty).filter(|&count| count <= MOST_PARTS)?;
                let part = |index| {
                    let ty = globals.part_type(ty, index)?;
                    parts.get(&index).unwrap_or(&Self::Unknown).constant(globals, ty)
                };
                let parts: Vec<Value> = (0..count).map(part).collect::<Option<_>>()?;
                Some(globals.composite(ty, parts))
            }
        }
    }
}

fn gather(globals: &Globals, id: FuncId, function: &Function, found: &mut IndexMap<Variable, Option<Contents>>) {
    let (roots, definitions) = (chain_roots(function), function.definitions());
    let variable = |pointer: Value| {
        let root = *roots.get(&pointer).unwrap_or(&pointer);
        (root.local().map(|_| id), root)
    };
    // Folding has joined chains, so a constant path is a single one.
    let constant_store = |store: &Inst| {
        let (pointer, value) = (store.value(0)?, store.value(1).filter(|&value| globals.is_constant(value))?);
        let Some(chain) = pointer.local().and_then(|index| definitions[index]) else {
            return Some((Vec::new(), value));
        };
        let path = chain.values().skip(1).map(|index| u32::try_from(globals.bits(index)?).ok());
        Some((path.collect::<Option<Vec<u32>>>().filter(|_| chain.value(0) == Some(variable(pointer).1))?, value))
    };
    let mut access = |pointer: Value, store: Option<&Inst>| {
        let is_pointer = globals.storage_class(function.locals.type_of(globals, pointer)).is_some();
        if let Some(contents) = is_pointer.then(|| found.get_mut(&variable(pointer))).flatten() {
            let stored =
                store.and_then(constant_store).and_then(|(path, value)| contents.as_mut()?.store(&path, value));
            contents.take_if(|_| stored.is_none());
        }
    };
    function.body.each_region(&mut |region| {
        region.end.values.iter().for_each(|&value| access(value, None));
        for node in &region.nodes {
            match node {
                Node::Inst(inst)
                    if inst.op.is_access_chain() || inst.is(spv::Op::Load) || inst.is_lifetime_marker() => {}
                Node::Inst(inst) => {
                    inst.values().for_each(|value| access(value, Some(inst).filter(|inst| inst.is(spv::Op::Store))))
                }
                Node::Construct(construct) => construct.head.uses().iter().for_each(|&value| access(value, None)),
            }
        }
    });
}

/// Drops the stores to each variable that has a table, and loads from the table.
fn redirect(globals: &mut Globals, function: &mut Function, table: impl Fn(Value) -> Option<Value>) -> bool {
    let (roots, mut progress) = (chain_roots(function), false);
    function.body.each_region_mut(&mut |region| {
        region.nodes.retain_mut(|node| {
            let Node::Inst(inst) = node else { return true };
            let Some(pointer) = inst.value(0).filter(|pointer| table(*roots.get(pointer).unwrap_or(pointer)).is_some())
            else {
                return true;
            };
            progress = true;
            inst.operands[0] = table(pointer).unwrap_or(pointer).into();
            if let Some(chain) = inst.result().filter(|_| inst.op.is_access_chain())
                && let TypeKind::Pointer { pointee, .. } = globals.kind(function.locals.type_of(globals, chain))
            {
                function.locals.set_type(chain, globals.pointer_type(spv::StorageClass::Private, pointee));
            }
            inst.result().is_some()
        });
    });
    progress
}
