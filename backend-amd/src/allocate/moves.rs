//! Orders moves that happen at once, and packs spilled temporaries into slots.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use rustc_hash::FxHashMap;

use crate::mir::{Function, Inst, Op, Temp};
use crate::registers::{Bank, Reg, SHUFFLE};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Home {
    Reg(Reg),
    Slot(Temp),
}

/// Until `pack`, an instruction names a slot by its place in `spans`.
#[derive(Default)]
pub struct Slots {
    numbers: FxHashMap<Temp, u32>,
    /// The first and last position at which each is in use.
    spans: Vec<(u32, u32)>,
}

impl Slots {
    /// Notes that the slot of a temporary is in use at a position.
    pub fn touch(&mut self, temp: Temp, position: u32) -> u32 {
        let number = *self.numbers.entry(temp).or_insert_with(|| {
            self.spans.push((position, position));
            self.spans.len() as u32 - 1
        });
        let span = &mut self.spans[number as usize];
        *span = (span.0.min(position), span.1.max(position));
        number
    }

    /// Slots that were first used together have neighbouring ranks, and mostly neighbouring addresses.
    pub fn rank(&self, temp: Temp) -> Option<u32> {
        self.numbers.get(&temp).copied()
    }

    /// Appends instructions for moves, each `(to, from)`, that all read before any writes.
    pub fn shuffle(&mut self, bank: Bank, mut moves: Vec<(Home, Home)>, position: u32, out: &mut Vec<Inst>) {
        moves.retain(|(to, from)| to != from);
        if moves.is_empty() {
            return;
        }
        let mut emit = |to: Home, from: Home| {
            let mut slot = |temp| self.touch(temp, position);
            out.push(match (to, from) {
                (Home::Reg(to), Home::Reg(from)) => Inst::mov(to, from),
                (Home::Slot(to), Home::Reg(from)) => Inst::new(Op::Spill, [], [from.into()]).with_offset(slot(to)),
                (Home::Reg(to), Home::Slot(from)) => Inst::new(Op::Reload, [to.into()], []).with_offset(slot(from)),
                (Home::Slot(to), Home::Slot(from)) => Inst::plain(Op::MoveSlot(bank, slot(to)), slot(from)),
            });
        };
        let mut readers: FxHashMap<Home, u32> = FxHashMap::default();
        moves.iter().for_each(|&(_, from)| *readers.entry(from).or_default() += 1);
        // Spills go first, in one run, so that neighbours can merge.
        moves.sort_by_key(|&(to, _)| matches!(to, Home::Reg(_)));
        let mut pending: FxHashMap<Home, Home> = moves.iter().copied().collect();
        let mut ready: std::collections::VecDeque<Home> =
            moves.iter().map(|&(to, _)| to).filter(|to| !readers.contains_key(to)).collect();
        while let Some(to) = ready.pop_front() {
            let Some(from) = pending.remove(&to) else { continue };
            emit(to, from);
            let left = readers.entry(from).or_default();
            *left -= 1;
            if *left == 0 {
                ready.push_back(from);
            }
        }
        let spare = Home::Reg(SHUFFLE[bank as usize]);
        for (start, _) in moves {
            if pending.contains_key(&start) {
                emit(spare, start);
            }
            let mut to = start;
            while let Some(from) = pending.remove(&to) {
                emit(to, if from == start { spare } else { from });
                to = from;
            }
        }
    }

    /// Lets slots that are never in use together share a number.
    pub fn pack(self, function: &mut Function, bank: Bank) {
        let mut order: Vec<usize> = (0..self.spans.len()).collect();
        order.sort_by_key(|&slot| self.spans[slot].0);
        let (mut free, mut busy) = (BTreeSet::new(), BinaryHeap::new());
        let (mut packed, mut count) = (vec![0; order.len()], 0);
        for slot in order {
            let (start, end) = self.spans[slot];
            while let Some(&Reverse((_, number))) = busy.peek().filter(|Reverse((end, _))| *end < start) {
                free.insert(number);
                busy.pop();
            }
            packed[slot] = free.pop_first().unwrap_or(count);
            count = count.max(packed[slot] + 1);
            busy.push(Reverse((end, packed[slot])));
        }
        function.slots[bank as usize] = count;
        for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
            if inst.slot_bank() == Some(bank) {
                inst.offset = packed[inst.offset as usize];
                if let Op::MoveSlot(_, to) = &mut inst.op {
                    *to = packed[*to as usize];
                }
            }
        }
    }
}

impl Inst {
    /// The bank whose slots it reads or writes.
    pub fn slot_bank(&self) -> Option<Bank> {
        match self.op {
            Op::Spill => self.uses[0].bank(),
            Op::Reload => self.defs[0].bank(),
            Op::MoveSlot(bank, _) => Some(bank),
            _ => None,
        }
    }
}
