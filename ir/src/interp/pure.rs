//! Operations that look only at one lane's operands.

use super::layout::{Layouts, Shape};
use super::memory::within_size_limit;
use super::value::{Datum, UNDEFINED};
use super::{geometry, unsupported};
use crate::eval::{self, Scalar};
use crate::{Op, Operand, Result, Type, spv};

#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub layouts: &'a Layouts,
    pub result: Type,
    /// The operands that are values.
    pub values: &'a [(Datum, Type)],
    pub operands: &'a [Operand],
}

impl<'a> Arguments<'a> {
    pub fn datum(self, n: usize) -> &'a Datum {
        self.values.get(n).map_or(&Datum::Bits(UNDEFINED), |value| &value.0)
    }

    pub fn ty(self, n: usize) -> Type {
        self.values.get(n).map_or(Type::VOID, |value| value.1)
    }

    /// Of the result's scalars.
    pub fn width(self) -> u32 {
        self.layouts[self.result].width.max(1)
    }

    /// Of the scalars of value `n`.
    pub fn width_of(self, n: usize) -> u32 {
        self.layouts[self.ty(n)].width.max(1)
    }

    /// An element of value `n`.
    pub fn scalar(self, n: usize, element: u64) -> Scalar {
        Scalar::new(self.datum(n).part(element).bits(), self.width_of(n))
    }

    fn literals(self) -> impl Iterator<Item = u64> + 'a {
        self.operands.iter().filter_map(|operand| operand.literal()).map(u64::from)
    }

    /// The result, element by element.
    fn elementwise(self, element: impl Fn(u64) -> Datum) -> Datum {
        if let Shape::Vector(_, count) = self.layouts[self.result].shape {
            (0..count).map(element).collect()
        } else {
            element(0)
        }
    }
}

pub fn evaluate(op: Op, arguments: &Arguments<'_>) -> Result<Datum> {
    within_size_limit(arguments.layouts[arguments.result].scalars)?;
    let special = if let Op::Spv(op) = op { core(op, *arguments) } else { None };
    if let Some(datum) = special.or_else(|| geometry::evaluate(op, *arguments)) {
        return Ok(datum);
    }
    let (width, op) =
        (arguments.width(), if op == spv::Op::VectorTimesScalar.into() { spv::Op::FMul.into() } else { op });
    if !is_elementwise(op) {
        return Err(unsupported(op));
    }
    Ok(arguments.elementwise(|element| {
        let all: [Scalar; 4] = std::array::from_fn(|n| arguments.scalar(n, element));
        let operands = &all[..arguments.values.len().min(4)];
        eval::scalar(op, width, operands).unwrap_or(Scalar::new(UNDEFINED, width).bits).into()
    }))
}

fn is_elementwise(op: Op) -> bool {
    use spv::GlslStd450Op as Glsl;
    use spv::Op::*;
    match op {
        Op::Spv(PtrCastToGeneric | GenericCastToPtr | GenericCastToPtrExplicit) => false,
        Op::Spv(op) => (ConvertFToU as u32..=BitCount as u32).contains(&(op as u32)) || op == FmaKHR,
        Op::Glsl(op) => !matches!(
            op,
            Glsl::IMix | Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset
        ),
        _ => false,
    }
}

fn core(op: spv::Op, arguments: Arguments<'_>) -> Option<Datum> {
    use spv::Op::*;
    let (first, second) = (arguments.datum(0), arguments.datum(1));
    let all = || arguments.values.iter().map(|value| &value.0);
    let is_vector = matches!(arguments.layouts[arguments.result].shape, Shape::Vector(..));
    Some(match op {
        CopyObject | CopyLogical | ExpectKHR => first.clone(),
        Undef => arguments.layouts.filled(arguments.result, UNDEFINED).ok()?,
        Select if matches!(first, Datum::Bits(_)) => arguments.datum(if first.bits() != 0 { 1 } else { 2 }).clone(),
        CompositeConstruct if is_vector => all().flat_map(Datum::parts).cloned().collect(),
        CompositeConstruct => all().cloned().collect(),
        CompositeConstructReplicateEXT => {
            arguments.layouts.parts(arguments.result, Default::default()).map(|_| first.clone()).collect()
        }
        CompositeExtract => arguments.literals().fold(first, Datum::part).clone(),
        CompositeInsert => inserted(second, &arguments.literals().collect::<Vec<_>>(), first),
        VectorExtractDynamic => Scalar::new(first.part(second.bits()).bits(), arguments.width()).bits.into(),
        VectorInsertDynamic => inserted(first, &[arguments.datum(2).bits()], second),
        VectorShuffle => {
            let pick =
                |index| first.parts().iter().chain(second.parts()).nth(index as usize).map_or(UNDEFINED, Datum::bits);
            arguments.literals().map(|index| Scalar::new(pick(index), arguments.width()).bits).collect()
        }
        Any => first.parts().iter().any(|part| part.bits() != 0).into(),
        All => first.parts().iter().all(|part| part.bits() != 0).into(),
        ConvertPtrToU | ConvertUToPtr => Scalar::new(first.bits(), arguments.width()).bits.into(),
        PtrEqual | PtrNotEqual => ((first.bits() == second.bits()) == (op == PtrEqual)).into(),
        Bitcast => bitcast(arguments),
        IAddCarry | ISubBorrow | UMulExtended | SMulExtended => extended(op, arguments),
        _ => return None,
    })
}

fn inserted(composite: &Datum, path: &[u64], part: &Datum) -> Datum {
    let Some((&index, rest)) = path.split_first() else { return part.clone() };
    (0..)
        .zip(composite.parts())
        .map(|(n, old)| if n == index { inserted(old, rest, part) } else { old.clone() })
        .collect()
}

/// Lower elements hold lower bits.
pub fn bitcast(arguments: Arguments<'_>) -> Datum {
    let (from, to) = (u64::from(arguments.width_of(0)), u64::from(arguments.width()));
    arguments.elementwise(|element| {
        let piece =
            |bit: u64| arguments.scalar(0, (element * to + bit) / from).bits >> ((element * to + bit) % from) << bit;
        Scalar::new((0..to).step_by(from as usize).map(piece).fold(0, |all, piece| all | piece), to as u32).bits.into()
    })
}

/// The low and the high halves of results of twice the width.
fn extended(op: spv::Op, arguments: Arguments<'_>) -> Datum {
    let width = arguments.width_of(0);
    let wide = |element: u64| {
        let (a, b) = (arguments.scalar(0, element), arguments.scalar(1, element));
        let (x, y) = (u128::from(a.bits), u128::from(b.bits));
        match op {
            spv::Op::IAddCarry => x + y,
            spv::Op::ISubBorrow => x.wrapping_sub(y) % (2 << width),
            spv::Op::UMulExtended => x * y,
            _ => (i128::from(a.signed()) * i128::from(b.signed())) as u128,
        }
    };
    let count = arguments.datum(0).parts().len() as u64;
    let half = |shift: u32| Datum::vector((0..count).map(|n| Scalar::new((wide(n) >> shift) as u64, width).bits));
    [half(0), half(width)].into_iter().collect()
}
