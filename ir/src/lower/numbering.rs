//! Gives each function that has a signature its pointer value, and turns addresses into those numbers.
//!
//! The values depend only on the module and its libraries. Those of one signature are consecutive, apart from
//! values that the shader chose, which keeps dispatch dense.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::{Error, FuncId, Global, Module, Operand, Result, Type, limits, spv};

/// Gives the values, and leaves the addresses as they are.
pub fn assign(module: &mut Module) -> Result<()> {
    let mut chosen: FxHashMap<u32, FuncId> = FxHashMap::default();
    let mut by_signature: IndexMap<Type, Vec<FuncId>> = IndexMap::new();
    for (id, function) in module.functions.iter() {
        match (function.signature, function.address) {
            (Some(signature), None) => by_signature.entry(signature).or_default().push(id),
            (_, Some(address)) => {
                if let Some(other) = chosen.insert(address, id) {
                    let (other, name) = (&module.functions[other].name, &function.name);
                    return Err(Error::invalid(format!(
                        "`{other}` and `{name}` both have the pointer value {address}"
                    )));
                }
            }
            (None, None) => {}
        }
    }
    let free = (1..).filter(|address| !chosen.contains_key(address) && !limits::RESERVED_POINTERS.contains(address));
    for (id, address) in by_signature.into_values().flatten().zip(free) {
        module.functions[id].address = Some(address);
    }
    Ok(())
}

pub fn run(module: &mut Module) -> Result<()> {
    assign(module)?;
    let addresses = module.globals.iter().filter(|(_, global)| global.op == spv::Op::ConstantFunctionPointerINTEL);
    for (id, global) in addresses.map(|(id, global)| (id, global.clone())).collect::<Vec<_>>() {
        let function = global.operands.first().and_then(|operand| module.functions.get(operand.function()?));
        let address = function.and_then(|function| function.address).unwrap_or(0);
        let is_wide = global.ty.and_then(|ty| module.globals.width(ty)) == Some(64);
        let words = [address].into_iter().chain(is_wide.then_some(0)).map(Operand::Literal);
        module.globals.replace(id, Global::new(spv::Op::Constant, global.ty, words));
    }
    Ok(())
}

/// Each function's name and pointer value.
pub fn values(module: &Module) -> Vec<(String, u32)> {
    module.functions.iter().filter_map(|(_, function)| Some((function.name.clone(), function.address?))).collect()
}
