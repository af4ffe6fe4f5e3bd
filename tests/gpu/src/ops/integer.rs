//! Integer helpers for the tables.

/// A count of bits, or all ones if it ran off the end.
pub fn found(count: u32, width: u32) -> u32 {
    if count == width { u32::MAX } else { count }
}

pub fn leading_sign_bits(value: i64, width: u32) -> u32 {
    found((value ^ (value >> 63)).leading_zeros() - (64 - width), width)
}

pub fn low_bits(width: u32) -> u64 {
    if width >= 64 { u64::MAX } else { (1 << width) - 1 }
}

pub fn field(value: u64, offset: u32, width: u32) -> u64 {
    (value >> offset) & low_bits(width)
}

pub fn signed_field(value: i64, offset: u32, width: u32) -> i64 {
    let unused = 64 - width.min(64);
    if width == 0 { 0 } else { (value >> offset) << unused >> unused }
}

/// The low half of a sum or difference, and whether it carried or borrowed.
pub fn carried(wide: i64) -> (u32, bool) {
    (wide as u32, wide >> 32 != 0)
}

pub fn add(a: u32, b: u32, carry: bool) -> (u32, bool) {
    carried(i64::from(a) + i64::from(b) + i64::from(carry))
}

pub fn subtract(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    carried(i64::from(a) - i64::from(b) - i64::from(borrow))
}

/// Replaces a result that carried with `limit`, if the clamp bit is set.
pub fn saturate((value, carry): (u32, bool), clamp: u32, limit: u32) -> (u32, bool) {
    (if carry && clamp != 0 { limit } else { value }, carry)
}

/// An exact result, which the clamp bit holds within the range of `T`.
pub fn limited<T: Into<i64>>(exact: i64, clamp: u32, lowest: T, highest: T) -> i64 {
    if clamp != 0 { exact.clamp(lowest.into(), highest.into()) } else { exact }
}

pub fn unsigned_24(value: u32) -> i64 {
    i64::from(value & 0xff_ffff)
}

pub fn signed_24(value: u32) -> i64 {
    signed_field(value.into(), 0, 24)
}

pub fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

pub fn halves(low: u16, high: u16) -> u32 {
    u32::from(low) | u32::from(high) << 16
}

pub fn joined(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

pub fn whole_quads(mask: u64) -> u64 {
    ((mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111_1111_1111) * 15
}

pub fn quad_mask(mask: u64) -> u64 {
    (0..16).map(|quad| u64::from(mask >> (quad * 4) & 15 != 0) << quad).sum()
}

pub fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let bytes = joined(high, low).to_le_bytes();
    u32::from_le_bytes(selectors.to_le_bytes().map(|selector| match usize::from(selector) {
        index @ 0..8 => bytes[index],
        index @ 8..12 => (bytes[(index - 8) * 2 + 1] >> 7) * 0xff,
        12 => 0,
        _ => 0xff,
    }))
}

/// The sum of `term` over the bytes of both words.
pub fn over_bytes(a: u32, b: u32, term: fn(u8, u8) -> i64) -> i64 {
    a.to_le_bytes().into_iter().zip(b.to_le_bytes()).map(|(a, b)| term(a, b)).sum()
}
