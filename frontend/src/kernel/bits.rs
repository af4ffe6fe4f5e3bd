//! Cuts integers into bytes and joins them again, little end first.

use vkfp_ir::Type;

use super::expr::{Code, Expr};

fn mask(bytes: u32) -> u64 {
    u64::MAX >> (64 - 8 * bytes)
}

/// Bytes `start..start + size` of a 32- or 64-bit scalar, zero-extended to a word. They lie within one word.
pub fn field(value: Expr<'_>, start: u32, size: u32) -> Expr<'_> {
    let word = if value.width() == 64 { value.halves()[start as usize / 4] } else { value.as_int() };
    let shifted = if start.is_multiple_of(4) { word } else { word >> u64::from(start % 4 * 8) };
    if start % 4 + size == 4 { shifted } else { shifted & mask(size) }
}

/// A piece of a scalar: its offset, its size and its bytes, zero-extended to a word. It lies within one word.
pub type Piece<'e> = (u32, u32, Expr<'e>);

/// The scalar of type `ty` that the pieces make up. Its other bytes are zero.
pub fn join<'e>(code: Code<'e>, ty: Type, pieces: &[Piece<'e>]) -> Expr<'e> {
    let word = |index: u32| {
        let within = pieces.iter().filter(|(start, ..)| start / 4 == index);
        let placed =
            within.map(|&(start, _, piece)| if start % 4 == 0 { piece } else { piece << u64::from(start % 4 * 8) });
        placed.reduce(|sum, piece| sum | piece).unwrap_or(code.u32(0))
    };
    if code.width(ty) == 64 { code.words(&[word(0), word(1)]) } else { word(0) }.bitcast(ty)
}

/// A scalar of `size` bytes that lies at `start`.
#[derive(Clone, Copy)]
pub struct Placed<'e> {
    pub start: u32,
    pub size: u32,
    pub value: Expr<'e>,
}

/// Reads `size` bytes at `start` as a `ty`. Each byte comes from the first of `sources` that holds it, or is zero.
pub fn gather<'e>(code: Code<'e>, ty: Type, start: u32, size: u32, sources: &[Placed<'e>]) -> Expr<'e> {
    if let Some(exact) = sources.first().filter(|source| (source.start, source.size) == (start, size)) {
        return exact.value.bitcast(ty);
    }
    let holder =
        |byte: u32| sources.iter().position(|source| (source.start..source.start + source.size).contains(&byte));
    let (mut pieces, mut at) = (Vec::new(), start);
    while at < start + size {
        let mut length = 1;
        if let Some(index) = holder(at) {
            let inner = at - sources[index].start;
            let room = (start + size - at).min(4 - inner % 4).min(4 - (at - start) % 4);
            length = (1..room).find(|more| holder(at + more) != Some(index)).unwrap_or(room);
            pieces.push((at - start, length, field(sources[index].value, inner, length)));
        }
        at += length;
    }
    join(code, ty, &pieces)
}
