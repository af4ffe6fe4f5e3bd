//! The rules for making composites, taking them apart, copying and selecting.

use super::{Typed, Types, require};
use crate::{Error, Operand, Result, Type, TypeKind, spv};

pub(super) fn check(typed: Typed<'_>, op: spv::Op) -> Result<()> {
    use spv::Op::*;
    let (types, globals, result) = (typed.types, typed.types.globals, typed.result());
    let operands = &typed.inst.operands;
    let vector = |ty: Type| match globals.kind(ty) {
        TypeKind::Vector { element, count } => Ok((element, count)),
        _ => Err(Error::invalid(format!("{} is not a vector", globals.type_name(ty)))),
    };
    match op {
        CopyObject => types.expect("the operand", typed.operand(0), result),
        CopyLogical => logical_match(types, typed.operand(0), result, &mut Vec::new()),
        Select => {
            let condition = typed.operand(0);
            // The length of this kind of vector is a constant, which may not be known yet.
            let is_long = globals[condition].op == TypeVectorIdEXT;
            let fits = condition == Type::BOOL || is_long || vector(condition)? == (Type::BOOL, vector(result)?.1);
            require!(fits, "the condition is not a Boolean, or a vector of as many");
            (1..3).try_for_each(|n| types.expect("a choice", typed.operand(n), result))
        }
        CompositeConstruct if vector(result).is_ok() => {
            let (element, count) = vector(result)?;
            typed.operands().try_for_each(|ty| types.expect("a part", globals.scalar_type(ty), element))?;
            let given: u32 = typed.operands().map(|ty| vector(ty).map_or(1, |(_, count)| count)).sum();
            require!(given == count, "{given} elements are given for {count}");
            Ok(())
        }
        CompositeConstruct => check_parts(types, result, typed.operands()),
        CompositeExtract => {
            part(types, typed.operand(0), &operands[1..])?.map_or(Ok(()), |ty| types.expect("the result", result, ty))
        }
        CompositeInsert => {
            types.expect("the composite", typed.operand(1), result)?;
            part(types, result, &operands[2..])?.map_or(Ok(()), |ty| types.expect("the part", typed.operand(0), ty))
        }
        VectorExtractDynamic | VectorInsertDynamic | VectorShuffle
            if types.is_foreign(result) || types.is_foreign(typed.operand(0)) =>
        {
            Ok(())
        }
        VectorExtractDynamic => {
            require!(types.is_int(typed.operand(1)), "the index is not an integer");
            types.expect("the result", result, vector(typed.operand(0))?.0)
        }
        VectorInsertDynamic => {
            require!(types.is_int(typed.operand(2)), "the index is not an integer");
            types.expect("the vector", typed.operand(0), result)?;
            types.expect("the element", typed.operand(1), vector(result)?.0)
        }
        VectorShuffle => {
            let ((element, count), left, right) =
                (vector(result)?, vector(typed.operand(0))?, vector(typed.operand(1))?);
            [left.0, right.0].into_iter().try_for_each(|ty| types.expect("an element", ty, element))?;
            let mut picks = operands.iter().filter_map(|operand| operand.literal());
            let in_range = picks.all(|pick| pick == u32::MAX || pick < left.1 + right.1);
            require!(in_range && operands.len() - 2 == count as usize, "the components do not fit the vectors");
            Ok(())
        }
        _ => Ok(()),
    }
}

/// One value for each part of a composite.
pub(super) fn check_parts(types: Types<'_>, ty: Type, parts: impl Iterator<Item = Type>) -> Result<()> {
    let globals = types.globals;
    if globals.kind(ty) == TypeKind::Other {
        return Ok(());
    }
    let mut given = 0;
    for found in parts {
        globals.part_type(ty, given).map_or(Ok(()), |wanted| types.expect("a part", found, wanted))?;
        given += 1;
    }
    let is_open = matches!(globals.kind(ty), TypeKind::Array { length, .. } if globals.bits(length).is_none());
    require!(is_open || globals.part_count(ty) == Some(given), "{given} parts do not make {}", globals.type_name(ty));
    Ok(())
}

/// The type at a path of literals; `None` inside a type that only the driver understands.
fn part(types: Types<'_>, mut ty: Type, path: &[Operand]) -> Result<Option<Type>> {
    let globals = types.globals;
    require!(!path.is_empty(), "there is no index");
    for index in path.iter().filter_map(|index| index.literal()) {
        if globals.kind(ty) == TypeKind::Other {
            return Ok(None);
        }
        let part = globals.part_type(ty, index).filter(|_| globals.part_count(ty).is_none_or(|count| index < count));
        ty = part.ok_or_else(|| Error::invalid(format!("{} has no part {index}", globals.type_name(ty))))?;
    }
    Ok(Some(ty))
}

/// `seen` keeps the walk from visiting a shared type once for each path to it.
fn logical_match(types: Types<'_>, from: Type, to: Type, seen: &mut Vec<(Type, Type)>) -> Result<()> {
    let globals = types.globals;
    let aggregates =
        globals[from].op == globals[to].op && matches!(globals[to].op, spv::Op::TypeStruct | spv::Op::TypeArray);
    if !aggregates || from == to {
        return types.expect("a copied part", from, to);
    }
    if seen.contains(&(from, to)) {
        return Ok(());
    }
    seen.push((from, to));
    require!(globals.part_count(from) == globals.part_count(to), "the types have different numbers of parts");
    globals.members(from).zip(globals.members(to)).try_for_each(|(from, to)| logical_match(types, from, to, seen))
}
