//! Function entries, returns, calls and tail calls.

use vkfp_ir::fault::FaultKind;
use vkfp_ir::{CallFlags, End, Error, Inst, Jump, Op, Region, Result};

use super::Selector;
use super::jumps::{Pieces, Receiver};
use super::values::Scalar;
use crate::convention::{Convention, Port, Summary};
use crate::data::table_end;
use crate::emit::{Int, Word, ZERO};
use crate::isa::Opcode;
use crate::mir::{self, Arg, At, Routine, Symbol};
use crate::registers::{Bank, DATA, FAULT_CODE, LINK, Reg, TARGET};

fn registers(ports: &[Port]) -> impl Iterator<Item = Reg> + '_ {
    ports.iter().filter_map(|port| if let Port::Reg(reg) = port { Some(*reg) } else { None })
}

impl<'a> Selector<'a> {
    fn convention(&self) -> &'a Convention {
        &self.plan.conventions[self.id.index()]
    }

    fn trampolines(&self) -> Option<usize> {
        self.plan.trampolines.filter(|_| self.id != self.plan.entry)
    }

    /// The SGPRs with the lanes that wait for their tail calls.
    fn waiting_regs(&self) -> impl Iterator<Item = Reg> + use<'a> {
        let (plan, words) = (self.plan, self.plan.trampolines.map_or(0, |_| self.e.wave.mask_words()));
        (0..words).filter_map(move |n| plan.allocatable.port(Bank::Scalar, n))
    }

    pub(super) fn function_body(&mut self) -> Result<()> {
        self.place_variables()?;
        let is_entry = self.id == self.plan.entry;
        if is_entry {
            self.enter_program()?;
        } else {
            let linkage = std::iter::once(LINK).chain(self.waiting_regs());
            self.linkage = linkage.map(|reg| Arg::constrained(self.e.temp(Bank::Scalar), reg)).collect();
            let start = mir::Inst::new(mir::Op::Start, self.linkage.clone(), []);
            self.receive(start, &self.convention().params, &self.function.params)?;
        }
        let ports: Vec<Reg> = match self.trampolines() {
            Some(count) => (0..count).filter_map(|n| self.plan.allocatable.port(Bank::Vector, n)).collect(),
            None => registers(&self.convention().results).collect(),
        };
        let temps: Vec<_> = ports.iter().map(|reg| self.e.temp(reg.bank())).collect();
        let receivers: Vec<_> = temps.iter().copied().map(Receiver::Word).collect();
        self.open(Jump::Return, receivers.clone(), !is_entry && self.plan.divergence.exits_apart(self.id, None));
        self.declare(0, &receivers);
        self.region(&self.function.body)?;
        let (scope, reached) = self.join();
        if is_entry {
            self.load_pins();
        }
        if !scope.linear.is_empty() {
            let results =
                temps.into_iter().zip(ports).filter(|_| reached).map(|(temp, reg)| Arg::constrained(temp, reg));
            let leave = mir::Op::Leave(self.trampolines().map(|_| Symbol::Routine(Routine::TailCalls)).ok_or(LINK));
            let op = if is_entry { Opcode::s_endpgm.into() } else { leave };
            self.e.push(mir::Inst::new(op, [], self.linkage.iter().cloned().chain(results)));
        }
        Ok(())
    }

    /// Appends an instruction that leaves values in ports.
    fn receive(&mut self, mut inst: mir::Inst, ports: &[Port], values: &[vkfp_ir::Value]) -> Result<()> {
        let temps: Vec<_> = registers(ports).map(|reg| (self.e.temp(reg.bank()), reg)).collect();
        inst.defs.extend(temps.iter().map(|&(temp, reg)| Arg::constrained(temp, reg)));
        self.e.push(inst);
        let words = temps.into_iter().map(|(temp, _)| Word::Temp(temp));
        let words: Vec<Word> = words.chain(self.load_scratch_words(ports.len() - registers(ports).count())).collect();
        self.hold_pieces(values, words.into_iter().map(Scalar::from))
    }

    /// Stores the pieces from index `first`, which have no register.
    pub(super) fn store_overflow(&self, first: usize, pieces: &Pieces) {
        let words = pieces
            .iter()
            .filter(|piece| piece.0 >= first)
            .map(|(_, piece)| piece.map_or(ZERO, |piece| piece.number(self.e)[0]));
        self.store_scratch_words(&words.collect::<Vec<_>>());
    }

    /// Puts a call's arguments in their ports, and returns the operands for those in registers.
    fn arguments(&mut self, call: &Inst, ports: &[Port]) -> Result<Vec<Arg>> {
        let pieces: Pieces = self.pieces(call.arguments())?.into_iter().enumerate().collect();
        self.store_overflow(registers(ports).count(), &pieces);
        let operand = |(reg, (_, piece)): (Reg, (usize, Option<Scalar>))| {
            Some(Arg::constrained(self.e.temp_in(reg.bank(), piece?.number(self.e)[0]), reg))
        };
        Ok(registers(ports).zip(pieces).filter_map(operand).collect())
    }

    /// Puts words after the first VGPR, which names the function to call next.
    fn trampoline_pieces(&self, next: Word, words: Pieces, in_registers: usize) -> Pieces {
        let count = self.scopes[0].receivers.len();
        let padding = (in_registers + 1..count).map(|n| (n, None));
        let moved = words
            .into_iter()
            .map(|(n, piece)| (if n < in_registers { n + 1 } else { n - in_registers + count }, piece));
        std::iter::once((0, Some(next.into()))).chain(moved).chain(padding).collect()
    }

    pub(super) fn return_pieces(&self, results: Pieces) -> Pieces {
        match self.trampolines() {
            Some(_) => self.trampoline_pieces(ZERO, results, registers(&self.convention().results).count()),
            None => results,
        }
    }

    fn callee_convention(&self, call: &Inst) -> Result<&'a Convention> {
        let first = self.plan.module.callees(call).first().ok_or_else(|| Error::internal("a call has no target"))?;
        Ok(&self.plan.conventions[first.index()])
    }

    /// For an indirect call: the distance from the constant data to each lane's target.
    fn look_up(&mut self, call: &Inst) -> Result<Option<Word>> {
        let Op::CallIndirect { targets, .. } = call.op else { return Ok(None) };
        let (e, set) = (self.e, &self.types.0[targets]);
        let mut key = self.number(call, 0)?[0];
        if self.plan.divergence.call_is_uniform(self.id, call) {
            key = e.uniform(key);
        }
        if !set.complete {
            key = e.int(Int::MinUnsigned, key, table_end(set));
        }
        let table = self.pool.data.table(targets, set);
        Ok(Some(self.load_data_word(e.mul(key, 4), table)))
    }

    /// The symbol of a direct call. An indirect call, whose distance must be uniform, gets its address in `TARGET`.
    fn target(&self, call: &Inst, distance: Option<Word>) -> Option<Symbol> {
        let Some(distance) = distance else {
            return self.plan.module.callees(call).first().copied().map(Symbol::Function);
        };
        self.e.push(mir::Inst::new(Opcode::s_add_u32, [TARGET.into()], [DATA.into(), distance.into()]));
        None
    }

    /// Tells the routines that fill a table's gaps which call this is.
    fn name_site(&mut self, call: &Inst) {
        let Op::CallIndirect { targets, .. } = call.op else { return };
        if !self.types.0[targets].complete {
            if !self.types.0[targets].by_index {
                self.fault_code(FaultKind::NullCall, call.location);
            }
            let site = self.fault_code(FaultKind::WrongSignature, call.location) & !7;
            self.e.push(mir::Inst::mov(FAULT_CODE, site));
        }
    }

    pub(super) fn summary_of(&self, call: &Inst) -> Summary {
        let callees = self.plan.module.callees(call).iter().map(|id| self.pool.summaries[id.index()]);
        let mut summary = callees.fold(Summary::default(), Summary::union);
        summary.loses_lanes |= matches!(call.op, Op::CallIndirect { targets, .. } if !self.types.0[targets].complete);
        summary
    }

    pub(super) fn call(&mut self, call: &Inst) -> Result<()> {
        let distance = self.look_up(call)?;
        let arguments = self.arguments(call, &self.callee_convention(call)?.params)?;
        match distance {
            Some(distance) if !distance.is_scalar() => self.waterfall(call, arguments, distance),
            _ => self.enter_callee(call, self.target(call, distance), arguments),
        }
    }

    /// Calls a symbol, or else `TARGET`.
    pub(super) fn enter_callee(&mut self, call: &Inst, callee: Option<Symbol>, mut uses: Vec<Arg>) -> Result<()> {
        let (convention, mut summary) = (self.callee_convention(call)?, self.summary_of(call));
        uses.extend(self.waiting_regs().map(|reg| Arg::constrained(self.e.temp_in(Bank::Scalar, ZERO), reg)));
        self.name_site(call);
        let ports = registers(&convention.params).chain(registers(&convention.results));
        ports.chain(self.waiting_regs()).for_each(|reg| summary.clobbers.add(reg));
        let pushes = self.on_cycle && summary.uses_stack;
        let pushes = pushes.then(|| self.fault_code(FaultKind::StackOverflow, call.location));
        let index = {
            let calls = &mut self.e.function.borrow_mut().calls;
            calls.push(mir::Call {
                callee,
                clobbers: summary.clobbers,
                pushes,
                location: call.location,
                kept: Vec::new(),
            });
            calls.len() as u32 - 1
        };
        self.receive(mir::Inst::new(mir::Op::Call(index), [], uses), &convention.results, &call.results)?;
        if summary.loses_lanes {
            self.lose_lanes();
        }
        Ok(())
    }

    pub(super) fn is_tail_call(&self, call: &Inst, region: &Region) -> bool {
        let returns_results = region.end.jump == Jump::Return && region.end.values == call.results;
        call.op.has_flag(CallFlags::TAIL) && returns_results && self.id != self.plan.entry
    }

    /// A jump if no lanes wait in this function, a request to the trampoline if there is one, and otherwise a call.
    pub(super) fn tail_call(&mut self, call: &Inst, end: &End) -> Result<()> {
        let (e, convention) = (self.e, self.callee_convention(call)?);
        // Only a stack counts the depth, so that a recursion without end faults.
        let must_count = self.plan.counts_depth && self.on_cycle && self.summary_of(call).uses_stack;
        let jumps = !self.is_held_back(0, true)
            && !must_count
            && convention.results == self.convention().results
            && self.plan.divergence.call_is_uniform(self.id, call);
        if let (false, Some(_), Op::Call { callee, .. }) = (jumps, self.trampolines(), call.op) {
            let next = e.define(
                mir::Inst::new(Opcode::v_mov_b32, [], [Arg::at(At::Symbol(Symbol::Function(callee)))]),
                Bank::Vector,
                1,
            )[0];
            let words = self.pieces(call.arguments())?.into_iter().enumerate().collect();
            return self.jump(Jump::Return, self.trampoline_pieces(next, words, registers(&convention.params).count()));
        }
        self.ensure_lanes();
        if !jumps {
            self.call(call)?;
            return self.end(end);
        }
        let arguments = self.arguments(call, &convention.params)?;
        let distance = self.look_up(call)?;
        let target = self.target(call, distance).ok_or(TARGET);
        self.name_site(call);
        self.loses_lanes |= self.summary_of(call).loses_lanes;
        e.push(mir::Inst::new(mir::Op::Leave(target), [], self.linkage.iter().cloned().chain(arguments)));
        Ok(())
    }
}
