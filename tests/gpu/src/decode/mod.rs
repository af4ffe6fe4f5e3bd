//! From words to [`Inst`]s. Also refuses registers past the declared counts, and misaligned ones.

mod memory;
mod scalar;
mod vector;

use crate::inst::*;
use crate::ops::{Op, Type, float};
use crate::{Kernel, Result};

/// `words` are those at the program counter: three, or as many as are mapped.
pub fn decode(kernel: &Kernel, words: &[u32]) -> Result<Inst> {
    let inst = Inst {
        name: "an unknown instruction",
        bytes: 4,
        unit: Unit::Scalar,
        action: Action::Nothing,
        reads: Vec::new(),
        writes: Vec::new(),
        lane_mask: None,
        crosses_lanes: false,
        transcendental: false,
        has_literal: false,
    };
    let bits = words.iter().rev().fold(0, |bits, &word| bits << 32 | u128::from(word));
    let mut decoder = Decoder { kernel, bits, inst };
    decoder.inst.action = match (decoder.field(31, 26), kernel.is_gfx12()) {
        (0..0x20, _) => decoder.short_vector(),
        (0x20..=0x2f, _) => decoder.scalar(),
        (0x32, _) => decoder.dual(),
        (0x33, _) => decoder.packed(),
        (0x35, _) => decoder.long_vector(),
        (0x36, _) => decoder.lds(),
        (0x37, false) | (0x3b, true) => decoder.flat(),
        (0x38, false) | (0x31, true) => decoder.buffer(),
        (0x3d, _) => decoder.scalar_load(),
        _ => unknown("encoding", decoder.field(31, 26)),
    }?;
    decoder.inst.bytes += if decoder.inst.has_literal { 4 } else { 0 };
    if decoder.inst.bytes > words.len() as u64 * 4 {
        return Err("the code ends inside an instruction".into());
    }
    Ok(decoder.inst)
}

fn unknown<T>(kind: &str, code: u32) -> Result<T> {
    Err(format!("the emulator knows no {kind} {code}"))
}

struct Decoder<'a> {
    kernel: &'a Kernel,
    bits: u128,
    inst: Inst,
}

/// The parts of an arithmetic instruction that its table entry draws on.
#[derive(Clone, Copy, Default)]
struct Fields {
    sources: [u32; 3],
    target: u32,
    /// A bit for each source, and bit 3 for the target: the upper half is meant.
    high: u32,
    abs: u32,
    neg: u32,
    /// In the short vector encodings, bit 7 of a 16-bit operand's register number means the upper half.
    high_in_number: bool,
    /// `None` means SCC.
    flag_in: Option<u32>,
    flag_out: Option<u32>,
    immediate: Option<u32>,
    clamp: bool,
    when: u32,
}

const LITERAL: u32 = 255;

impl Decoder<'_> {
    fn field(&self, high: u32, low: u32) -> u32 {
        (self.bits >> low & ((1 << (high - low + 1)) - 1)) as u32
    }

    fn signed_field(&self, high: u32, low: u32) -> i64 {
        ((self.bits << (127 - high)) as i128 >> (127 - high + low)) as i64
    }

    fn bit(&self, index: u32) -> bool {
        self.field(index, index) == 1
    }

    fn begin(&mut self, name: &'static str, unit: Unit, bytes: u64) {
        (self.inst.name, self.inst.unit, self.inst.bytes) = (name, unit, bytes);
    }

    fn words_of(&self, ty: Type) -> u32 {
        if ty == Type::Flag { self.kernel.wave_size / 32 } else { ty.bits().div_ceil(32) }
    }

    fn mask_type(&self) -> Type {
        if self.kernel.wave_size == 64 { Type::B64 } else { Type::B32 }
    }

    fn span(&self, first: u32, count: u32) -> Result<std::ops::Range<Register>> {
        let (first, end) = (first as Register, (first + count) as Register);
        let limit = match first {
            NULL => return Ok(0..0),
            V0.. => V0 + self.kernel.vgprs as Register,
            ..VCC if self.kernel.sgprs < VCC.into() => self.kernel.sgprs as Register,
            // ACO lets a range run on from the last SGPR into VCC.
            ..TTMP0 => TTMP0,
            _ => 128,
        };
        if end > limit {
            return Err(format!("{} is past the declared registers", register_name(end - 1)));
        }
        if first < V0 && u32::from(first) % count.next_power_of_two().min(4) != 0 {
            return Err(format!("{count} registers cannot start at {}", register_name(first)));
        }
        Ok(first..end)
    }

    fn read(&mut self, first: u32, count: u32) -> Result<Register> {
        self.inst.reads.extend(self.span(first, count)?);
        Ok(first as Register)
    }

    fn write(&mut self, first: u32, count: u32) -> Result<Register> {
        self.inst.writes.extend(self.span(first, count)?);
        Ok(first as Register)
    }

    fn source(&mut self, code: u32, ty: Type) -> Result<Source> {
        const FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.159_154_943_091_895_32];
        let place = match code {
            0..128 | 256.. => Place::Register(self.read(code, self.words_of(ty))?),
            128..=192 => Place::Constant(u64::from(code - 128)),
            193..=208 => Place::Constant((192 - i64::from(code)) as u64),
            240..=248 => {
                let format = if ty == Type::B16 { Type::F32 } else { ty };
                Place::Constant(float::encode(FLOATS[code as usize - 240], format))
            }
            253 => Place::Scc,
            LITERAL => {
                self.inst.has_literal = true;
                let word = (self.bits >> (self.inst.bytes * 8)) as u32;
                Place::Constant(match ty {
                    Type::F64 => u64::from(word) << 32,
                    Type::I64 => word as i32 as u64,
                    _ => word.into(),
                })
            }
            _ => return unknown("operand", code),
        };
        Ok(Source::new(place, ty))
    }

    /// A register's number without the bit that picks a half, and whether the upper half is meant.
    fn half(fields: &Fields, code: u32, ty: Type, index: usize) -> (u32, bool) {
        match ty.bits() {
            16 if fields.high_in_number && code >= 256 => (code & !128, code & 128 != 0),
            16 => (code, fields.high >> index & 1 == 1),
            _ => (code, false),
        }
    }

    fn alu(&mut self, op: &'static Op, fields: Fields) -> Result<Alu> {
        self.inst.name = op.name;
        let mut sources = Vec::new();
        for (index, &(name, ty)) in op.operands.iter().enumerate() {
            let constant = |value: u32| Source::new(Place::Constant(value.into()), ty);
            sources.push(match (name, fields.flag_in) {
                ("d", _) => {
                    let (code, high) = Self::half(&fields, fields.target, ty, 3);
                    Source { high, ..self.source(code, ty)? }
                }
                ("k", _) => fields.immediate.map_or_else(|| self.source(LITERAL, ty), |value| Ok(constant(value)))?,
                ("flag", None) => Source::new(Place::Scc, ty),
                ("flag", Some(code)) => {
                    self.inst.lane_mask = (code < NULL.into()).then_some(code as Register);
                    self.source(code, ty)?
                }
                ("exec", _) => self.source(EXEC.into(), ty)?,
                ("lane", _) => Source::new(Place::LaneIndex, ty),
                ("clamp", _) => constant(fields.clamp.into()),
                ("when", _) => constant(fields.when),
                _ => {
                    let (code, high) = Self::half(&fields, fields.sources[index], ty, index);
                    let [abs, neg] = [fields.abs, fields.neg].map(|bits| bits >> index & 1 == 1);
                    Source { high, abs, neg, ..self.source(code, ty)? }
                }
            });
        }
        let mut target = None;
        if let Some(ty) = op.result {
            let (code, high) = Self::half(&fields, fields.target, ty, 3);
            target = Some(Source { high, ..Source::new(Place::Register(self.write(code, self.words_of(ty))?), ty) });
        }
        let flag = match fields.flag_out {
            _ if !op.has_flag => None,
            Some(code) => Some(Place::Register(self.write(code, self.words_of(Type::Flag))?)),
            None => Some(Place::Scc),
        };
        let clamp = fields.clamp && op.result.is_some_and(Type::is_float);
        let ignores_clamp = op.result.is_none() || op.operands[0].1.is_float();
        if fields.clamp && !clamp && !ignores_clamp && !op.operands.iter().any(|&(name, _)| name == "clamp") {
            return Err(format!("the emulator knows no clamp on {}", op.name));
        }
        let mut alu = Alu { compute: op.compute, sources, target, flag, clamp, scale: 1.0, shuffle: None };
        if op.name[1..].starts_with("_movrel") {
            self.read(M0.into(), 1)?;
            let moved = if op.name.contains("movrels") { alu.sources.first_mut() } else { alu.target.as_mut() };
            if let Some(Source { place: place @ Place::Register(_), .. }) = moved
                && let Place::Register(register) = *place
            {
                *place = Place::Relative(register);
            }
        }
        Ok(alu)
    }
}
