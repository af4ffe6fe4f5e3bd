//! The vector ALU's encodings.

use super::*;
use crate::ops::find;
use crate::ops::vector::{DUAL, MIXED, PACKED, VECTOR, VOP1, VOP2};

const DPP8: u32 = 233;
const DPP8_FETCH_INACTIVE: u32 = 234;
const DPP16: u32 = 250;
const VGPR: u32 = V0 as u32;
const IN_VCC: Option<u32> = Some(VCC as u32);
const TRANSCENDENTAL: [&str; 7] = ["exp_f", "log_f", "rcp_", "rsq_f", "sqrt_f", "sin_f", "cos_f"];

fn named(names: &[&str], kind: &str, code: u32) -> Result<&'static Op> {
    let found = names.get(code as usize).and_then(|&name| VECTOR.iter().find(|op| op.name == name));
    found.map_or_else(|| unknown(kind, code), Ok)
}

impl Decoder<'_> {
    pub(super) fn short_vector(&mut self) -> Result<Action> {
        self.inst.unit = Unit::Vector;
        let code = match self.field(30, 25) {
            0x3f => VOP1 + self.field(15, 9),
            0x3e => self.field(24, 17),
            code => VOP2 + code,
        };
        let mut fields = Fields {
            sources: [self.field(8, 0), VGPR + self.field(16, 9), 0],
            target: VGPR + self.field(24, 17),
            high_in_number: true,
            flag_in: IN_VCC,
            flag_out: IN_VCC,
            ..Fields::default()
        };
        if fields.sources[0] == DPP16 {
            fields.neg = self.field(52, 52) | self.field(54, 54) << 1;
            fields.abs = self.field(53, 53) | self.field(55, 55) << 1;
        }
        self.vector(code, fields, 1.0)
    }

    pub(super) fn long_vector(&mut self) -> Result<Action> {
        self.begin(self.inst.name, Unit::Vector, 8);
        let code = self.field(25, 16);
        let mut fields = self.long_fields();
        fields.flag_in = if matches!(code, 567 | 568) { IN_VCC } else { Some(fields.sources[2]) };
        if matches!(code, 288..=290 | 764..=770) {
            fields.flag_out = Some(self.field(14, 8));
        } else {
            (fields.abs, fields.high, fields.flag_out) =
                (self.field(10, 8), self.field(14, 11), Some(self.field(7, 0)));
        }
        self.vector(code, fields, [1.0, 2.0, 4.0, 0.5][self.field(60, 59) as usize])
    }

    fn long_fields(&self) -> Fields {
        Fields {
            sources: [self.field(40, 32), self.field(49, 41), self.field(58, 50)],
            target: VGPR + self.field(7, 0),
            neg: self.field(63, 61),
            clamp: self.bit(15),
            ..Fields::default()
        }
    }

    fn vector(&mut self, mut code: u32, mut fields: Fields, scale: f64) -> Result<Action> {
        if code == VOP1 {
            self.inst.name = "v_nop";
            return Ok(Action::Nothing);
        }
        if [VOP1 + 2, 864, 865].contains(&code) {
            return self.lane_access(code, fields);
        }
        if code < VOP2 {
            fields.flag_out = if code >= 128 { Some(EXEC.into()) } else { fields.flag_out };
            fields.when = code & [15, 15, 15, 7, 7, 7, 0, 0][code as usize % 128 / 16];
            code = code % 128 - fields.when;
        }
        let Some(op) = find(VECTOR, self.kernel.generation, code) else { return unknown("vector opcode", code) };
        let short_name = op.name.trim_start_matches("v_s_").trim_start_matches("v_");
        self.inst.transcendental = TRANSCENDENTAL.iter().any(|name| short_name.starts_with(name));
        fields.target -= if op.name.starts_with("v_s_") { VGPR } else { 0 };
        let shuffle = self.dpp(&mut fields).or_else(|| self.permutation(op.name, fields.high));
        let mut parts = vec![Alu { scale, shuffle, ..self.alu(op, fields)? }];
        if op.name.starts_with("v_swap") {
            parts.push(self.alu(op, Fields { sources: [fields.target; 3], target: fields.sources[0], ..fields })?);
        }
        Ok(Action::Vector(parts))
    }

    fn lane_access(&mut self, code: u32, fields: Fields) -> Result<Action> {
        let from = self.source(fields.sources[0], Type::B32)?;
        self.inst.crosses_lanes = code >= 864;
        if code == 865 {
            self.inst.name = "v_writelane_b32";
            let lane = self.source(fields.sources[1], Type::B32)?;
            return Ok(Action::WriteLane { to: self.write(fields.target, 1)?, from, lane });
        }
        self.inst.name = if code == 864 { "v_readlane_b32" } else { "v_readfirstlane_b32" };
        let lane = if code == 864 { Some(self.source(fields.sources[1], Type::B32)?) } else { None };
        Ok(Action::ReadLane { to: self.write(fields.target - VGPR, 1)?, from, lane })
    }

    /// Reads the word after the instruction, if the first source says that it holds a lane pattern.
    fn dpp(&mut self, fields: &mut Fields) -> Option<Shuffle> {
        let at = self.inst.bytes as u32 * 8;
        let shuffle = match fields.sources[0] {
            DPP16 => {
                let allowed = |lane: &u32| self.bit(at + 28 + lane / 16) && self.bit(at + 24 + lane / 4 % 4);
                Shuffle {
                    pattern: Pattern::Dpp16(self.field(at + 16, at + 8)),
                    fetch_inactive: self.bit(at + 18),
                    zero_invalid: self.bit(at + 19),
                    enabled: (0..64).filter(allowed).map(|lane| 1 << lane).sum(),
                }
            }
            code @ (DPP8 | DPP8_FETCH_INACTIVE) => Shuffle {
                pattern: Pattern::Dpp8(self.field(at + 31, at + 8)),
                fetch_inactive: code == DPP8_FETCH_INACTIVE,
                zero_invalid: true,
                enabled: !0,
            },
            _ => return None,
        };
        fields.sources[0] = VGPR + self.field(at + 7, at);
        self.inst.bytes += 4;
        self.inst.crosses_lanes = shuffle.fetch_inactive;
        Some(shuffle)
    }

    fn permutation(&mut self, name: &str, options: u32) -> Option<Shuffle> {
        let kind = name.strip_prefix("v_permlane")?;
        let across = kind.starts_with('x');
        let pattern = match kind {
            "64_b32" => Pattern::Halves,
            _ if kind.contains("var") => Pattern::RowsByLane { across },
            _ => Pattern::Rows { across },
        };
        let fetch_inactive = options & 1 != 0 || matches!(pattern, Pattern::Halves);
        self.inst.crosses_lanes = fetch_inactive;
        Some(Shuffle { pattern, fetch_inactive, zero_invalid: options & 2 != 0, enabled: !0 })
    }

    pub(super) fn packed(&mut self) -> Result<Action> {
        self.begin(self.inst.name, Unit::Vector, 8);
        let mut fields = self.long_fields();
        let shuffle = self.dpp(&mut fields);
        let (code, for_low, for_high) =
            (self.field(22, 16), self.field(13, 11), self.field(60, 59) | self.field(14, 14) << 2);
        if let Some(op) = find(MIXED, self.kernel.generation, code) {
            let high = if code == 34 { 8 } else { 0 };
            let mut alu = Alu { shuffle, ..self.alu(op, Fields { abs: self.field(10, 8), high, ..fields })? };
            for (index, source) in alu.sources.iter_mut().enumerate() {
                if source.ty == Type::F32 && for_high >> index & 1 == 1 {
                    let place = self.source(fields.sources[index], Type::F16)?.place;
                    *source = Source { place, ty: Type::F16, widen: true, high: for_low >> index & 1 == 1, ..*source };
                }
            }
            return Ok(Action::Vector(vec![alu]));
        }
        let op = match code {
            27 | 28 if self.kernel.is_gfx12() => named(PACKED, "packed opcode", code - 10)?,
            _ => named(PACKED, "packed opcode", code)?,
        };
        let low = self.alu(op, Fields { high: for_low, ..fields })?;
        let high = self.alu(op, Fields { high: for_high | 8, neg: self.field(10, 8), ..fields })?;
        Ok(Action::Vector([low, high].map(|alu| Alu { shuffle, ..alu }).into()))
    }

    pub(super) fn dual(&mut self) -> Result<Action> {
        if self.kernel.wave_size != 32 {
            return Err("dual issue needs wave32".into());
        }
        self.begin(self.inst.name, Unit::Vector, 8);
        let first_target = self.field(63, 56);
        let second_target = self.field(55, 49) << 1 | !first_target & 1;
        let mut parts = Vec::new();
        for (code, at, target) in [(self.field(25, 22), 0, first_target), (self.field(21, 17), 32, second_target)] {
            let sources = [self.field(at + 8, at), VGPR + self.field(at + 16, at + 9), 0];
            let fields = Fields { sources, target: VGPR + target, flag_in: IN_VCC, ..Fields::default() };
            parts.push(self.alu(named(DUAL, "dual opcode", code)?, fields)?);
        }
        self.inst.name = "v_dual";
        Ok(Action::Vector(parts))
    }
}
