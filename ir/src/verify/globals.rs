//! The rules for globals, decorations and entry points.

use rustc_hash::FxHashMap;

use super::{Types, require, syntax};
use crate::grammar::{self, OperandKind};
use crate::{EntryPoint, Error, Global, GlobalId, Meta, Module, Op, Operand, Result, Type, TypeKind, limits, spv};

pub(super) fn check(module: &Module, types: Types<'_>) -> Result<()> {
    let mut depths = Vec::with_capacity(module.globals.len());
    for (id, global) in module.globals.iter() {
        let place = |error: Error| match &global.meta.name {
            Some(name) => error.at(format_args!("Op{:?} `{name}`", global.op)),
            None => error.at(format_args!("Op{:?}", global.op)),
        };
        depths.push(check_references(module, id, global, &depths).map_err(place)?);
        if grammar::is_type(global.op) { check_type(types, Type(id)) } else { check_value(module, types, global) }
            .map_err(place)?;
    }
    let mut addresses = FxHashMap::default();
    for (_, function) in module.functions.iter() {
        let Some(address) = function.address else { continue };
        require!(address != 0, "`{}` has the pointer value 0, which is null", function.name);
        if let Some(other) = addresses.insert(address, &function.name) {
            return Err(Error::invalid(format!(
                "`{other}` and `{}` both have the pointer value {address}",
                function.name
            )));
        }
    }
    for (op, operands) in &module.carried {
        operands.iter().try_for_each(|&operand| check_operand(module, operand))?;
        require!(!grammar::result_words(*op).1, "Op{op:?} has a result, so it cannot be carried");
        syntax::check_operands(grammar::operands(Op::Spv(*op)), operands)?;
    }
    let place = |entry: &EntryPoint, error: Error| error.at(format_args!("entry point `{}`", entry.name));
    module.entry_points.iter().try_for_each(|entry| check_entry(module, entry).map_err(|error| place(entry, error)))
}

/// An operand that is not in a function, or is no local value.
pub fn check_operand(module: &Module, operand: Operand) -> Result<()> {
    let is_type = operand.global().map(|id| grammar::is_type(module.globals[id].op));
    match operand {
        Operand::Value(_) => require!(is_type == Some(false), "a type or a local value stands for a global value"),
        Operand::Type(_) => require!(is_type == Some(true), "a value stands for a type"),
        Operand::Function(id) => require!(module.functions.get(id).is_some(), "a function does not exist"),
        Operand::Literal(_) => {}
    }
    Ok(())
}

pub fn check_meta(module: &Module, meta: &Meta) -> Result<()> {
    meta.decorations.iter().try_for_each(|decoration| {
        decoration.operands.iter().try_for_each(|&operand| check_operand(module, operand))?;
        check_parameters(OperandKind::Decoration, decoration.kind as u32, &decoration.operands)
            .map_err(|error| Error::invalid(format!("decoration {:?}: {}", decoration.kind, error.cause)))
    })
}

/// The grammar tables do not say which parameters repeat, so only those that they list are checked.
fn check_parameters(kind: OperandKind, word: u32, operands: &[Operand]) -> Result<()> {
    syntax::consume(&grammar::parameters(kind, word).unwrap_or_default(), &mut &*operands)
}

/// Gives the global's depth.
fn check_references(module: &Module, id: GlobalId, global: &Global, depths: &[u32]) -> Result<u32> {
    check_meta(module, &global.meta)?;
    let mut depth = 0;
    for operand in global.ty.map(Operand::Type).into_iter().chain(global.operands.iter().copied()) {
        if !matches!(operand, Operand::Function(_)) {
            check_operand(module, operand)?;
        }
        match operand.global() {
            Some(other) if other < id => depth = depth.max(depths[other.index()] + 1),
            // A kernel's initializers may form cycles.
            Some(_) if global.op == spv::Op::Variable && module.capabilities.contains(&spv::Capability::Kernel) => {}
            Some(_) => require!(global.op == spv::Op::TypePointer, "it names a global that is not yet declared"),
            None => {}
        }
    }
    // Debug information forms long chains, which nothing walks recursively.
    if matches!(global.op, spv::Op::ExtInst | spv::Op::ExtInstWithForwardRefsKHR) {
        depth = 0;
    }
    if depth > limits::TYPE_NESTING {
        return Err(Error::limit(format!("types or constants nest deeper than the limit of {}", limits::TYPE_NESTING)));
    }
    let has_result = grammar::result_words(global.op);
    require!(has_result == (global.ty.is_some(), true), "its result or its result type is missing or extra");
    syntax::check_operands(grammar::operands(Op::Spv(global.op)), &global.operands)?;
    Ok(depth)
}

/// Whether a variable or a composite can hold it.
pub(super) fn is_data(types: Types<'_>, ty: Type) -> bool {
    !matches!(types.globals.kind(ty), TypeKind::Void | TypeKind::Function)
}

fn check_type(types: Types<'_>, ty: Type) -> Result<()> {
    use spv::Op::*;
    let (globals, global) = (types.globals, &types.globals[ty]);
    let all_types = global.operands.iter().all(|operand| operand.ty().is_some());
    let member_count = if global.op == TypeStruct { global.operands.len() } else { 0 };
    let mut decorated = global.meta.decorations.iter().filter_map(|decoration| decoration.member);
    require!(decorated.all(|member| (member as usize) < member_count), "a decoration names a member that it lacks");
    match globals.kind(ty) {
        TypeKind::Int { width: width @ 65.., .. } => {
            return Err(Error::unsupported(format!("integers of {width} bits are not supported")));
        }
        TypeKind::Int { width, .. } => require!(width > 0, "an integer has no bits"),
        TypeKind::Float { width } => require!(matches!(width, 16 | 32 | 64), "a float has {width} bits"),
        TypeKind::Vector { element, count } => {
            let is_scalar = globals.width(element).is_some() || globals.kind(element) == TypeKind::Other;
            require!(is_scalar, "a vector's elements are not scalars");
            require!((1..=1024).contains(&count), "a vector has {count} elements");
        }
        TypeKind::Matrix { column, count } => {
            let is_vector = globals.scalar_type(column) != column;
            require!(is_vector && (2..=4).contains(&count), "a matrix needs two to four vectors as its columns");
        }
        TypeKind::Array { element, length } => {
            require!(is_data(types, element), "an array's elements are not data");
            let declared = globals.get(length).filter(|length| syntax::is_constant(length.op));
            let is_integer = declared.and_then(|length| length.ty).is_some_and(|ty| types.is_int(ty));
            require!(is_integer, "an array's length is not an integer constant");
            require!(types.physical || globals.bits(length) != Some(0), "an array's length is 0");
        }
        TypeKind::RuntimeArray { element } => require!(is_data(types, element), "an array's elements are not data"),
        TypeKind::Struct => {
            require!(all_types && globals.members(ty).all(|ty| is_data(types, ty)), "a member is not data")
        }
        TypeKind::Function => {
            let result = globals.members(ty).next().map(|ty| globals.kind(ty));
            let params_fit = globals.members(ty).skip(1).all(|ty| is_data(types, ty));
            require!(
                all_types && params_fit && result != Some(TypeKind::Function),
                "a parameter or the result is not data"
            );
        }
        TypeKind::Pointer { pointee, .. } => {
            require!(globals.kind(pointee) != TypeKind::Function, "a function pointer is not spelled as an integer");
        }
        TypeKind::Other => require!(
            !matches!(global.op, TypeVector | TypeMatrix | TypeArray | TypeRuntimeArray | TypePointer),
            "the type's operands are of the wrong kinds"
        ),
        TypeKind::Void | TypeKind::Bool | TypeKind::Resource => {}
    }
    Ok(())
}

fn check_value(module: &Module, types: Types<'_>, global: &Global) -> Result<()> {
    use spv::Op::*;
    let (globals, ty) = (types.globals, global.ty.unwrap_or(Type::VOID));
    let type_of = |operand: &Operand| operand.value().and_then(|value| globals.get(value)?.ty).unwrap_or(Type::VOID);
    match global.op {
        ConstantTrue | ConstantFalse | SpecConstantTrue | SpecConstantFalse => types.expect("it", ty, Type::BOOL)?,
        Constant | SpecConstant if globals[ty].op == TypeFloat && types.is_foreign(ty) => {}
        Constant | SpecConstant => {
            let words =
                globals.width(ty).filter(|_| globals.kind(ty) != TypeKind::Bool).map(|width| width.div_ceil(32));
            let literals = global.operands.iter().all(|operand| operand.literal().is_some());
            require!(literals && words == Some(global.operands.len() as u32), "its words do not fit its type");
        }
        ConstantComposite | SpecConstantComposite => {
            super::composite::check_parts(types, ty, global.operands.iter().map(type_of))?;
        }
        ConstantNull | Undef => require!(globals.kind(ty) != TypeKind::Function, "its type is a function type"),
        ConstantFunctionPointerINTEL => {
            let [Operand::Function(id)] = global.operands[..] else {
                return Err(Error::invalid("it names no function"));
            };
            require!(types.is_int(ty) && globals.width(ty) >= Some(32), "it is not an integer of 32 or 64 bits");
            // Entries stay in the arena after their functions are removed.
            let function = module.functions.get(id);
            require!(function.is_none_or(|function| function.signature.is_some()), "its function has no signature");
        }
        SpecConstantOp => {
            let op = global.operands[0].literal().and_then(spv::Op::from_u32);
            let op = op.ok_or_else(|| Error::invalid("its opcode is unknown"))?;
            super::function::check_detached(types, op, ty, &global.operands[1..])?;
        }
        Variable => {
            let TypeKind::Pointer { class, pointee } = globals.kind(ty) else {
                return Err(Error::invalid("its type is not a pointer"));
            };
            require!(global.operands[0] == Operand::Literal(class as u32), "its storage class is not that of its type");
            require!(
                types.physical || class != spv::StorageClass::Function,
                "a Function variable lies outside a function"
            );
            require!(is_data(types, pointee), "it holds no data");
            global
                .operands
                .get(1)
                .map_or(Ok(()), |initial| types.expect("its initializer", type_of(initial), pointee))?;
        }
        String | ExtInstImport => {}
        op => require!(!syntax::is_replaced(op) && !is_executed(op), "this opcode cannot stand outside a function"),
    }
    Ok(())
}

/// The core instructions that compute a result at run time.
fn is_executed(op: spv::Op) -> bool {
    (spv::Op::ImageTexelPointer as u32..=spv::Op::PtrDiff as u32).contains(&(op as u32)) && !syntax::is_constant(op)
}

fn check_entry(module: &Module, entry: &EntryPoint) -> Result<()> {
    let function = module.functions.get(entry.function).filter(|function| !function.imported);
    let function = function.ok_or_else(|| Error::invalid("its function has no body"))?;
    require!(function.results.is_empty(), "its function returns a value");
    require!(function.params.is_empty() || entry.model == spv::ExecutionModel::Kernel, "its function has parameters");
    for &variable in &entry.interface {
        require!(
            module.globals.get(variable).is_some_and(Global::is_variable),
            "its interface lists what is no variable"
        );
    }
    entry.modes.iter().try_for_each(|mode| {
        mode.operands.iter().try_for_each(|&operand| check_operand(module, operand))?;
        check_parameters(OperandKind::ExecutionMode, mode.mode as u32, &mode.operands)
    })
}
