//! The error and gamma functions on floats.

use std::f64::consts::{FRAC_2_SQRT_PI, PI, TAU};

use vkfp_ir::spv::{GlslStd450Op as Glsl, OpenclStd100Op as Cl};

use super::super::expr::Expr;
use super::elementary::{alternating, factorial, log, series, sinpi};
use super::floats::{abs, copy_sign};

/// Below this, erf is its Taylor series. Above, erfc is its continued fraction.
const ERF_SPLIT: f64 = 1.25;

/// `None` for another function.
pub fn call<'e>(op: Cl, operands: &[Expr<'e>]) -> Option<Expr<'e>> {
    let &[x] = operands else { return None };
    Some(match op {
        Cl::erf => abs(x).lt(ERF_SPLIT).select(erf_near(x), copy_sign(x.with(1.0) - erfc_far(abs(x)), x)),
        Cl::erfc => {
            let far = erfc_far(abs(x));
            abs(x).lt(ERF_SPLIT).select(x.with(1.0) - erf_near(x), far.unless(x.lt(0.0), x.with(2.0) - far))
        }
        Cl::lgamma => lgamma(x),
        Cl::tgamma => {
            (lgamma(x).glsl(Glsl::Exp) * gamma_sign(x)).unless(x.lt(0.0) & x.glsl(Glsl::Floor).equals(x), f64::NAN)
        }
        _ => return None,
    })
}

fn erf_near(x: Expr<'_>) -> Expr<'_> {
    x * series(x * x, 13, |n| FRAC_2_SQRT_PI * alternating(n) / (factorial(n) * f64::from(2 * n + 1)))
}

fn erfc_far(x: Expr<'_>) -> Expr<'_> {
    let base = x * x * 2.0;
    let level = |below, k: u32| base + f64::from(4 * k - 3) - x.with(f64::from(2 * k * (2 * k - 1))) / below;
    let fraction = (1..=14).rev().fold(base + 57.0, level);
    (x * FRAC_2_SQRT_PI * (-(x * x)).glsl(Glsl::Exp) / fraction).unless(x.gt(11.0), 0.0)
}

/// 1 or -1.
pub fn gamma_sign(x: Expr<'_>) -> Expr<'_> {
    x.with(1.0).unless(x.is_negative() & (sinpi(x).lt(0.0) | x.equals(0.0)), -1.0)
}

/// Stirling's series, four steps up for small arguments, and reflected for negative ones.
pub fn lgamma(x: Expr<'_>) -> Expr<'_> {
    let z = x.unless(x.lt(0.0), x.with(1.0) - x);
    let small = z.lt(4.0);
    let (up, product) = (z.unless(small, z + 4.0), z.with(1.0).unless(small, z * (z + 1.0) * (z + 2.0) * (z + 3.0)));
    let inverse = z.with(1.0) / up;
    let tail = inverse * series(inverse * inverse, 3, |n| [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0][n as usize]);
    let positive = (up - 0.5) * (log(up) - 1.0) + (TAU.ln() / 2.0 - 0.5) + tail - log(product);
    positive
        .unless(x.lt(0.0), x.with(PI.ln()) - log(abs(sinpi(x))) - positive)
        .unless(abs(x).equals(f64::INFINITY), f64::INFINITY)
}
