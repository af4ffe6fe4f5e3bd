//! Drops a library's entry points, but keeps the initial values of its globals, which glslang stores in `main`.

use rustc_hash::FxHashSet;

use crate::ops::{self, Effects};
use crate::{
    CallFlags, Error, FuncId, Function, Globals, Inst, Jump, Location, Module, Node, Op, Operand, Region, Result,
    Value, spv,
};

/// Leaves only what other modules can reach. Gives a function that must run first, if the entry point sets private
/// variables or declares the stack.
pub fn extract(library: &mut Module) -> Result<Option<FuncId>> {
    let entries: Vec<FuncId> = library.entry_points.drain(..).map(|entry| entry.function).collect();
    let is_offered = |function: &Function| function.signature.is_some() || super::linkage(&function.meta).is_some();
    let mut roots: Vec<FuncId> =
        library.functions.iter().filter(|(_, function)| is_offered(function)).map(|(id, _)| id).collect();
    for operand in library.globals.iter().flat_map(|(_, global)| &global.operands) {
        if let &Operand::Function(id) = operand {
            roots.push(id);
        }
    }
    let mut kept = reachable(library, roots);
    let needed = private_variables(library, &kept);

    let (mut initializer, mut declarations) = (None, Vec::new());
    for entry in entries {
        library.functions[entry].body.each_inst(|inst| {
            declarations.extend(matches!(inst.op, Op::DeclareStack { .. }).then(|| Node::Inst(inst.clone())));
        });
        let reached = reachable(library, vec![entry]);
        if private_variables(library, &reached).is_disjoint(&needed) {
            continue;
        }
        let is_plain = |&id: &FuncId| only_initializes(&library.globals, &library.functions[id]);
        if initializer.replace(entry).is_some() || !reached.iter().all(is_plain) {
            return Err(Error::unsupported(
                "a library's entry point uses the library's global variables and has other effects too, \
                 so their initial values cannot be told from its work: leave its `main` empty",
            ));
        }
        kept.extend(reached);
    }
    for id in library.functions.ids().into_iter().filter(|id| !kept.contains(id)) {
        library.functions.remove(id);
    }
    if !declarations.is_empty() && initializer.is_none() {
        let body = Region { nodes: declarations, end: Jump::Return.into() };
        initializer = Some(library.functions.add(Function { body, ..Function::default() }));
    }
    Ok(initializer)
}

pub fn run_first(module: &mut Module, initializer: FuncId) {
    let op = Op::Call { callee: initializer, flags: CallFlags::empty() };
    let call = Inst { op, results: Default::default(), operands: Default::default(), location: Location::default() };
    for entry in &module.entry_points {
        module.functions[entry.function].body.nodes.insert(0, Node::Inst(call.clone()));
    }
}

/// By direct calls.
pub fn reachable(module: &Module, mut pending: Vec<FuncId>) -> FxHashSet<FuncId> {
    let mut reached = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if reached.insert(id) {
            module.functions[id].body.each_inst(|inst| pending.extend(module.callees(inst)));
        }
    }
    reached
}

fn private_variables(module: &Module, functions: &FxHashSet<FuncId>) -> FxHashSet<Value> {
    let mut found = FxHashSet::default();
    for &id in functions {
        module.functions[id].body.each_use(&mut |value| {
            let class = module.globals.get(value).and_then(|global| module.globals.storage_class(global.ty?));
            if class == Some(spv::StorageClass::Private) {
                found.insert(value);
            }
        });
    }
    found
}

fn only_initializes(globals: &Globals, function: &Function) -> bool {
    use spv::StorageClass::{Function as Local, Private};
    let class = |pointer: Option<Value>| globals.storage_class(function.locals.type_of(globals, pointer?));
    let has_effect = |inst: &Inst| match inst.op {
        Op::Call { .. } | Op::DeclareStack { .. } => false,
        Op::Spv(spv::Op::Store) => !matches!(class(inst.value(0)), Some(Local | Private)),
        _ => !Effects::READS.contains(ops::effects(globals, inst)),
    };
    !function.body.any_inst(has_effect) && !function.body.any_jump(|jump| matches!(jump, Jump::Stop(_)))
}
