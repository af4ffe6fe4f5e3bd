//! The float functions that have an exact result, and halves. They work on floats and doubles.

use vkfp_ir::spv::{self, FPRoundingMode as Rounding, GlslStd450Op as Glsl, Op::*, OpenclStd100Op as Cl};
use vkfp_ir::{Decoration, Op};

use super::super::expr::Expr;
use super::integers;

/// `None` for another function.
pub fn call<'e>(op: Cl, operands: &[Expr<'e>]) -> Option<Expr<'e>> {
    let glsl = |op: Glsl| operands[0].code.op(Op::Glsl(op), operands[0].ty(), operands);
    if let (Cl::nan, &[payload]) = (op, operands) {
        return Some(payload.code.constant(payload.code.float_type(payload.width().max(32)), u64::MAX));
    }
    operands.first().filter(|x| x.is_float())?;
    Some(match (op, operands) {
        (Cl::ceil, [_]) => glsl(Glsl::Ceil),
        (Cl::floor, [_]) => glsl(Glsl::Floor),
        (Cl::trunc, [_]) => glsl(Glsl::Trunc),
        (Cl::rint, [_]) => glsl(Glsl::RoundEven),
        (Cl::fabs, &[x]) => abs(x),
        (Cl::sqrt | Cl::half_sqrt | Cl::native_sqrt, [_]) => glsl(Glsl::Sqrt),
        (Cl::rsqrt | Cl::half_rsqrt | Cl::native_rsqrt, [_]) => glsl(Glsl::InverseSqrt),
        (Cl::fma | Cl::mad, [_, _, _]) => glsl(Glsl::Fma),
        (Cl::fmax, [_, _]) => glsl(Glsl::NMax),
        (Cl::fmin, [_, _]) => glsl(Glsl::NMin),
        (Cl::fmax_common, [_, _]) => glsl(Glsl::FMax),
        (Cl::fmin_common, [_, _]) => glsl(Glsl::FMin),
        (Cl::fclamp, &[x, low, high]) => clamp(x, low, high),
        (Cl::smoothstep, [_, _, _]) => glsl(Glsl::SmoothStep),
        (Cl::step, [_, _]) => glsl(Glsl::Step),
        (Cl::mix, &[x, y, share]) => x + (y - x) * share,
        (Cl::degrees, &[x]) => x * 1f64.to_degrees(),
        (Cl::radians, &[x]) => x * 1f64.to_radians(),
        (Cl::sign, &[x]) => copy_sign(abs(x).gt(0.0).select(x.with(1.0), 0.0), x).unless(x.test(IsNan), 0.0),
        (Cl::half_divide | Cl::native_divide, &[x, y]) => x / y,
        (Cl::half_recip | Cl::native_recip, &[x]) => x.with(1.0) / x,
        (Cl::copysign, &[x, y]) => copy_sign(x, y),
        (Cl::round, &[x]) => {
            let whole = x.glsl(Glsl::Trunc);
            whole.unless(abs(exact(x - whole)).ge(0.5), whole + copy_sign(x.with(1.0), x))
        }
        (Cl::fdim, &[x, y]) => (x - y).unless(x.le(y), 0.0),
        (Cl::maxmag, &[x, y]) => glsl(Glsl::NMax).unless(abs(x).gt(abs(y)), x).unless(abs(y).gt(abs(x)), y),
        (Cl::minmag, &[x, y]) => glsl(Glsl::NMin).unless(abs(x).lt(abs(y)), x).unless(abs(y).lt(abs(x)), y),
        (Cl::fmod, &[x, y]) => fmod(x, y),
        (Cl::remainder, &[x, y]) => remquo(x, y)[0],
        (Cl::ldexp, &[x, power]) => ldexp(x, power),
        (Cl::ilogb, &[x]) => {
            (frexp(x)[1] - 1).unless(magnitude(x).equals(0), 0x8000_0000).unless(!is_finite(x), 0x7fff_ffff)
        }
        (Cl::logb, &[x]) => {
            let power = (frexp(x)[1] - 1).convert(ConvertSToF, x.ty());
            power.unless(magnitude(x).equals(0), f64::NEG_INFINITY).unless(!is_finite(x), abs(x))
        }
        (Cl::nextafter, &[x, y]) => {
            let bits = x.as_int();
            let stepped = (x.lt(y) ^ x.is_negative()).select(bits + 1, bits - 1).bitcast(x.ty());
            let least = copy_sign(bits.with(1).bitcast(x.ty()), y);
            stepped
                .unless(magnitude(x).equals(0), least)
                .unless(x.equals(y) | y.test(IsNan), y)
                .unless(x.test(IsNan), x)
        }
        (Cl::hypot, &[x, y]) => length(&[x, y])?.unless(x.test(IsInf) | y.test(IsInf), f64::INFINITY),
        _ => return None,
    })
}

/// Stops drivers from fusing or reordering the operation, as C does.
pub fn exact(x: Expr<'_>) -> Expr<'_> {
    x.code.builder(|b| b.locals.decorate(x.value, Decoration::new(spv::Decoration::NoContraction, &[])));
    x
}

pub fn abs(x: Expr<'_>) -> Expr<'_> {
    x.glsl(Glsl::FAbs)
}

pub fn clamp<'e>(x: Expr<'e>, low: Expr<'e>, high: Expr<'e>) -> Expr<'e> {
    x.binary(Op::Glsl(Glsl::NMax), low).binary(Op::Glsl(Glsl::NMin), high)
}

fn fraction_bits(x: Expr<'_>) -> u64 {
    if x.width() == 64 { 52 } else { 23 }
}

fn bias(x: Expr<'_>) -> u64 {
    if x.width() == 64 { 1023 } else { 127 }
}

fn sign_bit(x: Expr<'_>) -> u64 {
    1 << (x.width() - 1)
}

/// The bits without the sign. They are ordered as the numbers are.
pub fn magnitude(x: Expr<'_>) -> Expr<'_> {
    x.as_int() & !sign_bit(x)
}

pub fn infinity_bits(x: Expr<'_>) -> u64 {
    (2 * bias(x) + 1) << fraction_bits(x)
}

pub fn smallest_normal_bits(x: Expr<'_>) -> Expr<'_> {
    x.as_int().with(1 << fraction_bits(x))
}

pub fn is_finite(x: Expr<'_>) -> Expr<'_> {
    magnitude(x).lt(infinity_bits(x))
}

pub fn copy_sign<'e>(x: Expr<'e>, sign: Expr<'e>) -> Expr<'e> {
    (magnitude(x) | (sign.as_int() & sign_bit(x))).bitcast(x.ty())
}

/// The mantissa as an integer with its top bit at the implicit one, and the biased exponent as a 32-bit integer.
fn unpack(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let (bits, point) = (magnitude(x), fraction_bits(x));
    let exponent = (bits >> point).resize(32);
    let shift = integers::leading_zeros(bits) - (u64::from(x.width()) - 1 - point);
    let subnormal = exponent.equals(0);
    let mantissa = ((bits & ((1 << point) - 1)) | (1 << point)).unless(subnormal, bits << shift.resize(x.width()));
    (mantissa, exponent.unless(subnormal, exponent.with(1) - shift))
}

/// The fraction in [0.5, 1) and the power of two.
pub fn frexp(x: Expr<'_>) -> [Expr<'_>; 2] {
    let (mantissa, exponent) = unpack(x);
    let fraction = copy_sign((mantissa + ((bias(x) - 2) << fraction_bits(x))).bitcast(x.ty()), x);
    let special = magnitude(x).equals(0) | !is_finite(x);
    [fraction.unless(special, x), (exponent - (bias(x) - 1)).unless(special, 0)]
}

/// Multiplies in three steps, each by a power of two that is a normal number.
pub fn ldexp<'e>(x: Expr<'e>, power: Expr<'e>) -> Expr<'e> {
    let reach = 3 * (bias(x) - 2);
    let power = integers::min(integers::max(power, power.with(reach.wrapping_neg()), true), power.with(reach), true);
    let third = power.binary(SDiv, 3);
    let factor = |power: Expr<'e>| ((power + bias(x)).resize(x.width()) << fraction_bits(x)).bitcast(x.ty());
    exact(exact(exact(x * factor(third)) * factor(third)) * factor(power - third - third))
}

/// The exact remainder of |x| / |y| and the low bits of the quotient, by long division of the mantissas.
fn divide<'e>(x: Expr<'e>, y: Expr<'e>) -> [Expr<'e>; 2] {
    let ((top, top_exponent), (bottom, bottom_exponent)) = (unpack(x), unpack(y));
    let invalid = !is_finite(x) | y.test(IsNan) | magnitude(y).equals(0);
    let trivial = invalid | magnitude(x).lt(magnitude(y));
    let bottom = bottom.unless(trivial, 1);
    let start = [top % bottom, (top / bottom).resize(32), (top_exponent - bottom_exponent).unless(trivial, 0)];
    let [rest, quotient, _] = x.code.repeat_while(
        start,
        |[_, _, left]| left.differs(0),
        |[rest, quotient, left]| {
            let step = integers::min(left, left.with(8), false);
            let shifted = rest << step.resize(x.width());
            [shifted % bottom, (quotient << step) | (shifted / bottom).resize(32), left - step]
        },
    );
    let rest = ldexp(rest.convert(ConvertUToF, x.ty()), bottom_exponent - (bias(x) + fraction_bits(x)));
    [rest.unless(trivial, abs(x)).unless(invalid, f64::NAN), quotient.unless(trivial, 0)]
}

pub fn fmod<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    copy_sign(divide(x, y)[0], x)
}

pub fn remquo<'e>(x: Expr<'e>, y: Expr<'e>) -> [Expr<'e>; 2] {
    let [rest, quotient] = divide(x, y);
    let other = exact(abs(y) - rest);
    let rounds_up = rest.gt(other) | (rest.equals(other) & (quotient & 1).equals(1));
    let (rest, quotient) = (rest.unless(rounds_up, -other), quotient.unless(rounds_up, quotient + 1) & 0x7f);
    [rest.unless(x.is_negative(), -rest), quotient.unless(x.is_negative() ^ y.is_negative(), -quotient)]
}

/// The parts times a power of two that keeps their squares in range, and the inverse of that factor.
pub fn scaled<'e>(parts: &[Expr<'e>]) -> Option<(Vec<Expr<'e>>, Expr<'e>)> {
    let largest = parts.iter().map(|&part| abs(part)).reduce(|x, y| x.binary(Op::Glsl(Glsl::FMax), y))?;
    let (limit, factor) = (2f64.powi(bias(largest) as i32 / 2 - 4), 2f64.powi(bias(largest) as i32 * 3 / 4));
    let (large, small) = (largest.gt(limit), largest.lt(1.0 / limit));
    let choose = |factor: f64| largest.with(1.0).unless(large, 1.0 / factor).unless(small, factor);
    let scale = choose(factor);
    Some((parts.iter().map(|&part| exact(part * scale)).collect(), choose(1.0 / factor)))
}

pub fn length<'e>(parts: &[Expr<'e>]) -> Option<Expr<'e>> {
    let (parts, undo) = scaled(parts)?;
    Some(super::composites::dot(&parts, &parts)?.glsl(Glsl::Sqrt) * undo)
}

/// A float from the 16 bits of a half. `UnpackHalf2x16` may drop subnormals, so this is by hand.
pub fn from_half(half: Expr<'_>) -> Expr<'_> {
    let (single, word) = (half.code.float_type(32), half.resize(32));
    let bits = word & 0x7fff;
    let subnormal = exact(bits.convert(ConvertUToF, single) * 2f64.powi(-24)).as_int();
    let number = ((bits << 13) + (112 << 23)).unless(bits.lt(0x400), subnormal);
    (number.unless(bits.ge(0x7c00), (bits << 13) | 0x7f80_0000) | ((word & 0x8000) << 16)).bitcast(single)
}

/// The 16 bits of the half next to a float.
pub fn to_half(x: Expr<'_>, rounding: Rounding) -> Expr<'_> {
    let bits = magnitude(x);
    let is_normal = bits.ge(113 << 23);
    // The half's bits are `wide >> shift`, and the bits below decide the rounding.
    let wide =
        is_normal.select(bits - (112 << 23), (bits & 0x7f_ffff) | bits.ge(1 << 23).select(bits.with(1 << 23), 0));
    let shift = is_normal.select(bits.with(13), integers::min(bits.with(126) - (bits >> 23), bits.with(26), false));
    let unit = bits.with(1) << shift;
    let away = match rounding {
        Rounding::RTP => !x.is_negative(),
        Rounding::RTN => x.is_negative(),
        _ => x.code.constant(vkfp_ir::Type::BOOL, (rounding == Rounding::RTE).into()),
    };
    let push =
        if rounding == Rounding::RTE { (unit >> 1) - 1 + ((wide >> shift) & 1) } else { away.select(unit - 1, 0) };
    let finite = integers::min((wide + push) >> shift, away.select(bits.with(0x7c00), 0x7bff), false);
    let number = finite.unless(bits.equals(0x7f80_0000), 0x7c00).unless(bits.gt(0x7f80_0000), 0x7e00);
    (number | ((x.as_int() >> 16) & 0x8000)).resize(16)
}
