//! What markers say about a function: its pointer value, and its name among modules.

use rustc_hash::FxHashMap;
use vkfp_ir::limits::RESERVED_POINTERS;
use vkfp_ir::{Error, FuncId, Function, Globals, Module, Operand, Result, Value, grammar, link, spv};

use super::format::Marker;

/// The declaration that each `OpString` of an `ImportAddress` marker stands for.
pub type Imports = FxHashMap<Value, FuncId>;

/// Follows the markers that name a function by its address, as Slang's do.
pub fn apply(module: &mut Module) -> Result<Imports> {
    let mut calls = Vec::new();
    for (_, function) in module.functions.iter() {
        function.body.each_inst(|inst| calls.extend(inst.is(spv::Op::FunctionPointerCallINTEL).then(|| inst.clone())));
    }
    let mut imports = Imports::default();
    for inst in calls {
        let refusal = |cause| Error::invalid(cause).at(module.globals.place(inst.location));
        let function = inst.value(2).and_then(|address| addressed_function(&module.globals, address));
        let function = function.ok_or_else(|| refusal("a marker needs the constant address of a function"));
        let name = inst.value(1).and_then(|name| Some((name, module.globals.get(name)?)));
        let name = name.filter(|(_, global)| global.op == spv::Op::String);
        let name = name.map(|(value, global)| (value, grammar::operand_string(&global.operands)));
        let name = name.ok_or_else(|| refusal("the name of an import or export must be a string literal"));
        match Marker::of(&module.globals, &inst)? {
            Some(Marker::Choose) => choose(module, function?, inst.value(1))?,
            Some(Marker::ExportAddress) => export(module, function?, &name?.1)?,
            Some(Marker::ImportAddress) => {
                let (string, name) = name?;
                imports.entry(string).or_insert_with(|| import(module, Function::default(), &name));
            }
            _ => {}
        }
    }
    Ok(imports)
}

/// `stub` gives the parameters, where they are known.
pub fn import(module: &mut Module, mut stub: Function, name: &str) -> FuncId {
    stub.locals.variables.clear();
    link::set_linkage(&mut stub, name, spv::LinkageType::Import);
    module.functions.add(Function { imported: true, body: Default::default(), ..stub })
}

pub fn export(module: &mut Module, id: FuncId, name: &str) -> Result<()> {
    let function = &mut module.functions[id];
    if let Some((first, _)) = link::linkage(&function.meta).filter(|(first, _)| function.imported || first != name) {
        return Err(Error::invalid(format!("`{name}` cannot be exported: it is already linked as `{first}`")));
    }
    link::set_linkage(function, name, spv::LinkageType::Export);
    take_address(module, id);
    Ok(())
}

pub fn addressed_function(globals: &Globals, value: Value) -> Option<FuncId> {
    let global = globals.get(value).filter(|global| global.op == spv::Op::ConstantFunctionPointerINTEL)?;
    if let [Operand::Function(function)] = global.operands[..] { Some(function) } else { None }
}

pub fn take_address(module: &mut Module, id: FuncId) {
    let declared = module.declared_type(id);
    module.functions[id].signature.get_or_insert(declared);
}

pub fn choose(module: &mut Module, id: FuncId, number: Option<Value>) -> Result<()> {
    take_address(module, id);
    let number = number.and_then(|number| u32::try_from(module.globals.bits(number)?).ok());
    let function = &mut module.functions[id];
    let cause = match number {
        _ if function.imported => "can be chosen only by the module that defines it".to_owned(),
        None => "must be a 32-bit constant that no specialization changes".to_owned(),
        Some(0) => "cannot be 0, which is null".to_owned(),
        Some(number) if RESERVED_POINTERS.contains(&number) => format!("cannot be {number:#x}, which is reserved"),
        Some(number) if *function.address.get_or_insert(number) != number => "is chosen twice".to_owned(),
        Some(_) => return Ok(()),
    };
    Err(Error::invalid(format!("the pointer value of `{}` {cause}", function.name)))
}
