//! The encodings that reach memory.

use super::*;
use crate::ops::{atomic, find};

/// The vector registers and options of a memory instruction.
#[derive(Clone, Copy)]
struct Operands {
    to: u32,
    data: u32,
    /// The value to compare with, if it does not follow `data`.
    compared: Option<u32>,
    returns: bool,
    offset: i64,
}

impl Decoder<'_> {
    fn vgpr(&self, low: u32) -> u32 {
        u32::from(V0) + self.field(low + 7, low)
    }

    pub(super) fn scalar_load(&mut self) -> Result<Action> {
        self.begin("s_load", Unit::ScalarMemory, 8);
        let (code, offset) = match self.kernel.is_gfx12() {
            true => (self.field(18, 13), self.signed_field(55, 32)),
            false => (self.field(25, 18), self.signed_field(52, 32)),
        };
        let first_buffer_load = if self.kernel.is_gfx12() { 16 } else { 8 };
        let (bytes, signed) = match (code, code % first_buffer_load) {
            (32..=40, _) => return Ok(Action::Nothing),
            (41.., _) => return unknown("SMEM opcode", code),
            (_, size @ 0..5) if code < first_buffer_load * 2 => (4 << size, false),
            (_, 5) if self.kernel.is_gfx12() => (12, false),
            (_, size @ 8..12) => (size / 2 - 3, size % 2 == 0),
            _ => return unknown("SMEM opcode", code),
        };
        let is_buffer = code >= first_buffer_load;
        if is_buffer && offset < 0 {
            return Err("a scalar buffer load cannot have a negative offset".into());
        }
        Ok(Action::ScalarLoad(ScalarLoad {
            base: self.read(self.field(5, 0) * 2, if is_buffer { 4 } else { 2 })?,
            offset_register: self.read(self.field(63, 57), 1)?,
            to: self.write(self.field(12, 6), bytes.div_ceil(4))?,
            bytes,
            signed,
            is_buffer,
            offset,
        }))
    }

    pub(super) fn flat(&mut self) -> Result<Action> {
        let (segment, code, base, address, has_address, operands) = if self.kernel.is_gfx12() {
            let offset = self.signed_field(95, 72);
            let operands =
                Operands { to: self.vgpr(32), data: self.vgpr(55), compared: None, returns: self.bit(52), offset };
            (self.field(25, 24), self.field(21, 14), self.field(6, 0), self.vgpr(64), self.bit(49), operands)
        } else {
            let offset = self.signed_field(12, 0);
            let operands =
                Operands { to: self.vgpr(56), data: self.vgpr(40), compared: None, returns: self.bit(14), offset };
            (self.field(17, 16), self.field(24, 18), self.field(54, 48), self.vgpr(32), self.bit(55), operands)
        };
        // ACO spells "no register" as 127 in scratch instructions.
        let base = if base == 127 { NULL.into() } else { base };
        let bytes = if self.kernel.is_gfx12() { 12 } else { 8 };
        let (space, address) = match segment {
            1 => {
                self.begin("a scratch access", Unit::Scratch, bytes);
                (Space::Scratch { base: self.read(base, 1)? }, has_address.then(|| self.read(address, 1)).transpose()?)
            }
            2 => {
                self.begin("a global access", Unit::VectorMemory, bytes);
                if self.kernel.is_gfx12() && matches!(code, 43 | 44 | 79) {
                    return Ok(self.cache_control(code == 43));
                }
                let base = (base != NULL.into()).then(|| self.read(base, 2)).transpose()?;
                (Space::Global { base }, Some(self.read(address, if base.is_some() { 1 } else { 2 })?))
            }
            _ => return unknown("flat segment", segment),
        };
        Ok(Action::Access(Access { space, address, transfers: vec![self.transfer(code, operands)?] }))
    }

    /// On gfx12 these count as a load or as a store.
    fn cache_control(&mut self, invalidates: bool) -> Action {
        self.inst.name = if invalidates { "global_inv" } else { "global_wb" };
        Action::CacheControl { invalidates }
    }

    pub(super) fn buffer(&mut self) -> Result<Action> {
        let gfx12 = self.kernel.is_gfx12();
        self.begin("a buffer access", Unit::VectorMemory, if gfx12 { 12 } else { 8 });
        let (code, data, address, descriptor, scalar_offset) = match gfx12 {
            true => (self.field(21, 14), self.vgpr(32), self.vgpr(64), self.field(49, 41), self.field(6, 0)),
            false => (self.field(25, 18), self.vgpr(40), self.vgpr(32), self.field(52, 48) * 4, self.field(63, 56)),
        };
        let (has_offset, has_index, returns, offset) = match gfx12 {
            true => (self.bit(62), self.bit(63), self.bit(52), self.signed_field(95, 72)),
            false => (self.bit(54), self.bit(55), self.bit(14), self.field(11, 0).into()),
        };
        if !gfx12 && matches!(code, 43 | 44) {
            self.inst.name = "buffer_gl0_inv or buffer_gl1_inv";
            return Ok(Action::Nothing);
        }
        if has_index || offset < 0 {
            return Err("the emulator knows no buffer access with an index or a negative offset".into());
        }
        let space =
            Space::Buffer { descriptor: self.read(descriptor, 4)?, offset: self.source(scalar_offset, Type::B32)? };
        let address = has_offset.then(|| self.read(address, 1)).transpose()?;
        let transfer = self.transfer(code, Operands { to: data, data, compared: None, returns, offset })?;
        Ok(Action::Access(Access { space, address, transfers: vec![transfer] }))
    }

    /// `code` is a buffer, global or scratch opcode.
    fn transfer(&mut self, code: u32, operands: Operands) -> Result<Transfer> {
        let mut load = |bytes: u32, signed, half| -> Result<_> {
            Ok((bytes, TransferKind::Load { to: self.write(operands.to, bytes.div_ceil(4))?, signed, half }))
        };
        let (bytes, kind) = match code {
            16..=19 => load(code / 2 - 7, code % 2 == 1, None)?,
            20..=23 => load((code - 19) * 4, false, None)?,
            30..=35 => load(code % 3 / 2 + 1, code % 3 == 1, Some(code / 3 - 10))?,
            24..=29 | 36 | 37 => {
                let bytes: u32 = [1, 2, 4, 8, 12, 16][code as usize % 12];
                (bytes, TransferKind::Store { from: self.read(operands.data, bytes.div_ceil(4))?, half: code / 36 })
            }
            _ => {
                let Some(op) = find(atomic::ATOMICS, self.kernel.generation, code) else {
                    return unknown("memory opcode", code);
                };
                let words = self.words_of(op.operands[0].1);
                let compared = operands.compared.unwrap_or(operands.data + words);
                let kind = TransferKind::Atomic {
                    operand: self.read(operands.data, words)?,
                    compared: (op.operands.len() == 3).then(|| self.read(compared, words)).transpose()?,
                    to: operands.returns.then(|| self.write(operands.to, words)).transpose()?,
                    update: op.compute,
                };
                (words * 4, kind)
            }
        };
        Ok(Transfer { offset: operands.offset, bytes, kind })
    }

    pub(super) fn lds(&mut self) -> Result<Action> {
        self.begin("an LDS access", Unit::Lds, 8);
        let (code, offset) = (self.field(25, 18), self.field(15, 0));
        if matches!(code, 61 | 62) {
            return Ok(Action::LdsCount {
                to: self.write(self.vgpr(56), 1)?,
                offset,
                step: if code == 62 { 1 } else { -1 },
            });
        }
        let address = self.read(self.vgpr(32), 1)?;
        let mut operands = Operands {
            to: self.vgpr(56),
            data: self.vgpr(40),
            compared: Some(self.vgpr(48)),
            returns: false,
            offset: offset.into(),
        };
        if matches!(code, 53 | 178 | 179) {
            self.inst.name = "an LDS shuffle";
            let (from, pattern) = match code {
                53 => (address, LdsPattern::Swizzle(offset)),
                178 => (self.read(operands.data, 1)?, LdsPattern::Scatter { address, offset }),
                _ => (self.read(operands.data, 1)?, LdsPattern::Gather { address, offset }),
            };
            return Ok(Action::LdsShuffle { to: self.write(operands.to, 1)?, from, pattern });
        }
        // The buffer opcode that moves the same data, and the unit of the offsets where there are two.
        let (like, stride) = match code {
            13..=15 => (26, [0, 4, 256][code as usize - 13]),
            77..=79 => (27, [0, 8, 512][code as usize - 77]),
            54..=56 => (20, [0, 4, 256][code as usize - 54]),
            118..=120 => (21, [0, 8, 512][code as usize - 118]),
            30 | 31 => (code - 6, 0),
            57..=60 => ([17, 16, 19, 18][code as usize - 57], 0),
            160..=167 => ([36, 37, 30, 33, 31, 34, 32, 35][code as usize - 160], 0),
            222 | 223 => (code - 194, 0),
            254 | 255 => (code - 232, 0),
            _ => {
                let Some((like, returns)) = atomic::for_lds(code) else { return unknown("LDS opcode", code) };
                operands.returns = returns;
                (like, 0)
            }
        };
        let transfers = if stride == 0 {
            vec![self.transfer(like, operands)?]
        } else {
            let [first, second] = [offset & 255, offset >> 8].map(|steps| i64::from(steps * stride));
            let first = self.transfer(like, Operands { offset: first, ..operands })?;
            let to = operands.to + first.bytes / 4;
            vec![first, self.transfer(like, Operands { to, data: self.vgpr(48), offset: second, ..operands })?]
        };
        Ok(Action::Access(Access { space: Space::Lds, address: Some(address), transfers }))
    }
}
