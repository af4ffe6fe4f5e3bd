//! A short stack in registers: one string of bits, which a push or a pop shifts by an entry. Nothing is indexed, so no
//! driver moves it to memory.

use crate::spv::Op::{BitwiseAnd, BitwiseOr, ShiftLeftLogical, ShiftRightLogical};
use crate::{Builder, Type, Value};

pub struct Shifted {
    /// Of one entry: 1 to 32.
    bits: u64,
    /// Variables. The newest entry is in the low bits of the first.
    words: Vec<Value>,
}

impl Shifted {
    /// The registers that `entries` of `bits` each take.
    pub fn size(entries: u32, bits: u32) -> u32 {
        entries.max(1).saturating_mul(bits).div_ceil(32)
    }

    pub fn new(b: &mut Builder<'_>, entries: u32, bits: u32) -> Self {
        let words: Vec<Value> = (0..Self::size(entries, bits)).map(|_| b.variable(Type::U32)).collect();
        // A driver may take a word for undefined if any of its bits are.
        let zero = b.u32(0);
        words.iter().for_each(|&word| b.store(word, zero));
        Self { bits: bits.into(), words }
    }

    /// `entry` has no bits above its width.
    pub fn push(&self, b: &mut Builder<'_>, mut entry: Value) {
        for &word in &self.words {
            let old = b.load(word);
            let (new, carried) = if self.bits == 32 {
                (entry, old)
            } else {
                let kept = b.binary_with(ShiftLeftLogical, old, self.bits);
                (b.binary(BitwiseOr, kept, entry), b.binary_with(ShiftRightLogical, old, 32 - self.bits))
            };
            b.store(word, new);
            entry = carried;
        }
    }

    pub fn pop(&self, b: &mut Builder<'_>) -> Value {
        let old: Vec<Value> = self.words.iter().map(|&word| b.load(word)).collect();
        if self.bits == 32 {
            self.words.iter().zip(&old[1..]).for_each(|(&word, &next)| b.store(word, next));
            return old[0];
        }
        for (index, &word) in self.words.iter().enumerate() {
            let mut new = b.binary_with(ShiftRightLogical, old[index], self.bits);
            if let Some(&next) = old.get(index + 1) {
                let carried = b.binary_with(ShiftLeftLogical, next, 32 - self.bits);
                new = b.binary(BitwiseOr, new, carried);
            }
            b.store(word, new);
        }
        b.binary_with(BitwiseAnd, old[0], (1 << self.bits) - 1)
    }
}
