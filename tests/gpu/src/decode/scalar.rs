//! The scalar encodings: arithmetic, control flow and waits.

use super::*;
use crate::ops::find;
use crate::ops::scalar::{SOP1, SOP2, SOPC, SOPK};

/// The conditions of a run of integer comparisons: eq, lg, gt, ge, lt, le.
const CONDITIONS: [u32; 6] = [2, 5, 4, 6, 1, 3];
const MODE_REGISTER: u32 = 1;

impl Decoder<'_> {
    pub(super) fn scalar(&mut self) -> Result<Action> {
        let sources = [self.field(7, 0), self.field(15, 8), 0];
        let fields = Fields { sources, target: self.field(22, 16), ..Fields::default() };
        match self.field(29, 23) {
            0x7f => self.program_control(self.field(22, 16), self.field(15, 0)),
            0x7e => {
                let (code, when) = match self.field(22, 16) {
                    code @ 0..12 => (code - code % 6, CONDITIONS[code as usize % 6]),
                    code @ 64.. => (code & !15, code & 15),
                    code => (code, 0),
                };
                self.scalar_alu(SOPC, "SOPC opcode", code, Fields { when, ..fields })
            }
            0x7d => self.one_source(self.field(15, 8), fields),
            0x60.. => self.with_immediate(self.field(27, 23), fields),
            code => self.scalar_alu(SOP2, "SOP2 opcode", code, fields),
        }
    }

    fn scalar_alu(&mut self, table: &'static [Op], kind: &str, code: u32, fields: Fields) -> Result<Action> {
        let Some(op) = find(table, self.kernel.generation, code) else { return unknown(kind, code) };
        let alu = self.alu(op, fields)?;
        let exec_write = match op.name {
            name if name.contains("saveexec") => ExecWrite::Save,
            name if name.contains("wrexec") => ExecWrite::Copy,
            _ => return Ok(Action::Scalar(alu, ExecWrite::None)),
        };
        self.write(EXEC.into(), self.words_of(alu.sources[0].ty))?;
        Ok(Action::Scalar(alu, exec_write))
    }

    fn control(&mut self, name: &'static str, control: Control) -> Result<Action> {
        self.begin(name, Unit::Control, 4);
        Ok(Action::Control(control))
    }

    fn wait(&mut self, name: &'static str, wait: Wait) -> Result<Action> {
        self.begin(name, Unit::Wait, 4);
        Ok(Action::Wait(wait))
    }

    fn hint(&mut self, name: &'static str) -> Result<Action> {
        self.begin(name, Unit::Hint, 4);
        Ok(Action::Nothing)
    }

    fn one_source(&mut self, code: u32, fields: Fields) -> Result<Action> {
        match code {
            71..=73 => {
                let target = if code == 71 { None } else { Some(self.read(fields.sources[0], 2)?) };
                let link = if code == 72 { NULL } else { self.write(fields.target, 2)? };
                self.inst.name = ["s_getpc_b64", "s_setpc_b64", "s_swappc_b64"][code as usize - 71];
                self.inst.unit = if code == 71 { Unit::Scalar } else { Unit::Control };
                Ok(Action::Control(Control::Jump { link, target, distance: 0 }))
            }
            78 if self.kernel.is_gfx12() && fields.sources[0] == 193 => {
                self.control("s_barrier_signal", Control::BarrierSignal)
            }
            _ => self.scalar_alu(SOP1, "SOP1 opcode", code, fields),
        }
    }

    fn with_immediate(&mut self, code: u32, fields: Fields) -> Result<Action> {
        let (immediate, none) = (self.signed_field(15, 0), Wait::default());
        let count = Some(self.field(5, 0));
        let (shift, mask) = (self.field(10, 6), u32::MAX >> (31 - self.field(15, 11)));
        let is_counter = !self.kernel.is_gfx12() && fields.target == NULL.into();
        match code {
            17 if self.field(5, 0) == MODE_REGISTER => {
                let to = self.write(fields.target, 1)?;
                self.control("s_getreg_b32", Control::GetMode { to, mask, shift })
            }
            18 | 19 if self.field(5, 0) == MODE_REGISTER => {
                let value = self.source(if code == 18 { fields.target } else { LITERAL }, Type::B32)?;
                self.control("s_setreg_b32", Control::SetMode { mask, shift, value })
            }
            20 => {
                let link = self.write(fields.target, 2)?;
                self.control("s_call_b64", Control::Jump { link, target: None, distance: immediate * 4 })
            }
            24 if is_counter => self.wait("s_waitcnt_vscnt", Wait { stores: count, ..none }),
            25 if is_counter => self.wait("s_waitcnt_vmcnt", Wait { loads: count, ..none }),
            26 if is_counter => self.wait("s_waitcnt_expcnt", none),
            27 if is_counter => self.wait("s_waitcnt_lgkmcnt", Wait { lds: count, scalar_loads: count, ..none }),
            _ => {
                let position = if (3..15).contains(&code) { (code - 3) % 6 } else { 0 };
                let fields =
                    Fields { immediate: Some(immediate as u32), when: CONDITIONS[position as usize], ..fields };
                self.scalar_alu(SOPK, "SOPK opcode", code - position, fields)
            }
        }
    }

    fn program_control(&mut self, code: u32, immediate: u32) -> Result<Action> {
        const BRANCHES: [&str; 6] = [
            "s_cbranch_scc0",
            "s_cbranch_scc1",
            "s_cbranch_vccz",
            "s_cbranch_vccnz",
            "s_cbranch_execz",
            "s_cbranch_execnz",
        ];
        let (distance, none) = (self.signed_field(15, 0) * 4, Wait::default());
        let (low, high) = (Some(self.field(5, 0)), Some(self.field(13, 8)));
        let value = Source::new(Place::Constant(immediate.into()), Type::B32);
        match (code, self.kernel.is_gfx12()) {
            (0, _) => self.wait("s_nop", none),
            (3, _) => self.hint("s_sleep"),
            (4, false) => self.hint("s_set_inst_prefetch_distance"),
            (5, _) => self.hint("s_clause"),
            (7, _) => self.hint("s_delay_alu"),
            (53, _) => self.hint("s_setprio"),
            (8, _) => {
                let alu = AluWait {
                    vector_writes_vgpr: self.field(15, 12) == 0,
                    vector_writes_sgpr: self.field(11, 9) == 0,
                    memory_reads_vgpr: self.field(4, 2) == 0,
                    vector_writes_vcc: !self.bit(1),
                    scalar_writes_sgpr: !self.bit(0),
                };
                self.wait("s_waitcnt_depctr", Wait { alu, ..none })
            }
            (9, false) => {
                let shared = Some(self.field(9, 4));
                self.wait(
                    "s_waitcnt",
                    Wait { loads: Some(self.field(15, 10)), lds: shared, scalar_loads: shared, ..none },
                )
            }
            (10, _) => {
                let all = Some(0);
                self.wait("s_wait_idle", Wait { loads: all, stores: all, lds: all, scalar_loads: all, ..none })
            }
            (64, true) => self.wait("s_wait_loadcnt", Wait { loads: low, ..none }),
            (65, true) => self.wait("s_wait_storecnt", Wait { stores: low, ..none }),
            (66..=68, true) => self.wait("s_wait_samplecnt, bvhcnt or expcnt", none),
            (70, true) => self.wait("s_wait_dscnt", Wait { lds: low, ..none }),
            (71, true) => self.wait("s_wait_kmcnt", Wait { scalar_loads: low, ..none }),
            (72, true) => self.wait("s_wait_loadcnt_dscnt", Wait { loads: high, lds: low, ..none }),
            (73, true) => self.wait("s_wait_storecnt_dscnt", Wait { stores: high, lds: low, ..none }),
            (16, _) => Err("s_trap was reached".into()),
            (31, _) => Err("s_code_end was reached".into()),
            (17, _) => self.control("s_round_mode", Control::SetMode { mask: 15, shift: 0, value }),
            (18, _) => self.control("s_denorm_mode", Control::SetMode { mask: 15, shift: 4, value }),
            (20, true) => self.control("s_barrier_wait", Control::BarrierWait),
            (61, false) => self.control("s_barrier", Control::Barrier),
            (32, _) => self.control("s_branch", Control::Jump { link: NULL, target: None, distance }),
            (33..=38, _) => {
                let tested = match code {
                    33 | 34 => Source::new(Place::Scc, Type::B32),
                    35 | 36 => self.source(VCC.into(), self.mask_type())?,
                    _ => self.source(EXEC.into(), self.mask_type())?,
                };
                self.control(BRANCHES[code as usize - 33], Control::Branch { distance, tested, if_zero: code % 2 == 1 })
            }
            (48, _) => self.control("s_endpgm", Control::End),
            (54, _) if immediate == 3 => self.control("s_sendmsg", Control::FreeVgprs),
            _ => unknown("SOPP opcode", code),
        }
    }
}
