//! Waits for each load before its registers are touched, and before the function is left.

use smallvec::SmallVec;

use super::flow::{Tracker, leaves_function};
use crate::abi::Chip;
use crate::isa::Opcode::*;
use crate::isa::{Access, Space};
use crate::mir::{Arg, Inst, Op};
use crate::registers::{NULL, Reg};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Queue {
    Vector,
    Lds,
    /// These come back in any order.
    Scalar,
}

/// A count that asks for no wait.
const ANY: u8 = 63;

#[derive(Clone, PartialEq, Eq)]
pub struct Waits {
    chip: Chip,
    /// Each register that a load will write, and how many operations have entered its queue since. Sorted.
    pending: SmallVec<[(Reg, Queue, u8); 8]>,
}

impl Waits {
    pub fn new(chip: Chip) -> Self {
        Self { chip, pending: SmallVec::new() }
    }

    fn wait(&mut self, counts: [u8; 3], stores: bool, out: &mut Vec<Inst>) {
        let [vector, lds, scalar] = counts.map(u32::from);
        if self.chip == Chip::Gfx1201 {
            let wanted =
                [s_wait_loadcnt, s_wait_dscnt, s_wait_kmcnt].into_iter().zip(counts).filter(|wait| wait.1 != ANY);
            out.extend(
                wanted
                    .chain(stores.then_some((s_wait_storecnt, 0)))
                    .map(|(opcode, count)| Inst::plain(opcode, count.into())),
            );
        } else {
            out.extend((counts != [ANY; 3]).then(|| Inst::plain(s_waitcnt, vector << 10 | lds.min(scalar) << 4 | 7)));
            out.extend(stores.then(|| Inst::new(s_waitcnt_vscnt, [NULL.into()], [])));
        }
        let shared = self.chip == Chip::Gfx1100 && lds.min(scalar) == 0;
        self.pending.retain(|&mut (_, queue, age)| age < counts[queue as usize] && !(shared && queue != Queue::Vector));
    }
}

impl Tracker for Waits {
    fn join(&mut self, other: &Self) {
        self.pending.extend_from_slice(&other.pending);
        self.pending.sort_unstable();
        self.pending.dedup_by_key(|load| (load.0, load.1));
    }

    fn step(&mut self, inst: &Inst, waits: &mut Vec<Inst>) {
        let mut counts = [ANY; 3];
        if !self.pending.is_empty() {
            let touches = |reg: Reg| {
                leaves_function(inst)
                    || inst.op == Op::Drain
                    || inst.uses.iter().chain(&inst.defs).flat_map(Arg::regs).any(|own| own == reg)
            };
            for &(_, queue, age) in self.pending.iter().filter(|load| touches(load.0)) {
                counts[queue as usize] = counts[queue as usize].min(age);
            }
        }
        let orders_buffers = inst.op == Op::Fence && inst.offset != 0;
        if inst.op == Op::Fence {
            counts = [if orders_buffers { 0 } else { ANY }, 0, ANY];
        }
        if counts != [ANY; 3] {
            self.wait(counts, orders_buffers, waits);
        }
        let queue = match inst.op {
            Op::Memory(space, _) if space.is_scalar() => Queue::Scalar,
            Op::Memory(Space::Lds, _) => Queue::Lds,
            Op::Memory(_, Access::Load(_) | Access::Atomic(..)) if !inst.defs.is_empty() => Queue::Vector,
            _ => return,
        };
        // Reloads come in runs and are needed together, so they share one wait.
        let is_counted = queue != Queue::Scalar && !matches!(inst.op, Op::Memory(Space::Scratch, _));
        for (.., age) in self.pending.iter_mut().filter(|load| load.1 == queue && is_counted) {
            *age = (*age + 1).min(ANY - 1);
        }
        self.pending.extend(inst.defs.iter().flat_map(Arg::regs).map(|reg| (reg, queue, 0)));
        self.pending.sort_unstable();
    }
}
