//! Booleans, lane masks and selection.

use super::{Emitter, Int, Pair, Word, ZERO, constant, constant_of, pair_of};
use crate::isa::Opcode::{self, *};
use crate::isa::{Compare, Number, Relation};
use crate::mir::{Arg, Inst, Op};
use crate::registers::{Bank, EXEC, NULL};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truth {
    Const(bool),
    /// A comparison that each use makes for itself, so that SCC never has to last and an inverse is free.
    Test(Compare, Pair, Pair),
    /// A bit for each lane. Those of inactive lanes are 0 in `epoch`, and otherwise anything.
    Mask {
        bits: Pair,
        epoch: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    And,
    Or,
    Xor,
    AndNot,
}

impl Truth {
    pub fn loose(bits: Pair) -> Self {
        Self::Mask { bits, epoch: 0 }
    }

    /// Whether the scalar unit can decide it.
    pub fn is_scalar(self) -> bool {
        match self {
            Self::Const(_) => true,
            Self::Test(compare, a, b) => compare.has_scalar_form() && a.iter().chain(&b).all(|word| word.is_scalar()),
            Self::Mask { .. } => false,
        }
    }
}

impl Emitter {
    pub fn exec(&self) -> Pair {
        pair_of(&Arg::mask(EXEC, self.wave).words())
    }

    pub fn mask_operand(&self, mask: Pair) -> Arg {
        self.operand(mask, self.wave.mask_words())
    }

    pub fn mask_opcode(&self, logic: Logic) -> Opcode {
        match logic {
            Logic::And => self.wave.pick(s_and_b32, s_and_b64),
            Logic::Or => self.wave.pick(s_or_b32, s_or_b64),
            Logic::Xor => self.wave.pick(s_xor_b32, s_xor_b64),
            Logic::AndNot => self.wave.pick(s_and_not1_b32, s_and_not1_b64),
        }
    }

    /// Writes the combination of two masks to an existing place.
    pub fn update_mask(&self, to: Pair, logic: Logic, a: Pair, b: Pair) {
        let [to, a, b] = [to, a, b].map(|mask| self.mask_operand(mask));
        self.push(Inst::new(self.mask_opcode(logic), [to], [a, b]));
    }

    pub fn combine_masks(&self, logic: Logic, a: Pair, b: Pair) -> Pair {
        let inst = Inst::new(self.mask_opcode(logic), [], [a, b].map(|mask| self.mask_operand(mask)));
        pair_of(&self.compute(inst, Bank::Scalar, self.wave.mask_words()))
    }

    pub fn set_exec(&self, mask: Pair) {
        self.push(Inst::mov(Arg::mask(EXEC, self.wave), self.mask_operand(mask)));
    }

    /// The exec mask, in temporaries.
    pub fn saved_exec(&self) -> Pair {
        let inst = Inst::new(self.wave.pick(s_mov_b32, s_mov_b64), [], [Arg::mask(EXEC, self.wave)]);
        pair_of(&self.compute(inst, Bank::Scalar, self.wave.mask_words()))
    }

    pub fn test(&self, number: Number, relation: Relation, a: Pair, b: Pair) -> Truth {
        let is_narrow = number == Number::U64 && a[1] == ZERO && b[1] == ZERO;
        let number = if is_narrow { Number::U32 } else { number };
        match (number, constant_of(a), constant_of(b)) {
            (Number::U32 | Number::U64, Some(a), Some(b)) => {
                Truth::Const(relation.contains(Relation::from_bits_retain(1 << (a.cmp(&b) as i8 + 1))))
            }
            _ => Truth::Test(Compare { number, relation }, a, b),
        }
    }

    pub fn compare(&self, relation: Relation, a: Word, b: impl Into<Word>) -> Truth {
        self.test(Number::U32, relation, a.widen(), b.into().widen())
    }

    pub fn equal(&self, a: Word, b: impl Into<Word>) -> Truth {
        self.compare(Relation::EQ, a, b)
    }

    pub fn nonzero(&self, word: Word) -> Truth {
        self.compare(Relation::NE, word, 0)
    }

    /// Compares integers of any width.
    pub fn compare_ints(&self, relation: Relation, bits: u32, signed: bool, a: Pair, b: Pair) -> Truth {
        match (bits, signed) {
            (64, _) => self.test(if signed { Number::I64 } else { Number::U64 }, relation, a, b),
            (_, false) => self.test(Number::U32, relation, a, b),
            _ => self.test(Number::I32, relation, self.signed_word(a, bits).widen(), self.signed_word(b, bits).widen()),
        }
    }

    /// A mask of the active lanes in which it is true.
    pub fn ballot(&self, truth: Truth) -> Pair {
        let words = self.wave.mask_words();
        match truth {
            Truth::Const(false) => constant(0),
            Truth::Const(true) => self.saved_exec(),
            Truth::Test(compare, a, b) => {
                let operands = [a, b].map(|value| self.operand(value, compare.number.words()));
                pair_of(&self.compute(
                    self.legal(Inst::new(Op::VectorCompare(compare), [], operands)),
                    Bank::Scalar,
                    words,
                ))
            }
            Truth::Mask { bits, epoch } if epoch == self.epoch.get() => bits,
            Truth::Mask { bits, .. } => self.combine_masks(Logic::And, bits, self.exec()),
        }
    }

    /// Like `ballot`, with anything for inactive lanes.
    pub fn loose_mask(&self, truth: Truth) -> Pair {
        if let Truth::Mask { bits, .. } = truth { bits } else { self.ballot(truth) }
    }

    /// Whether any active lane has it.
    pub fn any(&self, truth: Truth) -> Truth {
        if truth.is_scalar() { truth } else { self.test(Number::U64, Relation::NE, self.ballot(truth), constant(0)) }
    }

    pub fn not(&self, truth: Truth) -> Truth {
        match truth {
            Truth::Const(truth) => Truth::Const(!truth),
            Truth::Test(compare, a, b) => Truth::Test(compare.inverse(), a, b),
            Truth::Mask { bits, .. } => {
                Truth::Mask { bits: self.combine_masks(Logic::AndNot, self.exec(), bits), epoch: self.epoch.get() }
            }
        }
    }

    pub fn logic(&self, logic: Logic, a: Truth, b: Truth) -> Truth {
        match (logic, a, b) {
            (Logic::AndNot, _, Truth::Const(_) | Truth::Test(..)) => return self.logic(Logic::And, a, self.not(b)),
            (Logic::AndNot, ..) => {}
            (_, Truth::Const(_), Truth::Test(..) | Truth::Mask { .. }) => return self.logic(logic, b, a),
            (Logic::And, _, Truth::Const(false)) | (Logic::Or, _, Truth::Const(true)) => return b,
            (Logic::Xor, _, Truth::Const(true)) => return self.not(a),
            (_, _, Truth::Const(_)) => return a,
            _ if a.is_scalar() && b.is_scalar() => {
                let op = [Int::And, Int::Or, Int::Xor][logic as usize];
                return self.nonzero(self.int(op, self.truth_word(a), self.truth_word(b)));
            }
            _ => {}
        }
        let now = self.epoch.get();
        let [a_tight, b_tight] = [a, b].map(|truth| !matches!(truth, Truth::Mask { epoch, .. } if epoch != now));
        let tight = match logic {
            Logic::And => a_tight || b_tight,
            Logic::AndNot => a_tight,
            _ => a_tight && b_tight,
        };
        Truth::Mask {
            bits: self.combine_masks(logic, self.loose_mask(a), self.loose_mask(b)),
            epoch: if tight { now } else { 0 },
        }
    }

    /// 0 or 1.
    pub fn truth_word(&self, truth: Truth) -> Word {
        self.select(truth, Word::Const(1), ZERO)
    }

    /// The instruction that sets SCC to a truth that is the same in all active lanes.
    pub fn scc_setter(&self, truth: Truth) -> Inst {
        match truth {
            Truth::Const(truth) => self.scc_setter(Truth::Test(
                Compare { number: Number::U32, relation: Relation::NE },
                constant(truth.into()),
                constant(0),
            )),
            Truth::Test(compare, a, b) if truth.is_scalar() && compare.number.words() == 1 => {
                Inst::new(Op::ScalarCompare(compare), [], self.scalar_operands(&[a[0], b[0]]))
            }
            Truth::Test(compare, a, b) if truth.is_scalar() => {
                Inst::new(Op::ScalarCompare(compare), [], [a, b].map(|value| self.operand(value, 2)))
            }
            _ => {
                let masks = [self.loose_mask(truth), self.exec()].map(|mask| self.mask_operand(mask));
                Inst::new(self.mask_opcode(Logic::And), [NULL.into()], masks)
            }
        }
    }

    pub fn select(&self, condition: Truth, then: Word, otherwise: Word) -> Word {
        match condition {
            Truth::Const(false) => otherwise,
            _ if condition == Truth::Const(true) || then == otherwise => then,
            _ if condition.is_scalar() && then.is_scalar() && otherwise.is_scalar() => {
                let select = Inst::new(s_cselect_b32, [], self.scalar_operands(&[then, otherwise]));
                self.push(self.scc_setter(condition));
                self.define(select, Bank::Scalar, 1)[0]
            }
            _ => {
                let mask = self.tuple(Bank::Scalar, &self.loose_mask(condition)[..self.wave.mask_words()]);
                self.vector_wide(v_cndmask_b32, 1, [otherwise.into(), then.into(), mask])[0]
            }
        }
    }

    pub fn select_pair(&self, condition: Truth, then: Pair, otherwise: Pair) -> Pair {
        [0, 1].map(|n| self.select(condition, then[n], otherwise[n]))
    }

    pub fn select_truth(&self, condition: Truth, then: Truth, otherwise: Truth) -> Truth {
        match (then, otherwise) {
            (Truth::Const(true), _) => self.logic(Logic::Or, condition, otherwise),
            (_, Truth::Const(true)) => self.logic(Logic::Or, self.not(condition), then),
            (Truth::Const(false), _) => self.logic(Logic::AndNot, otherwise, condition),
            (_, Truth::Const(false)) => self.logic(Logic::And, condition, then),
            _ => {
                let halves = [self.logic(Logic::And, condition, then), self.logic(Logic::AndNot, otherwise, condition)];
                self.logic(Logic::Or, halves[0], halves[1])
            }
        }
    }
}
