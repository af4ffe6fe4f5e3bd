//! Runs a grid, one workgroup after another, and each workgroup's waves in turns.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::execute::Workgroup;
use crate::inst::{Inst, V0, register_name};
use crate::wave::{Status, Wave};
use crate::{ADDRESS_MASK, Counts, Kernel, Memory, Result, decode};

/// A wave's turn ends after this many instructions, so that it may spin on another wave's store.
const TURN: u32 = 10_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Grid {
    pub first: [u32; 3],
    /// One past the last workgroup id.
    pub end: [u32; 3],
    /// The size of the last workgroup on each axis, or 0 if it is full.
    pub last_size: [u32; 3],
}

impl From<[u32; 3]> for Grid {
    fn from(end: [u32; 3]) -> Self {
        Self { end, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub message: String,
    /// The instruction's distance from the entry, in bytes.
    pub offset: i64,
    /// The words there, as far as they are mapped.
    pub words: Vec<u32>,
    pub workgroup: [u32; 3],
    pub wave: usize,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { message, offset, words, workgroup, wave } = self;
        write!(f, "{message} (at entry + {offset:#x}, words {words:08x?}, workgroup {workgroup:?}, wave {wave})")
    }
}

impl std::error::Error for Fault {}

/// Runs `kernel` on a grid, such as `[4, 1, 1]`.
pub fn run(kernel: &Kernel, grid: impl Into<Grid>, memory: &mut dyn Memory) -> std::result::Result<Counts, Fault> {
    let grid = grid.into();
    let mut program = Program { kernel, decoded: FxHashMap::default(), executed: 0 };
    for z in grid.first[2]..grid.end[2] {
        for y in grid.first[1]..grid.end[1] {
            for x in grid.first[0]..grid.end[0] {
                let id = [x, y, z];
                let size = [0, 1, 2].map(|axis| match grid.last_size[axis] {
                    size if size != 0 && id[axis] + 1 == grid.end[axis] => size,
                    _ => kernel.workgroup_size[axis],
                });
                program.run_workgroup(id, size, memory)?;
            }
        }
    }
    let mut counts = Counts::default();
    for (&pc, (inst, times)) in &program.decoded {
        counts.add(program.offset(pc), inst.name, inst.unit, *times);
    }
    counts.profile.sort_unstable();
    Ok(counts)
}

struct Program<'a> {
    kernel: &'a Kernel,
    /// By address, with the number of times that each has run.
    decoded: FxHashMap<u64, (Inst, u64)>,
    executed: u64,
}

fn words_at(memory: &mut dyn Memory, pc: u64) -> Vec<u32> {
    let mut word = |index: u64| memory.bytes((pc + index * 4) & ADDRESS_MASK, 4)?.first_chunk().copied();
    (0..3).map_while(|index| word(index).map(u32::from_le_bytes)).collect()
}

impl Program<'_> {
    fn offset(&self, pc: u64) -> i64 {
        (pc & ADDRESS_MASK) as i64 - (self.kernel.entry & ADDRESS_MASK) as i64
    }

    fn run_workgroup(
        &mut self,
        id: [u32; 3],
        size: [u32; 3],
        memory: &mut dyn Memory,
    ) -> std::result::Result<(), Fault> {
        let count = size.iter().product::<u32>().div_ceil(self.kernel.wave_size);
        let mut waves: Vec<_> = (0..count).map(|index| Wave::new(self.kernel, id, size, index)).collect();
        let mut group = Workgroup::new(self.kernel, memory, waves.len());
        while waves.iter().any(|wave| wave.status != Status::Ended) {
            for (index, wave) in waves.iter_mut().enumerate() {
                group.current_wave = index;
                for _ in 0..TURN {
                    if wave.status != Status::Running {
                        break;
                    }
                    let pc = wave.pc & ADDRESS_MASK;
                    self.step(&mut group, wave, pc).map_err(|message| {
                        let words = words_at(group.memory, pc);
                        Fault { message, offset: self.offset(pc), words, workgroup: id, wave: index }
                    })?;
                }
            }
            if waves.iter().all(|wave| wave.status != Status::Running) {
                group.pass_barrier(&mut waves);
            }
        }
        Ok(())
    }

    fn step(&mut self, group: &mut Workgroup<'_>, wave: &mut Wave, pc: u64) -> Result<()> {
        let (kernel, offset) = (self.kernel, self.offset(pc));
        let (inst, times) = match self.decoded.entry(pc) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(new) => {
                let words = words_at(group.memory, pc);
                if words.is_empty() || !pc.is_multiple_of(4) {
                    return Err(format!("there is no code at {pc:#x}"));
                }
                new.insert((decode::decode(kernel, &words)?, 0))
            }
        };
        *times += 1;
        self.executed += 1;
        if self.executed > kernel.instruction_limit {
            return Err(format!("no end after {} instructions", kernel.instruction_limit));
        }
        let exec = wave.exec();
        wave.pc = pc + inst.bytes;
        let checked = wave.in_flight.check(kernel, inst, exec).and_then(|()| wave.hazards.step(kernel, inst));
        checked.and_then(|()| group.execute(wave, inst)).map_err(|message| format!("{}: {message}", inst.name))?;
        if kernel.trace {
            let results = inst.writes.iter().map(|&register| match register {
                V0.. => format!(" {}={:x?}", register_name(register), &wave.vector(register)[..wave.size]),
                _ => format!(" {}={:x}", register_name(register), wave.scalar(register, 32)),
            });
            eprintln!(
                "wave {} {offset:#06x} exec={exec:x} {}{}",
                group.current_wave,
                inst.name,
                results.collect::<String>()
            );
        }
        Ok(())
    }
}
