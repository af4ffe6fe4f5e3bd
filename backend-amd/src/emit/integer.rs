//! Integer arithmetic of 8 to 64 bits.

use super::{Emitter, Pair, Word, ZERO, constant, constant_of, pair_of};
use crate::isa::Opcode::*;
use crate::isa::{Number, Relation};
use crate::mir::{Arg, Inst};
use crate::registers::{Bank, NULL};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Int {
    Add,
    Sub,
    Mul,
    MulHighUnsigned,
    MulHighSigned,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    MinUnsigned,
    MaxUnsigned,
    MinSigned,
    MaxSigned,
}

impl Int {
    fn fold(self, a: u32, b: u32) -> u32 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::MulHighUnsigned => ((u64::from(a) * u64::from(b)) >> 32) as u32,
            Self::MulHighSigned => ((i64::from(a as i32) * i64::from(b as i32)) >> 32) as u32,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a.wrapping_shl(b),
            Self::ShiftRight => a.wrapping_shr(b),
            Self::ShiftRightSigned => (a as i32).wrapping_shr(b) as u32,
            Self::MinUnsigned => a.min(b),
            Self::MaxUnsigned => a.max(b),
            Self::MinSigned => (a as i32).min(b as i32) as u32,
            Self::MaxSigned => (a as i32).max(b as i32) as u32,
        }
    }

    fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight | Self::ShiftRightSigned)
    }
}

impl Emitter {
    pub fn int(&self, op: Int, a: Word, b: impl Into<Word>) -> Word {
        use Int::*;
        use Word::Const;
        let b = b.into();
        match (op, a, b) {
            (_, Const(a), Const(b)) => return Const(op.fold(a, b)),
            (_, Const(_), _) if op != Sub && !op.is_shift() => return self.int(op, b, a),
            (Add | Sub | Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned, _, ZERO) => return a,
            (Mul, _, Const(1)) | (And, _, Const(u32::MAX)) => return a,
            (Mul | And | MulHighUnsigned, _, ZERO) | (MulHighUnsigned, _, Const(1)) => return ZERO,
            (ShiftLeft | ShiftRight, ZERO, _) => return ZERO,
            (ShiftRight | ShiftRightSigned, _, Const(count @ ..32)) if self.ceiling(a) >> count == 0 => return ZERO,
            (Mul, _, Const(b)) if b.is_power_of_two() => return self.int(ShiftLeft, a, b.ilog2()),
            (MulHighSigned, _, Const(1)) => return self.int(ShiftRightSigned, a, 31),
            (MulHighUnsigned, _, Const(b)) if b.is_power_of_two() => return self.int(ShiftRight, a, 32 - b.ilog2()),
            (Sub, _, Const(b)) => return self.int(Add, a, b.wrapping_neg()),
            _ => {}
        }
        let (scalar, vector) = match op {
            Add => (s_add_u32, v_add_nc_u32),
            Sub => (s_sub_u32, v_sub_nc_u32),
            Mul => (s_mul_i32, v_mul_lo_u32),
            MulHighUnsigned => (s_mul_hi_u32, v_mul_hi_u32),
            MulHighSigned => (s_mul_hi_i32, v_mul_hi_i32),
            And => (s_and_b32, v_and_b32),
            Or => (s_or_b32, v_or_b32),
            Xor => (s_xor_b32, v_xor_b32),
            ShiftLeft => (s_lshl_b32, v_lshlrev_b32),
            ShiftRight => (s_lshr_b32, v_lshrrev_b32),
            ShiftRightSigned => (s_ashr_i32, v_ashrrev_i32),
            MinUnsigned => (s_min_u32, v_min_u32),
            MaxUnsigned => (s_max_u32, v_max_u32),
            MinSigned => (s_min_i32, v_min_i32),
            MaxSigned => (s_max_i32, v_max_i32),
        };
        let reversed = op.is_shift() && !(a.is_scalar() && b.is_scalar());
        let result = self.either(scalar, vector, &if reversed { [b, a] } else { [a, b] });
        self.note_result(result, op, a, b);
        result
    }

    pub fn add(&self, a: Word, b: impl Into<Word>) -> Word {
        self.int(Int::Add, a, b)
    }

    pub fn mul(&self, a: Word, b: impl Into<Word>) -> Word {
        self.int(Int::Mul, a, b)
    }

    /// `width` bits from bit `shift`, for a width below 32.
    pub fn field(&self, word: Word, shift: u32, width: u32, signed: bool) -> Word {
        match word {
            _ if shift + width == 32 => {
                self.int(if signed { Int::ShiftRightSigned } else { Int::ShiftRight }, word, shift)
            }
            _ if shift == 0 && !signed => self.int(Int::And, word, (1 << width) - 1),
            Word::Const(bits) => self.field(Word::Const(bits << (32 - shift - width)), 32 - width, width, signed),
            _ if word.is_scalar() => {
                self.scalar(if signed { s_bfe_i32 } else { s_bfe_u32 }, &[word, (width << 16 | shift).into()])
            }
            _ => self.vector(if signed { v_bfe_i32 } else { v_bfe_u32 }, &[word, shift.into(), width.into()]),
        }
    }

    /// Keeps the low bits.
    pub fn truncate(&self, value: Pair, bits: u32) -> Pair {
        if bits == 64 { value } else { self.field(value[0], 0, bits, false).widen() }
    }

    /// Fills the low word with the sign of a narrow number.
    pub fn signed_word(&self, value: Pair, bits: u32) -> Word {
        self.field(value[0], 0, bits.min(32), true)
    }

    pub fn resize(&self, value: Pair, from: u32, to: u32, signed: bool) -> Pair {
        if to <= from || !signed {
            return if to < from { self.truncate(value, to) } else { value };
        }
        let low = self.signed_word(value, from);
        if to == 64 { self.widening_mul(low, Word::Const(1), true) } else { self.truncate(low.widen(), to) }
    }

    /// An operation on numbers of any width. A shift reads the low word of `b`.
    pub fn arithmetic(&self, op: Int, bits: u32, a: Pair, b: Pair) -> Pair {
        use Int::*;
        if bits == 64 {
            return self.long(op, a, b);
        }
        let signed = matches!(op, MulHighSigned | ShiftRightSigned | MinSigned | MaxSigned);
        let read = |value: Pair, signed| if signed { self.signed_word(value, bits) } else { value[0] };
        let (a, b) = (read(a, signed), read(b, signed && !op.is_shift()));
        let result = match op {
            MulHighUnsigned | MulHighSigned if bits < 32 => self.int(ShiftRight, self.mul(a, b), bits),
            _ => self.int(op, a, b),
        };
        let stays_narrow = matches!(op, And | Or | Xor | ShiftRight | MinUnsigned | MaxUnsigned);
        if stays_narrow { result.widen() } else { self.truncate(result.widen(), bits) }
    }

    pub fn long(&self, op: Int, a: Pair, b: Pair) -> Pair {
        use Int::*;
        let pick = |number, relation| self.select_pair(self.test(number, relation, a, b), a, b);
        match op {
            And | Or | Xor => [0, 1].map(|n| self.int(op, a[n], b[n])),
            Add => {
                let sum = self.carrying(op, a, b);
                if sum != a && sum != b {
                    self.note_sum(sum, a, b);
                }
                sum
            }
            Sub => self.carrying(op, a, b),
            Mul => match (constant_of(a), constant_of(b)) {
                (None, Some(factor @ ..0x8000_0000)) if self.is_sign_extended(a) => {
                    self.widening_mul(a[0], (factor as u32).into(), true)
                }
                (Some(_), None) => self.long(Mul, b, a),
                _ if a[1] == ZERO && b[1] == ZERO => self.widening_mul(a[0], b[0], false),
                (_, Some(b)) if b.is_power_of_two() => self.long(ShiftLeft, a, constant(b.ilog2().into())),
                _ => {
                    let cross = self.add(self.mul(a[0], b[1]), self.mul(a[1], b[0]));
                    [self.mul(a[0], b[0]), self.add(self.int(MulHighUnsigned, a[0], b[0]), cross)]
                }
            },
            MulHighUnsigned => {
                let product = |i: usize, j: usize| self.long(Mul, a[i].widen(), b[j].widen());
                let middle = self.long(Add, product(1, 0), product(0, 0)[1].widen());
                let carried = self.long(Add, product(0, 1), middle[0].widen());
                self.long(Add, self.long(Add, product(1, 1), middle[1].widen()), carried[1].widen())
            }
            MulHighSigned => {
                let correction = |a: Pair, b| self.long(And, [self.int(ShiftRightSigned, a[1], 31); 2], b);
                self.long(Sub, self.long(Sub, self.long(MulHighUnsigned, a, b), correction(a, b)), correction(b, a))
            }
            ShiftLeft | ShiftRight | ShiftRightSigned => self.long_shift(op, a, b[0]),
            MinUnsigned => pick(Number::U64, Relation::LT),
            MaxUnsigned => pick(Number::U64, Relation::GT),
            MinSigned => pick(Number::I64, Relation::LT),
            MaxSigned => pick(Number::I64, Relation::GT),
        }
    }

    fn carrying(&self, op: Int, a: Pair, b: Pair) -> Pair {
        let adds = op == Int::Add;
        if let (Some(a), Some(b)) = (constant_of(a), constant_of(b)) {
            return constant(if adds { a.wrapping_add(b) } else { a.wrapping_sub(b) });
        }
        if b[0] == ZERO || (adds && a[0] == ZERO) {
            return [0, 1].map(|n| self.int(op, a[n], b[n]));
        }
        if a.iter().chain(&b).all(|word| word.is_scalar()) {
            let opcodes = if adds { [s_add_u32, s_addc_u32] } else { [s_sub_u32, s_subb_u32] };
            let halves = [0, 1].map(|n| Inst::new(opcodes[n], [], self.scalar_operands(&[a[n], b[n]])));
            return halves.map(|half| self.define(half, Bank::Scalar, 1)[0]);
        }
        if let Some(sum) = adds.then(|| self.multiply_add(a, b)).flatten() {
            return sum;
        }
        let opcodes = if adds { [v_add_co_u32, v_add_co_ci_u32] } else { [v_sub_co_u32, v_sub_co_ci_u32] };
        let carry = self.result(Bank::Scalar, self.wave.mask_words());
        let low = Inst::new(opcodes[0], [carry.clone()], [a[0].into(), b[0].into()]);
        let high = Inst::new(opcodes[1], [NULL.into()], [a[1].into(), b[1].into(), carry]);
        [low, high].map(|half| self.define(self.legal(half), Bank::Vector, 1)[0])
    }

    fn long_shift(&self, op: Int, value: Pair, count: Word) -> Pair {
        let [low, high] = value;
        match (op, count) {
            (_, Word::Const(count)) if count % 64 == 0 => return value,
            (Int::ShiftLeft, Word::Const(count @ 32..)) => return [ZERO, self.int(op, low, count % 32)],
            (Int::ShiftRight, Word::Const(count @ 32..)) => return [self.int(op, high, count % 32), ZERO],
            (_, Word::Const(count @ 32..)) => return [self.int(op, high, count % 32), self.int(op, high, 31)],
            (Int::ShiftLeft, Word::Const(count @ ..=30)) if self.is_sign_extended(value) => {
                return self.widening_mul(low, Word::Const(1 << count), true);
            }
            (Int::ShiftLeft, Word::Const(count)) if high == ZERO => {
                return self.widening_mul(low, Word::Const(1 << count), false);
            }
            _ => {}
        }
        let (scalar, vector) = match op {
            Int::ShiftLeft => (s_lshl_b64, v_lshlrev_b64),
            Int::ShiftRight => (s_lshr_b64, v_lshrrev_b64),
            _ => (s_ashr_i64, v_ashrrev_i64),
        };
        let operands: [Arg; 2] = [self.operand(value, 2), count.into()];
        if [low, high, count].iter().all(|word| word.is_scalar()) {
            pair_of(&self.compute(Inst::new(scalar, [], operands), Bank::Scalar, 2))
        } else {
            self.vector_wide(vector, 2, operands.into_iter().rev())
        }
    }

    pub fn count_ones(&self, words: &[Word]) -> Word {
        words.iter().fold(ZERO, |sum, &word| match word {
            Word::Const(bits) => self.add(sum, bits.count_ones()),
            _ if word.is_scalar() => self.add(sum, self.scalar(s_bcnt1_i32_b32, &[word])),
            _ => self.vector(v_bcnt_u32_b32, &[word, sum]),
        })
    }

    /// The index of the lowest set bit, or -1.
    pub fn lowest_bit(&self, words: &[Word]) -> Word {
        let find = |n: usize| self.int(Int::Or, self.either(s_ctz_i32_b32, v_ctz_i32_b32, &[words[n]]), 32 * n as u32);
        (1..words.len()).fold(find(0), |lowest, n| self.int(Int::MinUnsigned, lowest, find(n)))
    }

    /// The index of the highest set bit, or -1.
    pub fn highest_bit(&self, words: &[Word]) -> Word {
        let find = |n: usize| {
            let zeros = self.either(s_clz_i32_u32, v_clz_i32_u32, &[words[n]]);
            let index = self.int(Int::Sub, (32 * n as u32 + 31).into(), zeros);
            self.select(self.equal(words[n], 0), u32::MAX.into(), index)
        };
        (1..words.len()).fold(find(0), |highest, n| self.int(Int::MaxSigned, highest, find(n)))
    }

    pub fn reverse_bits(&self, value: Pair, bits: u32) -> Pair {
        let reverse = |word| self.either(s_brev_b32, v_bfrev_b32, &[word]);
        if bits == 64 {
            [reverse(value[1]), reverse(value[0])]
        } else {
            self.int(Int::ShiftRight, reverse(value[0]), 32 - bits).widen()
        }
    }

    /// `count` bits from bit `offset`. The count may be 0, or the whole width.
    pub fn extract_bits(&self, value: Pair, bits: u32, offset: Word, count: Word, signed: bool) -> Pair {
        if let (Word::Const(offset @ 0..32), Word::Const(count @ 1..32), 32) = (offset, count, bits) {
            return self.field(value[0], offset, count.min(32 - offset), signed).widen();
        }
        let spare = self.int(Int::Sub, bits.into(), count);
        let raised = self.arithmetic(Int::ShiftLeft, bits, value, self.int(Int::Sub, spare, offset).widen());
        let field =
            self.arithmetic(if signed { Int::ShiftRightSigned } else { Int::ShiftRight }, bits, raised, spare.widen());
        self.select_pair(self.equal(count, 0), constant(0), field)
    }

    pub fn insert_bits(&self, base: Pair, insert: Pair, bits: u32, offset: Word, count: Word) -> Pair {
        let ones = self.extract_bits(constant(u64::MAX >> (64 - bits)), bits, ZERO, count, false);
        let [mask, insert] = [ones, insert].map(|value| self.arithmetic(Int::ShiftLeft, bits, value, offset.widen()));
        self.long(Int::Xor, base, self.long(Int::And, self.long(Int::Xor, base, insert), mask))
    }
}
