//! Gives registers to the operands and results of one instruction.

use smallvec::SmallVec;

use super::Allocator;
use super::file::Seat;
use super::liveness::Deaths;
use super::moves::Home;
use crate::isa::{Access, Flags, Space};
use crate::mir::{Arg, At, Inst, Op, Temp};
use crate::registers::{Bank, Reg};

/// How many instructions ahead the allocator looks for the next use.
const LOOKAHEAD: usize = 64;

impl Allocator<'_> {
    pub(super) fn inst(&mut self, mut inst: Inst, deaths: &Deaths, ahead: &[Inst]) {
        let ahead = &ahead[..ahead.len().min(LOOKAHEAD)];
        match inst.op {
            Op::Copy if inst.defs.iter().any(|def| self.owns(def)) => return self.copy(inst, deaths),
            Op::Start | Op::Call(_) | Op::Leave(_) => self.constrained(&inst, deaths),
            _ if inst.uses.iter().chain(&inst.defs).any(|arg| self.owns(arg)) => {
                self.ordinary(&mut inst, deaths, ahead)
            }
            _ => {}
        }
        deaths.defs.iter().for_each(|&temp| self.file.release(temp));
        self.out.push(inst);
    }

    fn owns(&self, arg: &Arg) -> bool {
        arg.temps.first().is_some_and(|temp| temp.bank() == self.bank)
    }

    fn shuffle(&mut self, moves: Vec<(Home, Home)>) {
        self.slots.shuffle(self.bank, moves, self.position, &mut self.out);
    }

    /// A result takes over the register of an operand that ends here, and otherwise gets a copy.
    fn copy(&mut self, inst: Inst, deaths: &Deaths) {
        let source = |arg: &Arg| self.file.home(*arg.temps.first()?);
        let pairs = inst.defined().zip(&inst.uses).filter(|(to, _)| !deaths.defs.contains(to));
        let mut pairs: Vec<(Temp, Home)> = pairs.filter_map(|(to, from)| Some((to, source(from)?))).collect();
        deaths.uses.iter().copied().chain(inst.defined()).for_each(|temp| self.file.release(temp));
        self.awaited.extend(inst.defined().filter(|temp| self.file.wishes[temp.index()].first.is_none()));
        self.out.push(inst);
        pairs.retain(|&(to, from)| match from {
            Home::Reg(reg) if self.file.is_free(reg) => {
                self.file.define(to, reg);
                false
            }
            _ => true,
        });
        let moves = pairs.into_iter().map(|(to, from)| {
            let reg = if from == Home::Slot(to) { None } else { self.file.choose_lasting(&[to]) };
            match reg {
                Some(reg) => self.file.define(to, reg),
                None => self.file.set(to, Seat { reg: None, saved: true }),
            }
            (reg.map_or(Home::Slot(to), Home::Reg), from)
        });
        let moves = moves.collect();
        self.shuffle(moves);
    }

    fn constrained(&mut self, inst: &Inst, deaths: &Deaths) {
        let pinned = |arg: &Arg| Some((*arg.temps.first().filter(|temp| temp.bank() == self.bank)?, arg.reg()?));
        let results: Vec<_> = inst.defs.iter().filter_map(pinned).collect();
        let arguments = inst.uses.iter().filter_map(pinned);
        let mut moves: Vec<_> =
            arguments.filter_map(|(temp, reg)| Some((Home::Reg(reg), self.file.home(temp)?))).collect();
        deaths.uses.iter().for_each(|&temp| self.file.release(temp));
        if let Op::Call(call) = inst.op {
            let clobbers = self.function.calls[call as usize].clobbers;
            let mut survivors = self.file.snapshot();
            survivors.sort_by_key(|(_, seat)| seat.reg);
            for (temp, seat) in survivors {
                match seat.reg.filter(|&reg| clobbers.contains(reg)) {
                    Some(_) if seat.saved => self.file.set(temp, Seat { reg: None, saved: true }),
                    Some(_) => moves.extend(self.file.displace(temp, clobbers.bounds[self.bank as usize])),
                    None => {}
                }
                if self.file.seat(temp).saved {
                    self.function.calls[call as usize].kept.push(temp);
                }
            }
        }
        self.shuffle(moves);
        results.into_iter().for_each(|(temp, reg)| self.file.define(temp, reg));
    }

    fn ordinary(&mut self, inst: &mut Inst, deaths: &Deaths, ahead: &[Inst]) {
        if self.bank == Bank::Vector {
            self.reload_together(inst, ahead);
        }
        let mut order: SmallVec<[usize; 4]> = (0..inst.uses.len()).filter(|&n| self.owns(&inst.uses[n])).collect();
        // Tuples are the hardest to place, and what is in place already should not be pushed out.
        order.sort_by_key(|&n| (u8::MAX - inst.uses[n].size, self.place_of(&inst.uses[n].temps).is_none()));
        for n in order {
            inst.uses[n].at = At::Reg(self.gather(&inst.uses[n].temps, ahead));
        }
        // A wide wave runs a vector instruction in two halves, and the second still reads its scalar operands.
        let reads_late = (self.bank == Bank::Scalar && inst.is_vector_alu()) || inst.has(Flags::WRITES_EARLY);
        let ending: SmallVec<[(Reg, Temp); 12]> = self.file.locks.clone();
        deaths.uses.iter().for_each(|&temp| self.file.release(temp));
        for n in 0..inst.defs.len() {
            if !self.owns(&inst.defs[n]) {
                continue;
            }
            let temps = inst.defs[n].temps.clone();
            if !reads_late {
                let holders: SmallVec<[bool; 12]> =
                    ending.iter().map(|lock| self.file.holder(lock.0).is_some()).collect();
                self.file.locks = ending.iter().zip(holders).filter(|pair| pair.1).map(|pair| *pair.0).collect();
            }
            if !reads_late {
                self.clear_port(&temps, &ending, ahead);
            }
            let tied = matches!(inst.op, Op::Memory(Space::Buffer, Access::Atomic(..))).then(|| inst.uses[1].reg());
            let first = tied.flatten().or_else(|| self.file.choose_lasting(&temps));
            let first = first.unwrap_or_else(|| self.cheapest_window(&temps, ahead));
            self.file.locks.clone_from(&ending);
            let moves = self.vacate(first, &temps);
            self.shuffle(moves);
            temps.iter().enumerate().for_each(|(n, &temp)| self.file.define(temp, first.plus(n)));
            inst.defs[n].at = At::Reg(first);
        }
        self.file.locks.clear();
        if self.bank == Bank::Scalar && inst.has(Flags::READS_MASK) {
            self.file.last_mask = inst.uses[2].reg();
        }
    }

    /// Frees the register in which the next call wants a result, if its holder must leave for that call anyway.
    fn clear_port(&mut self, temps: &[Temp], read: &[(Reg, Temp)], ahead: &[Inst]) {
        let Some(call) = ahead
            .iter()
            .position(|inst| matches!(inst.op, Op::Call(_)))
            .filter(|_| self.file.wishes[temps[0].index()].floor == 0)
        else {
            return;
        };
        let Some(port) = ahead[call].uses.iter().find(|arg| arg.temps[..] == *temps).and_then(Arg::reg) else { return };
        let Some(holder) = self.file.holder(port) else { return };
        let Op::Call(index) = ahead[call].op else { return };
        if ahead[..=call].iter().any(|inst| inst.used().any(|temp| temp == holder)) {
            return;
        }
        let (bound, locks) = (
            self.function.calls[index as usize].clobbers.bounds[self.bank as usize],
            std::mem::replace(&mut self.file.locks, read.into()),
        );
        let moves = self.file.displace(holder, bound).into_iter().collect();
        self.shuffle(moves);
        self.file.locks = locks;
        self.file.locks.retain(|lock| lock.0 != port);
    }

    /// The first register of temporaries that lie side by side already.
    fn place_of(&self, temps: &[Temp]) -> Option<Reg> {
        let first = self.file.seat(temps[0]).reg?;
        let in_place = temps.iter().enumerate().all(|(n, &temp)| self.file.seat(temp).reg == Some(first.plus(n)));
        (in_place && self.file.fits(first, temps.len())).then_some(first)
    }

    /// Brings temporaries side by side, and locks them there.
    fn gather(&mut self, temps: &[Temp], ahead: &[Inst]) -> Reg {
        if let Some(first) = self.place_of(temps) {
            self.file.locks.extend(temps.iter().enumerate().map(|(n, &temp)| (first.plus(n), temp)));
            return first;
        }
        let is_absent = temps.iter().all(|&temp| self.file.seat(temp).reg.is_none());
        let free = if is_absent { self.file.choose_lasting(temps) } else { None };
        let first = free.unwrap_or_else(|| self.cheapest_window(temps, ahead));
        let sources: SmallVec<[Option<Home>; 4]> = temps.iter().map(|&temp| self.file.home(temp)).collect();
        let window = first..first.plus(temps.len());
        let stays = |this: &Self, temp: Temp, new: Reg| {
            this.file.seat(temp).reg.is_some_and(|old| {
                this.file.lock_on(old).is_some() || (!window.contains(&old) && new.index() < this.file.floor(temp))
            })
        };
        let mut settled: SmallVec<[Temp; 4]> = SmallVec::new();
        settled.extend((0..temps.len()).filter(|&n| stays(self, temps[n], first.plus(n))).map(|n| temps[n]));
        let mut moves = self.vacate(first, temps);
        for (n, (&temp, source)) in temps.iter().zip(sources).enumerate() {
            moves.extend(source.map(|source| (Home::Reg(first.plus(n)), source)));
            if !settled.contains(&temp) {
                settled.push(temp);
                self.file.set_reg(temp, first.plus(n));
            }
        }
        self.shuffle(moves);
        first
    }

    /// Locks a window for temporaries, and returns the moves that take all others out of it.
    fn vacate(&mut self, first: Reg, temps: &[Temp]) -> Vec<(Home, Home)> {
        self.file.locks.extend(temps.iter().enumerate().map(|(n, &temp)| (first.plus(n), temp)));
        let others = (0..temps.len()).filter_map(|n| self.file.holder(first.plus(n)));
        let others: SmallVec<[Temp; 4]> = others.filter(|other| !temps.contains(other)).collect();
        others.into_iter().filter_map(|other| self.file.displace(other, 0)).collect()
    }

    /// The window that takes the fewest moves, and pushes out what is needed last.
    fn cheapest_window(&self, temps: &[Temp], ahead: &[Inst]) -> Reg {
        let mut urgency = [0; 256];
        for (distance, inst) in ahead.iter().enumerate().rev() {
            let regs = inst.used().filter_map(|temp| self.file.seat(temp).reg);
            regs.for_each(|reg| urgency[usize::from(reg.index())] = LOOKAHEAD - distance);
        }
        let cost = |reg: Reg, temp: Temp| match (self.file.lock_on(reg), self.file.holder(reg)) {
            (Some(locked), _) => (locked == temp).then_some(0),
            (_, Some(holder)) if holder == temp => Some(0),
            (_, Some(holder)) if !temps.contains(&holder) => {
                Some(4 * LOOKAHEAD + urgency[usize::from(reg.index())] + usize::from(!self.file.seat(holder).saved))
            }
            _ => Some(2 * LOOKAHEAD),
        };
        let total =
            |first: Reg| temps.iter().enumerate().map(|(n, &temp)| cost(first.plus(n), temp)).sum::<Option<usize>>();
        let best = self.file.windows(temps.len(), 0).filter_map(|first| Some((total(first)?, first))).min();
        best.expect("the smallest budget fits every instruction").1
    }

    /// With one reload, does those that follow soon. They wait for memory once, and neighbours merge.
    fn reload_together(&mut self, inst: &Inst, ahead: &[Inst]) {
        let is_away = |temp: &Temp| temp.bank() == self.bank && self.file.home(*temp) == Some(Home::Slot(*temp));
        if !inst.used().any(|temp| is_away(&temp)) {
            return;
        }
        let soon = std::iter::once(inst).chain(ahead).take_while(|inst| !matches!(inst.op, Op::Call(_) | Op::Copy));
        let mut away: Vec<Temp> = soon.flat_map(Inst::used).filter(is_away).collect();
        away.sort_by_key(|&temp| self.slots.rank(temp));
        away.dedup();
        let Some(first) = self.file.free_window(away.len(), 0).filter(|_| away.len() > 1) else { return };
        away.iter().enumerate().for_each(|(n, &temp)| self.file.set_reg(temp, first.plus(n)));
        self.shuffle(away.iter().enumerate().map(|(n, &temp)| (Home::Reg(first.plus(n)), Home::Slot(temp))).collect());
    }
}
