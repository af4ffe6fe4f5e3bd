//! Subgroup operations.

use vkfp_ir::spv::{self, GroupOperation};
use vkfp_ir::{Inst, Result};

use super::values::{Scalar, Scalars};
use super::{Selector, malformed, uncovered};
use crate::emit::{Int, Logic, Pair, Real, Scan, Truth, Word, ZERO, constant, pair_of};
use crate::isa::Relation;
use crate::layout::Leaf;

impl Selector<'_> {
    pub(super) fn subgroup(&mut self, op: spv::Op, inst: &Inst) -> Result<()> {
        use spv::Op::*;
        let (e, words) = (self.e, self.e.wave.mask_words());
        let all = |truth| e.not(e.any(e.not(truth)));
        let has_bit =
            |mask: Pair, bit: Word| e.nonzero(e.int(Int::And, e.long(Int::ShiftRight, mask, bit.widen())[0], 1));
        let scalar: Scalar = match op {
            GroupNonUniformElect => e.equal(e.count_below(e.saved_exec()), 0).into(),
            GroupNonUniformAll => all(self.operand(inst, 1)?[0].truth(e)).into(),
            GroupNonUniformAny => e.any(self.operand(inst, 1)?[0].truth(e)).into(),
            GroupNonUniformAllEqual => {
                let leaf = self.types.leaf(self.type_of(Self::value_operand(inst, 1)?))?;
                let equal = self.numbers(inst, 1)?.into_iter().map(|own| {
                    let first = own.map(|word| e.uniform(word));
                    match leaf.float {
                        true => e.real(own, leaf.bits).is(Relation::EQ, e.real(first, leaf.bits)),
                        false => e.compare_ints(Relation::EQ, leaf.bits, false, own, first),
                    }
                });
                all(equal.fold(Truth::Const(true), |all, equal| e.logic(Logic::And, all, equal))).into()
            }
            GroupNonUniformBallot => {
                let [low, high] = e.ballot(self.operand(inst, 1)?[0].truth(e));
                return self.give(inst, [low, high, ZERO, ZERO]);
            }
            GroupNonUniformInverseBallot => has_bit(self.ballot_operand(inst, 1)?, e.lane()).into(),
            GroupNonUniformBallotBitExtract => has_bit(self.ballot_operand(inst, 1)?, self.number(inst, 2)?[0]).into(),
            GroupNonUniformBallotFindLSB => e.lowest_bit(&self.ballot_operand(inst, 1)?[..words]).into(),
            GroupNonUniformBallotFindMSB => e.highest_bit(&self.ballot_operand(inst, 1)?[..words]).into(),
            GroupNonUniformBallotBitCount => {
                let mask = self.ballot_operand(inst, 2)?;
                Scalar::from(match self.scan_kind(inst)? {
                    Scan::Reduce(_) => e.count_ones(&mask),
                    Scan::Exclusive => e.count_below(mask),
                    Scan::Inclusive => e.add(e.count_below(mask), e.truth_word(has_bit(mask, e.lane()))),
                })
            }
            _ if (GroupNonUniformIAdd as u32..=GroupNonUniformLogicalXor as u32).contains(&(op as u32)) => {
                let (scan, leaf) = (self.scan_kind(inst)?, self.types.leaf(self.result_type(inst)?)?);
                let results: Vec<Pair> =
                    self.numbers(inst, 2)?.into_iter().map(|value| self.scan(op, scan, leaf, value)).collect();
                return self.give_like_operand(inst, results);
            }
            _ => return self.exchange(op, inst),
        };
        self.give(inst, [scalar])
    }

    fn ballot_operand(&mut self, inst: &Inst, n: usize) -> Result<Pair> {
        let words: Vec<Word> = self.numbers(inst, n)?.iter().map(|pair| pair[0]).collect();
        words.get(..self.e.wave.mask_words()).map(pair_of).ok_or_else(|| malformed(inst))
    }

    /// Turns numbers back into Booleans if the result has those.
    fn give_like_operand(&mut self, inst: &Inst, numbers: Vec<Pair>) -> Result<()> {
        let (e, is_bool) = (self.e, self.types.leaf(self.result_type(inst)?)?.is_bool());
        let scalars: Scalars =
            numbers.into_iter().map(|pair| if is_bool { e.nonzero(pair[0]).into() } else { pair.into() }).collect();
        self.give(inst, scalars)
    }

    fn scan_kind(&self, inst: &Inst) -> Result<Scan> {
        match inst.literal(1).and_then(GroupOperation::from_u32) {
            Some(GroupOperation::Reduce) => Ok(Scan::Reduce(self.e.wave.lanes())),
            Some(GroupOperation::ClusteredReduce) => Ok(Scan::Reduce(self.fixed(inst, 3)?)),
            Some(GroupOperation::InclusiveScan) => Ok(Scan::Inclusive),
            Some(GroupOperation::ExclusiveScan) => Ok(Scan::Exclusive),
            other => Err(uncovered(other)),
        }
    }

    fn scan(&self, op: spv::Op, scan: Scan, leaf: Leaf, value: Pair) -> Pair {
        use spv::Op::*;
        let (e, ones, bits) = (self.e, u64::MAX >> (64 - leaf.bits), if leaf.is_bool() { 32 } else { leaf.bits });
        if leaf.float {
            let value = e.real(value, bits);
            let (identity, combine): (f64, for<'r> fn(Real<'r>, Real<'r>) -> Real<'r>) = match op {
                GroupNonUniformFAdd => (0.0, |a, b| a + b),
                GroupNonUniformFMul => (1.0, |a, b| a * b),
                GroupNonUniformFMin => (f64::INFINITY, |a, b| a.min(b)),
                _ => (f64::NEG_INFINITY, |a, b| a.max(b)),
            };
            let like = |bits| Real { bits, ..value };
            let total = e.scan(scan, value.bits, value.constant(identity).bits, leaf.words(), &|a, b| {
                combine(like(a), like(b)).bits
            });
            return like(total).stored(bits);
        }
        let (op, identity) = match op {
            GroupNonUniformIAdd => (Int::Add, 0),
            GroupNonUniformIMul => (Int::Mul, 1),
            GroupNonUniformSMin => (Int::MinSigned, ones >> 1),
            GroupNonUniformUMin => (Int::MinUnsigned, ones),
            GroupNonUniformSMax => (Int::MaxSigned, ones ^ ones >> 1),
            GroupNonUniformUMax => (Int::MaxUnsigned, 0),
            GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => (Int::And, ones),
            GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => (Int::Or, 0),
            _ => (Int::Xor, 0),
        };
        e.scan(scan, value, constant(identity), leaf.words(), &|a, b| e.arithmetic(op, bits, a, b))
    }

    /// The operations in which each lane reads one other.
    fn exchange(&mut self, op: spv::Op, inst: &Inst) -> Result<()> {
        use spv::Op::*;
        let e = self.e;
        let operand = if op == GroupNonUniformBroadcastFirst { ZERO } else { self.number(inst, 2)?[0] };
        let within = |size: u32, lane: Word| {
            e.int(Int::Or, e.int(Int::And, e.lane(), !(size - 1)), e.int(Int::And, lane, size - 1))
        };
        let source = match op {
            GroupNonUniformBroadcastFirst => None,
            GroupNonUniformBroadcast => Some(e.uniform(operand)),
            GroupNonUniformShuffle => Some(operand),
            GroupNonUniformShuffleXor => Some(e.int(Int::Xor, e.lane(), operand)),
            GroupNonUniformShuffleUp => Some(e.int(Int::Sub, e.lane(), operand)),
            GroupNonUniformShuffleDown => Some(e.add(e.lane(), operand)),
            GroupNonUniformQuadBroadcast => Some(within(4, operand)),
            GroupNonUniformQuadSwap => Some(e.int(Int::Xor, e.lane(), e.add(operand, 1))),
            GroupNonUniformRotateKHR => {
                Some(within(self.fixed(inst, 3).unwrap_or(e.wave.lanes()).max(1), e.add(e.lane(), operand)))
            }
            _ => return Err(uncovered(op)),
        };
        let fetch = |word| source.map_or_else(|| e.uniform(word), |lane| e.shuffle(word, lane));
        let results = self.numbers(inst, 1)?.into_iter().map(|pair| pair.map(fetch)).collect();
        self.give_like_operand(inst, results)
    }
}
