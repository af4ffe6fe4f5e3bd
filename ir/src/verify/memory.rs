//! The rules for loads, stores, atomics and access chains.

use super::{Typed, require};
use crate::{Error, Result, Type, TypeKind, spv};

pub(super) fn check(typed: Typed<'_>, op: spv::Op) -> Result<()> {
    use spv::Op::*;
    let (types, globals) = (typed.types, typed.types.globals);
    let accesses = |what: &str, ty: Type| {
        pointee(typed, 0)?.filter(|_| !types.physical).map_or(Ok(()), |wanted| types.expect(what, ty, wanted))
    };
    match op {
        Load | AtomicLoad | AtomicIIncrement | AtomicIDecrement => accesses("the result", typed.result()),
        Store => accesses("the stored value", typed.operand(1)),
        AtomicStore => accesses("the stored value", typed.operand(3)),
        AtomicCompareExchange | AtomicCompareExchangeWeak => {
            [typed.result(), typed.operand(4), typed.operand(5)].into_iter().try_for_each(|ty| accesses("a value", ty))
        }
        AtomicExchange | AtomicIAdd | AtomicISub | AtomicSMin | AtomicUMin | AtomicSMax | AtomicUMax | AtomicAnd
        | AtomicOr | AtomicXor | AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => {
            accesses("the result", typed.result()).and_then(|()| accesses("the value", typed.operand(3)))
        }
        CopyMemory => pointee(typed, 1)?.map_or(Ok(()), |source| accesses("the source", source)),
        CopyMemorySized => {
            require!(types.is_int(typed.operand(2)), "the size is not an integer");
            pointee(typed, 0).and(pointee(typed, 1)).map(drop)
        }
        LifetimeStart | LifetimeStop => pointee(typed, 0).map(drop),
        AccessChain | InBoundsAccessChain => access_chain(typed, 1),
        PtrAccessChain | InBoundsPtrAccessChain => access_chain(typed, 2),
        ConvertPtrToU | ConvertUToPtr | PtrCastToGeneric | GenericCastToPtr | GenericCastToPtrExplicit => {
            // A function pointer is an integer by now.
            let is_address = |ty| globals.storage_class(ty).is_some() || types.is_int(ty) || types.is_foreign(ty);
            require!(is_address(typed.operand(0)) && is_address(typed.result()), "it converts what is no address");
            Ok(())
        }
        PtrEqual | PtrNotEqual | PtrDiff => {
            require!(typed.operands().all(|ty| types.is_address(ty)), "it compares what is no address");
            Ok(())
        }
        ArrayLength => {
            let block = pointee(typed, 0)?.filter(|&ty| globals.kind(ty) == TypeKind::Struct);
            let member = block.and_then(|block| globals.part_type(block, typed.inst.literal(1)?));
            let is_unsized = member.is_some_and(|ty| matches!(globals.kind(ty), TypeKind::RuntimeArray { .. }));
            require!(
                is_unsized && types.is_int(typed.result()),
                "it needs a struct's runtime array, and gives an integer"
            );
            Ok(())
        }
        _ => Ok(()),
    }
}

/// What operand `n` points to; `None` if the pointer is untyped.
fn pointee(typed: Typed<'_>, n: usize) -> Result<Option<Type>> {
    let (globals, ty) = (typed.types.globals, typed.operand(n));
    require!(globals.storage_class(ty).is_some(), "operand {} is {}, not a pointer", n + 1, globals.type_name(ty));
    require!(typed.types.physical || globals.pointee(ty) != Some(Type::VOID), "operand {} points to void", n + 1);
    Ok(globals.pointee(ty))
}

fn access_chain(typed: Typed<'_>, first_index: usize) -> Result<()> {
    let (types, globals) = (typed.types, typed.types.globals);
    require!(typed.operands().skip(1).all(|ty| types.is_int(ty)), "an index is not an integer");
    let mut ty = pointee(typed, 0)?.ok_or_else(|| Error::invalid("the base is an untyped pointer"))?;
    let TypeKind::Pointer { class, pointee: found } = globals.kind(typed.result()) else {
        return Err(Error::invalid("the result is not a pointer"));
    };
    require!(types.physical || globals.storage_class(typed.operand(0)) == Some(class), "the storage class changes");
    for index in typed.inst.values().skip(first_index) {
        let member = match globals.kind(ty) {
            TypeKind::Other => return Ok(()),
            // LLVM 22 spells a byte offset from a global as an index into it.
            _ if types.physical && typed.inst.values().count() == 3 => return Ok(()),
            TypeKind::Struct => globals.bits(index).and_then(|bits| u32::try_from(bits).ok()),
            _ => Some(0),
        };
        let part = member.and_then(|member| globals.part_type(ty, member));
        ty = part.ok_or_else(|| Error::invalid(format!("an index names no part of {}", globals.type_name(ty))))?;
    }
    // LLVM gives the result whichever pointee its uses suggest.
    if types.physical { Ok(()) } else { types.expect("the result's pointee", found, ty) }
}
