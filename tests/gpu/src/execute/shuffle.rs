//! Moves between lanes.

use crate::inst::{LdsPattern, Pattern, Register, Shuffle};
use crate::wave::{Lanes, Wave, lanes_of};
use crate::{Kernel, Result};

/// Replaces each lane's first source with another lane's, and gives the lanes that go on to write.
pub fn first_source(wave: &Wave, shuffle: &Shuffle, sources: &mut [Lanes; 4]) -> Result<u64> {
    let (exec, before) = (wave.exec(), sources[0]);
    let mut writing = exec & shuffle.enabled;
    for lane in lanes_of(writing) {
        let in_row = |across: bool, position: u64| (lane & !15 ^ usize::from(across) << 4) + position as usize % 16;
        let from = match shuffle.pattern {
            Pattern::Dpp16(control) => dpp16(control as usize, lane)?,
            Pattern::Dpp8(selectors) => Some(lane & !7 | selectors as usize >> (lane % 8 * 3) & 7),
            Pattern::Rows { across } => Some(in_row(across, sources[1 + lane % 16 / 8][lane] >> (lane % 8 * 4))),
            Pattern::RowsByLane { across } => Some(in_row(across, sources[1][lane])),
            Pattern::Halves => (wave.size == 64).then_some(lane ^ 32),
        };
        match from.filter(|from| shuffle.fetch_inactive || exec >> from & 1 == 1) {
            Some(from) => sources[0][lane] = before[from],
            None if shuffle.zero_invalid => sources[0][lane] = 0,
            None => writing &= !(1 << lane),
        }
    }
    Ok(writing)
}

fn within_quad(selectors: usize, lane: usize) -> usize {
    lane & !3 | selectors >> (lane % 4 * 2) & 3
}

fn dpp16(control: usize, lane: usize) -> Result<Option<usize>> {
    let (position, amount) = (lane % 16, control % 16);
    let from = match control {
        0..=0xff => Some(within_quad(control, position)),
        0x101..=0x10f => Some(position + amount).filter(|&from| from < 16),
        0x111..=0x11f => position.checked_sub(amount),
        0x121..=0x12f => Some((position + 16 - amount) % 16),
        0x140 => Some(position ^ 15),
        0x141 => Some(position ^ 7),
        0x150..=0x15f => Some(amount),
        0x160..=0x16f => Some(position ^ amount),
        _ => return Err(format!("{control:#x} is no DPP pattern")),
    };
    Ok(from.map(|from| lane - position + from))
}

pub fn through_lds(kernel: &Kernel, wave: &mut Wave, to: Register, from: Register, pattern: LdsPattern) -> Result<()> {
    let (exec, data) = (wave.exec(), *wave.vector(from));
    // On gfx11 a lane reaches only its own half of a wave64.
    let reach = if kernel.is_gfx12() { wave.size } else { 32 };
    let addressed = |address: Register, offset: u32, lane: usize| {
        lane / reach * reach + wave.vector(address)[lane].wrapping_add(offset) as usize / 4 % reach
    };
    let mut moved = [0; 64];
    for lane in lanes_of(exec) {
        let (source, target) = match pattern {
            LdsPattern::Gather { address, offset } => (addressed(address, offset, lane), lane),
            LdsPattern::Scatter { address, offset } => (lane, addressed(address, offset, lane)),
            LdsPattern::Swizzle(control) => (swizzle(control as usize, lane)?, lane),
        };
        moved[target] = if exec >> source & 1 == 1 { data[source] } else { 0 };
    }
    lanes_of(exec).for_each(|lane| wave.vector_mut(to)[lane] = moved[lane]);
    Ok(())
}

fn swizzle(control: usize, lane: usize) -> Result<usize> {
    let [low, middle, high] = [0, 5, 10].map(|shift| control >> shift & 31);
    Ok(match control {
        ..0x8000 => lane & 32 | (lane & low | middle) ^ high,
        0x8000..0xc000 => within_quad(control, lane),
        0xc000..0xe000 => {
            let rotated = if high & 1 == 1 { lane + 32 - middle } else { lane + middle };
            lane & (32 | low) | rotated & 31 & !low
        }
        _ => return Err("the emulator knows no FFT swizzle".into()),
    })
}
