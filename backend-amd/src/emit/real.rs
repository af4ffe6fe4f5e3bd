//! Float arithmetic of 32 and 64 bits, with operators, so that formulas read as they are written.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{Emitter, Int, Pair, Truth, Word, constant, pair_of};
use crate::isa::Opcode::{self, *};
use crate::isa::{Number, Relation};
use crate::mir::{Arg, Inst};
use crate::registers::{Bank, NULL, VCC};

const SIGN: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub struct Real<'a> {
    pub emitter: &'a Emitter,
    pub bits: Pair,
    pub wide: bool,
}

/// A float, or a constant that takes the width of the float beside it.
pub trait Operand<'a>: Copy {
    fn beside(self, other: Real<'a>) -> Real<'a>;
}

impl<'a> Operand<'a> for Real<'a> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Real<'a>) -> Real<'a> {
        other.with(constant(if other.wide { self.to_bits() } else { (self as f32).to_bits().into() }))
    }
}

impl Emitter {
    pub fn single(&self, word: Word) -> Real<'_> {
        Real { emitter: self, bits: word.widen(), wide: false }
    }

    pub fn double(&self, bits: Pair) -> Real<'_> {
        Real { emitter: self, bits, wide: true }
    }
}

impl<'a> Real<'a> {
    pub fn word(self) -> Word {
        self.bits[0]
    }

    fn with(self, bits: Pair) -> Self {
        Self { bits, ..self }
    }

    pub fn constant(self, value: f64) -> Self {
        value.beside(self)
    }

    fn words(self) -> usize {
        1 + usize::from(self.wide)
    }

    pub fn arg(self) -> Arg {
        self.emitter.operand(self.bits, self.words())
    }

    /// An instruction on this and other floats, by width.
    fn apply(self, single: Opcode, double: Opcode, others: &[Self]) -> Self {
        let uses = std::iter::once(self).chain(others.iter().copied()).map(Self::arg);
        self.with(self.emitter.vector_wide(if self.wide { double } else { single }, self.words(), uses))
    }

    /// For functions that exist in 32 bits only.
    pub fn unary(self, opcode: Opcode) -> Self {
        self.emitter.single(self.emitter.vector(opcode, &[self.narrowed().word()])).resized(self.wide)
    }

    /// The word with the sign and the exponent.
    pub fn top(self) -> Word {
        self.bits[self.words() - 1]
    }

    fn with_top(mut self, top: Word) -> Self {
        self.bits[self.words() - 1] = top;
        self
    }

    pub fn abs(self) -> Self {
        self.with_top(self.emitter.int(Int::And, self.top(), !SIGN))
    }

    pub fn with_sign_of(self, other: Self) -> Self {
        self.with_top(self.emitter.vector(v_bfi_b32, &[SIGN.into(), other.top(), self.top()]))
    }

    pub fn mul_add(self, factor: impl Operand<'a>, addend: impl Operand<'a>) -> Self {
        self.apply(v_fma_f32, v_fma_f64, &[factor.beside(self), addend.beside(self)])
    }

    pub fn min(self, other: impl Operand<'a>) -> Self {
        self.apply(v_min_f32, v_min_f64, &[other.beside(self)])
    }

    pub fn max(self, other: impl Operand<'a>) -> Self {
        self.apply(v_max_f32, v_max_f64, &[other.beside(self)])
    }

    pub fn floor(self) -> Self {
        self.apply(v_floor_f32, v_floor_f64, &[])
    }

    pub fn ceil(self) -> Self {
        self.apply(v_ceil_f32, v_ceil_f64, &[])
    }

    pub fn trunc(self) -> Self {
        self.apply(v_trunc_f32, v_trunc_f64, &[])
    }

    pub fn round_even(self) -> Self {
        self.apply(v_rndne_f32, v_rndne_f64, &[])
    }

    pub fn fract(self) -> Self {
        self.apply(v_fract_f32, v_fract_f64, &[])
    }

    pub fn mantissa(self) -> Self {
        self.apply(v_frexp_mant_f32, v_frexp_mant_f64, &[])
    }

    pub fn exponent(self) -> Word {
        self.emitter.vector_wide(if self.wide { v_frexp_exp_i32_f64 } else { v_frexp_exp_i32_f32 }, 1, [self.arg()])[0]
    }

    /// Times 2 to a signed power.
    pub fn scale(self, power: Word) -> Self {
        let opcode = if self.wide { v_ldexp_f64 } else { v_ldexp_f32 };
        self.with(self.emitter.vector_wide(opcode, self.words(), [self.arg(), power.into()]))
    }

    pub fn is(self, relation: Relation, other: impl Operand<'a>) -> Truth {
        let number = if self.wide { Number::F64 } else { Number::F32 };
        self.emitter.test(number, relation, self.bits, other.beside(self).bits)
    }

    /// This where the condition holds, and otherwise the other.
    pub fn only_if(self, condition: Truth, otherwise: impl Operand<'a>) -> Self {
        self.with(self.emitter.select_pair(condition, self.bits, otherwise.beside(self).bits))
    }

    pub fn inverse_sqrt(self) -> Self {
        if self.wide { self.constant(1.0) / self.sqrt() } else { self.unary(v_rsq_f32) }
    }

    pub fn sqrt(self) -> Self {
        if !self.wide {
            return self.unary(v_sqrt_f32);
        }
        // Goldschmidt's iteration, on a number that is scaled clear of the denormals.
        let (e, tiny) = (self.emitter, self.is(Relation::LT, 2f64.powi(-767)));
        let x = self.scale(e.select(tiny, 256.into(), 0.into()));
        let estimate = x.apply(v_rsq_f32, v_rsq_f64, &[]);
        let (root, half) = (x * estimate, estimate * 0.5);
        let error = (-half).mul_add(root, 0.5);
        let (root, half) = (root.mul_add(error, root), half.mul_add(error, half));
        let root = (0..2).fold(root, |root, _| (-root).mul_add(root, x).mul_add(half, root));
        let root = root.scale(e.select(tiny, (-128i32 as u32).into(), 0.into()));
        self.only_if(e.logic(super::Logic::Or, self.is(Relation::EQ, 0.0), self.is(Relation::EQ, f64::INFINITY)), root)
    }

    /// The hardware's sequence for a correctly rounded quotient. It passes a flag in VCC.
    fn divide_double(self, divisor: Self) -> Self {
        let e = self.emitter;
        let [numerator, denominator] = [self, divisor].map(|value| e.tuple(Bank::Vector, &value.bits));
        let scale = |which: &Arg, flag: Arg| {
            let inst = Inst::new(v_div_scale_f64, [flag], [which.clone(), denominator.clone(), numerator.clone()]);
            self.with(pair_of(&e.define(inst, Bank::Vector, 2)))
        };
        let below = scale(&denominator, NULL.into());
        let inverse = below.apply(v_rcp_f32, v_rcp_f64, &[]);
        let inverse = (0..2).fold(inverse, |inverse, _| inverse.mul_add((-below).mul_add(inverse, 1.0), inverse));
        let above = scale(&numerator, Arg::mask(VCC, e.wave));
        let estimate = above * inverse;
        let operands = [(-below).mul_add(estimate, above), inverse, estimate].map(Self::arg);
        let quotient = self.with(e.vector_wide(v_div_fmas_f64, 2, operands));
        self.with(e.vector_wide(v_div_fixup_f64, 2, [quotient.arg(), denominator, numerator]))
    }
}

impl Neg for Real<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.with_top(self.emitter.int(Int::Xor, self.top(), SIGN))
    }
}

impl<'a, T: Operand<'a>> Add<T> for Real<'a> {
    type Output = Self;

    fn add(self, other: T) -> Self {
        self.apply(v_add_f32, v_add_f64, &[other.beside(self)])
    }
}

impl<'a, T: Operand<'a>> Sub<T> for Real<'a> {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        let other = other.beside(self);
        self.apply(v_sub_f32, v_add_f64, &[if self.wide { -other } else { other }])
    }
}

impl<'a, T: Operand<'a>> Mul<T> for Real<'a> {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let (other, one) = (other.beside(self), self.constant(1.0).bits);
        match () {
            () if other.bits == one => self,
            () if self.bits == one => other,
            () => self.apply(v_mul_f32, v_mul_f64, &[other]),
        }
    }
}

impl<'a, T: Operand<'a>> Div<T> for Real<'a> {
    type Output = Self;

    fn div(self, other: T) -> Self {
        let other = other.beside(self);
        match other.word() {
            _ if self.wide => self.divide_double(other),
            Word::Const(bits) if f32::from_bits(bits).recip().is_normal() => {
                self * f64::from(f32::from_bits(bits)).recip()
            }
            _ => self * other.unary(v_rcp_f32),
        }
    }
}
