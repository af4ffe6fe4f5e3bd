//! Floating-point helpers for the tables. Most take `f64`, which holds the narrower formats exactly.

use super::Type;

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

pub fn from_half(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), bits & 0x3ff);
    let magnitude = match exponent {
        0 => f64::from(fraction) * power_of_two(-24),
        31 => f64::from_bits(0x7ff << 52 | u64::from(fraction) << 42),
        _ => f64::from(fraction | 0x400) * power_of_two(exponent - 25),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

fn round_to_half(value: f64, round: fn(f64) -> f64, overflow: u16) -> u16 {
    let magnitude = if value.is_nan() {
        0x7e00
    } else if value.is_infinite() {
        0x7c00
    } else {
        let exponent = (biased_exponent(value) - 1023).clamp(-14, 16);
        let steps = round(value.abs() * power_of_two(10 - exponent));
        (f64::from((exponent + 14) << 10) + steps).min(f64::from(overflow)) as u16
    };
    magnitude | u16::from(value.is_sign_negative()) << 15
}

pub fn to_half(value: f64) -> u16 {
    round_to_half(value, f64::round_ties_even, 0x7c00)
}

pub fn to_half_toward_zero(value: f32) -> u16 {
    round_to_half(value.into(), f64::trunc, 0x7bff)
}

pub fn decode(bits: u64, ty: Type) -> f64 {
    match ty {
        Type::F16 => from_half(bits as u16),
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

pub fn encode(value: f64, ty: Type) -> u64 {
    match ty.bits() {
        16 => to_half(value).into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

pub fn fraction_bits(ty: Type) -> u32 {
    match ty {
        Type::F16 => 10,
        Type::F32 => 23,
        _ => 52,
    }
}

fn biased_exponent(value: f64) -> i32 {
    (value.to_bits() >> 52 & 0x7ff) as i32
}

/// The smaller number; a NaN loses, and -0 is less than 0.
pub fn min(a: f64, b: f64) -> f64 {
    if b.is_nan() || a < b || (a == b && a.is_sign_negative()) { a } else { b }
}

pub fn max(a: f64, b: f64) -> f64 {
    if b.is_nan() || a > b || (a == b && a.is_sign_positive()) { a } else { b }
}

pub fn min32(a: f32, b: f32) -> f32 {
    min(a.into(), b.into()) as f32
}

pub fn max32(a: f32, b: f32) -> f32 {
    max(a.into(), b.into()) as f32
}

/// `choose`, except that a NaN wins.
pub fn keeping_nan(choose: fn(f64, f64) -> f64, a: impl Into<f64>, b: impl Into<f64>) -> f64 {
    let (a, b) = (a.into(), b.into());
    if a.is_nan() || b.is_nan() { f64::NAN } else { choose(a, b) }
}

pub fn median(a: f64, b: f64, c: f64) -> f64 {
    if a.is_nan() || b.is_nan() || c.is_nan() { min(min(a, b), c) } else { max(min(a, b), min(max(a, b), c)) }
}

/// Zero times anything is zero.
pub fn legacy_fma(a: f32, b: f32, c: f32) -> f32 {
    if a == 0.0 || b == 0.0 { c + 0.0 } else { a.mul_add(b, c) }
}

pub fn legacy_mul(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

/// Stays below 1 after rounding to `ty`.
pub fn fract(value: f64, ty: Type) -> f64 {
    let (fraction, limit) = (value - value.floor(), 1.0 - power_of_two(-1 - fraction_bits(ty) as i32));
    if fraction > limit { limit } else { fraction }
}

/// The sine of a number of full turns.
pub fn sine(turns: f64) -> f64 {
    let near = turns - turns.round();
    let folded = if near.abs() > 0.25 { 0.5f64.copysign(near) - near } else { near };
    if turns == 0.0 { turns } else { (folded * std::f64::consts::TAU).sin() }
}

pub fn cosine(turns: f64) -> f64 {
    sine(0.25 - (turns - turns.round()).abs())
}

pub fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let boost = if value.is_normal() { 0 } else { 64 };
    let normal = value * power_of_two(boost);
    (f64::from_bits(normal.to_bits() & !(0x7ff << 52) | 1022 << 52), biased_exponent(normal) - 1022 - boost)
}

pub fn ldexp(value: f64, exponent: i32) -> f64 {
    let (fraction, own) = frexp(value);
    let total = own.saturating_add(exponent).clamp(-1100, 1100);
    // The first product is exact, so the result is rounded once.
    fraction * power_of_two(total / 2) * power_of_two(total - total / 2)
}

/// The 64-bit reciprocal and roots are estimates, which code must refine.
pub fn estimate(exact: f64) -> f64 {
    if exact.is_normal() { f64::from_bits(exact.to_bits() & !0 << 27) } else { exact }
}

/// Whether the class of a float is among the ten in `classes`.
pub fn in_class(bits: u64, ty: Type, classes: u32) -> bool {
    let fraction_bits = fraction_bits(ty);
    let all_ones = (1 << (ty.bits() - 1 - fraction_bits)) - 1;
    let (exponent, fraction) = (bits >> fraction_bits & all_ones, bits & ((1 << fraction_bits) - 1));
    let rank = if exponent == 0 { u64::from(fraction != 0) } else { 2 + u64::from(exponent == all_ones) };
    let class = match bits >> (ty.bits() - 1) {
        _ if exponent == all_ones && fraction != 0 => fraction >> (fraction_bits - 1),
        0 => 6 + rank,
        _ => 5 - rank,
    };
    classes >> class & 1 == 1
}

pub fn normalized(value: f64, lowest: f64, scale: f64) -> u16 {
    (value.clamp(lowest, 1.0) * scale).round_ties_even() as i32 as u16
}

/// The limits of the division steps for one format.
pub struct Division {
    bias: i32,
    fraction_bits: i32,
    huge_quotient: i32,
    shift: i32,
}

pub const DIVISION_32: Division = Division { bias: 127, fraction_bits: 23, huge_quotient: 96, shift: 64 };
pub const DIVISION_64: Division = Division { bias: 1023, fraction_bits: 53, huge_quotient: 768, shift: 128 };

impl Division {
    fn exponent(&self, value: f64) -> i32 {
        (biased_exponent(value) - 1023 + self.bias).clamp(0, self.bias * 2 + 1)
    }

    /// Scales `value`, one of the other two, away from the denormals. The flag says that the quotient changes.
    pub fn scale(&self, value: f64, denominator: f64, numerator: f64) -> (f64, bool) {
        let tiny = |value: f64| self.exponent(value) == 0;
        let shifted = |shift, applies| if applies { ldexp(value, shift) } else { value };
        if numerator == 0.0 || denominator == 0.0 {
            (f64::NAN, true)
        } else if self.exponent(numerator) - self.exponent(denominator) >= self.huge_quotient {
            (shifted(self.shift, value == denominator), true)
        } else if tiny(denominator) {
            (shifted(self.shift, true), false)
        } else {
            match (tiny(1.0 / denominator), tiny(numerator / denominator)) {
                (true, true) => (shifted(-self.shift, value == denominator), true),
                (true, false) => (shifted(-self.shift, true), false),
                (false, true) => (shifted(self.shift, value == numerator), true),
                (false, false) => (shifted(self.shift, self.exponent(numerator) <= self.fraction_bits), false),
            }
        }
    }

    /// Undoes `scale` on the last step, whose addend `quotient` is the estimate so far.
    pub fn unscale(&self, result: f64, quotient: f64, scaled: bool) -> f64 {
        let shift = if self.exponent(quotient) > self.bias { self.shift } else { -self.shift };
        if scaled { ldexp(result, shift) } else { result }
    }
}

pub fn fix_quotient(quotient: f64, denominator: f64, numerator: f64) -> f64 {
    let exact = numerator / denominator;
    let special = |value: f64| value == 0.0 || !value.is_finite();
    // An estimate of NaN means that the steps overflowed.
    let magnitude = if quotient.is_nan() { f64::INFINITY } else { quotient };
    if special(denominator) || special(numerator) { exact } else { magnitude.copysign(exact) }
}
