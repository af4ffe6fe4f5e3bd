//! Atomic updates, by their buffer and global opcodes. `a` is the old value, `b` the operand, `c` the one to compare.

use super::float::{max32, min32};
use super::*;

pub static ATOMICS: &[Op] = table! {
    [51] atomic_swap_b32(_a: u32, b: u32) -> u32 = b;
    [52] atomic_cmpswap_b32(a: u32, b: u32, c: u32) -> u32 = if a == c { b } else { a };
    [53] atomic_add_u32(a: u32, b: u32) -> u32 = a.wrapping_add(b);
    [54] atomic_sub_u32(a: u32, b: u32) -> u32 = a.wrapping_sub(b);
    [55] atomic_csub_u32(a: u32, b: u32) -> u32 = a.saturating_sub(b);
    [56] atomic_min_i32(a: i32, b: i32) -> i32 = a.min(b);
    [57] atomic_min_u32(a: u32, b: u32) -> u32 = a.min(b);
    [58] atomic_max_i32(a: i32, b: i32) -> i32 = a.max(b);
    [59] atomic_max_u32(a: u32, b: u32) -> u32 = a.max(b);
    [60] atomic_and_b32(a: u32, b: u32) -> u32 = a & b;
    [61] atomic_or_b32(a: u32, b: u32) -> u32 = a | b;
    [62] atomic_xor_b32(a: u32, b: u32) -> u32 = a ^ b;
    [63] atomic_inc_u32(a: u32, b: u32) -> u32 = if a >= b { 0 } else { a + 1 };
    [64] atomic_dec_u32(a: u32, b: u32) -> u32 = if a == 0 || a > b { b } else { a - 1 };
    [65] atomic_swap_b64(_a: u64, b: u64) -> u64 = b;
    [66] atomic_cmpswap_b64(a: u64, b: u64, c: u64) -> u64 = if a == c { b } else { a };
    [67] atomic_add_u64(a: u64, b: u64) -> u64 = a.wrapping_add(b);
    [68] atomic_sub_u64(a: u64, b: u64) -> u64 = a.wrapping_sub(b);
    [69] atomic_min_i64(a: i64, b: i64) -> i64 = a.min(b);
    [70] atomic_min_u64(a: u64, b: u64) -> u64 = a.min(b);
    [71] atomic_max_i64(a: i64, b: i64) -> i64 = a.max(b);
    [72] atomic_max_u64(a: u64, b: u64) -> u64 = a.max(b);
    [73] atomic_and_b64(a: u64, b: u64) -> u64 = a & b;
    [74] atomic_or_b64(a: u64, b: u64) -> u64 = a | b;
    [75] atomic_xor_b64(a: u64, b: u64) -> u64 = a ^ b;
    [76] atomic_inc_u64(a: u64, b: u64) -> u64 = if a >= b { 0 } else { a + 1 };
    [77] atomic_dec_u64(a: u64, b: u64) -> u64 = if a == 0 || a > b { b } else { a - 1 };
    [80, NONE] atomic_cmpswap_f32(a: f32, b: f32, c: f32) -> f32 = if a == c { b } else { a };
    [81] atomic_min_f32(a: f32, b: f32) -> f32 = min32(a, b);
    [82] atomic_max_f32(a: f32, b: f32) -> f32 = max32(a, b);
    [86] atomic_add_f32(a: f32, b: f32) -> f32 = a + b;
};

/// The entry above that does what an LDS opcode does, and whether that opcode returns the old value.
pub fn for_lds(opcode: u32) -> Option<(u32, bool)> {
    let (wide, returns) = (opcode & 64 != 0, opcode & 32 != 0);
    let code = match (opcode, opcode & 31) {
        (21 | 121, _) => return Some((86, returns)),
        (18 | 19 | 50 | 51, low) => return Some((low + 63, returns)),
        (128.., _) => return None,
        (_, low @ (0 | 1)) => 53 + low + u32::from(wide),
        (_, low @ (3 | 4)) => 60 + low,
        (_, low @ 5..=11) => [56, 58, 57, 59, 60, 61, 62][low as usize - 5],
        (_, 13) if returns => 51 + u32::from(wide),
        (_, 16) => 52 + u32::from(wide),
        _ => return None,
    };
    Some((code + if wide { 13 } else { 0 }, returns))
}
