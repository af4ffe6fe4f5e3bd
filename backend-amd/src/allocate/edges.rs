//! Decides where temporaries are at the start of a block, and puts moves on the edges that disagree.

use rustc_hash::FxHashSet;

use super::Allocator;
use super::file::{File, Seat};
use super::moves::Home;
use crate::mir::Temp;
use crate::registers::{Bank, Clobbers, LINK};

fn seat_in(seats: &[(Temp, Seat)], temp: Temp) -> Option<Seat> {
    seats.binary_search_by_key(&temp, |seat| seat.0).ok().map(|index| seats[index].1)
}

impl Allocator<'_> {
    pub(super) fn enter(&mut self, block: usize) {
        self.file.clear();
        self.position += 1;
        let predecessors = self.liveness.predecessors[block].clone();
        let earlier = &predecessors[..predecessors.partition_point(|&before| before < block)];
        let mut homeless = Vec::new();
        for (rank, &before) in earlier.iter().enumerate() {
            for &temp in &self.liveness.live_in[block] {
                let Some(seat) = seat_in(&self.exits[before].0, temp) else { continue };
                let chosen = self.file.seat(temp);
                if rank > 0 && chosen != Seat::default() {
                    self.file.set(temp, Seat { saved: chosen.saved && (seat.saved || chosen.reg.is_none()), ..chosen });
                } else if seat.reg.is_none_or(|reg| self.file.is_free(reg)) {
                    self.file.set(temp, seat);
                } else {
                    homeless.push(temp);
                }
            }
        }
        for temp in homeless {
            let reg = self.file.seat(temp).reg.or_else(|| self.file.choose_lasting(&[temp]));
            self.file.set(temp, Seat { reg, saved: reg.is_none() });
        }
        // Lanes leave a loop in every turn, so a reload is cheaper after the join than on such an edge.
        for &before in earlier.iter().filter(|&&before| self.bank == Bank::Vector && self.loop_ends[before] < block) {
            for &(temp, seat) in &self.exits[before].0 {
                if seat.reg.is_none() && self.file.seat(temp).saved {
                    self.file.set(temp, seat);
                }
            }
        }
        let latch = predecessors.last().filter(|&&last| last >= block);
        if let Some(&latch) = latch {
            self.loop_ends[block..=latch].fill(latch);
            self.prepare_loop(block, latch);
        }
        let seats = self.file.snapshot();
        if predecessors.len() > 1 {
            earlier.iter().for_each(|&before| self.reconcile(before, &seats));
        }
        self.note_slots(&seats);
        self.awaited.retain(|&temp| self.file.wishes[temp.index()].last_copy >= block);
        self.awaited.iter().for_each(|&temp| self.file.promise(temp));
        self.headers[block] = latch.map(|_| seats);
    }

    pub(super) fn leave(&mut self, block: usize) {
        let seats = self.file.snapshot();
        self.note_slots(&seats);
        self.exits.push((seats, self.position));
        for header in self.function.blocks[block].successors(self.bank) {
            if let Some(seats) = self.headers[header].take() {
                self.reconcile(block, &seats);
                self.headers[header] = Some(seats);
            }
        }
    }

    fn note_slots(&mut self, seats: &[(Temp, Seat)]) {
        for (temp, _) in seats.iter().filter(|(_, seat)| seat.saved) {
            self.slots.touch(*temp, self.position);
        }
    }

    /// Moves out of a loop the spills, reloads and moves that every iteration would repeat.
    fn prepare_loop(&mut self, header: usize, latch: usize) {
        let demands = &self.demands[header..=latch];
        let clobbered = demands.iter().filter_map(|demand| demand.clobbered).max();
        let pressure = demands.iter().map(|demand| demand.pressure).max().unwrap_or(0);
        let mut excess = (pressure + 4).saturating_sub(self.file.range.len());
        let insts = || self.function.blocks[header..=latch].iter().flat_map(|block| &block.insts);
        let used: FxHashSet<Temp> = insts().flat_map(|inst| inst.used()).collect();
        let defined: FxHashSet<Temp> = insts().flat_map(|inst| inst.defined()).collect();
        let crowded = excess > 0;
        // A call that a turn can go round may never run, and then nothing should have been saved for it.
        let is_avoidable = |call: usize| {
            self.liveness.predecessors[call + 1..=latch].iter().any(|ways| ways.len() > 1 && ways[0] < call)
        };
        let always_calls = (header..=latch)
            .find(|&block| self.demands[block].clobbered.is_some())
            .is_some_and(|call| !is_avoidable(call));
        for &temp in &self.liveness.live_in[header] {
            let Seat { reg, saved } = self.file.seat(temp);
            let (is_used, varies) = (used.contains(&temp), defined.contains(&temp));
            let crosses = self.file.wishes[temp.index()].floor > 0;
            let endangered = clobbered
                .zip(reg)
                .filter(|&(bound, reg)| crosses && Clobbers { bounds: [bound; 2], lane_stores: false }.contains(reg));
            if let Some((bound, _)) = endangered {
                let safe = self.file.choose(&[temp], bound);
                let kept = safe.or(reg.filter(|_| is_used || varies || !always_calls));
                self.file.set(temp, Seat { reg: kept, saved: !varies && (saved || (safe.is_none() && always_calls)) });
            } else if excess > 0 && !is_used && reg.is_some_and(|reg| reg != LINK) {
                excess -= 1;
                self.file.set(temp, Seat { reg: None, saved: true });
            } else if reg.is_none() && (!saved || (is_used && !crowded && clobbered.is_none())) {
                let reg = self.file.choose_lasting(&[temp]);
                self.file.set(temp, Seat { reg, saved: reg.is_none() || (saved && !varies) });
            } else if reg.is_some() && varies {
                self.file.set(temp, Seat { reg, saved: false });
            }
        }
        self.seat_arguments(header);
        for &temp in &self.liveness.live_in[header] {
            if let Some(reg) = self.file.seat(temp).reg {
                self.file.wishes[temp.index()].first = Some(reg);
            }
        }
    }

    /// Puts the temporaries that end at a call or a return in the registers that it wants them in.
    fn seat_arguments(&mut self, header: usize) {
        let port = |file: &File, temp: Temp| {
            file.wishes[temp.index()].reg.filter(|&reg| file.wishes[temp.index()].floor == 0 && reg != LINK)
        };
        for &temp in &self.liveness.live_in[header] {
            let (Some(wanted), Some(old)) = (port(&self.file, temp), self.file.seat(temp).reg) else { continue };
            let holder = self.file.holder(wanted);
            if holder
                .is_none_or(|holder| port(&self.file, holder) != Some(wanted) && old.index() >= self.file.floor(holder))
            {
                self.file.set_reg(temp, wanted);
                holder.into_iter().for_each(|holder| self.file.set_reg(holder, old));
            }
        }
    }

    /// Appends to a block the moves that bring its temporaries to the seats of its one successor.
    fn reconcile(&mut self, block: usize, wanted: &[(Temp, Seat)]) {
        let (seats, position) = &self.exits[block];
        let mut moves = Vec::new();
        for &(temp, to) in wanted {
            let Some((seat, from)) = seat_in(seats, temp).and_then(|seat| Some((seat, seat.home(temp)?))) else {
                continue;
            };
            moves.extend(to.reg.map(|reg| (Home::Reg(reg), from)));
            if to.saved && !seat.saved {
                moves.push((Home::Slot(temp), from));
            }
        }
        moves.sort_by_key(|&(_, from)| match from {
            Home::Reg(reg) => (false, u32::from(reg.0)),
            Home::Slot(temp) => (true, self.slots.rank(temp).unwrap_or(0)),
        });
        self.slots.shuffle(self.bank, moves, *position, &mut self.function.blocks[block].insts);
    }
}
