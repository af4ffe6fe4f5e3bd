//! Turns slots, calls and returns into machine instructions.
//!
//! A frame holds the variables that must last, the VGPR slots, and the wave registers that hold the SGPR slots.
//! A function off the call cycles is never active twice, so its frame has a fixed address. Any other has its frame
//! just below the stack's top, and moves the top only when it calls: a base case builds nothing. The top counts down
//! to 0, so the borrow of that move is the overflow check.

use super::{Code, jump};
use crate::abi::WaveSize;
use crate::isa::Opcode::*;
use crate::isa::{Access, Flags, Space};
use crate::mir::{Arg, Call, Function, Inst, Op, Routine, Symbol};
use crate::registers::{
    Bank, EXEC, FAR_ADDRESS, FAULT_CODE, FIRST_LANE_STORE, LINK, Reg, SHUFFLE, SPARE, STACK, TARGET,
};

#[derive(Clone, Copy, Debug)]
pub enum Frame {
    At(u32),
    /// The stack register counts from this address.
    OnStack(u32),
}

pub fn frame_bytes(function: &Function, wave: WaveSize) -> u32 {
    let saves_lanes = function.calls.iter().any(must_save_lanes);
    let lane_stores = if saves_lanes { function.slots[Bank::Scalar as usize].div_ceil(wave.lanes()) } else { 0 };
    function.variable_bytes + 4 * (function.slots[Bank::Vector as usize] + lane_stores)
}

fn must_save_lanes(call: &Call) -> bool {
    call.clobbers.lane_stores && call.kept.iter().any(|temp| temp.bank() == Bank::Scalar)
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct State {
    pushed: bool,
    /// Where the SGPR slots are up to date.
    in_registers: bool,
    in_memory: bool,
}

const PLAIN: State = State { pushed: false, in_registers: true, in_memory: false };

struct Lowering<'a> {
    frame: Frame,
    wave: WaveSize,
    bytes: u32,
    /// The offsets in the frame of the VGPR slots and of the SGPR slots.
    slots_at: [u32; 2],
    state: State,
    out: Vec<Inst>,
    stubs: Vec<Inst>,
    code: &'a mut Code,
}

/// Returns the code for overflows, which goes after the function.
pub fn lower(function: &mut Function, frame: Frame, wave: WaveSize, code: &mut Code) -> Vec<Inst> {
    let slots_at = [function.variable_bytes + 4 * function.slots[Bank::Vector as usize], function.variable_bytes];
    let bytes = frame_bytes(function, wave);
    let mut this = Lowering { frame, wave, bytes, slots_at, state: PLAIN, out: Vec::new(), stubs: Vec::new(), code };
    let mut exits: Vec<State> = Vec::new();
    for (index, predecessors) in function.predecessors(Bank::Scalar).into_iter().enumerate() {
        let is_header = predecessors.iter().any(|&before| before >= index);
        let all =
            |test: fn(State) -> bool| !is_header && index > 0 && predecessors.iter().all(|&before| test(exits[before]));
        let in_memory = all(|state| state.in_memory);
        let in_registers = !in_memory || all(|state| state.in_registers);
        // Loading the SGPR slots pops the frame.
        let pushed = all(|state| state.pushed) && (!in_registers || all(|state| state.in_registers));
        let entry = State { pushed, in_registers, in_memory };
        for &before in predecessors.iter().filter(|&&before| before < index) {
            this.state = exits[before];
            this.conform(entry);
            this.out.extend(is_header.then(|| Inst::plain(Op::Drain, 0)));
            function.blocks[before].insts.append(&mut this.out);
        }
        this.state = entry;
        let block = &mut function.blocks[index];
        let mut insts = std::mem::take(&mut block.insts).into_iter();
        while let Some(inst) = insts.next() {
            this.inst(inst, insts.as_slice(), &function.calls);
        }
        if block.successors(Bank::Scalar).iter().any(|&next| next <= index) {
            this.conform(PLAIN);
        }
        block.insts = std::mem::take(&mut this.out);
        exits.push(this.state);
    }
    this.stubs
}

impl Lowering<'_> {
    fn conform(&mut self, wanted: State) {
        if wanted.in_registers {
            self.need_lane_stores(false);
        }
        if !wanted.pushed {
            self.pop();
        }
    }

    fn pop(&mut self) {
        if std::mem::take(&mut self.state.pushed) {
            self.out.push(Inst::new(s_add_u32, [STACK.into()], [STACK.into(), self.bytes.into()]));
        }
    }

    fn frame_start(&self) -> (Arg, u32) {
        match self.frame {
            Frame::At(address) => (Arg::OFF, address),
            Frame::OnStack(origin) => (STACK.into(), if self.state.pushed { origin } else { origin - self.bytes }),
        }
    }

    /// A load or a store of one register. It joins the last one if that is its neighbour.
    fn transfer(&mut self, reg: Reg, offset: u32, load: bool) {
        let (mut base, start) = self.frame_start();
        let (mut offset, mut lanes, mut data) = (start + offset, Arg::OFF, Arg::from(reg));
        if offset > Space::Scratch.max_offset() {
            let sum = Inst::new(v_add_nc_u32, [FAR_ADDRESS.into()], [offset.into(), base.clone()]);
            self.out.push(if base.is_off() { Inst::mov(FAR_ADDRESS, offset) } else { sum });
            (offset, lanes, base) = (0, FAR_ADDRESS.into(), Arg::OFF);
        }
        let access = |words: u8| {
            Op::Memory(Space::Scratch, if load { Access::Load(4 * words) } else { Access::Store(4 * words) })
        };
        let neighbour = self.out.last().and_then(|last| {
            let before = if load { last.defs.first()? } else { last.uses.get(1)? };
            let is_next = before.regs().last()?.plus(1) == reg && last.offset + 4 * u32::from(before.size) == offset;
            let is_like = last.op == access(before.size) && last.uses[0].is_off() && last.uses[2] == base;
            (is_next && is_like && before.size < 4)
                .then(|| (Arg::fixed(before.reg().unwrap_or(reg), usize::from(before.size) + 1), last.offset))
        });
        if let Some(joined) = neighbour {
            self.out.pop();
            (data, offset) = joined;
        }
        let op = access(data.size);
        let inst =
            if load { Inst::new(op, [data], [lanes, Arg::OFF, base]) } else { Inst::new(op, [], [lanes, data, base]) };
        self.out.push(inst.with_offset(offset));
    }

    fn transfer_lane_stores(&mut self, load: bool, keep_scc: bool) {
        let (saved, exec) = (Arg::mask(SPARE, self.wave), Arg::mask(EXEC, self.wave));
        if keep_scc {
            self.out.extend([Inst::mov(saved.clone(), exec.clone()), Inst::mov(exec.clone(), u32::MAX)]);
        } else {
            self.out.push(Inst::new(
                self.wave.pick(s_or_saveexec_b32, s_or_saveexec_b64),
                [saved.clone()],
                [u32::MAX.into()],
            ));
        }
        for (n, offset) in (self.slots_at[Bank::Scalar as usize]..self.bytes).step_by(4).enumerate() {
            self.transfer(Reg::wave(FIRST_LANE_STORE).plus(n), offset, load);
        }
        self.out.push(Inst::mov(exec, saved));
    }

    fn need_lane_stores(&mut self, keep_scc: bool) {
        if std::mem::replace(&mut self.state.in_registers, true) {
            return;
        }
        // After an overflow the pushed top is below 0, where no address works.
        let restores_scc = keep_scc && self.state.pushed;
        if restores_scc {
            self.out.push(Inst::new(s_cselect_b32, [SPARE.into()], [1.into(), 0.into()]));
        }
        self.pop();
        if restores_scc {
            self.out.push(Inst::new(s_and_b32, [SPARE.into()], [SPARE.into(), 1.into()]));
        }
        self.transfer_lane_stores(true, keep_scc);
    }

    fn slot(&mut self, reg: Reg, slot: u32, load: bool, ahead: &[Inst]) {
        if reg.bank() == Bank::Vector {
            return self.transfer(reg, self.slots_at[Bank::Vector as usize] + 4 * slot, load);
        }
        let next_scc = || ahead.iter().find(|inst| inst.has(Flags::SETS_SCC) || inst.has(Flags::READS_SCC));
        self.need_lane_stores(!self.state.in_registers && next_scc().is_some_and(|inst| inst.has(Flags::READS_SCC)));
        let (store, lane) =
            (Reg::wave(FIRST_LANE_STORE).plus((slot / self.wave.lanes()) as usize), slot % self.wave.lanes());
        let (opcode, to, from) = if load { (v_readlane_b32, reg, store) } else { (v_writelane_b32, store, reg) };
        self.out.push(Inst::new(opcode, [to.into()], [from.into(), lane.into()]));
        self.state.in_memory &= load;
    }

    fn inst(&mut self, inst: Inst, ahead: &[Inst], calls: &[Call]) {
        let first_reg = || inst.defs.iter().chain(&inst.uses).find_map(Arg::reg).unwrap_or(SPARE);
        match inst.op {
            Op::Start | Op::Copy => {}
            Op::Spill | Op::Reload => self.slot(first_reg(), inst.offset, inst.op == Op::Reload, ahead),
            Op::MoveSlot(bank, to) => {
                self.slot(SHUFFLE[bank as usize].plus(1), inst.offset, true, ahead);
                self.slot(SHUFFLE[bank as usize].plus(1), to, false, ahead);
            }
            Op::FrameAddress => {
                let (base, start) = self.frame_start();
                self.out.push(Inst::new(s_add_u32, inst.defs, [base, start.into()]));
            }
            Op::Call(call) => self.call(&calls[call as usize]),
            Op::Leave(target) => {
                self.pop();
                self.out.push(
                    target
                        .map_or_else(|pair| Inst::new(s_setpc_b64, [], [Arg::fixed(pair, 2)]), |to| jump(s_branch, to)),
                );
            }
            Op::Memory(Space::Global, _) if inst.uses.len() > 3 => {
                let (mut inst, saved) = (inst, Arg::mask(SPARE, self.wave));
                let enter =
                    Inst::new(self.wave.pick(s_and_saveexec_b32, s_and_saveexec_b64), [saved.clone()], inst.uses.pop());
                self.out.extend([enter, inst, Inst::mov(Arg::mask(EXEC, self.wave), saved)]);
            }
            _ => self.out.push(inst),
        }
    }

    fn call(&mut self, call: &Call) {
        if must_save_lanes(call) && !self.state.in_memory {
            self.transfer_lane_stores(false, false);
        }
        if call.clobbers.lane_stores {
            (self.state.in_memory, self.state.in_registers) = (must_save_lanes(call), !must_save_lanes(call));
        }
        let mut after = None;
        if let Some(fault) = call.pushes.filter(|_| !self.state.pushed) {
            self.state.pushed = true;
            let (stub, back) = (self.code.label(), *after.insert(self.code.label()));
            self.out.extend([
                Inst::new(s_sub_u32, [STACK.into()], [STACK.into(), self.bytes.into()]),
                jump(s_cbranch_scc1, stub),
            ]);
            let report = Inst::new(Op::Jump(s_call_b64, Symbol::Routine(Routine::Fault)), [Arg::fixed(TARGET, 2)], []);
            self.stubs.extend([
                Inst::plain(Op::Label(stub), 0),
                Inst::mov(FAULT_CODE, fault),
                report,
                jump(s_branch, back),
            ]);
        }
        let (op, uses) = call
            .callee
            .map_or((s_swappc_b64.into(), Some(Arg::fixed(TARGET, 2))), |to| (Op::Jump(s_call_b64, to), None));
        self.out.push(Inst::new(op, [Arg::fixed(LINK, 2)], uses));
        self.out.extend(after.map(|label| Inst::plain(Op::Label(label), 0)));
    }
}
