//! Scalar arithmetic on bit patterns. Cases keep floats at values that every width holds exactly.

use super::{Operator, Type};

fn truncate(ty: &Type, bits: u64) -> u64 {
    bits & (u64::MAX >> (64 - ty.bits().unwrap_or(64)))
}

fn sign_extend(width: u32, bits: u64) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// What turns a half's bits, moved to a float's place, into that float.
const HALF_SCALE: f32 = (1u128 << 112) as f32;

fn decode(width: u32, bits: u64) -> f64 {
    let word = bits as u32;
    match width {
        16 => f64::from(f32::from_bits((word & 0x8000) << 16 | (word & 0x7fff) << 13) * HALF_SCALE),
        32 => f64::from(f32::from_bits(word)),
        _ => f64::from_bits(bits),
    }
}

pub fn encode(width: u32, number: f64) -> u64 {
    let bits = match width {
        16 => {
            let word = (number as f32 / HALF_SCALE).to_bits();
            u64::from(word >> 16 & 0x8000 | word >> 13 & 0x7fff)
        }
        32 => u64::from((number as f32).to_bits()),
        _ => number.to_bits(),
    };
    assert!(decode(width, bits) == number, "{number} would be rounded to {width} bits");
    bits
}

pub fn convert(from: &Type, to: &Type, bits: u64) -> u64 {
    match (from, to) {
        (&Type::Float(from), &Type::Float(to)) => encode(to, decode(from, bits)),
        (&Type::Float(from), _) => truncate(to, decode(from, bits) as i64 as u64),
        (&Type::Signed(from), &Type::Float(to)) => encode(to, sign_extend(from, bits) as f64),
        (&Type::Signed(from), _) => truncate(to, sign_extend(from, bits) as u64),
        (_, &Type::Float(to)) => encode(to, bits as f64),
        _ => truncate(to, bits),
    }
}

/// `ty` is the type of the operands.
pub fn binary(operator: Operator, ty: &Type, a: u64, b: u64) -> u64 {
    if let Type::Float(width) = *ty {
        let (a, b) = (decode(width, a), decode(width, b));
        return match operator {
            Operator::Add => encode(width, a + b),
            Operator::Subtract => encode(width, a - b),
            Operator::Multiply => encode(width, a * b),
            _ => panic!("floats have no {operator:?}"),
        };
    }
    let bits = match operator {
        Operator::Add => a.wrapping_add(b),
        Operator::Subtract => a.wrapping_sub(b),
        Operator::Multiply => a.wrapping_mul(b),
        Operator::Divide => a / b,
        Operator::Remainder => a % b,
        Operator::And => a & b,
        Operator::Or => a | b,
        Operator::Xor => a ^ b,
        Operator::ShiftLeft | Operator::ShiftRight if ty.bits() <= Some(b as u32) => panic!("a shift by {b}"),
        Operator::ShiftLeft => a << b,
        Operator::ShiftRight => a >> b,
        Operator::Equal => (a == b).into(),
        Operator::NotEqual => (a != b).into(),
        Operator::Less => (a < b).into(),
        Operator::Greater => (a > b).into(),
    };
    truncate(ty, bits)
}
