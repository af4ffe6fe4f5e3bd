//! Numbers as they are typed on a command line.

use anyhow::{Context, Result, bail, ensure};
use vkfp_ir::TypeKind;

pub const U32: TypeKind = TypeKind::Int { width: 32, signed: false };
pub const F32: TypeKind = TypeKind::Float { width: 32 };

/// Decimal, or hexadecimal after `0x`.
fn integer(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let size = match digits.get(..2) {
        Some("0x" | "0X") => u64::from_str_radix(&digits[2..], 16),
        _ => digits.parse(),
    };
    Some(sign * i128::from(size.ok()?))
}

/// The bits of a scalar of this type, zero-extended. An integer may be signed or not, whichever the type is.
pub fn bits(text: &str, kind: TypeKind) -> Result<u64> {
    let text = text.trim();
    let no_float = || format!("`{text}` is not a number");
    match kind {
        TypeKind::Bool => match text.to_ascii_lowercase().as_str() {
            "true" | "1" => Ok(1),
            "false" | "0" => Ok(0),
            _ => bail!("`{text}` is neither true nor false"),
        },
        TypeKind::Int { width: width @ 1..=64, .. } => {
            let number = integer(text).with_context(|| format!("`{text}` is not an integer"))?;
            ensure!((-(1 << (width - 1))..1 << width).contains(&number), "{text} does not fit in {width} bits");
            Ok(number as u64 & u64::MAX >> (64 - width))
        }
        TypeKind::Float { width: 32 } => Ok(text.parse::<f32>().ok().with_context(no_float)?.to_bits().into()),
        TypeKind::Float { width: 64 } => Ok(text.parse::<f64>().ok().with_context(no_float)?.to_bits()),
        _ => bail!("a value of this type cannot be given on the command line"),
    }
}

/// A word of no declared type: a float if it is not written as an integer.
pub fn word(text: &str) -> Result<u32> {
    let kind = if integer(text.trim()).is_some() { U32 } else { F32 };
    Ok(bits(text, kind)? as u32)
}

/// A number that is not negative.
pub fn count(text: &str) -> Result<u32> {
    let number = integer(text.trim()).and_then(|number| number.try_into().ok());
    number.with_context(|| format!("`{text}` is not a whole number from 0 to {}", u32::MAX))
}

/// `X`, `X,Y` or `X,Y,Z`. Missing sides are 1.
pub fn extent(text: &str) -> Result<[u32; 3]> {
    let (mut extent, parts) = ([1; 3], text.split(',').map(count).collect::<Result<Vec<_>>>()?);
    extent.get_mut(..parts.len()).context("there are only three dimensions")?.copy_from_slice(&parts);
    Ok(extent)
}
