//! Checks an allocation by running it on symbols. It shares no analysis with the allocator.
//!
//! It tracks which temporaries' current values each register and slot is sure to hold, on every path, and demands
//! that each operand finds its temporaries in its registers.

use std::collections::BTreeSet;

use crate::isa::Opcode;
use crate::mir::{Arg, Function, Inst, Op, Temp};
use crate::registers::{Allocatable, Bank, LINK, Reg};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Cell {
    Reg(Reg),
    Slot(u32),
}

#[derive(Clone, Default, PartialEq)]
struct Facts {
    holds: BTreeSet<(Temp, Cell)>,
    /// These may be read from anywhere.
    undefined: BTreeSet<Temp>,
}

impl Facts {
    fn has(&self, temp: Temp, cell: Cell) -> bool {
        self.undefined.contains(&temp) || self.holds.contains(&(temp, cell))
    }

    fn cells(&self, temp: Temp) -> Vec<Cell> {
        self.holds.range((temp, Cell::Reg(Reg(0)))..=(temp, Cell::Slot(u32::MAX))).map(|fact| fact.1).collect()
    }

    fn meet(&self, other: &Self) -> Self {
        let shared =
            self.holds.union(&other.holds).filter(|&&(temp, cell)| self.has(temp, cell) && other.has(temp, cell));
        Self { holds: shared.copied().collect(), undefined: &self.undefined & &other.undefined }
    }

    fn forget(&mut self, temp: Temp) {
        self.cells(temp).into_iter().for_each(|cell| _ = self.holds.remove(&(temp, cell)));
        self.undefined.remove(&temp);
    }

    fn transfer(&mut self, to: Cell, from: Cell) {
        let moved: Vec<_> = self.holds.iter().filter(|fact| fact.1 == from).map(|fact| (fact.0, to)).collect();
        self.holds.retain(|fact| fact.1 != to);
        self.holds.extend(moved);
    }

    /// Returns an operand that does not find its value.
    fn step(&mut self, inst: &Inst, function: &Function, bank: Bank) -> Option<Temp> {
        let cell = |arg: &Arg| arg.reg().filter(|reg| reg.bank() == bank && arg.temps.is_empty()).map(Cell::Reg);
        let (to, from) = (inst.defs.first().and_then(cell), inst.uses.first().and_then(cell));
        match (inst.op, to, from) {
            (Op::Alu(Opcode::s_mov_b32 | Opcode::v_mov_b32), Some(to), Some(from)) => self.transfer(to, from),
            (Op::Spill, _, Some(from)) => self.transfer(Cell::Slot(inst.offset), from),
            (Op::Reload, Some(to), _) => self.transfer(to, Cell::Slot(inst.offset)),
            (Op::MoveSlot(of, to), ..) if of == bank => self.transfer(Cell::Slot(to), Cell::Slot(inst.offset)),
            (Op::Copy, ..) => self.alias(inst, bank),
            _ => return self.execute(inst, function, bank),
        }
        None
    }

    fn alias(&mut self, copy: &Inst, bank: Bank) {
        let source =
            |arg: &Arg| arg.temps.first().filter(|from| !self.undefined.contains(from)).map(|&from| self.cells(from));
        let pairs = copy.defined().zip(&copy.uses).filter(|(to, _)| to.bank() == bank);
        for (to, cells) in pairs.map(|(to, from)| (to, source(from))).collect::<Vec<_>>() {
            self.forget(to);
            match cells {
                Some(cells) => self.holds.extend(cells.into_iter().map(|cell| (to, cell))),
                None => _ = self.undefined.insert(to),
            }
        }
    }

    fn execute(&mut self, inst: &Inst, function: &Function, bank: Bank) -> Option<Temp> {
        let parts = |args: &[Arg]| -> Vec<(Temp, Reg)> {
            args.iter()
                .flat_map(|arg| arg.temps.iter().copied().zip(arg.regs()))
                .filter(|part| part.0.bank() == bank)
                .collect()
        };
        let lost = parts(&inst.uses).into_iter().find(|&(temp, reg)| !self.has(temp, Cell::Reg(reg)));
        let written: Vec<Reg> = inst.defs.iter().flat_map(Arg::regs).collect();
        let call = if let Op::Call(call) = inst.op { Some(&function.calls[call as usize]) } else { None };
        self.holds.retain(|&(_, cell)| match cell {
            Cell::Reg(reg) => !written.contains(&reg) && !call.is_some_and(|call| call.clobbers.contains(reg)),
            // A call may change the SGPR slots, unless it knows that they are in use.
            Cell::Slot(_) => {
                call.is_none_or(|call| bank == Bank::Vector || call.kept.iter().any(|temp| temp.bank() == bank))
            }
        });
        for (temp, reg) in parts(&inst.defs) {
            self.forget(temp);
            self.holds.insert((temp, Cell::Reg(reg)));
        }
        lost.map(|part| part.0)
    }
}

/// Returns what is wrong with `after` as an allocation of `before`.
pub fn check(before: &Function, after: &Function, allocatable: &Allocatable) -> Result<(), String> {
    let has_temps = |inst: &&Inst| inst.used().chain(inst.defined()).next().is_some();
    for (old, new) in before.blocks.iter().zip(&after.blocks) {
        let (old, new) = (old.insts.iter().filter(has_temps), new.insts.iter().filter(has_temps));
        if old.clone().count() != new.clone().count() {
            return Err("an instruction was added or lost".to_owned());
        }
        if let Some((_, new)) = old.zip(new).find(|(old, new)| !is_allocation_of(old, new, allocatable)) {
            return Err(format!("{new:?} breaks a constraint"));
        }
    }
    Bank::ALL.into_iter().try_for_each(|bank| check_values(after, bank))
}

fn is_allocation_of(old: &Inst, new: &Inst, allocatable: &Allocatable) -> bool {
    let is_legal = |arg: &Arg| {
        let aligned =
            |reg: Reg| reg.bank() == Bank::Vector || reg.0.is_multiple_of(u16::from(arg.size).next_power_of_two());
        let inside = |reg: Reg| reg == LINK || allocatable.of(reg.bank()).contains(&reg.index());
        arg.reg().is_some_and(|reg| aligned(reg) && Some(reg.bank()) == arg.bank()) && arg.regs().all(inside)
    };
    let agree = |old: &[Arg], args: &[Arg]| {
        old.len() == args.len()
            && old.iter().zip(args).all(|(old, arg)| {
                let is_open = !old.temps.is_empty() && old.reg().is_none() && new.op != Op::Copy;
                if is_open { old.temps == arg.temps && is_legal(arg) } else { old == arg }
            })
    };
    old.op == new.op && agree(&old.uses, &new.uses) && agree(&old.defs, &new.defs)
}

fn check_values(function: &Function, bank: Bank) -> Result<(), String> {
    let mut entries: Vec<Option<Facts>> = vec![None; function.blocks.len()];
    let mut complaints = vec![None; function.blocks.len()];
    entries[0] = Some(Facts::default());
    let mut work = BTreeSet::from([0]);
    while let Some(index) = work.pop_first() {
        let (block, mut facts) = (&function.blocks[index], entries[index].clone().unwrap_or_default());
        let lost = block.insts.iter().filter_map(|inst| Some((facts.step(inst, function, bank)?, inst)));
        complaints[index] = lost.collect::<Vec<_>>().first().copied();
        for next in block.successors(bank) {
            let met = entries[next].as_ref().map_or_else(|| facts.clone(), |known| known.meet(&facts));
            if entries[next].as_ref() != Some(&met) {
                entries[next] = Some(met);
                work.insert(next);
            }
        }
    }
    let mut blocks = function.blocks.iter().zip(&entries);
    let reads = |inst: &Inst| inst.used().any(|temp| temp.bank() == bank);
    if blocks.any(|(block, entry)| entry.is_none() && block.insts.iter().any(reads)) {
        return Err("a block that no edge reaches reads a temporary".to_owned());
    }
    match complaints.iter().enumerate().find_map(|(index, complaint)| Some((index, (*complaint)?))) {
        Some((block, (temp, inst))) => Err(format!("in block {block}, {temp:?} is not where {inst:?} reads it")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mir::{At, Block, Call, Exit};
    use crate::registers::{Budget, Clobbers};

    /// A loop with a call, across which more values live than there are registers.
    fn crowded_loop() -> Function {
        let mut function = Function::default();
        let temps: Vec<Temp> = (0..20).map(|_| function.temp(Bank::Vector)).collect();
        let definitions = temps.iter().zip(0..).map(|(&temp, n)| Inst::mov(temp, n)).collect();
        let mut body = vec![Inst::plain(Op::Call(0), 0)];
        body.extend(
            temps.chunks(2).map(|pair| Inst::new(Opcode::v_add_f64, [Arg::fixed(Reg::wave(0), 2)], [Arg::temps(pair)])),
        );
        let block = |insts, next| Block { insts, exit: Exit::Goto(next), logical: [next][..].into(), aside: false };
        function.blocks = vec![block(definitions, 1), block(body, 1)];
        let clobbers = Clobbers { bounds: [0, 6], lane_stores: false };
        function.calls.push(Call {
            callee: None,
            clobbers,
            pushes: None,
            location: Default::default(),
            kept: Vec::new(),
        });
        function
    }

    #[test]
    fn each_kind_of_wrong_allocation_is_found() {
        let (before, allocatable) = (crowded_loop(), Allocatable::new([0, 0], Budget::Minimal, 64));
        let mut after = before.clone();
        crate::allocate::run(&mut after, &allocatable);
        assert_eq!(check(&before, &after, &allocatable), Ok(()));

        fn first(function: &mut Function, op: Op) -> &mut Inst {
            function.blocks.iter_mut().flat_map(|block| &mut block.insts).find(|inst| inst.op == op).unwrap()
        }
        let mistakes: [fn(&mut Function); 5] = [
            |function| first(function, Op::Reload).offset += 1,
            |function| first(function, Op::Spill).op = Op::Drain,
            |function| function.calls[0].clobbers = Clobbers::ALL,
            |function| first(function, Opcode::v_add_f64.into()).uses[0].at = At::Reg(Bank::Vector.reg(11)),
            |function| function.blocks[1].insts.retain(|inst| !inst.is(Opcode::v_add_f64)),
        ];
        for (index, mistake) in mistakes.into_iter().enumerate() {
            let mut wrong = after.clone();
            mistake(&mut wrong);
            assert!(check(&before, &wrong, &allocatable).is_err(), "mistake {index}");
        }
    }
}
