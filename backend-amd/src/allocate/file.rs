//! The registers of one bank at one point of the program, and the choice of registers for temporaries.

use std::ops::Range;

use smallvec::SmallVec;

use super::liveness::TempSet;
use super::moves::Home;
use crate::mir::Temp;
use crate::registers::{Bank, Reg};

/// Where a live temporary is. With neither a register nor a valid slot it is undefined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seat {
    pub reg: Option<Reg>,
    pub saved: bool,
}

impl Seat {
    pub fn home(self, temp: Temp) -> Option<Home> {
        self.reg.map(Home::Reg).or(self.saved.then_some(Home::Slot(temp)))
    }
}

/// What a temporary would like, so that later instructions need no move.
#[derive(Clone, Default)]
pub struct Wish {
    /// The register of its first definition.
    pub first: Option<Reg>,
    /// A register that a call, a return or a tuple has in mind for it.
    pub reg: Option<Reg>,
    pub copied_to: Option<Temp>,
    /// The last block that copies to it.
    pub last_copy: usize,
    /// An operand that it is a part of.
    pub tuple: SmallVec<[Temp; 4]>,
    /// The lowest register that survives the calls across which it lives.
    pub floor: u16,
}

pub struct File {
    pub bank: Bank,
    pub range: Range<u16>,
    pub wishes: Vec<Wish>,
    seats: Vec<Seat>,
    present: TempSet,
    holders: [Option<Temp>; 256],
    /// Free registers that a join, or the other parts of a tuple, are expected in.
    promised: [bool; 256],
    /// The lane mask that was read last. Writing it again soon would cost a wait.
    pub last_mask: Option<Reg>,
    /// What the current instruction reads in each register, which must stay there until it has.
    pub locks: SmallVec<[(Reg, Temp); 12]>,
}

impl File {
    pub fn new(bank: Bank, range: Range<u16>, wishes: Vec<Wish>) -> Self {
        let (seats, present) = (vec![Seat::default(); wishes.len()], TempSet::new(wishes.len()));
        Self {
            bank,
            range,
            wishes,
            seats,
            present,
            holders: [None; 256],
            promised: [false; 256],
            last_mask: None,
            locks: SmallVec::new(),
        }
    }

    pub fn seat(&self, temp: Temp) -> Seat {
        self.seats[temp.index()]
    }

    pub fn home(&self, temp: Temp) -> Option<Home> {
        self.seat(temp).home(temp)
    }

    pub fn holder(&self, reg: Reg) -> Option<Temp> {
        self.holders[usize::from(reg.index())]
    }

    pub fn set(&mut self, temp: Temp, seat: Seat) {
        let old = std::mem::replace(&mut self.seats[temp.index()], seat);
        if let Some(reg) = old.reg.filter(|&reg| self.holder(reg) == Some(temp)) {
            self.holders[usize::from(reg.index())] = None;
        }
        if let Some(reg) = seat.reg {
            self.holders[usize::from(reg.index())] = Some(temp);
        }
        if seat == Seat::default() {
            self.present.remove(temp)
        } else {
            self.present.insert(temp)
        };
    }

    pub fn set_reg(&mut self, temp: Temp, reg: Reg) {
        self.set(temp, Seat { reg: Some(reg), ..self.seat(temp) });
    }

    /// Gives a temporary a new value.
    pub fn define(&mut self, temp: Temp, reg: Reg) {
        self.set(temp, Seat { reg: Some(reg), saved: false });
        self.wishes[temp.index()].first.get_or_insert(reg);
    }

    pub fn promise(&mut self, temp: Temp) {
        if let Some(reg) = self.wishes[temp.index()].first {
            self.promised[usize::from(reg.index())] = true;
        }
    }

    pub fn release(&mut self, temp: Temp) {
        self.set(temp, Seat::default());
    }

    pub fn clear(&mut self) {
        while let Some(&temp) = self.present.members().last() {
            self.release(temp);
        }
        self.promised = [false; 256];
    }

    /// Sorted by temporary.
    pub fn snapshot(&self) -> Vec<(Temp, Seat)> {
        let mut seats: Vec<_> = self.present.members().iter().map(|&temp| (temp, self.seat(temp))).collect();
        seats.sort_unstable_by_key(|seat| seat.0);
        seats
    }

    pub fn lock_on(&self, reg: Reg) -> Option<Temp> {
        self.locks.iter().find(|lock| lock.0 == reg).map(|lock| lock.1)
    }

    pub fn is_free(&self, reg: Reg) -> bool {
        self.holder(reg).is_none() && self.lock_on(reg).is_none()
    }

    fn alignment(&self, size: usize) -> u16 {
        if self.bank == Bank::Scalar { size.next_power_of_two() as u16 } else { 1 }
    }

    /// Whether a tuple may start here.
    pub fn fits(&self, first: Reg, size: usize) -> bool {
        let index = first.index();
        let inside = index >= self.range.start && index + size as u16 <= self.range.end;
        first.bank() == self.bank && inside && index.is_multiple_of(self.alignment(size))
    }

    /// Where a tuple may start, from a register up.
    pub fn windows(&self, size: usize, floor: u16) -> impl Iterator<Item = Reg> + use<> {
        let (bank, step) = (self.bank, self.alignment(size));
        let starts =
            self.range.start.max(floor).next_multiple_of(step)..(self.range.end + 1).saturating_sub(size as u16);
        starts.step_by(step.into()).map(move |index| bank.reg(index))
    }

    /// The floor of a temporary, or 0 if no register is that high.
    pub fn floor(&self, temp: Temp) -> u16 {
        Some(self.wishes[temp.index()].floor).filter(|&floor| floor < self.range.end).unwrap_or(0)
    }

    pub fn free_window(&self, size: usize, floor: u16) -> Option<Reg> {
        let find =
            |test: &dyn Fn(Reg) -> bool| self.windows(size, floor).find(|first| (0..size).all(|n| test(first.plus(n))));
        let is_avoided = |reg: Reg| self.promised[usize::from(reg.index())] || self.last_mask == Some(Reg(reg.0 & !1));
        find(&|reg| self.is_free(reg) && !is_avoided(reg)).or_else(|| find(&|reg| self.is_free(reg)))
    }

    /// Free registers, from `floor` up, for temporaries that lie side by side. It follows their wishes if it can.
    pub fn choose(&mut self, temps: &[Temp], floor: u16) -> Option<Reg> {
        let size = temps.len();
        let is_open = |first: Reg| {
            first.index() >= floor && self.fits(first, size) && (0..size).all(|n| self.is_free(first.plus(n)))
        };
        let before = |reg: Reg, n: usize| reg.0.checked_sub(n as u16).map(Reg);
        for (n, &temp) in temps.iter().enumerate() {
            let chain = std::iter::successors(Some(temp), |temp| self.wishes[temp.index()].copied_to).take(4);
            let wished = chain.flat_map(|temp| [self.wishes[temp.index()].first, self.wishes[temp.index()].reg]);
            if let Some(first) = wished.flatten().filter_map(|reg| before(reg, n)).find(|&first| is_open(first)) {
                return Some(first);
            }
        }
        let tuple = self.wishes[temps[0].index()].tuple.clone();
        let place = tuple.iter().position(|&part| part == temps[0]).filter(|_| tuple.len() > size);
        if let Some(place) = place {
            let starts = tuple.iter().enumerate().filter_map(|(n, &part)| before(self.seat(part).reg?, n));
            let mut starts = starts.filter(|&start| self.fits(start, tuple.len()));
            if let Some(start) = starts.find(|start| is_open(start.plus(place))) {
                return Some(start.plus(place));
            }
            if let Some(start) = self.free_window(tuple.len(), floor).filter(|start| is_open(start.plus(place))) {
                (0..tuple.len()).for_each(|n| self.promised[usize::from(start.index()) + n] = true);
                return Some(start.plus(place));
            }
        }
        self.free_window(size, floor)
    }

    /// Like `choose`, above the temporaries' floors if there is room.
    pub fn choose_lasting(&mut self, temps: &[Temp]) -> Option<Reg> {
        let floor = temps.iter().map(|&temp| self.floor(temp)).max().unwrap_or(0);
        self.choose(temps, floor).or_else(|| if floor > 0 { self.choose(temps, 0) } else { None })
    }

    /// Takes a temporary out of its register: to a free one from `floor` up, or else to its slot.
    /// Returns the move, if one is needed. The old register is free afterwards.
    pub fn displace(&mut self, temp: Temp, floor: u16) -> Option<(Home, Home)> {
        let Seat { reg: Some(old), saved } = self.seat(temp) else { return None };
        let new = self.choose(&[temp], floor.max(self.floor(temp))).or_else(|| self.choose(&[temp], floor));
        self.set(temp, Seat { reg: new, saved: saved || new.is_none() });
        new.map(Home::Reg).or((!saved).then_some(Home::Slot(temp))).map(|to| (to, Home::Reg(old)))
    }
}
