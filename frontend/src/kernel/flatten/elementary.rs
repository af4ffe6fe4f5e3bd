//! Powers, logarithms and trigonometry on floats.
//!
//! `sin`, `cos`, `tan`, `exp`, `log` and `pow` are the driver's, as in GLSL. Where Vulkan promises too little for a C
//! program, as for the inverse functions and near zero, the function is a series.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_10, LOG10_2, PI, SQRT_2};

use vkfp_ir::Op;
use vkfp_ir::spv::{GlslStd450Op as Glsl, Op::*, OpenclStd100Op as Cl};

use super::super::expr::Expr;
use super::floats::{self, abs, copy_sign, exact};

/// `None` for another function.
pub fn call<'e>(op: Cl, operands: &[Expr<'e>]) -> Option<Expr<'e>> {
    Some(match (op, operands) {
        (Cl::sin | Cl::half_sin | Cl::native_sin, &[x]) => x.glsl(Glsl::Sin),
        (Cl::cos | Cl::half_cos | Cl::native_cos, &[x]) => x.glsl(Glsl::Cos),
        (Cl::tan | Cl::half_tan | Cl::native_tan, &[x]) => x.glsl(Glsl::Tan),
        (Cl::exp | Cl::half_exp | Cl::native_exp, &[x]) => x.glsl(Glsl::Exp),
        (Cl::exp2 | Cl::half_exp2 | Cl::native_exp2, &[x]) => x.glsl(Glsl::Exp2),
        (Cl::exp10 | Cl::half_exp10 | Cl::native_exp10, &[x]) => (x * LOG2_10).glsl(Glsl::Exp2),
        (Cl::half_log | Cl::native_log, &[x]) => x.glsl(Glsl::Log),
        (Cl::half_log2 | Cl::native_log2, &[x]) => x.glsl(Glsl::Log2),
        (Cl::half_log10 | Cl::native_log10, &[x]) => x.glsl(Glsl::Log2) * LOG10_2,
        (Cl::half_powr | Cl::native_powr, &[x, y]) => x.binary(Op::Glsl(Glsl::Pow), y),
        (Cl::log, &[x]) => log(x),
        (Cl::log2, &[x]) => log2(x),
        (Cl::log10, &[x]) => log2(x) * LOG10_2,
        (Cl::log1p, &[x]) => log1p(x),
        (Cl::expm1, &[x]) => expm1(x),
        (Cl::powr, &[x, y]) => (y * log2(x)).glsl(Glsl::Exp2),
        (Cl::pow, &[x, y]) => pow(x, y),
        (Cl::pown, &[x, n]) => {
            signed_power(x, n.convert(ConvertSToF, x.ty()), (n & 1).equals(1)).unless(n.equals(0), 1.0)
        }
        (Cl::rootn, &[x, n]) => {
            let odd = (n & 1).equals(1);
            let root = signed_power(x, x.with(1.0) / n.convert(ConvertSToF, x.ty()), odd);
            root.unless(n.equals(0) | (x.lt(0.0) & !odd), f64::NAN)
        }
        (Cl::cbrt, &[x]) => {
            let guess = (log2(abs(x)) / 3.0).glsl(Glsl::Exp2);
            let root = guess + (abs(x) / (guess * guess) - guess) / 3.0;
            copy_sign(root, x).unless(x.equals(0.0) | x.test(IsInf), x)
        }
        (Cl::sinpi, &[x]) => sinpi(x),
        (Cl::cospi, &[x]) => cospi(x),
        (Cl::tanpi, &[x]) => sinpi(x) / cospi(x),
        (Cl::atan, &[x]) => atan2(x, x.with(1.0)),
        (Cl::atan2, &[y, x]) => atan2(y, x),
        (Cl::asin, &[x]) => atan2(x, cathetus(x)),
        (Cl::acos, &[x]) => atan2(cathetus(x), x),
        (Cl::atanpi, _) => call(Cl::atan, operands)? / PI,
        (Cl::atan2pi, _) => call(Cl::atan2, operands)? / PI,
        (Cl::asinpi, _) => call(Cl::asin, operands)? / PI,
        (Cl::acospi, _) => call(Cl::acos, operands)? / PI,
        (Cl::sinh, &[x]) => {
            let grown = expm1(abs(x));
            copy_sign(((grown + grown / (grown + 1.0)) * 0.5).unless(abs(x).gt(20.0), half_exp(abs(x))), x)
        }
        (Cl::cosh, &[x]) => {
            let half = half_exp(abs(x));
            half + x.with(0.25) / half
        }
        (Cl::tanh, &[x]) => {
            let grown = expm1(abs(x) * 2.0);
            copy_sign((grown / (grown + 2.0)).unless(abs(x).gt(10.0), 1.0), x)
        }
        (Cl::asinh, &[x]) => {
            let near = log1p(abs(x) + x * x / ((x * x + 1.0).glsl(Glsl::Sqrt) + 1.0));
            copy_sign(near.unless(abs(x).gt(1e6), log(abs(x)) + LN_2), x)
        }
        (Cl::acosh, &[x]) => {
            let over = exact(x - 1.0);
            log1p(over + (over * (over + 2.0)).glsl(Glsl::Sqrt))
                .unless(x.gt(1e6), log(x) + LN_2)
                .unless(x.lt(1.0), f64::NAN)
        }
        (Cl::atanh, &[x]) => {
            let inverse = log1p(abs(x) * 2.0 / exact(x.with(1.0) - abs(x))) * 0.5;
            copy_sign(inverse, x).unless(abs(x).gt(1.0), f64::NAN)
        }
        _ => return super::special::call(op, operands),
    })
}

/// `Σ coefficient(n) · xⁿ` for `n` below `terms`.
pub fn series(x: Expr<'_>, terms: u32, coefficient: impl Fn(u32) -> f64) -> Expr<'_> {
    (0..terms - 1).rev().fold(x.with(coefficient(terms - 1)), |sum, n| sum * x + coefficient(n))
}

pub fn factorial(n: u32) -> f64 {
    (1..=n).map(f64::from).product()
}

pub fn alternating(n: u32) -> f64 {
    if n.is_multiple_of(2) { 1.0 } else { -1.0 }
}

/// Vulkan leaves logarithms undefined unless `x` is positive.
fn with_log_limits<'e>(x: Expr<'e>, logarithm: Expr<'e>) -> Expr<'e> {
    let edge = x.with(f64::NAN).unless(x.equals(0.0), f64::NEG_INFINITY).unless(x.gt(0.0), x);
    (x.gt(0.0) & x.lt(f64::INFINITY)).select(logarithm, edge)
}

pub fn log(x: Expr<'_>) -> Expr<'_> {
    with_log_limits(x, x.glsl(Glsl::Log))
}

fn log2(x: Expr<'_>) -> Expr<'_> {
    with_log_limits(x, x.glsl(Glsl::Log2))
}

/// Near zero, log(1 + x) = 2 atanh(x / (2 + x)).
fn log1p(x: Expr<'_>) -> Expr<'_> {
    let ratio = x / exact(x + 2.0);
    let near = ratio * series(ratio * ratio, 7, |n| 2.0 / f64::from(2 * n + 1));
    log(exact(x + 1.0)).unless(abs(ratio).lt(1.0 / 3.0) & x.lt(1.0), near)
}

fn expm1(x: Expr<'_>) -> Expr<'_> {
    (x.glsl(Glsl::Exp) - 1.0).unless(abs(x).lt(0.7), x * series(x, 9, |n| 1.0 / factorial(n + 1)))
}

/// exp(x) / 2, which is finite a little further than exp(x).
fn half_exp(x: Expr<'_>) -> Expr<'_> {
    let root = (x * 0.5).glsl(Glsl::Exp);
    exact(exact(root * 0.5) * root)
}

fn signed_power<'e>(x: Expr<'e>, y: Expr<'e>, odd: Expr<'e>) -> Expr<'e> {
    let power = (y * log2(abs(x))).glsl(Glsl::Exp2).unless(abs(x).equals(1.0), 1.0);
    power.unless(odd & x.is_negative(), -power)
}

fn pow<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    let is_whole = |y: Expr<'e>| y.glsl(Glsl::Floor).equals(y);
    let power = signed_power(x, y, is_whole(y) & !is_whole(y * 0.5));
    power.unless(x.lt(0.0) & floats::is_finite(x) & !is_whole(y), f64::NAN).unless(y.equals(0.0), 1.0)
}

/// sin(π x) for |x| up to 1/2.
fn sinpi_near(x: Expr<'_>) -> Expr<'_> {
    x * series(x * x, 7, |n| alternating(n) * PI.powi(2 * n as i32 + 1) / factorial(2 * n + 1))
}

/// `x` less a multiple of 2, within [-1, 1]. It is exact.
fn turn(x: Expr<'_>) -> Expr<'_> {
    exact(x - exact(x * 0.5).glsl(Glsl::RoundEven) * 2.0)
}

pub fn sinpi(x: Expr<'_>) -> Expr<'_> {
    let x = turn(x);
    sinpi_near(x.unless(abs(x).gt(0.5), exact(copy_sign(x.with(1.0), x) - x)))
}

fn cospi(x: Expr<'_>) -> Expr<'_> {
    sinpi_near(exact(x.with(0.5) - abs(turn(x))))
}

/// sqrt(1 - x²)
fn cathetus(x: Expr<'_>) -> Expr<'_> {
    (exact(x.with(1.0) - x) * exact(x + 1.0)).glsl(Glsl::Sqrt).unless(abs(x).gt(1.0), f64::NAN)
}

fn atan2<'e>(y: Expr<'e>, x: Expr<'e>) -> Expr<'e> {
    let steep = abs(y).gt(abs(x));
    let (small, large) = (steep.select(abs(x), abs(y)), steep.select(abs(y), abs(x)));
    let slope = (small / large).unless(small.equals(large), 1.0).unless(large.equals(0.0), 0.0);
    // Past tan(π/8), turn back by π/4.
    let turned = slope.gt(SQRT_2 - 1.0);
    let slope = slope.unless(turned, exact(slope - 1.0) / exact(slope + 1.0));
    let angle = slope * series(slope * slope, 9, |n| alternating(n) / f64::from(2 * n + 1));
    let angle = angle.unless(turned, angle + FRAC_PI_4);
    let angle = angle.unless(steep, x.with(FRAC_PI_2) - angle);
    copy_sign(angle.unless(x.is_negative(), x.with(PI) - angle), y).unless(x.test(IsNan) | y.test(IsNan), f64::NAN)
}
