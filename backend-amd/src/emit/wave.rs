//! Operations across lanes. Those that need inactive lanes turn all lanes on and work in wave registers.

use super::{Emitter, Int, Pair, Word, ZERO, constant, pair_of};
use crate::abi::WaveSize;
use crate::isa::Opcode::*;
use crate::isa::{Access, Relation, Space};
use crate::mir::{Arg, Inst, Op};
use crate::registers::{Bank, FIRST_SUBGROUP_REG, Reg};

const ROW_SHIFT_RIGHT: u32 = 0x110;
const ROW_XOR: u32 = 0x160;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    /// Over each cluster of this many lanes.
    Reduce(u32),
    Inclusive,
    Exclusive,
}

impl Emitter {
    /// How many lanes below this one a mask has.
    pub fn count_below(&self, mask: Pair) -> Word {
        let low = self.vector(v_mbcnt_lo_u32_b32, &[mask[0], ZERO]);
        if self.wave == WaveSize::Wave32 { low } else { self.vector(v_mbcnt_hi_u32_b32, &[mask[1], low]) }
    }

    pub fn lane(&self) -> Word {
        self.count_below(constant(u64::MAX))
    }

    /// The value in one lane, which is the same for all.
    pub fn read_lane(&self, word: Word, lane: Word) -> Word {
        let lane =
            if let Word::Const(lane) = lane { Word::Const(lane % self.wave.lanes()) } else { self.uniform(lane) };
        if word.is_scalar() { word } else { self.scalar(v_readlane_b32, &[word, lane]) }
    }

    fn permute(&self, word: Word, lane: Word) -> Word {
        let [address, data] = [self.int(Int::ShiftLeft, lane, 2), word].map(|word| self.tuple(Bank::Vector, &[word]));
        self.define(Inst::new(Op::Memory(Space::Lds, Access::Permute), [], [address, data, Arg::OFF]), Bank::Vector, 1)
            [0]
    }

    /// The value in a lane that each lane picks.
    pub fn shuffle(&self, word: Word, lane: Word) -> Word {
        if word.is_scalar() || lane.is_scalar() {
            return self.read_lane(word, lane);
        }
        if self.wave == WaveSize::Wave32 {
            return self.permute(word, lane);
        }
        // A permute stays within its half of the wave, so the other half is fetched first.
        let both = self.with_all_lanes([word, lane], constant(0), 2, |[word, lane]| {
            let own = self.lane();
            let within = self.vector(v_bfi_b32, &[31.into(), lane, own]);
            let [near, far] = [word, self.vector(v_permlane64_b32, &[word])].map(|word| self.permute(word, within));
            self.select(self.equal(self.int(Int::And, self.int(Int::Xor, lane, own), 32), 0), near, far).widen()
        });
        both[0]
    }

    /// Runs `body` in all lanes, on `value` in the active ones and `filler` in the others.
    fn with_all_lanes(&self, value: Pair, filler: Pair, words: usize, body: impl FnOnce(Pair) -> Pair) -> Pair {
        let (active, all) = (self.saved_exec(), constant(u64::MAX));
        let input = Arg::fixed(Reg::wave(FIRST_SUBGROUP_REG), words);
        for (mask, source) in [(all, filler), (active, value)] {
            self.set_exec(mask);
            input.regs().zip(source).for_each(|(reg, word)| self.push(Inst::mov(reg, word)));
        }
        self.set_exec(all);
        self.next_wave_reg.set(Some(FIRST_SUBGROUP_REG + 2));
        let result = body(pair_of(&input.words()));
        self.next_wave_reg.set(None);
        self.set_exec(active);
        result.map(|word| if word.is_scalar() { word } else { self.copy_to(Bank::Vector, word) })
    }

    /// Combines the values of the active lanes. `combine` must be associative and commutative.
    pub fn scan(
        &self,
        scan: Scan,
        value: Pair,
        identity: Pair,
        words: usize,
        combine: &dyn Fn(Pair, Pair) -> Pair,
    ) -> Pair {
        let lanes = self.wave.lanes();
        let each = |from: Pair, fetch: &dyn Fn(usize, Word) -> Word| {
            [fetch(0, from[0]), if words == 2 { fetch(1, from[1]) } else { ZERO }]
        };
        // A lane without a source in its row keeps what it had, which is the identity.
        let row = |from: Pair, control: u32| {
            each(from, &|n, word| {
                let to = self.result(Bank::Vector, 1);
                if control & !15 == ROW_SHIFT_RIGHT {
                    self.push(Inst::mov(to.clone(), identity[n]));
                }
                self.push(Inst::new(Op::RowMove, [to.clone()], [word.into()]).with_offset(control));
                to.words()[0]
            })
        };
        let other_row_end =
            |from| each(from, &|_, word| self.vector(v_permlanex16_b32, &[word, u32::MAX.into(), u32::MAX.into()]));
        let in_lane = |from, lane: u32| each(from, &|_, word| self.read_lane(word, lane.into()));
        self.with_all_lanes(value, identity, words, |total| {
            let step = |other: Pair| {
                let combined = combine(total, other);
                (0..words).for_each(|n| self.push(Inst::mov(total[n], combined[n])));
                self.next_wave_reg.set(Some(FIRST_SUBGROUP_REG + 2));
            };
            if let Scan::Reduce(cluster) = scan {
                [1, 2, 4, 8].into_iter().filter(|&bit| bit < cluster).for_each(|bit| step(row(total, ROW_XOR | bit)));
                if cluster > 16 {
                    step(other_row_end(total));
                }
                if cluster.min(lanes) > 32 {
                    step(each(total, &|_, word| self.vector(v_permlane64_b32, &[word])));
                }
                return if cluster >= lanes { in_lane(total, 0) } else { total };
            }
            [1, 2, 4, 8].into_iter().for_each(|distance| step(row(total, ROW_SHIFT_RIGHT | distance)));
            step(self.select_pair(self.nonzero(self.int(Int::And, self.lane(), 16)), other_row_end(total), identity));
            if lanes > 32 {
                step(self.select_pair(self.compare(Relation::GE, self.lane(), 32), in_lane(total, 31), identity));
            }
            if scan == Scan::Inclusive {
                return total;
            }
            let shifted = row(total, ROW_SHIFT_RIGHT | 1);
            for first in (16..lanes).step_by(16) {
                for (to, carried) in shifted.into_iter().zip(in_lane(total, first - 1)).take(words) {
                    self.push(Inst::new(v_writelane_b32, [to.into()], [carried.into(), first.into()]));
                }
            }
            shifted
        })
    }
}
