//! What pure operations give for scalar operands. Folding, specialization and the interpreter share it.

use crate::{Globals, Op, Type, Value, spv};

/// An integer, a float or a Boolean: the operation says which.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// Zero-extended.
    pub bits: u64,
    /// 1 for a Boolean.
    pub width: u32,
}

impl Scalar {
    /// Drops the bits beyond the width.
    pub fn new(bits: u64, width: u32) -> Self {
        Self { bits: bits & mask(width), width }
    }

    /// Rounds to the nearest float of 16, 32 or 64 bits.
    pub fn from_float(number: f64, width: u32) -> Self {
        let bits = match width {
            16 => to_half(number).into(),
            32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        };
        Self { bits, width }
    }

    pub fn signed(self) -> i64 {
        (self.bits as i64) << (64 - self.width) >> (64 - self.width)
    }

    pub fn float(self) -> f64 {
        match self.width {
            16 => from_half(self.bits as u16),
            32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }
}

/// [`scalar`] for operands that are all scalar constants.
pub fn constants(globals: &Globals, op: Op, result: Type, operands: impl IntoIterator<Item = Value>) -> Option<u64> {
    let known = |value| Some(Scalar { bits: globals.bits(value)?, width: globals.width(globals.get(value)?.ty?)? });
    let operands: smallvec::SmallVec<[Scalar; 4]> = operands.into_iter().map(known).collect::<Option<_>>()?;
    scalar(op, globals.width(result)?, &operands)
}

/// The bits of a result of `width` bits. For a vector, call it on each element.
///
/// `None` if the operation is not one of these, or if SPIR-V leaves the result undefined, as for a division by zero.
/// Floats round to nearest and keep denormals. Decorations such as `FPRoundingMode` are the caller's concern.
pub fn scalar(op: Op, width: u32, operands: &[Scalar]) -> Option<u64> {
    let bits = match (op, operands) {
        (Op::Spv(op), &[a]) => unary(op, width, a),
        (Op::Spv(op), &[a, b]) => binary(op, width, a, b),
        (Op::Spv(op), _) => other(op, width, operands),
        (Op::Glsl(op), _) => glsl_integer(op, operands).or_else(|| Some(float(glsl_float(op, operands)?, width))),
        _ => None,
    };
    Some(bits? & mask(width))
}

fn mask(width: u32) -> u64 {
    u64::MAX.checked_shr(64 - width).unwrap_or(0)
}

fn float(number: f64, width: u32) -> u64 {
    Scalar::from_float(number, width).bits
}

fn smallest_normal(width: u32) -> f64 {
    match width {
        16 => from_half(0x400),
        32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    }
}

fn unary(op: spv::Op, width: u32, a: Scalar) -> Option<u64> {
    use spv::Op::*;
    let (x, range) = (a.float(), (1u128 << width) as f64);
    Some(match op {
        CopyObject | UConvert => a.bits,
        Bitcast if a.width == width => a.bits,
        SConvert => a.signed() as u64,
        SatConvertSToU => (a.signed().max(0) as u64).min(mask(width)),
        SatConvertUToS => a.bits.min(mask(width) >> 1),
        SNegate => a.bits.wrapping_neg(),
        Not | LogicalNot => !a.bits,
        BitReverse => a.bits.reverse_bits() >> (64 - a.width),
        BitCount => a.bits.count_ones().into(),
        FNegate => a.bits ^ 1 << (a.width - 1),
        FConvert => float(x, width),
        QuantizeToF16 => {
            let half = Scalar::from_float(x, 16).float();
            float(if half.abs() < smallest_normal(16) { 0f64.copysign(x) } else { half }, width)
        }
        ConvertFToU if (0.0..range).contains(&x.trunc()) => x as u64,
        ConvertFToS if (-range / 2.0..range / 2.0).contains(&x.trunc()) => x as i64 as u64,
        // Going through a double would round twice.
        ConvertUToF if width == 32 => (a.bits as f32).to_bits().into(),
        ConvertSToF if width == 32 => (a.signed() as f32).to_bits().into(),
        ConvertUToF => float(a.bits as f64, width),
        ConvertSToF => float(a.signed() as f64, width),
        IsNan => x.is_nan().into(),
        IsInf => x.is_infinite().into(),
        IsFinite => x.is_finite().into(),
        IsNormal => (x.is_finite() && x.abs() >= smallest_normal(a.width)).into(),
        SignBitSet => a.bits >> (a.width - 1),
        _ => return None,
    })
}

fn binary(op: spv::Op, width: u32, a: Scalar, b: Scalar) -> Option<u64> {
    use spv::Op::*;
    let (u, v, s, t) = (a.bits, b.bits, a.signed(), b.signed());
    let divides = v != 0 && (t != -1 || u != 1 << (a.width - 1));
    let shifts = v < u64::from(a.width);
    Some(match op {
        IAdd => u.wrapping_add(v),
        ISub => u.wrapping_sub(v),
        IMul => u.wrapping_mul(v),
        UDiv => u.checked_div(v)?,
        UMod => u.checked_rem(v)?,
        SDiv if divides => (s / t) as u64,
        SRem if divides => (s % t) as u64,
        SMod if divides => (s % t + if s % t != 0 && (s < 0) != (t < 0) { t } else { 0 }) as u64,
        ShiftLeftLogical if shifts => u << v,
        ShiftRightLogical if shifts => u >> v,
        ShiftRightArithmetic if shifts => (s >> v) as u64,
        BitwiseOr | LogicalOr => u | v,
        BitwiseAnd | LogicalAnd => u & v,
        BitwiseXor => u ^ v,
        IEqual | LogicalEqual => (u == v).into(),
        INotEqual | LogicalNotEqual => (u != v).into(),
        UGreaterThan => (u > v).into(),
        UGreaterThanEqual => (u >= v).into(),
        ULessThan => (u < v).into(),
        ULessThanEqual => (u <= v).into(),
        SGreaterThan => (s > t).into(),
        SGreaterThanEqual => (s >= t).into(),
        SLessThan => (s < t).into(),
        SLessThanEqual => (s <= t).into(),
        _ => return float_binary(op, width, a.float(), b.float()),
    })
}

fn float_binary(op: spv::Op, width: u32, x: f64, y: f64) -> Option<u64> {
    use spv::Op::*;
    let unordered = x.is_nan() || y.is_nan();
    Some(match op {
        FAdd => float(x + y, width),
        FSub => float(x - y, width),
        FMul => float(x * y, width),
        FDiv => float(x / y, width),
        FRem if y != 0.0 => float(x % y, width),
        FMod if y != 0.0 => float(x % y + if x % y != 0.0 && (x < 0.0) != (y < 0.0) { y } else { 0.0 }, width),
        Ordered => (!unordered).into(),
        Unordered => unordered.into(),
        FOrdEqual => (x == y).into(),
        FOrdNotEqual | LessOrGreater => (!unordered && x != y).into(),
        FOrdLessThan => (x < y).into(),
        FOrdGreaterThan => (x > y).into(),
        FOrdLessThanEqual => (x <= y).into(),
        FOrdGreaterThanEqual => (x >= y).into(),
        FUnordEqual => (unordered || x == y).into(),
        FUnordNotEqual => (x != y).into(),
        FUnordLessThan => (unordered || x < y).into(),
        FUnordGreaterThan => (unordered || x > y).into(),
        FUnordLessThanEqual => (unordered || x <= y).into(),
        FUnordGreaterThanEqual => (unordered || x >= y).into(),
        _ => return None,
    })
}

fn other(op: spv::Op, width: u32, operands: &[Scalar]) -> Option<u64> {
    use spv::Op::*;
    let field = |offset: Scalar, count: Scalar| {
        (offset.bits.checked_add(count.bits)? <= width.into()).then_some((offset.bits as u32 % 64, count.bits as u32))
    };
    Some(match (op, operands) {
        (Select, [condition, a, b]) => if condition.bits != 0 { a } else { b }.bits,
        (FmaKHR, _) => float(glsl_float(spv::GlslStd450Op::Fma, operands)?, width),
        (BitFieldUExtract | BitFieldSExtract, &[base, offset, count]) => {
            let (offset, count) = field(offset, count)?;
            let part = Scalar::new(base.bits >> offset, count);
            if op == BitFieldSExtract && count > 0 { part.signed() as u64 } else { part.bits }
        }
        (BitFieldInsert, &[base, part, offset, count]) => {
            let (offset, count) = field(offset, count)?;
            base.bits & !(mask(count) << offset) | (part.bits & mask(count)) << offset
        }
        _ => return None,
    })
}

fn glsl_integer(op: spv::GlslStd450Op, operands: &[Scalar]) -> Option<u64> {
    use spv::GlslStd450Op::*;
    let highest = |bits: u64| bits.checked_ilog2().map_or(u64::MAX, u64::from);
    Some(match (op, operands) {
        (SAbs, [a]) => a.signed().unsigned_abs(),
        (SSign, [a]) => a.signed().signum() as u64,
        (FindILsb, [a]) => highest(a.bits & a.bits.wrapping_neg()),
        (FindUMsb, [a]) => highest(a.bits),
        (FindSMsb, [a]) => highest((a.signed() ^ a.signed() >> 63) as u64),
        (UMin, [a, b]) => a.bits.min(b.bits),
        (UMax, [a, b]) => a.bits.max(b.bits),
        (SMin, [a, b]) => a.signed().min(b.signed()) as u64,
        (SMax, [a, b]) => a.signed().max(b.signed()) as u64,
        (UClamp, [a, low, high]) if low.bits <= high.bits => a.bits.clamp(low.bits, high.bits),
        (SClamp, [a, low, high]) if low.signed() <= high.signed() => {
            a.signed().clamp(low.signed(), high.signed()) as u64
        }
        _ => return None,
    })
}

fn glsl_float(op: spv::GlslStd450Op, operands: &[Scalar]) -> Option<f64> {
    use spv::GlslStd450Op::*;
    let number = |n: usize| operands.get(n).map(|operand| operand.float());
    let x = number(0)?;
    Some(match (op, number(1), number(2)) {
        (Round | RoundEven, ..) => x.round_ties_even(),
        (Trunc, ..) => x.trunc(),
        (FAbs, ..) => x.abs(),
        (FSign, ..) => f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)),
        (Floor, ..) => x.floor(),
        (Ceil, ..) => x.ceil(),
        (Fract, ..) => x - x.floor(),
        (Radians, ..) => x.to_radians(),
        (Degrees, ..) => x.to_degrees(),
        (Sin, ..) => x.sin(),
        (Cos, ..) => x.cos(),
        (Tan, ..) => x.tan(),
        (Asin, ..) => x.asin(),
        (Acos, ..) => x.acos(),
        (Atan, ..) => x.atan(),
        (Sinh, ..) => x.sinh(),
        (Cosh, ..) => x.cosh(),
        (Tanh, ..) => x.tanh(),
        (Asinh, ..) => x.asinh(),
        (Acosh, ..) => x.acosh(),
        (Atanh, ..) => x.atanh(),
        (Exp, ..) => x.exp(),
        (Log, ..) => x.ln(),
        (Exp2, ..) => x.exp2(),
        (Log2, ..) => x.log2(),
        (Sqrt, ..) => x.sqrt(),
        (InverseSqrt, ..) => x.sqrt().recip(),
        (Atan2, Some(y), _) => x.atan2(y),
        (Pow, Some(y), _) if x > 0.0 || (x == 0.0 && y > 0.0) => x.powf(y),
        (FMin | NMin, Some(y), _) => x.min(y),
        (FMax | NMax, Some(y), _) => x.max(y),
        (Step, Some(y), _) => f64::from(u8::from(y >= x || y.is_nan() || x.is_nan())),
        (Ldexp, Some(_), _) => {
            let exponent = operands[1].signed().clamp(-2040, 2040) as i32;
            x * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
        }
        (FClamp | NClamp, Some(low), Some(high)) if low <= high => x.max(low).min(high),
        (FMix, Some(y), Some(share)) => x * (1.0 - share) + y * share,
        (SmoothStep, Some(high), Some(at)) if x < high => {
            let t = ((at - x) / (high - x)).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        }
        (Fma, Some(y), Some(z)) if operands[0].width == 32 => (x as f32).mul_add(y as f32, z as f32).into(),
        (Fma, Some(y), Some(z)) => x.mul_add(y, z),
        _ => return None,
    })
}

fn from_half(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023));
    let size = match exponent {
        0 => fraction / 16_777_216.0,
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    if bits >> 15 == 0 { size } else { -size }
}

fn to_half(number: f64) -> u16 {
    let exponent = ((number.to_bits() >> 52 & 2047) as i32 - 1023).max(-14);
    let size = match exponent {
        _ if number.is_nan() => 0x7e00,
        16.. => 0x7c00,
        // A fraction that rounds up to 2 carries into the exponent.
        _ => (((exponent + 14) as u16) << 10) + (number.abs() * 2f64.powi(10 - exponent)).round_ties_even() as u16,
    };
    u16::from(number.is_sign_negative()) << 15 | size
}
