//! Joins imports to exports by name.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Decoration, Error, FuncId, Function, Global, Meta, Module, Op, Operand, Result, Type, Value, grammar, spv,
};

/// The name by which other modules know a function or a variable.
pub fn linkage(meta: &Meta) -> Option<(String, spv::LinkageType)> {
    let operands = &meta.find(None, spv::Decoration::LinkageAttributes)?.operands;
    Some((grammar::operand_string(operands), spv::LinkageType::from_u32(operands.last()?.literal()?)?))
}

/// The linkage name is also the one that the host's queries take.
pub fn set_linkage(function: &mut Function, name: &str, kind: spv::LinkageType) {
    let words: Vec<u32> = grammar::string_words(name).chain([kind as u32]).collect();
    function.meta.remove(spv::Decoration::LinkageAttributes);
    function.meta.decorations.push(Decoration::new(spv::Decoration::LinkageAttributes, &words));
    function.name = name.to_owned();
}

/// Lets a host put what a shader library exports into a table. A kernel exports every function that is not static.
pub fn give_exports_pointers(library: &mut Module) {
    if library.capabilities.contains(&spv::Capability::Kernel) {
        return;
    }
    for id in library.functions.ids() {
        if let Some((name, spv::LinkageType::Export)) = linkage(&library.functions[id].meta) {
            let declared = library.declared_type(id);
            library.functions[id].signature.get_or_insert(declared);
            library.functions[id].name = name;
        }
    }
}

/// For each import, and each repeat of a `LinkOnceODR` definition, the definition that stands for it.
fn definitions<'a, T: Copy + Eq + std::hash::Hash>(
    entities: impl Iterator<Item = (T, &'a Meta)>,
) -> Result<IndexMap<T, T>> {
    use spv::LinkageType::{Export, Import};
    let symbols: Vec<_> = entities.filter_map(|(id, meta)| Some((id, linkage(meta)?))).collect();
    let mut defined = FxHashMap::default();
    for (id, (name, kind)) in symbols.iter().filter(|(_, (_, kind))| *kind != Import) {
        let &mut (first, first_kind) = defined.entry(name).or_insert((*id, *kind));
        if first != *id && (*kind, first_kind) == (Export, Export) {
            return Err(Error::invalid(format!("`{name}` is exported twice")));
        }
    }
    let pairs = symbols.iter().filter_map(|(id, (name, _))| Some((*id, defined.get(name)?.0)));
    Ok(pairs.filter(|(id, definition)| id != definition).collect())
}

pub fn resolve(module: &mut Module) -> Result<()> {
    let functions = definitions(module.functions.iter().map(|(id, function)| (id, &function.meta)))?;
    let mut values = resolve_variables(module)?;
    let mut called = FxHashSet::default();
    for (_, function) in module.functions.iter() {
        function.body.each_inst(|inst| called.extend(module.callees(inst).iter().copied()));
    }
    for (&import, &definition) in &functions {
        check_import(module, import, definition, called.contains(&import))?;
    }
    let is_address = |global: &Global| global.op == spv::Op::ConstantFunctionPointerINTEL;
    let addresses = module.globals.iter().filter(|(_, global)| is_address(global));
    for (id, global) in addresses.map(|(id, global)| (id, global.clone())).collect::<Vec<_>>() {
        let ([Operand::Function(import)], Some(ty)) = (&global.operands[..], global.ty) else { continue };
        let Some(&definition) = functions.get(import) else { continue };
        let declared = module.declared_type(definition);
        module.functions[definition].signature.get_or_insert(declared);
        module.globals.replace(id, Global::new(global.op, global.ty, [Operand::Function(definition)]));
        values.insert(id.into(), module.globals.address_of(ty, definition));
    }
    for &import in functions.keys() {
        module.functions.remove(import);
    }
    for (_, function) in module.functions.iter_mut() {
        function.body.each_use_mut(&mut |value| *value = values.get(value).copied().unwrap_or(*value));
        function.body.each_inst_mut(|inst| {
            if let Op::Call { callee, .. } = &mut inst.op {
                *callee = functions.get(callee).copied().unwrap_or(*callee);
            }
        });
    }
    for entry in &mut module.entry_points {
        entry.interface.retain(|variable| !values.contains_key(variable));
    }
    Ok(())
}

fn resolve_variables(module: &mut Module) -> Result<FxHashMap<Value, Value>> {
    let globals = &mut module.globals;
    let variables = definitions(globals.iter().map(|(id, global)| (id, &global.meta)))?;
    let is_replaced = |operand: &Operand| operand.global().is_some_and(|id| variables.contains_key(&id));
    if globals.iter().any(|(_, global)| global.operands.iter().any(is_replaced)) {
        return Err(Error::unsupported("a constant or an initial value names an imported variable"));
    }
    for (&import, &definition) in &variables {
        let mut unused = globals[import].clone();
        if unused.ty != globals[definition].ty {
            let name = linkage(&unused.meta).map(|(name, _)| name).unwrap_or_default();
            return Err(Error::invalid(format!("the variable `{name}` is imported with another type than it has")));
        }
        unused.meta.remove(spv::Decoration::LinkageAttributes);
        globals.replace(import, unused);
    }
    Ok(variables.iter().map(|(&import, &definition)| (import.into(), definition.into())).collect())
}

/// An import of which only the address is taken may not know its type, and is then a `void()`.
fn check_import(module: &mut Module, import: FuncId, definition: FuncId, is_called: bool) -> Result<()> {
    let (declared, actual) = (module.declared_type(import), module.declared_type(definition));
    if declared == actual || module.globals.members(declared).eq([Type::VOID]) && !is_called {
        return Ok(());
    }
    let [declared, actual] = [declared, actual].map(|signature| module.globals.signature_name(signature));
    let name = &module.functions[definition].name;
    Err(Error::invalid(format!("`{name}` is imported as {declared}, but exported as {actual}")))
}

/// Refuses a function that is needed and still imported, and removes what Vulkan does not allow of linkage.
pub fn finish(module: &mut Module) -> Result<()> {
    let mut roots: Vec<FuncId> = module.entry_points.iter().map(|entry| entry.function).collect();
    for operand in module.globals.iter().flat_map(|(_, global)| &global.operands) {
        if let &Operand::Function(id) = operand {
            roots.extend(module.functions.get(id).map(|_| id));
        }
    }
    roots.extend(module.functions.iter().filter(|(_, f)| f.signature.is_some() && !f.imported).map(|(id, _)| id));
    let has_imports = module.functions.iter().any(|(_, function)| function.imported);
    if has_imports {
        let needed = super::initializer::reachable(module, roots);
        for id in module.functions.ids() {
            let function = &module.functions[id];
            if !needed.contains(&id) {
                module.functions.remove(id);
            } else if function.imported {
                let name = linkage(&function.meta).map_or(function.name.clone(), |(name, _)| name);
                return Err(Error::invalid(format!("`{name}` is imported, and no linked library exports it")));
            }
        }
    }
    module.functions.iter_mut().for_each(|(_, function)| function.meta.remove(spv::Decoration::LinkageAttributes));
    let is_defined = |global: &Global| linkage(&global.meta).is_some_and(|(_, kind)| kind != spv::LinkageType::Import);
    let defined = module.globals.iter().filter(|(_, global)| is_defined(global));
    for (id, mut global) in defined.map(|(id, global)| (id, global.clone())).collect::<Vec<_>>() {
        global.meta.remove(spv::Decoration::LinkageAttributes);
        module.globals.replace(id, global);
    }
    module.capabilities.shift_remove(&spv::Capability::Linkage);
    module.extensions.shift_remove("SPV_KHR_linkonce_odr");
    if module.capabilities.contains(&spv::Capability::Kernel) { Ok(()) } else { check_variables(module) }
}

/// A kernel imports its built-ins, and its own lowering decides about the rest.
fn check_variables(module: &Module) -> Result<()> {
    if module.globals.iter().all(|(_, global)| linkage(&global.meta).is_none()) {
        return Ok(());
    }
    let mut missing = None;
    for (_, function) in module.functions.iter() {
        function.body.each_use(&mut |value| {
            missing = missing.take().or_else(|| linkage(&module.globals.get(value)?.meta));
        });
    }
    missing.map_or(Ok(()), |(name, _)| {
        Err(Error::invalid(format!("the variable `{name}` is imported, and no linked library exports it")))
    })
}

impl Module {
    /// The type of a function, from its parameters and its result.
    pub fn declared_type(&mut self, id: FuncId) -> Type {
        let function = &self.functions[id];
        let params: Vec<Type> = function.params.iter().map(|&p| function.locals.type_of(&self.globals, p)).collect();
        self.globals.function_type(function.results.first().copied().unwrap_or(Type::VOID), params)
    }
}

impl crate::Globals {
    /// Such as `u32(&Ray, f32)`, for messages. GLSL passes every parameter that is not `const` by reference.
    pub fn signature_name(&self, signature: Type) -> String {
        let name = |ty| self.pointee(ty).map_or_else(|| self.type_name(ty), |to| format!("&{}", self.type_name(to)));
        let mut names = self.members(signature).map(name);
        format!("{}({})", names.next().unwrap_or_default(), names.collect::<Vec<_>>().join(", "))
    }
}
