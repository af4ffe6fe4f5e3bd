//! Joins the functions, the shared routines and the constant data, and gives every symbol its address.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use vkfp_ir::{Error, Result};

use super::flatten::inverse;
use super::hazards::Hazards;
use super::waits::Waits;
use super::{Code, flow, jump, routines};
use crate::abi::{Chip, Interface};
use crate::data::Data;
use crate::isa::Opcode::*;
use crate::isa::encode::encode;
use crate::mir::{Arg, At, Inst, Op, Routine, Symbol};
use crate::registers::{ALIVE, Allocatable, Bank, DATA, Reg, STACK, TARGET, VCC};

/// A branch reaches this many words, less a margin for the prologue.
const BRANCH_RANGE: i64 = 32_700;
/// The instruction cache may fetch three lines of 128 bytes past the last instruction.
const PADDING_WORDS: usize = 96;

/// A linked program.
#[derive(Clone, Debug)]
pub struct Image {
    pub insts: Vec<Inst>,
    pub data: Data,
    pub words: Vec<u32>,
    /// In words.
    pub addresses: FxHashMap<Symbol, u32>,
    pub instruction_words: u32,
    pub data_start: u32,
    /// How many are in use, by bank.
    pub registers: [u32; 2],
}

fn args(insts: &[Inst]) -> impl Iterator<Item = &Arg> {
    insts.iter().flat_map(|inst| inst.defs.iter().chain(&inst.uses))
}

/// The entry point must come first in `code`.
pub fn link(
    mut code: Code,
    mut data: Data,
    stack: u32,
    interface: &Interface,
    allocatable: &Allocatable,
) -> Result<Image> {
    for routine in [Routine::TailCalls, Routine::NullCall, Routine::WrongSignature, Routine::Fault] {
        let symbol = Symbol::Routine(routine);
        let is_named = |inst: &Inst| matches!(inst.op, Op::Jump(_, to) if to == symbol);
        if code.insts.iter().any(is_named) || data.links.iter().any(|link| link.1 == symbol) {
            routines::append(&mut code, routine, interface, allocatable);
        }
    }
    let vgprs = place_wave_registers(&mut code.insts)?;
    flow::insert_waits(&mut code.insts, &Waits::new(interface.chip));
    code.insts.retain(|inst| !matches!(inst.op, Op::Fence | Op::Drain));
    flow::insert_waits(&mut code.insts, &Hazards::new(interface.chip, interface.wave));
    while lengthen_branches(&mut code, interface.chip) {}
    let mut insts = code.insts;
    insts.splice(1..1, prologue(&insts, stack, interface.chip));

    let (addresses, starts) = lay_out(&insts, interface.chip);
    let instruction_words = starts[insts.len()];
    let data_start = (instruction_words + PADDING_WORDS as u32).next_multiple_of(16);
    let from_data = |symbol: Symbol| addresses[&symbol].wrapping_sub(data_start).wrapping_mul(4);
    let mut words = Vec::with_capacity(data_start as usize + data.bytes.len() / 4);
    for (inst, &next) in insts.iter_mut().zip(&starts[1..]) {
        if let Op::Jump(_, to) = inst.op {
            inst.offset = addresses[&to].wrapping_sub(next);
        }
        for arg in &inst.uses {
            match arg.at {
                At::Symbol(symbol) => inst.offset = from_data(symbol),
                At::Data => inst.offset = 4 * (data_start - 1),
                _ => {}
            }
        }
        encode(inst, interface.chip, &mut words);
    }
    while words.len() < data_start as usize {
        encode(&Inst::plain(s_code_end, 0), interface.chip, &mut words);
    }
    for &(offset, symbol) in &data.links {
        data.bytes[offset as usize..][..4].copy_from_slice(&from_data(symbol).to_le_bytes());
    }
    // A load that starts in the last word of a table stays in bounds.
    if !data.bytes.is_empty() {
        data.reserve(16);
    }
    words.extend(data.bytes.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)));
    let sgprs = args(&insts).flat_map(Arg::regs).filter(|&reg| reg < VCC).max().map_or(0, |reg| u32::from(reg.0) + 1);
    Ok(Image { insts, data, words, addresses, instruction_words, data_start, registers: [sgprs, vgprs] })
}

/// Puts the wave registers that are in use after all others. Returns the number of VGPRs.
fn place_wave_registers(insts: &mut [Inst]) -> Result<u32> {
    let (mut used, mut first) = (BTreeSet::new(), 1);
    for reg in args(insts).flat_map(Arg::regs).filter(|reg| reg.bank() == Bank::Vector) {
        match reg.wave_index() {
            Some(index) => _ = used.insert(index),
            None => first = first.max(reg.index() + 1),
        }
    }
    let used: Vec<u16> = used.into_iter().collect();
    for arg in insts.iter_mut().flat_map(|inst| inst.defs.iter_mut().chain(&mut inst.uses)) {
        if let Some(index) = arg.reg().and_then(Reg::wave_index) {
            arg.at = At::Reg(Bank::Vector.reg(first).plus(used.partition_point(|&other| other < index)));
        }
    }
    let count = u32::from(first) + used.len() as u32;
    if count > 192 { Err(Error::limit("a function keeps too many uniform values")) } else { Ok(count) }
}

/// Sets the registers with fixed roles that the program reads.
fn prologue(insts: &[Inst], stack: u32, chip: Chip) -> Vec<Inst> {
    let reads = |reg: Reg| insts.iter().flat_map(|inst| &inst.uses).flat_map(Arg::regs).any(|read| read == reg);
    let (high, needs_high) = (DATA.plus(1), reads(DATA) || reads(DATA.plus(1)) || reads(TARGET));
    let steps = [
        (needs_high, Inst::new(s_getpc_b64, [Arg::fixed(DATA, 2)], [])),
        (reads(DATA), Inst::new(s_add_u32, [DATA.into()], [DATA.into(), Arg::at(At::Data)])),
        // The program counter of gfx12 comes without its sign.
        (needs_high && chip == Chip::Gfx1201, Inst::new(s_sext_i32_i16, [high.into()], [high.into()])),
        (reads(TARGET), Inst::mov(TARGET.plus(1), high)),
        (reads(ALIVE), Inst::mov(Arg::fixed(ALIVE, 2), u32::MAX)),
        (reads(STACK), Inst::mov(STACK, stack)),
    ];
    steps.into_iter().filter(|step| step.0).map(|step| step.1).collect()
}

/// The addresses of the symbols, and of each instruction and the end, in words.
fn lay_out(insts: &[Inst], chip: Chip) -> (FxHashMap<Symbol, u32>, Vec<u32>) {
    let (mut addresses, mut starts, mut words) = (FxHashMap::default(), vec![0], Vec::new());
    for inst in insts {
        if let Op::Label(symbol) = inst.op {
            addresses.insert(symbol, words.len() as u32);
        }
        encode(inst, chip, &mut words);
        starts.push(words.len() as u32);
    }
    (addresses, starts)
}

/// Replaces each branch that cannot reach its target. Returns whether there was one.
fn lengthen_branches(code: &mut Code, chip: Chip) -> bool {
    // No instruction has more than three words.
    if (code.insts.len() as i64) < BRANCH_RANGE / 3 {
        return false;
    }
    let (addresses, starts) = lay_out(&code.insts, chip);
    let distant = |inst: &Inst, start: u32| match inst.op {
        Op::Jump(opcode, to) if (i64::from(addresses[&to]) - i64::from(start)).abs() > BRANCH_RANGE => {
            Some((opcode, to))
        }
        _ => None,
    };
    if code.insts.iter().zip(&starts).all(|(inst, &start)| distant(inst, start).is_none()) {
        return false;
    }
    for (inst, start) in std::mem::take(&mut code.insts).into_iter().zip(starts) {
        let Some((opcode, to)) = distant(&inst, start) else {
            code.insts.push(inst);
            continue;
        };
        let past = (opcode != s_branch && opcode != s_call_b64).then(|| code.label());
        code.insts.extend(past.map(|past| jump(inverse(opcode), past)));
        code.insts.push(Inst::new(s_add_u32, [TARGET.into()], [DATA.into(), Arg::at(At::Symbol(to))]));
        code.insts.extend((chip == Chip::Gfx1201).then(super::hazards::wait_for_scalar_writes));
        code.insts.push(Inst::new(
            if opcode == s_call_b64 { s_swappc_b64 } else { s_setpc_b64 },
            inst.defs,
            [Arg::fixed(TARGET, 2)],
        ));
        code.insts.extend(past.map(|past| Inst::plain(Op::Label(past), 0)));
    }
    true
}
