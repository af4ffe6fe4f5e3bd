//! Turns an instruction whose operands all have their registers into words.

use super::{Access, Format, Opcode, Space};
use crate::abi::Chip;
use crate::mir::{Arg, At, Coherence, Inst, Op, inline_constant};
use crate::registers::{Bank, NULL};

const LITERAL: u32 = 255;
const DPP: u32 = 250;
/// The device scope, in the second word of a gfx12 memory instruction.
const SCOPE_DEVICE: u32 = 2 << 18;

/// Whether a `Vop1` or `Vop2` instruction fits its short form.
pub fn is_short(inst: &Inst, opcode: Opcode) -> bool {
    let plain = inst.neg == 0 && inst.abs == 0 && !inst.clamp;
    match opcode.format() {
        Format::Vop1 => plain,
        Format::Vop2 => plain && inst.uses[1].bank() == Some(Bank::Vector),
        _ => false,
    }
}

/// Whether the access has the `glc` bit of gfx11.
pub fn is_globally_coherent(inst: &Inst, access: Access) -> bool {
    match access {
        Access::Atomic(..) => !inst.defs.is_empty(),
        _ => matches!(access, Access::Load(_)) && inst.coherence == Coherence::Device,
    }
}

fn source(arg: &Arg) -> u32 {
    match arg.at {
        At::Reg(reg) => reg.0.into(),
        At::Const(bits) => inline_constant(bits).unwrap_or(LITERAL),
        At::Symbol(_) | At::Data => LITERAL,
        At::Nowhere => NULL.0.into(),
    }
}

/// A field that holds a VGPR, or 0 for an absent operand.
fn vgpr(arg: Option<&Arg>) -> u32 {
    arg.and_then(Arg::reg).map_or(0, |reg| reg.index().into())
}

/// Appends the words. A branch holds its distance in `offset`.
pub fn encode(inst: &Inst, chip: Chip, words: &mut Vec<u32>) {
    let src = |n: usize| inst.uses.get(n).map_or(0, source);
    let dst = |n: usize| inst.defs.get(n).map_or(0, |def| source(def) & 255);
    let long = |number: u32, fields: u32| {
        let first = 0xd400_0000 | number << 16 | u32::from(inst.clamp) << 15 | fields << 8 | dst(0);
        [first, u32::from(inst.neg) << 29 | src(2) << 18 | src(1) << 9 | src(0)]
    };
    match inst.op {
        Op::Alu(opcode) | Op::Jump(opcode, _) => {
            let (number, constant) = (opcode.number(chip), inst.offset & 0xffff);
            match (opcode.format(), is_short(inst, opcode)) {
                (Format::Sop1, _) => words.push(0xbe80_0000 | dst(0) << 16 | number << 8 | src(0)),
                (Format::Sop2, _) => words.push(0x8000_0000 | number << 23 | dst(0) << 16 | src(1) << 8 | src(0)),
                (Format::Sopk, _) => words.push(0xb000_0000 | number << 23 | dst(0) << 16 | constant),
                (Format::Sopp, _) => words.push(0xbf80_0000 | number << 16 | constant),
                (Format::Vop1, true) => words.push(0x7e00_0000 | dst(0) << 17 | number << 9 | src(0)),
                (Format::Vop2, true) => words.push(number << 25 | dst(0) << 17 | (src(1) & 255) << 9 | src(0)),
                (Format::Vop1, false) => words.extend(long(0x180 + number, inst.abs.into())),
                (Format::Vop2, false) => words.extend(long(0x100 + number, inst.abs.into())),
                (Format::Vop3, _) => words.extend(long(number, inst.abs.into())),
                (Format::Vop3Carry, _) => words.extend(long(number, dst(1))),
                (Format::Cache, _) if chip == Chip::Gfx1100 => words.extend([0xe000_0000 | number << 18, 0]),
                (Format::Cache, _) => words.extend([0xee00_007c | number << 14, SCOPE_DEVICE, 0]),
            }
        }
        Op::ScalarCompare(compare) => words.push(0xbf00_0000 | compare.scalar_number() << 16 | src(1) << 8 | src(0)),
        Op::VectorCompare(compare) => {
            words.extend(long(compare.vector_number() + 0x80 * u32::from(inst.writes_exec()), inst.abs.into()));
        }
        Op::RowMove => words.extend([0x7e00_0200 | dst(0) << 17 | DPP, 0xff00_0000 | inst.offset << 8 | src(0) & 255]),
        Op::Memory(space, access) => memory(inst, space, access, chip, words),
        Op::Label(_) => {}
        op => unreachable!("{op:?} is no machine instruction"),
    }
    words.extend(inst.uses.iter().find(|arg| source(arg) == LITERAL).map(|arg| match arg.at {
        At::Const(bits) => bits,
        _ => inst.offset,
    }));
}

fn memory(inst: &Inst, space: Space, access: Access, chip: Chip, words: &mut Vec<u32>) {
    let number = access.number(chip, space, !inst.defs.is_empty());
    let (address, data, result) = (vgpr(inst.uses.first()), vgpr(inst.uses.get(1)), vgpr(inst.defs.first()));
    let (has_address, base) = (u32::from(!inst.uses[0].is_off()), source(&inst.uses[2]));
    let glc = u32::from(is_globally_coherent(inst, access));
    let returns = u32::from(matches!(access, Access::Atomic(..)) && !inst.defs.is_empty());
    let policy = returns << 20 | if inst.coherence == Coherence::Device { SCOPE_DEVICE } else { 0 };
    let buffer_data = if inst.defs.is_empty() { data } else { result };
    let (segment, lane_offsets) = if space == Space::Scratch { (1, has_address) } else { (2, 0) };
    let offset = inst.offset;
    match (space, chip) {
        (Space::Constant | Space::ConstantBuffer, _) => {
            let number = number << if chip == Chip::Gfx1100 { 18 } else { 13 };
            words.extend([0xf400_0000 | number | result << 6 | base >> 1, source(&inst.uses[0]) << 25 | offset]);
        }
        (Space::Lds, _) => {
            let second = result << 24 | vgpr(inst.uses.get(3)) << 16 | data << 8 | address;
            words.extend([0xd800_0000 | number << 18 | offset, second]);
        }
        (Space::Buffer, Chip::Gfx1100) => words.extend([
            0xe000_0000 | number << 18 | glc << 14 | offset,
            u32::from(NULL.0) << 24 | has_address << 22 | base >> 2 << 16 | buffer_data << 8 | address,
        ]),
        (Space::Buffer, Chip::Gfx1201) => words.extend([
            0xc400_0000 | number << 14 | u32::from(NULL.0),
            has_address << 30 | 1 << 23 | policy | base << 9 | buffer_data,
            offset << 8 | address,
        ]),
        (Space::Global | Space::Scratch, Chip::Gfx1100) => words.extend([
            0xdc00_0000 | number << 18 | segment << 16 | glc << 14 | offset,
            result << 24 | lane_offsets << 23 | base << 16 | data << 8 | address,
        ]),
        (Space::Global | Space::Scratch, Chip::Gfx1201) => words.extend([
            0xec00_0000 | segment << 24 | number << 14 | base,
            data << 23 | policy | lane_offsets << 17 | result,
            offset << 8 | address,
        ]),
    }
}
