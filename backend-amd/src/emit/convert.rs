//! Conversions between integers and floats of every width. A 16-bit float is computed as a 32-bit one.

use super::{Emitter, Int, Pair, Real, Word};
use crate::isa::Opcode::*;
use crate::isa::Relation;
use crate::registers::Bank;

const WORD: f64 = 4_294_967_296.0;

impl Real<'_> {
    pub fn resized(self, wide: bool) -> Self {
        let opcode = if wide { v_cvt_f64_f32 } else { v_cvt_f32_f64 };
        if wide == self.wide {
            return self;
        }
        Self { bits: self.emitter.vector_wide(opcode, 1 + usize::from(wide), [self.arg()]), wide, ..self }
    }

    pub fn narrowed(self) -> Self {
        self.resized(false)
    }

    /// As a float of 16, 32 or 64 bits.
    pub fn stored(self, bits: u32) -> Pair {
        if bits != 16 {
            return self.resized(bits == 64).bits;
        }
        let (e, single) = (self.emitter, self.narrowed());
        let word = if self.wide {
            // Rounding to odd first keeps the second rounding right.
            let back = single.resized(true);
            let inward = e.int(Int::Sub, single.word(), e.truth_word(back.abs().is(Relation::GT, self.abs())));
            e.int(Int::Or, inward, e.truth_word(back.is(Relation::NE, self)))
        } else {
            single.word()
        };
        e.truncate(e.vector(v_cvt_f16_f32, &[word]).widen(), 16)
    }
}

impl Emitter {
    /// From a float of 16, 32 or 64 bits.
    pub fn real(&self, value: Pair, bits: u32) -> Real<'_> {
        match bits {
            64 => self.double(value),
            32 => self.single(value[0]),
            _ => self.single(self.vector(v_cvt_f32_f16, &[Word::Temp(self.temp_in(Bank::Vector, value[0]))])),
        }
    }

    pub fn float_from_int(&self, value: Pair, bits: u32, signed: bool, wide: bool) -> Real<'_> {
        let double = |word: Word, signed| {
            self.double(self.vector_wide(if signed { v_cvt_f64_i32 } else { v_cvt_f64_u32 }, 2, [word.into()]))
        };
        if bits < 64 {
            let word = if signed { self.signed_word(value, bits) } else { value[0] };
            let opcode = if signed { v_cvt_f32_i32 } else { v_cvt_f32_u32 };
            return if wide { double(word, signed) } else { self.single(self.vector(opcode, &[word])) };
        }
        let [mut low, high] = value;
        if !wide {
            // Bits that a double would round away become one sticky bit, so that only the last step rounds.
            let sticky =
                self.int(Int::And, self.int(Int::Or, self.add(self.int(Int::And, low, 0x7ff), 0x7ff), low), !0x7ff);
            let biased = self.add(high, if signed { 1 << 21 } else { 0 });
            low = self.select(self.compare(Relation::GE, biased, 1 << (21 + u32::from(signed))), sticky, low);
        }
        double(high, signed).mul_add(WORD, double(low, false)).resized(wide)
    }

    pub fn int_from_float(&self, value: Real<'_>, bits: u32, signed: bool) -> Pair {
        let word = |value: Real<'_>, signed: bool| {
            let opcodes = [[v_cvt_u32_f32, v_cvt_i32_f32], [v_cvt_u32_f64, v_cvt_i32_f64]];
            self.vector_wide(opcodes[usize::from(value.wide)][usize::from(signed)], 1, [value.arg()])[0]
        };
        if bits < 64 {
            return self.truncate(word(value, signed).widen(), bits);
        }
        let whole = value.resized(true).trunc();
        let high = (whole * WORD.recip()).floor();
        [word(high.mul_add(-WORD, whole), false), word(high, signed)]
    }
}
