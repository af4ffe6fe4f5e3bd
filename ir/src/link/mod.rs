//! Links separately compiled libraries into a module.
//!
//! Needs: no pass run yet, and at best one entry point. Functions and variables meet by their linkage names, structs
//! by their shape, resources by set and binding, inputs and outputs by built-in or location, and specialization
//! constants by id. Each module keeps its own private and workgroup variables.

mod copy;
mod initializer;
mod symbols;

use rustc_hash::FxHashMap;

use crate::{Error, FuncId, Function, GlobalId, Globals, Module, Result, Value, spv};
use copy::Copier;
pub use symbols::{finish, linkage, set_linkage};

/// Call [`finish`] after the last library.
pub fn link(module: &mut Module, mut library: Module) -> Result<()> {
    merge_headers(module, &library)?;
    if copy::has_twin_types(&module.globals) {
        merge_twin_types(module)?;
    }
    // A function that writes the fragment's depth needs this mode on whichever entry point reaches it.
    let mut modes = library.entry_points.iter().flat_map(|entry| &entry.modes);
    let depth_replacing = modes.find(|mode| mode.mode == spv::ExecutionMode::DepthReplacing).cloned();
    let initializer = initializer::extract(&mut library)?;
    symbols::give_exports_pointers(&mut library);

    let (offered, wanted) = (used_globals(module), used_globals(&library));
    let mut ids = vec![FuncId::default(); library.functions.bound()];
    for id in library.functions.ids() {
        ids[id.index()] = module.functions.add(Function::default());
    }
    let mut copier = Copier::new(&mut module.globals, &library.globals, &ids, Some(&offered));
    copier.globals(&wanted)?;
    for (id, function) in library.functions.iter_mut() {
        copier.function(function);
        module.functions[ids[id.index()]] = std::mem::take(function);
    }

    if let Some(initializer) = initializer {
        initializer::run_first(module, ids[initializer.index()]);
    }
    for entry in module.entry_points.iter_mut().filter(|entry| entry.model == spv::ExecutionModel::Fragment) {
        entry.modes.extend(depth_replacing.clone().filter(|mode| !entry.modes.contains(mode)));
    }
    check_buffer_blocks(module)?;
    symbols::resolve(module)?;
    check_chosen_values(module)
}

fn merge_headers(module: &mut Module, library: &Module) -> Result<()> {
    use spv::AddressingModel::{Logical, PhysicalStorageBuffer64};
    let mismatch = |ours: &dyn std::fmt::Debug, theirs: &dyn std::fmt::Debug, what| {
        Error::invalid(format!("the module has the {ours:?} {what} model, but a library has {theirs:?}"))
    };
    module.addressing = match (module.addressing, library.addressing) {
        (ours, theirs) if ours == theirs => ours,
        (Logical, PhysicalStorageBuffer64) | (PhysicalStorageBuffer64, Logical) => PhysicalStorageBuffer64,
        (ours, theirs) => return Err(mismatch(&ours, &theirs, "addressing")),
    };
    if module.memory_model != library.memory_model {
        return Err(mismatch(&module.memory_model, &library.memory_model, "memory"));
    }
    module.version = module.version.max(library.version);
    module.capabilities.extend(&library.capabilities);
    module.extensions.extend(library.extensions.iter().cloned());
    Ok(())
}

/// Makes structs of one shape one type, so that a library's signatures match whichever of them a call names.
fn merge_twin_types(module: &mut Module) -> Result<()> {
    let old = std::mem::take(&mut module.globals);
    let ids: Vec<FuncId> = (0..module.functions.bound()).map(FuncId::new).collect();
    let mut copier = Copier::new(&mut module.globals, &old, &ids, None);
    copier.globals(&vec![true; old.len()])?;
    module.functions.iter_mut().for_each(|(_, function)| copier.function(function));
    for entry in &mut module.entry_points {
        entry.interface.iter_mut().for_each(|variable| *variable = copier.value(*variable));
        entry.modes.iter_mut().for_each(|mode| copier.operands(&mut mode.operands));
    }
    module.carried.iter_mut().for_each(|(_, operands)| copier.operands(operands));
    Ok(())
}

/// Marks what the functions, the entry points and the exports name, and all that those are made of.
fn used_globals(module: &Module) -> Vec<bool> {
    let mut pending: Vec<GlobalId> = vec![crate::Type::VOID.0];
    pending.extend(module.entry_points.iter().flat_map(|entry| &entry.interface).filter_map(|value| value.global()));
    for (id, global) in module.globals.iter() {
        if global.op == spv::Op::ConstantFunctionPointerINTEL || linkage(&global.meta).is_some() {
            pending.push(id);
        }
    }
    for (_, function) in module.functions.iter() {
        push_globals(&module.globals, function, &mut pending);
    }
    let mut used = vec![false; module.globals.len()];
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut used[id.index()], true) {
            let global = &module.globals[id];
            let decorations = global.meta.decorations.iter().flat_map(|decoration| &decoration.operands);
            pending.extend(global.operands.iter().chain(decorations).filter_map(|operand| operand.global()));
            pending.extend(global.ty.map(|ty| ty.0));
        }
    }
    used
}

fn push_globals(globals: &Globals, function: &Function, found: &mut Vec<GlobalId>) {
    found.extend(function.signature.iter().chain(&function.results).map(|ty| ty.0));
    for value in (0..function.locals.len()).map(Value::from_local) {
        found.push(function.locals.type_of(globals, value).0);
        let decorations = function.locals.meta(value).into_iter().flat_map(|meta| &meta.decorations);
        found.extend(decorations.flat_map(|decoration| &decoration.operands).filter_map(|operand| operand.global()));
    }
    function.body.each_use(&mut |value| found.extend(value.global()));
    function.body.each_inst(|inst| {
        found.extend(inst.operands.iter().filter_map(|operand| Some(operand.ty()?.0)));
        if let crate::Op::CallIndirect { targets, .. } = inst.op {
            found.push(globals[targets].signature.0);
        }
    });
}

fn check_buffer_blocks(module: &Module) -> Result<()> {
    let has_old_block = || module.globals.iter().any(|(_, global)| global.meta.has(spv::Decoration::BufferBlock));
    if module.version >= 0x0001_0400 && has_old_block() {
        return Err(Error::unsupported(
            "one linked module has storage buffers in the form of SPIR-V before 1.3, and another is 1.4 or later: \
             compile them for the same target environment",
        ));
    }
    Ok(())
}

fn check_chosen_values(module: &Module) -> Result<()> {
    let mut owners = FxHashMap::default();
    for (_, function) in module.functions.iter() {
        let Some(value) = function.address else { continue };
        if let Some(first) = owners.insert(value, &function.name) {
            let cause = format!("`{first}` and `{}` both choose the pointer value {value}", function.name);
            return Err(Error::invalid(cause));
        }
    }
    Ok(())
}
