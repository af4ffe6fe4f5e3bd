//! Turns the compute registers into a run of the emulator.

use std::collections::BTreeMap;
use std::env::var;
use std::io::Write;

use vkfp_emulator::{Counts, Generation, Grid, Kernel};

use crate::address_space::AddressSpace;

/// Shader registers, by word offset from 0xb000.
pub type Registers = BTreeMap<u32, u32>;

const START: u32 = 0x204;
const THREADS: u32 = 0x207;
const PROGRAM_LOW: u32 = 0x20c;
const SCRATCH_BASE: u32 = 0x210;
const RSRC1: u32 = 0x212;
const RSRC2: u32 = 0x213;
const SCRATCH_RING: u32 = 0x218;
const USER_DATA: u32 = 0x240;

fn field(word: u32, low: u32, width: u32) -> u32 {
    word >> low & ((1 << width) - 1)
}

pub fn dispatch(
    memory: &mut AddressSpace,
    registers: &Registers,
    groups: &[u32],
    initiator: u32,
) -> Result<(), String> {
    let register = |index: u32| registers.get(&index).copied().unwrap_or(0);
    let is_gfx12 = var("AMDGPU_GPU_ID").is_ok_and(|chip| chip.starts_with("gfx12"));
    let generation = if is_gfx12 { Generation::Gfx12 } else { Generation::Gfx11 };
    let wave_size = if field(initiator, 15, 1) == 1 { 32 } else { 64 };
    let address = |low: u32| (u64::from(register(low + 1)) << 32 | u64::from(register(low))) << 8;
    let (rsrc1, rsrc2) = (register(RSRC1), register(RSRC2));

    let ring = register(SCRATCH_RING);
    let has_scratch = field(rsrc2, 0, 1) == 1 && field(ring, 0, 12) != 0;
    let scratch_per_wave = if has_scratch { field(ring, 12, if is_gfx12 { 18 } else { 15 }) * 256 } else { 0 };
    if has_scratch {
        memory.slice(address(SCRATCH_BASE), scratch_per_wave as usize)?;
    }
    let plain = Kernel::new(generation, wave_size, address(PROGRAM_LOW));
    let limit = var("VKFP_GPU_LIMIT").ok().map(|text| text.parse().map_err(|_| "VKFP_GPU_LIMIT is no number"));
    let kernel = Kernel {
        workgroup_size: [0, 1, 2].map(|axis| field(register(THREADS + axis), 0, 13)),
        local_id_components: field(rsrc2, 11, 2) + 1,
        user_sgprs: (0..field(rsrc2, 1, 5))
            .map(|index| *registers.get(&(USER_DATA + index)).unwrap_or(&0xdead_0bad))
            .collect(),
        workgroup_ids: [7, 8, 9].map(|bit| field(rsrc2, bit, 1) == 1),
        wave_info: field(rsrc2, 10, 1) == 1,
        vgprs: ((field(rsrc1, 0, 6) + 1) * (256 / wave_size)).min(256),
        scratch_bytes_per_lane: scratch_per_wave / wave_size,
        lds_bytes: field(rsrc2, 15, 9) * 512,
        float_mode: field(rsrc1, 12, 8),
        wgp_mode: field(rsrc1, 29, 1) == 1,
        recent_hazards: var("VKFP_GPU_HAZARDS").as_deref() != Ok("mesa-25"),
        instruction_limit: limit.transpose()?.unwrap_or(plain.instruction_limit * 10),
        trace: var("VKFP_GPU_TRACE").is_ok_and(|value| value == "1"),
        ..plain
    };
    let (partial, from_zero) = (field(initiator, 1, 1) == 1, field(initiator, 2, 1) == 1);
    let mut grid = Grid {
        first: [0, 1, 2].map(|axis| if from_zero { 0 } else { register(START + axis) }),
        end: [groups[0], groups[1], groups[2]],
        last_size: [0, 1, 2].map(|axis| if partial { register(THREADS + axis) >> 16 } else { 0 }),
    };
    if field(initiator, 5, 1) == 1 {
        // The sizes count invocations.
        grid.last_size = [0, 1, 2].map(|axis| groups[axis] % kernel.workgroup_size[axis]);
        grid.end = [0, 1, 2].map(|axis| groups[axis].div_ceil(kernel.workgroup_size[axis]));
    }
    let counts = vkfp_emulator::run(&kernel, grid, memory).map_err(|fault| fault.to_string())?;
    match var("VKFP_GPU_COUNTS") {
        Ok(path) => record(&path, &kernel, &counts, code_bytes(memory, kernel.entry))
            .map_err(|error| format!("cannot write {path}: {error}")),
        Err(_) => Ok(()),
    }
}

/// The distance to the padding that follows the instructions.
fn code_bytes(memory: &mut AddressSpace, entry: u64) -> u64 {
    const S_CODE_END: u32 = 0xbf9f_0000;
    let more_code = |offset: &u64| memory.words(entry + offset, 2).is_ok_and(|words| words != [S_CODE_END; 2]);
    (0..).step_by(4).take_while(more_code).count() as u64 * 4
}

/// Appends one line of JSON.
fn record(path: &str, kernel: &Kernel, counts: &Counts, code_bytes: u64) -> std::io::Result<()> {
    let Counts { instructions, scalar, vector, control, waits, hints, memory, scratch, lds, profile } = counts;
    let figures = [
        ("instructions", *instructions),
        ("scalar", *scalar),
        ("vector", *vector),
        ("control", *control),
        ("waits", *waits),
        ("hints", *hints),
        ("memory", *memory),
        ("scratch", *scratch),
        ("lds", *lds),
        ("code_bytes", code_bytes),
        ("wave_size", kernel.wave_size.into()),
        ("vgprs", kernel.vgprs.into()),
        ("scratch_bytes", kernel.scratch_bytes_per_lane.into()),
    ];
    let figures = figures.map(|(name, value)| format!("\"{name}\":{value}")).join(",");
    let profile: Vec<_> =
        profile.iter().map(|(offset, name, times)| format!("[{offset},\"{name}\",{times}]")).collect();
    let line = format!("{{{figures},\"profile\":[{}]}}\n", profile.join(","));
    std::fs::File::options().create(true).append(true).open(path)?.write_all(line.as_bytes())
}
