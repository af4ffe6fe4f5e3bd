//! What each arithmetic instruction computes, as tables.
//!
//! An entry gives the opcode (two, if gfx11 and gfx12 differ), the name, the operands and the result. Operands called
//! `a`, `b` and `c` come from the instruction's source fields, in order. The other names are:
//!
//! - `d`: the destination's old value
//! - `k`: the literal, or the 16-bit immediate
//! - `flag`: SCC, or the lane's bit of a mask
//! - `exec`, `lane`, `clamp`: the mask, the lane's index, the clamp bit
//! - `when`: a comparison's condition, as bits for less, equal, greater and unordered
//!
//! A `bool` in the result goes to SCC, or to a lane mask.

pub mod atomic;
pub mod float;
mod integer;
pub mod scalar;
pub mod vector;

use std::marker::PhantomData;

use crate::Generation;

pub type Compute = fn([u64; 4]) -> (u64, bool);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Flag,
    B16,
    F16,
    B32,
    F32,
    B64,
    I64,
    F64,
}

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Self::Flag => 1,
            Self::B16 | Self::F16 => 16,
            Self::B32 | Self::F32 => 32,
            Self::B64 | Self::I64 | Self::F64 => 64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }
}

pub struct Op {
    pub codes: &'static [u32],
    pub name: &'static str,
    pub operands: &'static [(&'static str, Type)],
    pub result: Option<Type>,
    pub has_flag: bool,
    pub compute: Compute,
}

/// The opcode of an instruction that a generation lacks.
const NONE: u32 = u32::MAX;

pub fn find(table: &'static [Op], generation: Generation, code: u32) -> Option<&'static Op> {
    let index = usize::from(generation == Generation::Gfx12);
    table.iter().find(|op| op.codes[index.min(op.codes.len() - 1)] == code)
}

trait Operand {
    type Value;
    const TYPE: Type;
    fn unpack(bits: u64) -> Self::Value;
    fn pack(value: Self::Value) -> u64;
}

trait Outcome {
    type Value;
    const TYPE: Option<Type>;
    const HAS_FLAG: bool;
    fn finish(value: Self::Value) -> (u64, bool);
}

/// A 16-bit float. It is computed as an `f64` and rounded once.
struct Half;
/// A 16-bit float whose bits are only moved.
struct HalfBits;
/// A result that also sets SCC if it is not zero.
struct Tested<T>(PhantomData<T>);

macro_rules! operands {
    ($($name:ty: $value:ty, $type:ident, $unpack:expr, $pack:expr;)*) => {$(
        impl Operand for $name {
            type Value = $value;
            const TYPE: Type = Type::$type;
            fn unpack(bits: u64) -> $value { $unpack(bits) }
            fn pack(value: $value) -> u64 { $pack(value) }
        }
        impl Outcome for $name {
            type Value = $value;
            const TYPE: Option<Type> = if matches!(Type::$type, Type::Flag) { None } else { Some(Type::$type) };
            const HAS_FLAG: bool = matches!(Type::$type, Type::Flag);
            fn finish(value: $value) -> (u64, bool) {
                let bits = <Self as Operand>::pack(value);
                (bits, bits != 0)
            }
        }
    )*};
}

operands! {
    bool: bool, Flag, |bits| bits != 0, u64::from;
    u16: u16, B16, |bits| bits as u16, u64::from;
    i16: i16, B16, |bits| bits as i16, |value| u64::from(value as u16);
    u32: u32, B32, |bits| bits as u32, u64::from;
    i32: i32, B32, |bits| bits as i32, |value| u64::from(value as u32);
    u64: u64, B64, u64::from, u64::from;
    i64: i64, I64, |bits| bits as i64, |value| value as u64;
    f32: f32, F32, |bits| f32::from_bits(bits as u32), |value: f32| u64::from(value.to_bits());
    f64: f64, F64, f64::from_bits, f64::to_bits;
    Half: f64, F16, |bits| float::from_half(bits as u16), |value| u64::from(float::to_half(value));
    HalfBits: u16, F16, |bits| bits as u16, u64::from;
}

impl<T: Operand> Outcome for (T, bool) {
    type Value = (T::Value, bool);
    const TYPE: Option<Type> = Some(T::TYPE);
    const HAS_FLAG: bool = true;
    fn finish((value, flag): Self::Value) -> (u64, bool) {
        (T::pack(value), flag)
    }
}

impl<T: Operand> Outcome for Tested<T> {
    type Value = T::Value;
    const TYPE: Option<Type> = Some(T::TYPE);
    const HAS_FLAG: bool = true;
    fn finish(value: T::Value) -> (u64, bool) {
        let bits = T::pack(value);
        (bits, bits != 0)
    }
}

macro_rules! table {
    ($([$($code:expr),+] $name:ident($($operand:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {
        &[$(Op {
            codes: &[$($code),+],
            name: stringify!($name),
            operands: &[$((stringify!($operand), <$type as Operand>::TYPE)),*],
            result: <$result as Outcome>::TYPE,
            has_flag: <$result as Outcome>::HAS_FLAG,
            compute: |[$($operand,)* ..]| {
                $(let $operand = <$type as Operand>::unpack($operand);)*
                <$result as Outcome>::finish($body)
            },
        }),*]
    };
}
use table;

/// Whether `a` and `b` stand in one of the relations in `when`.
fn holds<T: PartialOrd>(a: T, b: T, when: u32) -> bool {
    when & a.partial_cmp(&b).map_or(8, |order| 1 << (order as i32 + 1)) != 0
}
