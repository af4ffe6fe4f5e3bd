//! Arithmetic: fetches sources, applies a table entry and the modifiers, and writes results.

use super::{Workgroup, shuffle};
use crate::Result;
use crate::inst::*;
use crate::ops::{Type, float};
use crate::wave::{Lanes, Wave, flush, lanes_of};

pub fn scalar(wave: &mut Wave, alu: &Alu, exec_write: ExecWrite) -> Result<()> {
    let mut values = [0; 4];
    for (value, source) in values.iter_mut().zip(&alu.sources) {
        *value = wave.uniform(source)?;
        wave.modify(source, std::slice::from_mut(value), false);
    }
    let (mut result, flag) = (alu.compute)(values);
    if alu.flag.is_some() {
        wave.scc = flag;
    }
    let Some(target) = &alu.target else { return Ok(()) };
    finish(wave, alu, target.ty, std::slice::from_mut(&mut result), false)?;
    if let Place::Register(register) = wave.resolve(target.place)? {
        let saved = if exec_write == ExecWrite::Save { wave.scalar(EXEC, target.ty.bits()) } else { result };
        wave.set_scalar(register, target.ty.bits(), saved);
    }
    if exec_write != ExecWrite::None {
        wave.set_scalar(EXEC, target.ty.bits(), result);
    }
    Ok(())
}

/// Applies the output modifiers and the denormal mode.
fn finish(wave: &Wave, alu: &Alu, ty: Type, results: &mut [u64], always_flush: bool) -> Result<()> {
    if !ty.is_float() {
        return Ok(());
    }
    if wave.mode >> if ty == Type::F32 { 0 } else { 2 } & 3 != 0 {
        return Err("the emulator rounds only to nearest".into());
    }
    if alu.scale != 1.0 && wave.keeps_denormals(ty, 1) {
        return Err("the hardware may ignore an output modifier while denormals are kept".into());
    }
    if alu.clamp || alu.scale != 1.0 {
        for result in results.iter_mut() {
            let scaled = float::decode(*result, ty) * alu.scale;
            *result = float::encode(if alu.clamp { float::min(float::max(scaled, 0.0), 1.0) } else { scaled }, ty);
        }
    }
    if always_flush || !wave.keeps_denormals(ty, 1) {
        flush(ty, results);
    }
    Ok(())
}

impl Workgroup<'_> {
    pub(super) fn vector(&mut self, wave: &mut Wave, parts: &[Alu], transcendental: bool) -> Result<()> {
        // The 32-bit transcendental unit has no denormals, whatever the mode.
        let always_flush = transcendental && parts[0].sources[0].ty == Type::F32;
        let mut outcomes = [(0, 0); 2];
        for ((alu, results), (lanes, flags)) in parts.iter().zip(self.results.iter_mut()).zip(&mut outcomes) {
            for (source, values) in alu.sources.iter().zip(self.sources.iter_mut()) {
                wave.gather(source, values)?;
            }
            *lanes = match (&alu.shuffle, alu.target) {
                (Some(shuffle), _) => shuffle::first_source(wave, shuffle, &mut self.sources)?,
                (None, Some(Source { place: Place::Register(..V0), .. })) => 1,
                (None, _) => wave.exec(),
            };
            for (source, values) in alu.sources.iter().zip(self.sources.iter_mut()) {
                wave.modify(source, &mut values[..wave.size], always_flush);
            }
            for lane in lanes_of(*lanes) {
                let (result, flag) = (alu.compute)(self.sources.each_ref().map(|values| values[lane]));
                results[lane] = result;
                *flags |= u64::from(flag) << lane;
            }
            if let Some(target) = &alu.target {
                finish(wave, alu, target.ty, &mut results[..wave.size], always_flush)?;
            }
        }
        for ((alu, results), (lanes, flags)) in parts.iter().zip(self.results.iter()).zip(outcomes) {
            if let Some(target) = &alu.target {
                write(wave, target, results, lanes)?;
            }
            if let Some(Place::Register(register)) = alu.flag {
                wave.set_scalar(register, wave.size as u32, flags);
            }
        }
        Ok(())
    }
}

fn write(wave: &mut Wave, target: &Source, results: &Lanes, lanes: u64) -> Result<()> {
    let Place::Register(register) = wave.resolve(target.place)? else { return Ok(()) };
    if register < V0 {
        wave.set_scalar(register, 32, results[0]);
        return Ok(());
    }
    let (kept, shift) = match (target.ty.bits(), target.high) {
        (16, true) => (0xffff, 16),
        (16, false) => (0xffff_0000, 0),
        _ => (0, 0),
    };
    let low = wave.vector_mut(register);
    lanes_of(lanes).for_each(|lane| low[lane] = low[lane] & kept | (results[lane] as u32) << shift);
    if target.ty.bits() == 64 {
        let high = wave.vector_mut(register + 1);
        lanes_of(lanes).for_each(|lane| high[lane] = (results[lane] >> 32) as u32);
    }
    Ok(())
}
