//! Reads what `vkfp_cl.h` declares. Each of its macros is a call of an undefined function, `vkfp_vVERSION_WHAT`.

use std::string::String;

use rustc_hash::FxHashMap;
use vkfp_ir::spv::Op::*;
use vkfp_ir::{Error, FuncId, Globals, Inst, Module, Op, Operand, Result, Value};

use crate::markers::{self, VERSION};

const PREFIX: &str = "vkfp_v";

pub fn resolve(module: &mut Module) -> Result<()> {
    let declared =
        module.functions.iter().filter(|(_, it)| it.imported && it.signature.is_none() && it.name.starts_with(PREFIX));
    let names: FxHashMap<FuncId, String> = declared.map(|(id, function)| (id, function.name.clone())).collect();
    if names.is_empty() {
        return Ok(());
    }
    let marker = |inst: &Inst| names.get(&inst.named_functions().next()?);
    let (mut choices, mut outcome) = (Vec::new(), Ok(()));
    for (_, function) in module.functions.iter_mut() {
        let mut cast_from = FxHashMap::default();
        function.body.each_inst_mut(|inst| {
            let Some(name) = marker(inst) else {
                let is_cast =
                    [Bitcast, CopyObject, PtrCastToGeneric, ConvertPtrToU, ConvertUToPtr].iter().any(|&op| inst.is(op));
                return cast_from.extend(inst.result().zip(inst.value(0)).filter(|_| is_cast));
            };
            let operands: Vec<Value> = inst.values().collect();
            let is_number = |value: Value| module.globals.bits(value).is_some();
            let cause = match (name.strip_prefix(&format!("{PREFIX}{VERSION}_")), &operands[..]) {
                (Some(what @ ("max_depth" | "stack_size")), &[amount]) if is_number(amount) => {
                    return inst.op = Op::DeclareStack { in_bytes: what == "stack_size" };
                }
                (Some("pointer_value"), &[address, number]) => match addressed(&module.globals, &cast_from, address) {
                    Some(function) => {
                        choices.push((function, number));
                        return inst.operands.clear();
                    }
                    None => "VKFP_POINTER_VALUE takes the name of a function".to_owned(),
                },
                (Some(_), _) => format!("the marker `{name}` is unknown, or its operand is not a constant"),
                (None, _) => format!(
                    "the marker `{name}` is not of version {VERSION}: compile with the headers that came with this vkfp"
                ),
            };
            outcome = Err(Error::invalid(cause).at(module.globals.place(inst.location)));
        });
        function.body.each_region_mut(&mut |region| region.nodes.retain(|node| node.inst().and_then(marker).is_none()));
    }
    outcome?;
    names.keys().for_each(|&id| drop(module.functions.remove(id)));
    choices.into_iter().try_for_each(|(function, number)| markers::choose(module, function, Some(number)))
}

/// The function whose address a value is, through any casts.
fn addressed(globals: &Globals, cast_from: &FxHashMap<Value, Value>, address: Value) -> Option<FuncId> {
    let source = |value: &Value| match globals.get(*value).map(|global| (global.op, &global.operands[..])) {
        Some((SpecConstantOp, &[_, Operand::Value(from)])) => Some(from),
        _ => cast_from.get(value).copied(),
    };
    let origin = std::iter::successors(Some(address), source).take(16).last()?;
    globals.get(origin)?.operands.first()?.function()
}
