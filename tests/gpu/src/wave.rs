//! The state of one wave.

use crate::hazards::Hazards;
use crate::inst::*;
use crate::ops::{Type, float};
use crate::waits::InFlight;
use crate::{Kernel, Result};

pub type Lanes = [u64; 64];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    AtBarrier,
    Ended,
}

pub struct Wave {
    pub pc: u64,
    pub status: Status,
    /// Once it has signalled the barrier that it next waits for: the words that it was still storing then.
    pub signalled: Option<Vec<u64>>,
    pub size: usize,
    pub scalars: [u32; 128],
    pub vectors: Vec<[u32; 64]>,
    pub scc: bool,
    pub mode: u32,
    /// Each lane's scratch, as far as it was touched.
    pub scratch: Vec<Vec<u8>>,
    pub in_flight: InFlight,
    pub hazards: Hazards,
}

/// What uninitialised storage holds: never zero, a small number or the same for two neighbours.
pub fn poison(position: usize) -> u32 {
    0xdea0_0101 | (position as u32).wrapping_add(1).wrapping_mul(0x9e37_79b1) >> 12
}

pub fn poisoned_byte(position: usize) -> u8 {
    poison(position / 4).to_le_bytes()[position % 4]
}

/// The indices of the set bits.
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

impl Wave {
    /// Wave `index` of a workgroup of this size.
    pub fn new(kernel: &Kernel, group: [u32; 3], [width, height, depth]: [u32; 3], index: u32) -> Self {
        let invocations = width * height * depth;
        let mut wave = Self {
            pc: kernel.entry,
            status: Status::Running,
            signalled: None,
            size: kernel.wave_size as usize,
            scalars: std::array::from_fn(poison),
            vectors: (0..kernel.vgprs as usize)
                .map(|v| std::array::from_fn(|lane| poison(v * 64 + lane + 128)))
                .collect(),
            scc: true,
            mode: kernel.float_mode,
            scratch: vec![Vec::new(); 64],
            in_flight: InFlight::default(),
            hazards: Hazards::default(),
        };
        let mut inputs = kernel.user_sgprs.clone();
        if kernel.is_gfx12() {
            let ttmp = &mut wave.scalars[TTMP0.into()..];
            ttmp[8] = ttmp[8] & !(31 << 25) | index << 25;
            ttmp[9] = group[0];
            if kernel.workgroup_ids[1] || kernel.workgroup_ids[2] {
                ttmp[7] = group[1] | group[2] << 16;
            }
        } else {
            inputs.extend((0..3).filter(|&axis| kernel.workgroup_ids[axis]).map(|axis| group[axis]));
        }
        if kernel.wave_info {
            inputs.push(invocations.div_ceil(kernel.wave_size) | index << 20 | u32::from(index == 0) << 31);
        }
        wave.scalars[..inputs.len()].copy_from_slice(&inputs);
        wave.scalars[usize::from(NULL)] = 0;

        let first = index * kernel.wave_size;
        let active = (invocations - first).min(kernel.wave_size);
        wave.set_scalar(EXEC, 64, u64::MAX >> (64 - active));
        let valid = (1 << (10 * kernel.local_id_components)) - 1;
        for (packed, id) in wave.vectors[0].iter_mut().zip(first..first + active) {
            *packed = ((id % width) | (id / width % height) << 10 | (id / width / height) << 20) & valid;
        }
        wave
    }

    pub fn exec(&self) -> u64 {
        self.scalar(EXEC, self.size as u32)
    }

    /// One register, or a pair if `bits` is 64.
    pub fn scalar(&self, register: Register, bits: u32) -> u64 {
        let at = usize::from(register);
        let high = if bits == 64 && register != NULL { self.scalars[at + 1] } else { 0 };
        u64::from(self.scalars[at]) | u64::from(high) << 32
    }

    pub fn set_scalar(&mut self, register: Register, bits: u32, value: u64) {
        if register != NULL {
            self.scalars[usize::from(register)] = value as u32;
            if bits == 64 {
                self.scalars[usize::from(register) + 1] = (value >> 32) as u32;
            }
        }
    }

    pub fn vector(&self, register: Register) -> &[u32; 64] {
        &self.vectors[usize::from(register - V0)]
    }

    pub fn vector_mut(&mut self, register: Register) -> &mut [u32; 64] {
        &mut self.vectors[usize::from(register - V0)]
    }

    /// One lane of one register, or of a pair if `bits` is 64.
    pub fn lane(&self, register: Register, bits: u32, lane: usize) -> u64 {
        let high = if bits == 64 { self.vector(register + 1)[lane] } else { 0 };
        u64::from(self.vector(register)[lane]) | u64::from(high) << 32
    }

    /// Adds `m0` to a relative register.
    pub fn resolve(&self, place: Place) -> Result<Place> {
        let Place::Relative(base) = place else { return Ok(place) };
        let end = if base >= V0 { u64::from(V0) + self.vectors.len() as u64 } else { VCC.into() };
        match u64::from(base) + self.scalar(M0, 32) {
            register if register < end => Ok(Place::Register(register as Register)),
            _ => Err("m0 leads past the declared registers".into()),
        }
    }

    /// A source that is the same for all lanes, without its modifiers. A vector register gives lane 0.
    pub fn uniform(&self, source: &Source) -> Result<u64> {
        let bits = if source.ty == Type::Flag { self.size as u32 } else { source.ty.bits() };
        Ok(match self.resolve(source.place)? {
            Place::Register(register @ V0..) => self.lane(register, bits, 0),
            Place::Register(register) => self.scalar(register, bits),
            Place::Constant(value) => value & u64::MAX >> (64 - bits.max(32)),
            _ => self.scc.into(),
        })
    }

    /// Each lane's value of a source, without its modifiers.
    pub fn gather(&self, source: &Source, values: &mut Lanes) -> Result<()> {
        let values = &mut values[..self.size];
        match self.resolve(source.place)? {
            Place::Register(register @ V0..) => {
                values.iter_mut().zip(self.vector(register)).for_each(|(value, &low)| *value = low.into());
                if source.ty.bits() == 64 {
                    let upper = self.vector(register + 1);
                    values.iter_mut().zip(upper).for_each(|(value, &high)| *value |= u64::from(high) << 32);
                }
            }
            Place::LaneIndex => values.iter_mut().zip(0..).for_each(|(value, lane)| *value = lane),
            _ if source.ty == Type::Flag => {
                let mask = self.uniform(source)?;
                values.iter_mut().zip(0..).for_each(|(value, lane)| *value = mask >> lane & 1);
            }
            _ => values.fill(self.uniform(source)?),
        }
        Ok(())
    }

    /// Picks the half, applies the sign modifiers, and flushes denormals if the mode or `always_flush` says so.
    pub fn modify(&self, source: &Source, values: &mut [u64], always_flush: bool) {
        let sign = 1 << (source.ty.bits() - 1);
        if source.ty.bits() == 16 {
            values.iter_mut().for_each(|value| *value = *value >> if source.high { 16 } else { 0 } & 0xffff);
        }
        if source.abs || source.neg {
            let [cleared, flipped] = [source.abs, source.neg].map(|on| if on { sign } else { 0 });
            values.iter_mut().for_each(|value| *value = *value & !cleared ^ flipped);
        }
        if always_flush || !self.keeps_denormals(source.ty, 0) {
            flush(source.ty, values);
        }
        if source.widen {
            values.iter_mut().for_each(|value| *value = float::encode(float::decode(*value, Type::F16), Type::F32));
        }
    }

    /// `direction` is 0 for inputs and 1 for results.
    pub fn keeps_denormals(&self, ty: Type, direction: u32) -> bool {
        !ty.is_float() || self.mode >> (direction + if ty == Type::F32 { 4 } else { 6 }) & 1 == 1
    }
}

pub fn flush(ty: Type, values: &mut [u64]) {
    let sign = 1 << (ty.bits() - 1);
    let exponent = sign - (1 << float::fraction_bits(ty));
    values.iter_mut().for_each(|value| *value &= if *value & exponent == 0 { sign } else { !0 });
}
