//! OpenCL's integer functions, on scalars of any width.

use vkfp_ir::spv::{self, GlslStd450Op as Glsl, Op::*, OpenclStd100Op as Cl};
use vkfp_ir::{Op, Type};

use super::super::expr::Expr;

/// `None` for another function.
pub fn call<'e>(op: Cl, operands: &[Expr<'e>]) -> Option<Expr<'e>> {
    use Cl::*;
    let signed = format!("{op:?}").starts_with("s_");
    if operands.iter().any(|operand| operand.is_float() || operand.ty() == Type::BOOL) {
        return None;
    }
    Some(match (op, operands) {
        (u_abs, &[x]) => x,
        (s_abs, &[x]) => abs(x),
        (s_abs_diff | u_abs_diff, &[x, y]) => less(x, y, signed).select(y - x, x - y),
        (u_add_sat, &[x, y]) => (x + y).unless((x + y).lt(x), u64::MAX),
        (u_sub_sat, &[x, y]) => (x - y).unless(x.lt(y), 0),
        (s_add_sat, &[x, y]) => (x + y).unless((!(x ^ y) & (x ^ (x + y))).is_negative(), extreme(x)),
        (s_sub_sat, &[x, y]) => (x - y).unless(((x ^ y) & (x ^ (x - y))).is_negative(), extreme(x)),
        (s_hadd | u_hadd, &[x, y]) => (x & y) + halve(x ^ y, signed),
        (s_rhadd | u_rhadd, &[x, y]) => (x | y) - halve(x ^ y, signed),
        (s_max | u_max, &[x, y]) => max(x, y, signed),
        (s_min | u_min, &[x, y]) => min(x, y, signed),
        (s_clamp | u_clamp, &[x, low, high]) => min(max(x, low, signed), high, signed),
        (clz, &[x]) => leading_zeros(x).resize(x.width()),
        (ctz, &[x]) => count_ones(!x & (x - 1)).resize(x.width()),
        (popcount, &[x]) => count_ones(x).resize(x.width()),
        (s_mul_hi | u_mul_hi, &[x, y]) => high_product(x, y, signed),
        (s_mad_hi | u_mad_hi, &[x, y, z]) => high_product(x, y, signed) + z,
        (s_mad_sat | u_mad_sat, &[x, y, z]) => {
            let low = x * y + z;
            let high = high_product(x, y, signed) + low.lt(z).select(x.with(1), 0);
            if signed {
                let spread = |word: Expr<'e>| word.shift_signed(u64::from(x.width() - 1));
                let high = high + spread(z);
                low.unless(high.differs(spread(low)), extreme(high))
            } else {
                low.unless(high.differs(0), u64::MAX)
            }
        }
        (rotate, &[x, y]) => {
            let last = u64::from(x.width() - 1);
            (x << (y & last)) | (x >> (-y & last))
        }
        (s_upsample | u_upsample, &[high, low]) if low.width() <= 32 => {
            let width = low.width();
            (high.resize(2 * width) << u64::from(width)) | low.resize(2 * width)
        }
        (s_mul24 | u_mul24, &[x, y]) => x * y,
        (s_mad24 | u_mad24, &[x, y, z]) => x * y + z,
        _ => return None,
    })
}

/// The bits of the least and of the greatest integer of a type.
pub fn range(width: u32, signed: bool) -> (u64, u64) {
    let all = u64::MAX >> (64 - width);
    if signed { (!(all >> 1), all >> 1) } else { (0, all) }
}

/// The least signed integer if `x` is negative, and else the greatest.
fn extreme(x: Expr<'_>) -> Expr<'_> {
    let (least, greatest) = range(x.width(), true);
    x.is_negative().select(x.with(least), greatest)
}

pub fn less<'e>(x: Expr<'e>, y: Expr<'e>, signed: bool) -> Expr<'e> {
    if signed { x.signed_lt(y) } else { x.lt(y) }
}

pub fn min<'e>(x: Expr<'e>, y: Expr<'e>, signed: bool) -> Expr<'e> {
    match x.width() {
        32 => x.binary(Op::Glsl(if signed { Glsl::SMin } else { Glsl::UMin }), y),
        _ => less(x, y, signed).select(x, y),
    }
}

pub fn max<'e>(x: Expr<'e>, y: Expr<'e>, signed: bool) -> Expr<'e> {
    match x.width() {
        32 => x.binary(Op::Glsl(if signed { Glsl::SMax } else { Glsl::UMax }), y),
        _ => less(x, y, signed).select(y, x),
    }
}

pub fn abs(x: Expr<'_>) -> Expr<'_> {
    x.unless(x.is_negative(), -x)
}

fn halve(x: Expr<'_>, signed: bool) -> Expr<'_> {
    if signed { x.shift_signed(1) } else { x >> 1 }
}

/// Vulkan leaves `OpSRem` undefined for negative operands.
pub fn signed_remainder<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    x - x.binary(SDiv, y) * y
}

pub fn saturate(mut x: Expr<'_>, from_signed: bool, to_signed: bool, width: u32) -> Expr<'_> {
    let (least, greatest) = range(width, to_signed);
    if greatest < range(x.width(), from_signed).1 {
        x = min(x, x.with(greatest), from_signed);
    }
    if from_signed && (!to_signed || width < x.width()) {
        x = max(x, x.with(least), true);
    }
    if from_signed { x.resize_signed(width) } else { x.resize(width) }
}

/// As a 32-bit integer.
pub fn count_ones(x: Expr<'_>) -> Expr<'_> {
    if x.width() < 64 {
        return x.resize(32).unary(BitCount);
    }
    let [low, high] = x.halves();
    count_ones(low) + count_ones(high)
}

/// As a 32-bit integer.
pub fn leading_zeros(x: Expr<'_>) -> Expr<'_> {
    if x.width() < 64 {
        return x.code.u32(x.width() - 1) - x.resize(32).glsl(Glsl::FindUMsb);
    }
    let [low, high] = x.halves();
    leading_zeros(high).unless(high.equals(0), leading_zeros(low) + 32)
}

pub fn reverse(x: Expr<'_>) -> Expr<'_> {
    if x.width() < 64 {
        return (x.resize(32).unary(BitReverse) >> u64::from(32 - x.width().min(32))).resize(x.width());
    }
    let [low, high] = x.halves();
    x.code.pack(high.unary(BitReverse), low.unary(BitReverse))
}

/// The result of `OpIAddCarry` or one of its kin, and what did not fit in it.
pub fn extended<'e>(op: spv::Op, x: Expr<'e>, y: Expr<'e>) -> (Expr<'e>, Expr<'e>) {
    match op {
        IAddCarry => (x + y, (x + y).lt(x).select(x.with(1), 0)),
        ISubBorrow => (x - y, x.lt(y).select(x.with(1), 0)),
        _ => (x * y, high_product(x, y, op == SMulExtended)),
    }
}

fn high_product<'e>(x: Expr<'e>, y: Expr<'e>, signed: bool) -> Expr<'e> {
    let width = x.width();
    let unsigned = if width < 64 {
        let wide = if width <= 16 { 32 } else { 64 };
        ((x.resize(wide) * y.resize(wide)) >> u64::from(width)).resize(width)
    } else {
        let ([x0, x1], [y0, y1]) = ([x & 0xffff_ffff, x >> 32], [y & 0xffff_ffff, y >> 32]);
        let middle = x1 * y0 + ((x0 * y0) >> 32);
        x1 * y1 + (middle >> 32) + ((x0 * y1 + (middle & 0xffff_ffff)) >> 32)
    };
    if signed { unsigned - x.is_negative().select(y, 0) - y.is_negative().select(x, 0) } else { unsigned }
}
