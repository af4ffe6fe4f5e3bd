//! Remembers how 64-bit numbers were made, so that an address can be a scalar base, a lane's offset and a constant.

use rustc_hash::FxHashMap;

use super::{Emitter, Int, Pair, Word, ZERO, pair_of};
use crate::isa::Opcode::{v_mad_i64_i32, v_mad_u64_u32};
use crate::mir::Inst;
use crate::registers::{Bank, NULL};

#[derive(Default)]
pub struct Origins {
    /// The greatest value of a word, where that is known.
    ceilings: FxHashMap<Word, u32>,
    /// Each number that is another plus a zero-extended word.
    sums: FxHashMap<Pair, (Pair, Word)>,
    /// Each number that is the whole product of two words, and whether those are signed.
    products: FxHashMap<Pair, ([Word; 2], bool)>,
}

impl Emitter {
    pub fn ceiling(&self, word: Word) -> u32 {
        if let Word::Const(bits) = word {
            bits
        } else {
            self.origins.borrow().ceilings.get(&word).copied().unwrap_or(u32::MAX)
        }
    }

    pub fn note_ceiling(&self, word: Word, ceiling: u32) {
        // A wave register takes one value after another.
        if ceiling < u32::MAX && matches!(word, Word::Temp(_)) {
            self.origins.borrow_mut().ceilings.insert(word, ceiling);
        }
    }

    pub(super) fn note_result(&self, result: Word, op: Int, a: Word, b: Word) {
        let (most, other) = (self.ceiling(a), self.ceiling(b));
        let ceiling = match (op, b) {
            (Int::And | Int::MinUnsigned, _) => most.min(other),
            (Int::Add, _) => most.saturating_add(other),
            (Int::Mul, _) => most.saturating_mul(other),
            (Int::ShiftLeft, Word::Const(count @ ..32)) => most.saturating_mul(1 << count),
            (Int::ShiftRight, Word::Const(count @ ..32)) => most >> count,
            _ => u32::MAX,
        };
        self.note_ceiling(result, ceiling);
    }

    /// All 64 bits of a product.
    pub fn widening_mul(&self, a: Word, b: Word, signed: bool) -> Pair {
        let fits = self.ceiling(a).checked_mul(self.ceiling(b)).is_some()
            && (!signed || (self.ceiling(a) | self.ceiling(b)) < 1 << 31);
        let high =
            if fits { ZERO } else { self.int(if signed { Int::MulHighSigned } else { Int::MulHighUnsigned }, a, b) };
        let product = [self.mul(a, b), high];
        if matches!(product, [Word::Temp(_), Word::Temp(_)]) {
            self.origins.borrow_mut().products.insert(product, ([a, b], signed));
        }
        product
    }

    pub(super) fn is_sign_extended(&self, value: Pair) -> bool {
        self.origins.borrow().products.get(&value) == Some(&([value[0], Word::Const(1)], true))
    }

    /// One instruction for a sum in VGPRs of which a term is a product.
    pub(super) fn multiply_add(&self, a: Pair, b: Pair) -> Option<Pair> {
        let product = |term: Pair, other| self.origins.borrow().products.get(&term).map(|&product| (product, other));
        let ((factors, signed), addend) = product(a, b).or_else(|| product(b, a))?;
        let operands = [factors[0].into(), factors[1].into(), self.operand(addend, 2)];
        let inst = Inst::new(if signed { v_mad_i64_i32 } else { v_mad_u64_u32 }, [NULL.into()], operands);
        Some(pair_of(&self.compute(self.legal(inst), Bank::Vector, 2)))
    }

    pub(super) fn note_sum(&self, sum: Pair, a: Pair, b: Pair) {
        let (base, word) = if b[1] == ZERO { (a, b) } else { (b, a) };
        if word[1] == ZERO && matches!(sum, [Word::Temp(_), Word::Temp(_)]) {
            self.origins.borrow_mut().sums.insert(sum, (base, word[0]));
        }
    }

    /// A base, an unsigned word and a constant whose sum is the address plus `offset`. The word is 0 unless the base
    /// is scalar, and the constant grows to at most `limit`.
    pub fn split_address(&self, address: Pair, offset: u32, limit: u32) -> (Pair, Word, u32) {
        let mut parts = (address, ZERO, offset);
        let mut best = parts;
        while let Some(&(base, word)) = self.origins.borrow().sums.get(&parts.0) {
            parts = match word {
                Word::Const(bytes) if parts.2.saturating_add(bytes) <= limit => (base, parts.1, parts.2 + bytes),
                _ if parts.1 == ZERO && parts.2 <= limit && !matches!(word, Word::Const(_)) => (base, word, parts.2),
                _ => break,
            };
            if parts.1 == ZERO || base.iter().all(|word| word.is_scalar()) {
                best = parts;
            }
        }
        best
    }
}
