//! Integer division, for which the hardware has no instruction.

use super::{Emitter, Int, Pair, Word, ZERO, constant, constant_of};
use crate::isa::Opcode::*;
use crate::isa::{Number, Relation};

impl Emitter {
    /// The quotient, rounded to zero, and the remainder. Only the one that is used leaves code.
    pub fn divide(&self, a: Pair, b: Pair, bits: u32, signed: bool) -> [Pair; 2] {
        let wide = bits.max(32);
        if !signed {
            return self.divide_unsigned(a, b, wide);
        }
        let [a, b] = [a, b].map(|value| self.resize(value, bits, wide, true));
        if let Word::Const(divisor) = b[0]
            && wide == 32
            && divisor.cast_signed().unsigned_abs() > 1
        {
            let quotient = self.divide_by_constant(a[0], divisor.cast_signed());
            return [quotient, self.int(Int::Sub, a[0], self.mul(quotient, divisor))]
                .map(|word| self.truncate(word.widen(), bits));
        }
        let [a_sign, b_sign] = [a, b].map(|value| self.sign_mask(value, wide));
        let apply = |value, sign| self.arithmetic(Int::Sub, wide, self.arithmetic(Int::Xor, wide, value, sign), sign);
        let [quotient, remainder] = self.divide_unsigned(apply(a, a_sign), apply(b, b_sign), wide);
        let quotient_sign = self.arithmetic(Int::Xor, wide, a_sign, b_sign);
        [apply(quotient, quotient_sign), apply(remainder, a_sign)].map(|value| self.truncate(value, bits))
    }

    /// Figure 5.2 of Granlund and Montgomery, for a divisor of at least 2 either way.
    fn divide_by_constant(&self, a: Word, divisor: i32) -> Word {
        let magnitude = u64::from(divisor.unsigned_abs());
        let shift = (magnitude - 1).ilog2();
        let factor = ((1u64 << (32 + shift)) / magnitude + 1) as u32;
        let floor = self.int(Int::ShiftRightSigned, self.add(self.int(Int::MulHighSigned, a, factor), a), shift);
        let sign = self.int(Int::ShiftRightSigned, a, 31);
        if divisor < 0 { self.int(Int::Sub, sign, floor) } else { self.int(Int::Sub, floor, sign) }
    }

    /// All ones for a negative number, and otherwise 0.
    pub fn sign_mask(&self, value: Pair, bits: u32) -> Pair {
        self.arithmetic(Int::ShiftRightSigned, bits, value, constant((bits - 1).into()))
    }

    fn divide_unsigned(&self, a: Pair, b: Pair, bits: u32) -> [Pair; 2] {
        let op = |op, a, b| self.arithmetic(op, bits, a, b);
        let with_remainder = |quotient| [quotient, op(Int::Sub, a, op(Int::Mul, quotient, b))];
        let divisor = match constant_of(b) {
            Some(divisor) if divisor.is_power_of_two() => {
                return [
                    op(Int::ShiftRight, a, constant(divisor.ilog2().into())),
                    op(Int::And, a, constant(divisor - 1)),
                ];
            }
            Some(divisor @ 1..) => u128::from(divisor),
            _ => {
                // The estimate is at most 2 too small.
                let estimate = op(Int::MulHighUnsigned, a, self.reciprocal(b, bits));
                let number = if bits == 64 { Number::U64 } else { Number::U32 };
                return (0..2).fold(with_remainder(estimate), |[quotient, remainder], _| {
                    let short = self.test(number, Relation::GE, remainder, b);
                    [(quotient, op(Int::Add, quotient, constant(1))), (remainder, op(Int::Sub, remainder, b))]
                        .map(|(old, new)| self.select_pair(short, new, old))
                });
            }
        };
        // Granlund and Montgomery, "Division by Invariant Integers using Multiplication".
        let shift = divisor.ilog2();
        let (scale, count) = (1u128 << (bits + shift), constant(shift.into()));
        let rounded_up = scale / divisor + 1;
        if rounded_up * divisor - scale <= 1 << shift {
            return with_remainder(op(
                Int::ShiftRight,
                op(Int::MulHighUnsigned, a, constant(rounded_up as u64)),
                count,
            ));
        }
        let factor = (((2 << shift) - divisor) << bits) / divisor + 1;
        let high = op(Int::MulHighUnsigned, a, constant(factor as u64));
        let mean = op(Int::Add, op(Int::ShiftRight, op(Int::Sub, a, high), constant(1)), high);
        with_remainder(op(Int::ShiftRight, mean, count))
    }

    /// A little less than 2^bits / `b`: a float's estimate from below, and Newton's steps in integers.
    fn reciprocal(&self, b: Pair, bits: u32) -> Pair {
        let op = |op, a, b| self.arithmetic(op, bits, a, b);
        let estimate = if bits == 64 {
            let inverse = self.vector(v_rcp_f32, &[self.float_from_int(b, 64, false, false).word()]);
            self.int_from_float(self.single(inverse) * self.single(Word::Const(0x5f7f_fffc)), 64, false)
        } else {
            let inverse = self.vector(v_rcp_iflag_f32, &[self.vector(v_cvt_f32_u32, &[b[0]])]);
            self.vector(v_cvt_u32_f32, &[self.vector(v_mul_f32, &[inverse, Word::Const(0x4f7f_fffe)])]).widen()
        };
        let is_uniform = b.iter().all(|word| word.is_scalar());
        let estimate = if is_uniform { estimate.map(|word| self.uniform(word)) } else { estimate };
        let negated = op(Int::Sub, [ZERO; 2], b);
        (0..bits / 32).fold(estimate, |z, _| op(Int::Add, z, op(Int::MulHighUnsigned, z, op(Int::Mul, negated, z))))
    }
}
