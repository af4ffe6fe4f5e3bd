//! Sequences that the hardware gets wrong, as Mesa's and LLVM's compilers describe them.
//!
//! Where those two differ, a sequence passes if either would emit it.

use std::collections::VecDeque;

use crate::inst::{Action, AluWait, Control, EXEC, Inst, NULL, Place, Register, Source, Unit, V0, VCC, register_name};
use crate::{Kernel, Result};

/// A set of scalar registers.
type Sgprs = u128;

const VCC_PAIR: Sgprs = 3 << VCC;
const EVEN: Sgprs = Sgprs::MAX / 3;
/// The vector instructions after which a result can no longer be caught in a forwarding path.
const WINDOW: usize = 8;
/// The scalar instructions after which a scalar write has settled on gfx12.
const SETTLED: u64 = 10;

fn sgprs(registers: &[Register]) -> Sgprs {
    registers.iter().filter(|&&register| register < NULL).fold(0, |set, register| set | 1 << register)
}

fn first_name(set: Sgprs) -> String {
    register_name(set.trailing_zeros() as Register)
}

#[derive(Clone, Copy)]
struct Recent {
    /// The vector registers that it wrote, or 0.
    writes: [Register; 2],
    transcendental: bool,
    /// Whether a scalar instruction wrote `exec` between this vector instruction and the next.
    exec_changed_after: bool,
}

#[derive(Default)]
pub struct Hazards {
    /// The latest vector instructions that may be unfinished, newest first.
    recent: VecDeque<Recent>,
    after_cmpx: bool,
    /// Registers that the vector unit has read in a way that makes a later write hazardous.
    exposed: Sgprs,
    /// Exposed registers that were then written.
    written_by_vector: Sgprs,
    written_by_scalar: Vec<(Sgprs, u64)>,
    scalar_clock: u64,
}

impl Hazards {
    pub fn step(&mut self, kernel: &Kernel, inst: &Inst) -> Result<()> {
        match (inst.unit, &inst.action) {
            (_, Action::Wait(wait)) => self.wait(kernel, wait.alu),
            (Unit::Lds, _) => self.wait(kernel, AluWait { vector_writes_vgpr: true, ..AluWait::default() }),
            (Unit::ScalarMemory | Unit::VectorMemory | Unit::Scratch, _) => self.wait(
                kernel,
                AluWait {
                    vector_writes_vgpr: inst.unit != Unit::ScalarMemory,
                    vector_writes_sgpr: true,
                    vector_writes_vcc: true,
                    scalar_writes_sgpr: true,
                    memory_reads_vgpr: false,
                },
            ),
            _ => {
                if kernel.is_gfx12() || kernel.wave_size == 64 {
                    self.scalar_registers(kernel, inst)?;
                }
                if inst.unit == Unit::Vector {
                    self.vector(kernel, inst)?;
                } else if let Some(latest) = self.recent.front_mut() {
                    latest.exec_changed_after |= inst.writes.iter().any(|&register| register >= EXEC);
                }
            }
        }
        Ok(())
    }

    fn wait(&mut self, kernel: &Kernel, wait: AluWait) {
        if wait.vector_writes_vgpr {
            self.recent.clear();
            self.written_by_vector &= if kernel.is_gfx12() { !0 } else { 0 };
        }
        if wait.vector_writes_sgpr {
            self.written_by_vector &= VCC_PAIR;
        }
        if wait.vector_writes_vcc {
            self.written_by_vector &= !VCC_PAIR;
        }
        if wait.scalar_writes_sgpr {
            self.written_by_scalar.clear();
        }
    }

    /// A register that the vector unit read, and that was then written, cannot be read again without a wait.
    /// On gfx11 this holds for lane masks in wave64; on gfx12 for every pair that the vector unit ever read.
    fn scalar_registers(&mut self, kernel: &Kernel, inst: &Inst) -> Result<()> {
        let (reads, writes, is_vector) = (sgprs(&inst.reads), sgprs(&inst.writes), inst.unit == Unit::Vector);
        let all_forms = kernel.is_gfx12() || kernel.recent_hazards;
        if kernel.is_gfx12() {
            self.written_by_scalar.retain(|&(_, time)| self.scalar_clock - time < SETTLED);
        }
        let unsettled = self.written_by_scalar.iter().fold(0, |set, &(written, _)| set | written) & reads;
        if unsettled != 0 && (all_forms || !is_vector) {
            let name = first_name(unsettled);
            return Err(format!(
                "hazard: {name} was read by the vector unit, then written by the scalar unit: wait for sa_sdst(0)"
            ));
        }
        if !is_vector {
            // The scalar unit waits by itself for the vector unit's writes, and a branch for the scalar unit's too.
            let [vector_writes_sgpr, vector_writes_vcc] = [!VCC_PAIR, VCC_PAIR].map(|set| (reads | writes) & set != 0);
            self.wait(kernel, AluWait { vector_writes_sgpr, vector_writes_vcc, ..AluWait::default() });
            self.scalar_clock += u64::from(inst.unit == Unit::Scalar);
            if matches!(inst.action, Action::Control(Control::Branch { .. } | Control::Jump { .. }))
                && inst.unit == Unit::Control
            {
                self.written_by_scalar.clear();
            } else if writes & self.exposed != 0 {
                self.written_by_scalar.retain(|&(written, _)| written != writes);
                self.written_by_scalar.push((writes & self.exposed, self.scalar_clock));
            }
            return Ok(());
        }
        if self.written_by_vector & reads != 0 && all_forms {
            let name = first_name(self.written_by_vector & reads);
            return Err(format!(
                "hazard: {name} was read, then written by the vector unit: wait for va_sdst(0) or va_vcc(0)"
            ));
        }
        if inst.writes.iter().any(|&register| register < V0) {
            // It waits by itself for the scalar unit's writes, though too late for its own sources.
            self.written_by_scalar.clear();
        }
        if kernel.is_gfx12() {
            self.exposed |= ((reads | reads >> 1) & EVEN) * 3;
            self.written_by_vector |= writes & self.exposed;
        } else {
            if reads != 0 || inst.has_literal {
                self.exposed = 0;
            }
            self.written_by_vector |= writes & self.exposed;
            self.exposed |= inst.lane_mask.map_or(0, |mask| 3 << mask);
        }
        Ok(())
    }

    fn vector(&mut self, kernel: &Kernel, inst: &Inst) -> Result<()> {
        if self.after_cmpx && inst.name.starts_with("v_permlane") {
            return Err("hazard: v_permlane follows v_cmpx with no vector instruction between".into());
        }
        self.after_cmpx = inst.name.starts_with("v_cmp") && inst.writes.contains(&EXEC);
        if kernel.is_gfx12() {
            return Ok(());
        }
        if let ("v_mad_u64_u32" | "v_mad_i64_i32", Action::Vector(parts)) = (inst.name, &inst.action) {
            let overwritten =
                |factor: &Source| matches!(factor.place, Place::Register(v @ V0..) if inst.writes.contains(&v));
            if parts[0].sources[..2].iter().any(overwritten) {
                return Err("hazard: the result overlaps a factor".into());
            }
        }
        let feeds = |earlier: &Recent| earlier.writes.iter().any(|v| *v >= V0 && inst.reads.contains(v));
        if self.recent.iter().take(6).filter(|earlier| earlier.transcendental).take(2).any(feeds) {
            return Err("hazard: a transcendental result is read too soon: wait for va_vdst(0)".into());
        }
        if kernel.wave_size == 64 && self.recent.iter().any(|earlier| earlier.exec_changed_after) {
            self.partial_forwarding(inst)?;
        }
        let mut written = inst.writes.iter().copied().filter(|&register| register >= V0);
        let writes = [(); 2].map(|()| written.next().unwrap_or(0));
        self.recent.truncate(WINDOW - 1);
        self.recent.push_front(Recent { writes, transcendental: inst.transcendental, exec_changed_after: false });
        Ok(())
    }

    /// Two sources were written shortly before, on either side of a scalar write to `exec`.
    fn partial_forwarding(&self, inst: &Inst) -> Result<()> {
        let producer = |register: &Register| self.recent.iter().position(|earlier| earlier.writes.contains(register));
        let producers = || inst.reads.iter().filter(|&&register| register >= V0).filter_map(producer);
        for second in producers().filter(|&distance| distance < 5) {
            for first in producers().filter(|&distance| distance > second && distance - second <= 3) {
                if self.recent.range(second + 1..=first).any(|earlier| earlier.exec_changed_after) {
                    return Err(
                        "hazard: two sources were written on either side of a change of exec: wait for va_vdst(0)"
                            .into(),
                    );
                }
            }
        }
        Ok(())
    }
}
