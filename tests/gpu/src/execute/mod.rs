//! Carries out decoded instructions.

mod alu;
mod memory;
mod shuffle;

use rustc_hash::FxHashMap;

use crate::inst::*;
use crate::waits::Queue;
use crate::wave::{Lanes, Status, Wave, poisoned_byte};
use crate::{Kernel, Memory, Result};

/// What the waves of a workgroup share.
pub struct Workgroup<'a> {
    kernel: &'a Kernel,
    pub memory: &'a mut dyn Memory,
    pub current_wave: usize,
    has_many_waves: bool,
    lds: Vec<u8>,
    /// Words whose stores were still in flight at the last barrier, and the waves that made them.
    unpublished: FxHashMap<u64, usize>,
    /// Room for the sources and results of a vector instruction.
    sources: Box<[Lanes; 4]>,
    results: Box<[Lanes; 2]>,
}

impl<'a> Workgroup<'a> {
    pub fn new(kernel: &'a Kernel, memory: &'a mut dyn Memory, waves: usize) -> Self {
        Self {
            kernel,
            memory,
            current_wave: 0,
            has_many_waves: waves > 1,
            lds: (0..kernel.lds_bytes as usize).map(poisoned_byte).collect(),
            unpublished: FxHashMap::default(),
            sources: Box::new([[0; 64]; 4]),
            results: Box::new([[0; 64]; 2]),
        }
    }

    /// Releases the waves that wait at the barrier, once no wave runs.
    pub fn pass_barrier(&mut self, waves: &mut [Wave]) {
        self.unpublished.clear();
        for (index, wave) in waves.iter_mut().enumerate().filter(|(_, wave)| wave.status == Status::AtBarrier) {
            self.unpublished.extend(wave.signalled.take().into_iter().flatten().map(|word| (word, index)));
            wave.status = Status::Running;
        }
    }

    pub fn execute(&mut self, wave: &mut Wave, inst: &Inst) -> Result<()> {
        if wave.vectors.is_empty() && inst.reads.iter().chain(&inst.writes).any(|&register| register >= V0) {
            return Err("the wave has given up its vector registers".into());
        }
        match &inst.action {
            Action::Scalar(alu, exec_write) => alu::scalar(wave, alu, *exec_write)?,
            Action::Vector(parts) => self.vector(wave, parts, inst.transcendental)?,
            Action::ReadLane { to, from, lane } => {
                let first_active = wave.exec().trailing_zeros().into();
                let lane = lane.map_or(Ok(first_active), |lane| wave.uniform(&lane))? as usize % wave.size;
                wave.gather(from, &mut self.sources[0])?;
                wave.set_scalar(*to, 32, self.sources[0][lane]);
            }
            Action::WriteLane { to, from, lane } => {
                let lane = wave.uniform(lane)? as usize % wave.size;
                wave.vector_mut(*to)[lane] = wave.uniform(from)? as u32;
            }
            Action::Control(control) => self.control(wave, control)?,
            Action::Wait(wait) => wave.in_flight.wait(self.kernel, wait),
            Action::ScalarLoad(load) => {
                self.scalar_load(wave, load)?;
                wave.in_flight.issue(Queue::ScalarLoads, &inst.writes, !0, Vec::new());
            }
            Action::Access(access) => {
                let stored = self.access(wave, access)?;
                let queue = match inst.unit {
                    Unit::Lds => Queue::Lds,
                    _ if inst.writes.is_empty() => Queue::Stores,
                    _ => Queue::Loads,
                };
                wave.in_flight.issue(queue, &inst.writes, wave.exec(), stored);
            }
            Action::LdsShuffle { to, from, pattern } => {
                shuffle::through_lds(self.kernel, wave, *to, *from, *pattern)?;
                wave.in_flight.issue(Queue::Lds, &inst.writes, wave.exec(), Vec::new());
            }
            Action::LdsCount { to, offset, step } => {
                self.lds_count(wave, *to, *offset, *step)?;
                wave.in_flight.issue(Queue::Lds, &inst.writes, wave.exec(), Vec::new());
            }
            Action::CacheControl { invalidates } => {
                wave.in_flight.issue(if *invalidates { Queue::Loads } else { Queue::Stores }, &[], 0, Vec::new());
            }
            Action::Nothing => {}
        }
        Ok(())
    }

    fn control(&mut self, wave: &mut Wave, control: &Control) -> Result<()> {
        match *control {
            Control::Branch { distance, tested, if_zero } => {
                if (wave.uniform(&tested)? == 0) == if_zero {
                    wave.pc = wave.pc.wrapping_add_signed(distance);
                }
            }
            Control::Jump { link, target, distance } => {
                // gfx12 fills the upper 16 bits with zeros, so its result is not yet an address to load from.
                let next = if self.kernel.is_gfx12() { wave.pc } else { memory::canonical(wave.pc) };
                wave.pc = target.map_or(wave.pc.wrapping_add_signed(distance), |pair| wave.scalar(pair, 64));
                wave.set_scalar(link, 64, next);
            }
            Control::BarrierSignal | Control::Barrier => {
                if wave.signalled.replace(wave.in_flight.stored_words().collect()).is_some() {
                    return Err("the barrier is signalled twice".into());
                }
                if matches!(control, Control::Barrier) {
                    wave.status = Status::AtBarrier;
                }
            }
            Control::BarrierWait if wave.signalled.is_none() => return Err("the barrier was not signalled".into()),
            Control::BarrierWait => wave.status = Status::AtBarrier,
            Control::SetMode { mask, shift, value } => {
                wave.mode = wave.mode & !(mask << shift) | (wave.uniform(&value)? as u32 & mask) << shift;
            }
            Control::GetMode { to, mask, shift } => wave.set_scalar(to, 32, (wave.mode >> shift & mask).into()),
            Control::FreeVgprs => wave.vectors.clear(),
            Control::End => wave.status = Status::Ended,
        }
        Ok(())
    }
}
