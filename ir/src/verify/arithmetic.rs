//! The rules for conversions, arithmetic, comparisons and bit operations.

use super::{Typed, require};
use crate::{Globals, Op, Result, Type, TypeKind, spv};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Class {
    Bool,
    Int,
    Float,
}

/// A scalar or a vector. Signedness plays no part.
#[derive(Clone, Copy, PartialEq)]
struct Shape {
    class: Class,
    width: u32,
    count: u32,
}

fn shape(globals: &Globals, ty: Type) -> Option<Shape> {
    let scalar = globals.scalar_type(ty);
    let count = if scalar == ty { 1 } else { globals.part_count(ty)? };
    let (class, width) = match globals.kind(scalar) {
        TypeKind::Bool => (Class::Bool, 1),
        TypeKind::Int { width, .. } => (Class::Int, width),
        TypeKind::Float { width } => (Class::Float, width),
        _ => return None,
    };
    Some(Shape { class, width, count })
}

/// What an operand must be, given the result.
#[derive(Clone, Copy)]
enum Rule {
    LikeResult,
    /// As many elements as the result, of any width.
    Each(Class),
    LikeFirst,
    Scalar(Class),
    Any(Class),
}

/// The class of the result, and a rule for each operand. The last rule holds for further operands.
fn signature(op: Op) -> Option<(Class, &'static [Rule])> {
    use Class::{Bool, Float, Int};
    use Rule::{Each, LikeFirst, LikeResult, Scalar};
    use spv::Op::*;
    let op = match op {
        Op::Spv(op) => op,
        Op::Glsl(op) => return glsl_signature(op),
        _ => return None,
    };
    let within = |first: spv::Op, last: spv::Op| (first as u32..=last as u32).contains(&(op as u32));
    Some(match op {
        SNegate | IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SMod | BitReverse => (Int, &[LikeResult]),
        BitwiseOr | BitwiseXor | BitwiseAnd | Not => (Int, &[LikeResult]),
        FNegate | FAdd | FSub | FMul | FDiv | FRem | FMod | QuantizeToF16 => (Float, &[LikeResult]),
        ShiftRightLogical | ShiftRightArithmetic | ShiftLeftLogical => (Int, &[LikeResult, Each(Int)]),
        BitFieldInsert => (Int, &[LikeResult, LikeResult, Scalar(Int)]),
        BitFieldSExtract | BitFieldUExtract => (Int, &[LikeResult, Scalar(Int)]),
        UConvert | SConvert | SatConvertSToU | SatConvertUToS | BitCount => (Int, &[Each(Int)]),
        ConvertFToU | ConvertFToS => (Int, &[Each(Float)]),
        ConvertSToF | ConvertUToF => (Float, &[Each(Int)]),
        FConvert => (Float, &[Each(Float)]),
        VectorTimesScalar => (Float, &[LikeResult, Scalar(Float)]),
        Dot => (Float, &[Rule::Any(Float), LikeFirst]),
        Any | All => (Bool, &[Rule::Any(Bool)]),
        _ if within(LogicalEqual, LogicalNot) => (Bool, &[LikeResult]),
        _ if within(IEqual, SLessThanEqual) => (Bool, &[Each(Int), LikeFirst]),
        _ if within(IsNan, Unordered) || within(FOrdEqual, FUnordGreaterThanEqual) => (Bool, &[Each(Float), LikeFirst]),
        _ => return None,
    })
}

fn glsl_signature(op: spv::GlslStd450Op) -> Option<(Class, &'static [Rule])> {
    use spv::GlslStd450Op::*;
    Some(match op {
        SAbs | SSign | UMin | SMin | UMax | SMax | UClamp | SClamp => (Class::Int, &[Rule::LikeResult]),
        FindILsb | FindSMsb | FindUMsb => (Class::Int, &[Rule::Each(Class::Int)]),
        _ if op as u32 <= InverseSqrt as u32 => (Class::Float, &[Rule::LikeResult]),
        FMin | FMax | FClamp | FMix | Step | SmoothStep | Fma | NMin | NMax | NClamp | Cross | Normalize
        | FaceForward | Reflect => (Class::Float, &[Rule::LikeResult]),
        Ldexp => (Class::Float, &[Rule::LikeResult, Rule::Each(Class::Int)]),
        _ => return None,
    })
}

pub(super) fn check(typed: Typed<'_>) -> Result<()> {
    // LLVM 22 gives these the integers of OpenCL's `any` and `all`.
    if typed.types.physical && [spv::Op::Any, spv::Op::All].iter().any(|&op| typed.inst.is(op)) {
        return Ok(());
    }
    let (types, globals) = (typed.types, typed.types.globals);
    if typed.inst.is(spv::Op::Bitcast) {
        return bitcast(typed);
    }
    let Some((class, rules)) = signature(typed.inst.op) else { return Ok(()) };
    if types.is_foreign(typed.result()) || typed.operands().any(|ty| types.is_foreign(ty)) {
        return Ok(());
    }
    let result = shape(globals, typed.result()).filter(|result| result.class == class);
    require!(result.is_some(), "the result cannot be {}", globals.type_name(typed.result()));
    let count = result.map(|result| result.count);
    for (n, ty) in typed.operands().enumerate() {
        let found = shape(globals, ty);
        let fits = match rules[n.min(rules.len() - 1)] {
            Rule::LikeResult => found == result,
            Rule::LikeFirst => found == shape(globals, typed.operand(0)),
            Rule::Each(class) => found.is_some_and(|found| found.class == class && Some(found.count) == count),
            Rule::Scalar(class) => found.is_some_and(|found| found.class == class && found.count == 1),
            Rule::Any(class) => found.is_some_and(|found| found.class == class && count == Some(1)),
        };
        // LLVM compares addresses as integers.
        let is_address = types.physical && class == Class::Bool && typed.operands().all(|ty| types.is_address(ty));
        require!(fits || is_address, "operand {} cannot be {}", n + 1, globals.type_name(ty));
    }
    Ok(())
}

fn bitcast(typed: Typed<'_>) -> Result<()> {
    let (types, globals) = (typed.types, typed.types.globals);
    let sides = [typed.operand(0), typed.result()];
    let bits =
        |ty| shape(globals, ty).filter(|shape| shape.class != Class::Bool).map(|shape| shape.width * shape.count);
    let has_no_size = |ty| globals.storage_class(ty).is_some() || types.is_foreign(ty);
    let castable = sides.iter().all(|&ty| bits(ty).is_some() || has_no_size(ty));
    let fits =
        sides[0] == sides[1] || (castable && (sides.into_iter().any(has_no_size) || bits(sides[0]) == bits(sides[1])));
    require!(fits, "{} cannot be cast to {}", globals.type_name(sides[0]), globals.type_name(sides[1]));
    Ok(())
}
