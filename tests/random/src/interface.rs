//! The buffers and push constants that every program has.

use vkfp_ir::interp::Buffer;

pub const GROUPS: u32 = 2;
pub const LARGEST_WORKGROUP: u32 = 72;
const MOST_INVOCATIONS: usize = (LARGEST_WORKGROUP * GROUPS) as usize;

/// Two rows of four words for each invocation: its own cells, and then its result. All share word 5, atomically.
pub const DATA: usize = 0;
/// Read-only words, and after them a pointer value for each routine.
pub const INPUT: usize = 1;
/// A row of function pointers for each invocation, null at first. Their values are not compared.
pub const KEPT: usize = 2;
/// A row for each invocation, reached by its address.
pub const PHYSICAL: usize = 3;

pub const INPUT_WORDS: u32 = 64;

/// The pointer value of a routine, in programs that choose them.
pub fn chosen_address(routine: usize) -> u32 {
    5 * routine as u32 + 3
}

pub fn buffers() -> Vec<Buffer> {
    let noise = |count: usize| (1..=count as u32).map(|n| n.wrapping_mul(2_654_435_761) >> 7);
    let contents: [Vec<u32>; 4] = [
        noise(8 * MOST_INVOCATIONS).collect(),
        noise(INPUT_WORDS as usize).chain((0..64).map(chosen_address)).collect(),
        vec![0; 4 * MOST_INVOCATIONS],
        noise(4 * MOST_INVOCATIONS).collect(),
    ];
    let buffer = |(index, words): (usize, &Vec<u32>)| Buffer {
        binding: (index != PHYSICAL).then_some((0, index as u32)),
        bytes: bytemuck::cast_slice(words).to_vec(),
    };
    contents.iter().enumerate().map(buffer).collect()
}

/// The address of the physical buffer, a zero that the compiler cannot see, and another word.
pub fn push_constants(physical: u64) -> Vec<u8> {
    bytemuck::cast_slice(&[physical as u32, (physical >> 32) as u32, 0, 0x1234_5679]).to_vec()
}
