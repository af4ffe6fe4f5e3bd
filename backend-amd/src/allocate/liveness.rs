//! Which temporaries of one bank are live where.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::mir::{Function, Inst, Temp};
use crate::registers::Bank;

/// A set of temporaries that is quick to change, to test and to list.
pub struct TempSet {
    members: Vec<Temp>,
    positions: Vec<u32>,
}

impl TempSet {
    pub fn new(bound: usize) -> Self {
        Self { members: Vec::new(), positions: vec![0; bound] }
    }

    pub fn contains(&self, temp: Temp) -> bool {
        self.members.get(self.positions[temp.index()] as usize) == Some(&temp)
    }

    /// Whether it is new.
    pub fn insert(&mut self, temp: Temp) -> bool {
        let new = !self.contains(temp);
        if new {
            self.positions[temp.index()] = self.members.len() as u32;
            self.members.push(temp);
        }
        new
    }

    /// Whether it was there.
    pub fn remove(&mut self, temp: Temp) -> bool {
        let present = self.contains(temp);
        if present {
            let position = self.positions[temp.index()];
            self.members.swap_remove(position as usize);
            if let Some(moved) = self.members.get(position as usize) {
                self.positions[moved.index()] = position;
            }
        }
        present
    }

    pub fn clear(&mut self) {
        self.members.clear();
    }

    pub fn members(&self) -> &[Temp] {
        &self.members
    }
}

/// What ends at one instruction.
#[derive(Clone, Default)]
pub struct Deaths {
    /// Operands whose value nothing reads later.
    pub uses: SmallVec<[Temp; 4]>,
    /// Results that nothing reads.
    pub defs: SmallVec<[Temp; 4]>,
}

pub struct Liveness {
    pub bank: Bank,
    pub predecessors: Vec<SmallVec<[usize; 2]>>,
    /// Of each block, sorted.
    pub live_in: Vec<Vec<Temp>>,
}

impl Liveness {
    /// Follows each use back to its definitions, so the time is that of listing the result.
    pub fn of(function: &Function, bank: Bank) -> Self {
        let predecessors = function.predecessors(bank);
        let mut defined = FxHashSet::default();
        let mut exposed = Vec::new();
        for (index, block) in function.blocks.iter().enumerate() {
            for inst in &block.insts {
                let uses = inst.used().filter(|&temp| temp.bank() == bank && !defined.contains(&(temp, index)));
                exposed.extend(uses.map(|temp| (temp, index)));
                defined.extend(inst.defined().filter(|temp| temp.bank() == bank).map(|temp| (temp, index)));
            }
        }
        exposed.sort_unstable();
        let mut live_in: Vec<Vec<Temp>> = vec![Vec::new(); function.blocks.len()];
        let mut work = Vec::new();
        for (temp, block) in exposed {
            work.push(block);
            while let Some(block) = work.pop() {
                if live_in[block].last() != Some(&temp) {
                    live_in[block].push(temp);
                    work.extend(predecessors[block].iter().filter(|&&before| !defined.contains(&(temp, before))));
                }
            }
        }
        Self { bank, predecessors, live_in }
    }

    /// Walks a block backwards. `visit` sees what is live across each instruction.
    pub fn deaths(
        &self,
        function: &Function,
        block: usize,
        live: &mut TempSet,
        mut visit: impl FnMut(&Inst, &TempSet),
    ) -> Vec<Deaths> {
        let block = &function.blocks[block];
        live.clear();
        for next in block.successors(self.bank) {
            self.live_in[next].iter().for_each(|&temp| _ = live.insert(temp));
        }
        let mut deaths = vec![Deaths::default(); block.insts.len()];
        for (inst, deaths) in block.insts.iter().zip(&mut deaths).rev() {
            deaths.defs.extend(inst.defined().filter(|&temp| temp.bank() == self.bank && !live.remove(temp)));
            visit(inst, live);
            deaths.uses.extend(inst.used().filter(|&temp| temp.bank() == self.bank && live.insert(temp)));
        }
        deaths
    }
}
