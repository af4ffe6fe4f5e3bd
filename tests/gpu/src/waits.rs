//! Memory operations that no wait has covered yet.
//!
//! The emulator completes each at once. This record finds the code that would have raced with it.

use std::collections::VecDeque;

use crate::inst::{Inst, Register, Unit, V0, Wait, register_name};
use crate::{Kernel, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    Loads,
    Stores,
    Lds,
    /// These return in any order, so only a wait for all of them says anything.
    ScalarLoads,
}

/// The counters have six bits, and a wave stalls before one overflows.
const MOST_IN_FLIGHT: usize = 63;

struct Operation {
    results: Vec<Register>,
    lanes: u64,
    /// The words that it stored, where another wave may read them.
    stored: Vec<u64>,
}

#[derive(Default)]
pub struct InFlight {
    queues: [VecDeque<Operation>; 4],
    /// A bit for each register that some operation will write.
    awaited: [u64; 8],
}

impl InFlight {
    pub fn issue(&mut self, queue: Queue, results: &[Register], lanes: u64, stored: Vec<u64>) {
        self.queues[queue as usize].push_back(Operation { results: results.to_vec(), lanes, stored });
        results.iter().for_each(|&register| self.awaited[usize::from(register / 64)] |= 1 << (register % 64));
        if queue != Queue::ScalarLoads {
            self.retire(queue, MOST_IN_FLIGHT);
        }
    }

    fn retire(&mut self, queue: Queue, left: usize) {
        let operations = &mut self.queues[queue as usize];
        let done = operations.len().saturating_sub(left);
        if operations.drain(..done).any(|operation| !operation.results.is_empty()) {
            self.awaited = [0; 8];
            for &register in self.queues.iter().flatten().flat_map(|operation| &operation.results) {
                self.awaited[usize::from(register / 64)] |= 1 << (register % 64);
            }
        }
    }

    pub fn wait(&mut self, kernel: &Kernel, wait: &Wait) {
        let scalar_loads = wait.scalar_loads.filter(|&left| left == 0);
        let counts = [wait.loads, wait.stores, wait.lds, scalar_loads];
        for (queue, left) in [Queue::Loads, Queue::Stores, Queue::Lds, Queue::ScalarLoads].into_iter().zip(counts) {
            left.into_iter().for_each(|left| self.retire(queue, left as usize));
        }
        // One compute unit serves its waves in order, so there a store need only have left the wave.
        if wait.alu.memory_reads_vgpr && !kernel.wgp_mode {
            self.queues.iter_mut().flatten().for_each(|operation| operation.stored.clear());
        }
    }

    pub fn stored_words(&self) -> impl Iterator<Item = u64> {
        self.queues.iter().flatten().flat_map(|operation| operation.stored.iter().copied())
    }

    /// Fails if the instruction touches a register before its load has arrived.
    pub fn check(&self, kernel: &Kernel, inst: &Inst, exec: u64) -> Result<()> {
        let awaited = |register: &&Register| self.awaited[usize::from(**register / 64)] >> (**register % 64) & 1 == 1;
        // A later load of the same queue overwrites in order, except that gfx12's vector loads may write out of order.
        let ordered = match inst.unit {
            Unit::Lds => Some(Queue::Lds as usize),
            Unit::VectorMemory | Unit::Scratch if !kernel.is_gfx12() || inst.loads_half() => {
                Some(Queue::Loads as usize)
            }
            _ => None,
        };
        for (registers, verb, exempt) in [(&inst.reads, "read", None), (&inst.writes, "overwritten", ordered)] {
            for &register in registers.iter().filter(awaited) {
                let lanes = if register < V0 || inst.crosses_lanes { !0 } else { exec };
                let queues = self.queues.iter().enumerate().filter(|&(queue, _)| Some(queue) != exempt);
                let mut operations = queues.flat_map(|(_, operations)| operations);
                if operations.any(|operation| operation.lanes & lanes != 0 && operation.results.contains(&register)) {
                    return Err(format!(
                        "missing wait: {} is {verb} while a load is in flight",
                        register_name(register)
                    ));
                }
            }
        }
        Ok(())
    }
}
