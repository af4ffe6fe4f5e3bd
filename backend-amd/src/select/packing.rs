//! The pack and unpack instructions of GLSL.std.450.

use vkfp_ir::spv::GlslStd450Op::{self, *};
use vkfp_ir::{Inst, Result};

use super::Selector;
use crate::emit::{Pair, Real};

impl<'a> Selector<'a> {
    pub(super) fn packing(&mut self, op: GlslStd450Op, inst: &Inst) -> Result<()> {
        let e = self.e;
        let bits = if matches!(op, PackSnorm4x8 | PackUnorm4x8 | UnpackSnorm4x8 | UnpackUnorm4x8) { 8 } else { 16 };
        let signed = matches!(op, PackSnorm4x8 | PackSnorm2x16 | UnpackSnorm4x8 | UnpackSnorm2x16);
        let (lowest, scale) = (if signed { -1.0 } else { 0.0 }, f64::from((1u32 << (bits - u32::from(signed))) - 1));
        let numbers = self.numbers(inst, 0)?;
        let pack = |x: Real<'a>| match op {
            PackHalf2x16 => x.stored(16),
            _ => e.int_from_float((x.max(lowest).min(1.0) * scale).round_even(), bits, signed),
        };
        let unpack = |field: Pair| match op {
            UnpackHalf2x16 => e.real(field, 16).bits,
            _ if signed => (e.float_from_int(field, bits, true, false) / scale).max(lowest).bits,
            _ => (e.float_from_int(field, bits, false, false) / scale).bits,
        };
        let result = match op {
            PackDouble2x32 => self.regroup(&numbers, 32, 64),
            UnpackDouble2x32 => self.regroup(&numbers, 64, 32),
            PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => {
                self.regroup(&numbers.iter().map(|number| pack(e.single(number[0]))).collect::<Vec<_>>(), bits, 32)
            }
            _ => self.regroup(&numbers, 32, bits).into_iter().map(unpack).collect(),
        };
        self.give(inst, result)
    }
}
