//! Loads, stores and atomics.

use super::Workgroup;
use crate::inst::*;
use crate::wave::{Wave, lanes_of, poisoned_byte};
use crate::{ADDRESS_MASK, Result};

/// Sets LDS words apart from global ones, where both are listed together.
const LDS_WORD: u64 = 1 << 63;

/// Extends the sign of a 48-bit address.
pub fn canonical(address: u64) -> u64 {
    ((address << 16) as i64 >> 16) as u64
}

fn checked_address(address: u64) -> Result<u64> {
    match canonical(address) == address {
        true => Ok(address & ADDRESS_MASK),
        false => Err(format!("the upper 16 bits of the address {address:#x} do not repeat bit 47")),
    }
}

/// Where an access goes, and how many bytes there lie within its buffer.
#[derive(Clone, Copy)]
struct Location {
    address: u64,
    available: u64,
}

impl Location {
    fn unbounded(address: u64) -> Self {
        Self { address, available: u64::MAX }
    }

    fn in_buffer(wave: &Wave, descriptor: Register, offset: u64) -> Result<Self> {
        let (base, size) = (wave.scalar(descriptor, 64), wave.scalar(descriptor + 2, 32));
        let settings = wave.scalar(descriptor + 3, 32);
        // ACO's descriptors for constant data hold a whole address, whose sign bits fill the stride.
        if size != 0 && (!matches!(base >> 48, 0 | 0xffff) || settings >> 28 != 3) {
            return Err(format!("{} holds no raw buffer descriptor", register_name(descriptor)));
        }
        Ok(Self { address: (base & ADDRESS_MASK) + offset, available: size.saturating_sub(offset) })
    }

    /// Bounds are checked for each word by itself.
    fn clip(self, bytes: u32) -> usize {
        (if self.available >= bytes.into() { bytes.into() } else { self.available & !3 }) as usize
    }
}

fn extend(data: &[u8], bytes: u32, signed: bool) -> u32 {
    let (word, unused) = (u32::from_le_bytes([data[0], data[1], data[2], data[3]]), 32 - bytes.min(4) * 8);
    if signed { ((word << unused) as i32 >> unused) as u32 } else { word }
}

impl Workgroup<'_> {
    fn global(&mut self, address: u64, length: usize) -> Result<&mut [u8]> {
        match length {
            0 => Ok(&mut []),
            _ => self.memory.bytes(address, length).ok_or_else(|| format!("nothing is mapped at {address:#x}")),
        }
    }

    pub(super) fn scalar_load(&mut self, wave: &mut Wave, load: &ScalarLoad) -> Result<()> {
        // The hardware drops the low bits of each part.
        let aligned = !(u64::from(load.bytes.min(4)) - 1);
        let offset = (wave.scalar(load.offset_register, 32) & aligned).wrapping_add(load.offset as u64 & aligned);
        let location = match load.is_buffer {
            true => Location::in_buffer(wave, load.base, offset)?,
            false => Location::unbounded(checked_address(wave.scalar(load.base, 64).wrapping_add(offset))?),
        };
        let (mut data, length) = ([0; 64], location.clip(load.bytes));
        data[..length].copy_from_slice(self.global(location.address & aligned, length)?);
        for (register, word) in (load.to..).zip(data.chunks(4).take(load.bytes.div_ceil(4) as usize)) {
            wave.set_scalar(register, 32, extend(word, load.bytes, load.signed).into());
        }
        Ok(())
    }

    fn locate(&self, wave: &Wave, access: &Access, offset: i64, lane: usize) -> Result<Location> {
        let own = |bits| access.address.map_or(0, |register| wave.lane(register, bits, lane));
        Ok(Location::unbounded(match access.space {
            Space::Global { base: None } => checked_address(own(64).wrapping_add_signed(offset))?,
            Space::Global { base: Some(base) } => {
                checked_address(wave.scalar(base, 64).wrapping_add(own(32)).wrapping_add_signed(offset))?
            }
            Space::Buffer { descriptor, offset: shared } => {
                let own = u64::from((own(32) as u32).wrapping_add(offset as u32));
                return Location::in_buffer(wave, descriptor, own + wave.uniform(&shared)?);
            }
            Space::Scratch { base } => {
                let shared = wave.scalar(base, 32).wrapping_add_signed(offset);
                if !self.kernel.is_gfx12() && base != NULL && own(32) % 4 + shared % 4 >= 4 {
                    return Err("hazard: the two registers of a scratch address carry out of bit 1".into());
                }
                // The registers are unsigned on gfx11 and signed on gfx12.
                let part = |value: u64| if self.kernel.is_gfx12() { i64::from(value as i32) } else { value as i64 };
                (part(own(32)) + part(wave.scalar(base, 32)) + offset) as u64
            }
            Space::Lds => (own(32) as u32).wrapping_add(offset as u32).into(),
        }))
    }

    fn storage<'s>(
        &'s mut self,
        scratch: &'s mut Vec<u8>,
        space: Space,
        address: u64,
        length: usize,
    ) -> Result<&'s mut [u8]> {
        let (name, declared) = match space {
            Space::Scratch { .. } => ("scratch", self.kernel.scratch_bytes_per_lane),
            Space::Lds => ("LDS", self.kernel.lds_bytes),
            _ => return self.global(address, length),
        };
        let Some(end) = address.checked_add(length as u64).filter(|&end| end <= declared.into()) else {
            return Err(format!("{name} offset {} is outside the declared {declared} bytes", address as i64));
        };
        if matches!(space, Space::Lds) {
            return Ok(&mut self.lds[address as usize..end as usize]);
        }
        scratch.extend((scratch.len()..end as usize).map(poisoned_byte));
        Ok(&mut scratch[address as usize..end as usize])
    }

    pub(super) fn lds_count(&mut self, wave: &mut Wave, to: Register, offset: u32, step: i32) -> Result<()> {
        let (exec, mut no_scratch) = (wave.exec(), Vec::new());
        let word = self.storage(&mut no_scratch, Space::Lds, offset.into(), 4)?;
        let old = extend(word, 4, false);
        word.copy_from_slice(&old.wrapping_add_signed(step * exec.count_ones() as i32).to_le_bytes());
        lanes_of(exec).for_each(|lane| wave.vector_mut(to)[lane] = old);
        Ok(())
    }

    /// Gives the words that it stored, if another wave could read them.
    pub(super) fn access(&mut self, wave: &mut Wave, access: &Access) -> Result<Vec<u64>> {
        let mut stored = Vec::new();
        let is_shared = self.has_many_waves && !matches!(access.space, Space::Scratch { .. });
        let tag = if matches!(access.space, Space::Lds) { LDS_WORD } else { 0 };
        for lane in lanes_of(wave.exec()) {
            // A load may overwrite its own address, so both locations come first.
            let mut locations = [Location::unbounded(0); 2];
            for (location, transfer) in locations.iter_mut().zip(&access.transfers) {
                *location = self.locate(wave, access, transfer.offset, lane)?;
            }
            for (transfer, location) in access.transfers.iter().zip(locations) {
                self.transfer(wave, access.space, transfer, location, lane)
                    .map_err(|why| format!("lane {lane}: {why}"))?;
                let bytes = (location.address..location.address + u64::from(transfer.bytes)).step_by(4);
                let mut words = bytes.map(|address| address & !3 | tag);
                let from_another_wave =
                    |word| self.unpublished.get(&word).is_some_and(|&wave| wave != self.current_wave);
                match transfer.kind {
                    TransferKind::Store { .. } | TransferKind::Atomic { .. } if is_shared => stored.extend(words),
                    TransferKind::Load { .. } if is_shared && words.any(from_another_wave) => {
                        return Err("missing wait: another wave's store was still in flight at the barrier".into());
                    }
                    _ => {}
                }
            }
        }
        Ok(stored)
    }

    fn transfer(
        &mut self,
        wave: &mut Wave,
        space: Space,
        transfer: &Transfer,
        at: Location,
        lane: usize,
    ) -> Result<()> {
        let (bytes, length) = (transfer.bytes, at.clip(transfer.bytes));
        let words = bytes.div_ceil(4) as usize;
        let mut data = [0; 16];
        let loaded = match transfer.kind {
            TransferKind::Load { to, signed, half } => {
                data[..length].copy_from_slice(self.storage(&mut wave.scratch[lane], space, at.address, length)?);
                Some((to, signed, half))
            }
            TransferKind::Store { from, half } => {
                for (register, word) in (from..).zip(data.chunks_mut(4).take(words)) {
                    word.copy_from_slice(&(wave.vector(register)[lane] >> (half * 16)).to_le_bytes());
                }
                self.storage(&mut wave.scratch[lane], space, at.address, length)?.copy_from_slice(&data[..length]);
                None
            }
            TransferKind::Atomic { to, operand, compared, update } => {
                if !at.address.is_multiple_of(bytes.into()) {
                    return Err(format!("an atomic's address {:#x} is misaligned", at.address));
                }
                let [operand, compared] = [operand, compared.unwrap_or(operand)].map(|v| wave.lane(v, bytes * 8, lane));
                let storage = self.storage(&mut wave.scratch[lane], space, at.address, length)?;
                data[..length].copy_from_slice(storage);
                let (new, _) = update([u128::from_le_bytes(data) as u64, operand, compared, 0]);
                storage.copy_from_slice(&new.to_le_bytes()[..length]);
                to.map(|to| (to, false, None))
            }
        };
        if let Some((to, signed, half)) = loaded {
            for (register, word) in (to..).zip(data.chunks(4).take(words)) {
                let (slot, value) = (&mut wave.vector_mut(register)[lane], extend(word, bytes, signed));
                *slot = half.map_or(value, |half| *slot & 0xffff_0000 >> (half * 16) | (value & 0xffff) << (half * 16));
            }
        }
        Ok(())
    }
}
