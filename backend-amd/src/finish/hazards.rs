//! Waits where the hardware would forward a stale value. Mesa's `README-ISA.md` lists the cases.
//!
//! - gfx11: a transcendental result is read within six vector instructions.
//! - gfx11 in wave64: two operands were written just before, on either side of a scalar write to exec.
//! - gfx11 in wave64: an SGPR is read as a lane mask, written, and read again.
//! - gfx12: the same, after any read of the SGPR's pair by the vector unit.

use super::flow::Tracker;
use crate::abi::{Chip, WaveSize};
use crate::isa::Flags;
use crate::isa::Opcode::{s_waitcnt_depctr, v_div_fmas_f64, v_writelane_b32};
use crate::mir::{Arg, Inst, Op};
use crate::registers::{Bank, NULL, Reg, VCC};

/// The fields of `s_waitcnt_depctr`. A field of 0 waits.
const VECTOR_WRITES_VGPR: u32 = 0xf000;
const VECTOR_WRITES_SGPR: u32 = 0x0e02;
const SCALAR_WRITES_SGPR: u32 = 0x0001;

pub fn wait_for_scalar_writes() -> Inst {
    Inst::plain(s_waitcnt_depctr, 0xffff & !SCALAR_WRITES_SGPR)
}

/// A set of registers of one bank. VGPRs that are 128 apart share a bit.
type Regs = u128;

fn regs_of(args: &[Arg], bank: Bank) -> Regs {
    let regs =
        args.iter().flat_map(Arg::regs).filter(|&reg| reg.bank() == bank && (reg < NULL || bank == Bank::Vector));
    regs.fold(0, |set, reg: Reg| set | 1 << (reg.index() % 128))
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Recent {
    written: Regs,
    transcendental: Regs,
    exec_changed_after: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Hazards {
    chip: Chip,
    wave: WaveSize,
    /// The last vector instructions, newest first.
    recent: [Recent; 8],
    /// SGPRs that are hazardous to write, and those of them that each unit has then written.
    exposed: Regs,
    written_by_scalar: Regs,
    written_by_vector: Regs,
}

impl Hazards {
    pub fn new(chip: Chip, wave: WaveSize) -> Self {
        Self { chip, wave, recent: Default::default(), exposed: 0, written_by_scalar: 0, written_by_vector: 0 }
    }

    fn settle(&mut self, fields: u32) {
        if fields & VECTOR_WRITES_VGPR != 0 {
            self.recent = Default::default();
        }
        if fields & VECTOR_WRITES_SGPR != 0 {
            self.written_by_vector = 0;
        }
        if fields & SCALAR_WRITES_SGPR != 0 {
            self.written_by_scalar = 0;
        }
    }

    fn forwards_badly(&self, read: Regs) -> bool {
        let feeds = |age: usize| self.recent[age].written & read != 0;
        let straddles = |second: usize| {
            let changed = (second + 1..second + 4).skip_while(|&age| !self.recent[age].exec_changed_after);
            feeds(second)
                && changed.into_iter().any(|first| {
                    ((self.recent[first].written | self.recent[second].written) & read).count_ones() > 1 && feeds(first)
                })
        };
        self.recent[..6].iter().any(|earlier| earlier.transcendental & read != 0)
            || (self.wave == WaveSize::Wave64 && read.count_ones() > 1 && (0..5).any(straddles))
    }
}

impl Tracker for Hazards {
    fn join(&mut self, other: &Self) {
        for (own, other) in self.recent.iter_mut().zip(other.recent) {
            own.written |= other.written;
            own.transcendental |= other.transcendental;
            own.exec_changed_after |= other.exec_changed_after;
        }
        self.exposed |= other.exposed;
        self.written_by_scalar |= other.written_by_scalar;
        self.written_by_vector |= other.written_by_vector;
    }

    fn step(&mut self, inst: &Inst, waits: &mut Vec<Inst>) {
        match inst.op {
            Op::Memory(crate::isa::Space::Lds, _) => return self.settle(VECTOR_WRITES_VGPR),
            Op::Memory(space, _) => {
                return self.settle(
                    VECTOR_WRITES_SGPR | SCALAR_WRITES_SGPR | if space.is_scalar() { 0 } else { VECTOR_WRITES_VGPR },
                );
            }
            _ => {}
        }
        let (is_vector, is_gfx11) = (inst.is_vector_alu(), self.chip == Chip::Gfx1100);
        let flag = if inst.is(v_div_fmas_f64) { 3 << VCC.0 } else { 0 };
        let (read, written) = (regs_of(&inst.uses, Bank::Scalar) | flag, regs_of(&inst.defs, Bank::Scalar));
        let vgprs = regs_of(&inst.defs, Bank::Vector);
        let kept = if inst.op == Op::RowMove || inst.is(v_writelane_b32) { vgprs } else { 0 };
        let hazards = [
            (self.written_by_scalar & read != 0, SCALAR_WRITES_SGPR),
            (is_vector && self.written_by_vector & read != 0, VECTOR_WRITES_SGPR),
            (
                is_vector && is_gfx11 && self.forwards_badly(regs_of(&inst.uses, Bank::Vector) | kept),
                VECTOR_WRITES_VGPR,
            ),
        ];
        let fields = hazards.iter().filter(|hazard| hazard.0).fold(0, |fields, hazard| fields | hazard.1);
        waits.extend((fields != 0).then(|| Inst::plain(s_waitcnt_depctr, 0xffff & !fields)));
        self.settle(fields);
        if !is_vector {
            // The scalar unit waits by itself for what the vector unit writes, but for VCC apart from the others.
            self.written_by_vector &= if read == 0 { Regs::MAX } else { 3 << VCC.0 };
            self.written_by_scalar |= written & self.exposed;
            self.recent[0].exec_changed_after |= is_gfx11 && inst.writes_exec();
        } else if is_gfx11 {
            self.recent.rotate_right(1);
            self.recent.iter_mut().for_each(|earlier| earlier.written &= !vgprs);
            let transcendental = if inst.has(Flags::TRANS) { vgprs } else { 0 };
            self.recent[0] = Recent { written: vgprs, transcendental, exec_changed_after: false };
            self.exposed = if read == 0 { self.exposed } else { 0 };
            self.written_by_vector |= written & self.exposed;
            if self.wave == WaveSize::Wave64 {
                self.exposed |=
                    flag | if inst.has(Flags::READS_MASK) { regs_of(&inst.uses[2..], Bank::Scalar) } else { 0 };
            }
        } else {
            self.exposed |= ((read | read >> 1) & (Regs::MAX / 3)) * 3;
            self.written_by_vector |= written & self.exposed;
        }
    }
}
