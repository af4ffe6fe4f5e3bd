//! The trigonometric and exponential functions, on top of the hardware's six.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI, TAU};

use vkfp_ir::spv::GlslStd450Op;

use super::arithmetic::Component;
use crate::emit::Real;
use crate::isa::Opcode::*;
use crate::isa::Relation;

/// By Horner's rule; the highest coefficient comes first.
fn polynomial<'a>(x: Real<'a>, coefficients: &[f64]) -> Real<'a> {
    coefficients[1..].iter().fold(x.constant(coefficients[0]), |sum, &coefficient| sum.mul_add(x, coefficient))
}

fn exp(x: Real<'_>) -> Real<'_> {
    (x * LOG2_E).unary(v_exp_f32)
}

fn log(x: Real<'_>) -> Real<'_> {
    x.unary(v_log_f32) * LN_2
}

fn atan2<'a>(y: Real<'a>, x: Real<'a>) -> Real<'a> {
    // Abramowitz and Stegun 4.4.49, whose error is at most 2e-8 between 0 and 1.
    const ODD_TERMS: [f64; 9] = [
        0.002_866_225_7,
        -0.016_165_736_7,
        0.042_909_613_8,
        -0.075_289_640_0,
        0.106_562_639_3,
        -0.142_088_994_4,
        0.199_935_508_5,
        -0.333_331_452_8,
        1.0,
    ];
    let (low, high) = (y.abs().min(x.abs()), y.abs().max(x.abs()));
    // The reciprocal of a huge number would be flushed to 0.
    let scale = x.constant(0.125).only_if(high.is(Relation::GT, 1e37), 1.0);
    let ratio = low * scale / (high * scale);
    let ratio = ratio.constant(1.0).only_if(low.is(Relation::EQ, high), ratio).only_if(low.is(Relation::NE, 0.0), 0.0);
    let angle = ratio * polynomial(ratio * ratio, &ODD_TERMS);
    let angle = (-angle + FRAC_PI_2).only_if(y.abs().is(Relation::GT, x.abs()), angle);
    (-angle + PI).only_if(x.is(Relation::LT, 0.0), angle).with_sign_of(y)
}

/// The other side of a right triangle whose hypotenuse is 1.
fn other_side(x: Real<'_>) -> Real<'_> {
    (-x).mul_add(x, 1.0).sqrt()
}

/// For the odd functions whose formulas cancel near 0: the start of their series there.
fn near_zero<'a>(x: Real<'a>, series: [f64; 3], otherwise: Real<'a>) -> Real<'a> {
    (x * polynomial(x * x, &series)).only_if(x.abs().is(Relation::LT, 0.1), otherwise)
}

pub fn transcendental<'a>(op: GlslStd450Op, c: &Component<'a>) -> Option<Real<'a>> {
    use GlslStd450Op::*;
    let x = || c.real(0);
    let turn = |opcode| (x() * TAU.recip()).unary(opcode);
    Some(match op {
        Sin => turn(v_sin_f32),
        Cos => turn(v_cos_f32),
        Tan => turn(v_sin_f32) / turn(v_cos_f32),
        Asin => atan2(x(), other_side(x())),
        Acos => atan2(other_side(x()), x()),
        Atan => atan2(x(), x().constant(1.0)),
        Atan2 => atan2(x(), c.real(1)),
        Sinh => near_zero(x(), [1.0 / 120.0, 1.0 / 6.0, 1.0], (exp(x()) - exp(-x())) * 0.5),
        Cosh => (exp(x()) + exp(-x())) * 0.5,
        Tanh => {
            let grown = exp(x().max(-10.0).min(10.0) * 2.0);
            near_zero(x(), [2.0 / 15.0, -1.0 / 3.0, 1.0], (grown - 1.0) / (grown + 1.0))
        }
        Asinh => {
            near_zero(x(), [0.075, -1.0 / 6.0, 1.0], log(x().abs() + x().mul_add(x(), 1.0).sqrt()).with_sign_of(x()))
        }
        Acosh => log(x() + x().mul_add(x(), -1.0).sqrt()),
        Atanh => near_zero(x(), [0.2, 1.0 / 3.0, 1.0], log((x() + 1.0) / (-x() + 1.0)) * 0.5),
        Exp => exp(x()),
        Log => log(x()),
        Exp2 => x().unary(v_exp_f32),
        Log2 => x().unary(v_log_f32),
        // This product is 0 if either factor is, which makes pow(x, 0) 1 for every x.
        Pow => {
            c.e.single(c.e.vector(v_mul_dx9_zero_f32, &[c.real(1).word(), x().unary(v_log_f32).word()]))
                .unary(v_exp_f32)
        }
        _ => return None,
    })
}
