//! Register allocation, one bank at a time, in one walk over the blocks.
//!
//! A temporary is spilled only when its register is needed or a call is about to change it, and reloaded only when
//! it is read, so a path without calls touches no memory. A join takes its registers from its first predecessor,
//! and the other edges get moves.

pub mod check;
mod edges;
mod file;
mod insts;
mod liveness;
mod moves;

use file::{File, Seat, Wish};
use liveness::{Liveness, TempSet};
use moves::Slots;

use crate::mir::{Function, Inst, Op, Temp};
use crate::registers::{Allocatable, Bank};

pub fn run(function: &mut Function, allocatable: &Allocatable) {
    for bank in Bank::ALL {
        Allocator::new(function, bank, allocatable).run();
    }
}

/// What a block asks of the registers.
#[derive(Clone, Copy, Default)]
struct Demand {
    /// The most temporaries that are live at once.
    pressure: usize,
    /// The bound below which its calls change registers; `None` without calls.
    clobbered: Option<u16>,
}

struct Allocator<'a> {
    function: &'a mut Function,
    bank: Bank,
    liveness: Liveness,
    demands: Vec<Demand>,
    file: File,
    slots: Slots,
    /// The seats on entry to each loop.
    headers: Vec<Option<Vec<(Temp, Seat)>>>,
    /// The seats and the position at the end of each block.
    exits: Vec<(Vec<(Temp, Seat)>, u32)>,
    /// The temporaries of joins that some edges have assigned and others will.
    awaited: Vec<Temp>,
    /// By block: the last block of the innermost loop that it is in.
    loop_ends: Vec<usize>,
    /// Counts the instructions so far.
    position: u32,
    /// The current block so far.
    out: Vec<Inst>,
}

impl<'a> Allocator<'a> {
    fn new(function: &'a mut Function, bank: Bank, allocatable: &Allocatable) -> Self {
        let liveness = Liveness::of(function, bank);
        let mut wishes = vec![Wish::default(); function.temp_bound];
        let mut demands = vec![Demand::default(); function.blocks.len()];
        let mut live = TempSet::new(function.temp_bound);
        for (block, demand) in demands.iter_mut().enumerate().rev() {
            liveness.deaths(function, block, &mut live, |inst, live| {
                demand.pressure = demand.pressure.max(live.members().len());
                if let Op::Call(call) = inst.op {
                    let bound = function.calls[call as usize].clobbers.bounds[bank as usize];
                    demand.clobbered = demand.clobbered.max(Some(bound));
                    for temp in live.members() {
                        wishes[temp.index()].floor = wishes[temp.index()].floor.max(bound);
                    }
                }
                note_wishes(inst, bank, &mut wishes);
                for temp in inst.defined().filter(|_| inst.op == Op::Copy) {
                    wishes[temp.index()].last_copy = wishes[temp.index()].last_copy.max(block);
                }
            });
        }
        let loop_ends = vec![usize::MAX; function.blocks.len()];
        let file = File::new(bank, allocatable.of(bank), wishes);
        let (headers, slots) = (vec![None; function.blocks.len()], Slots::default());
        Self {
            function,
            bank,
            liveness,
            demands,
            file,
            slots,
            headers,
            exits: Vec::new(),
            awaited: Vec::new(),
            loop_ends,
            position: 0,
            out: Vec::new(),
        }
    }

    fn run(mut self) {
        let mut live = TempSet::new(self.function.temp_bound);
        for block in 0..self.function.blocks.len() {
            self.enter(block);
            let deaths = self.liveness.deaths(self.function, block, &mut live, |_, _| {});
            let mut insts = std::mem::take(&mut self.function.blocks[block].insts).into_iter();
            self.out.reserve(insts.len());
            for deaths in deaths {
                let Some(inst) = insts.next() else { break };
                self.position += 1;
                self.inst(inst, &deaths, insts.as_slice());
            }
            self.position += 1;
            self.function.blocks[block].insts = std::mem::take(&mut self.out);
            self.leave(block);
        }
        self.slots.pack(self.function, self.bank);
    }
}

/// Earlier instructions are noted later, so their wishes win.
fn note_wishes(inst: &Inst, bank: Bank, wishes: &mut [Wish]) {
    for (n, arg) in inst.uses.iter().enumerate() {
        for temp in arg.temps.iter().filter(|temp| temp.bank() == bank) {
            let wish = &mut wishes[temp.index()];
            wish.reg = arg.reg().or(wish.reg);
            if inst.op == Op::Copy {
                // The youngest join is the innermost.
                wish.copied_to = wish.copied_to.max(inst.defs[n].temps.first().copied());
            } else if arg.temps.len() > 1 {
                wish.tuple.clone_from(&arg.temps);
            }
        }
    }
}
