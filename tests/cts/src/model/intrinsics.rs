//! The built-in functions: subgroup operations, derivatives, discards and images.

use rspirv::spirv::Op;

use super::machine::{Machine, Mask, Values, each, lanes, those};
use super::value::Value;
use crate::language::{Handle, Operator, Type, numbers};
use crate::stage::FRAME_SIDE;

/// Set in the number of a combined image whose sampler clamps.
const CLAMPS: u64 = 1 << 32;

impl Machine<'_> {
    pub(super) fn intrinsic(&mut self, op: Op, operands: &[Values], mask: Mask) -> Values {
        match op {
            Op::Kill | Op::TerminateInvocation => self.alive &= !mask,
            Op::DemoteToHelperInvocation => self.demoted |= mask,
            // Lockstep has already done a barrier's work.
            Op::ControlBarrier => assert_eq!(mask, self.alive, "the case has a barrier that only some lanes reach"),
            _ => return each(mask, |lane| self.result(op, operands, mask, lane)),
        }
        each(0, |_| Value::Undefined)
    }

    fn result(&self, op: Op, operands: &[Values], mask: Mask, lane: usize) -> Value {
        let operand = |index: usize| &operands[index][lane];
        let bits_of = |lane: usize| operands[0][lane].bits();
        let peers = || lanes(those(mask, |other| self.seat(other).subgroup == self.seat(lane).subgroup));
        let leader = || peers().min_by_key(|&peer| self.seat(peer).lane).unwrap_or(lane);
        let derivative = |step: usize| {
            let (low, high) = (lane & !step, lane | step);
            assert!(mask >> low & mask >> high & 1 == 1, "the case takes a derivative in a divergent quad");
            numbers::binary(Operator::Subtract, &Type::F32, bits_of(high), bits_of(low))
        };
        Value::Bits(match op {
            Op::GroupNonUniformBallot => {
                let voters = peers().filter(|&peer| bits_of(peer) != 0);
                let ballot = voters.fold(0u128, |ballot, peer| ballot | 1 << self.seat(peer).lane);
                return (0..4).map(|word| Value::Bits(u64::from((ballot >> (32 * word)) as u32))).collect();
            }
            Op::GroupNonUniformBroadcastFirst => bits_of(leader()),
            Op::GroupNonUniformIAdd => u64::from(peers().map(bits_of).sum::<u64>() as u32),
            Op::GroupNonUniformUMax => peers().map(bits_of).max().unwrap_or(0),
            Op::GroupNonUniformElect => (leader() == lane).into(),
            Op::GroupNonUniformAll => peers().all(|peer| bits_of(peer) != 0).into(),
            Op::DPdxFine => derivative(1),
            Op::DPdyFine => derivative(FRAME_SIDE as usize),
            Op::IsHelperInvocationEXT => self.demoted >> lane & 1,
            Op::AtomicIAdd => {
                let old = operand(0).load().bits();
                let added = if self.demoted >> lane & 1 == 1 { 0 } else { operand(1).bits() };
                operand(0).store(Value::Bits(numbers::binary(Operator::Add, &Type::U32, old, added)));
                old
            }
            Op::SampledImage => operand(0).bits() | (operand(1).bits() * CLAMPS),
            Op::ImageSampleExplicitLod | Op::ImageSampleImplicitLod => {
                let (image, side) = (operand(0).bits(), Handle::IMAGE_SIDE);
                return texel(image, operand(1), |coordinate| {
                    let at = (f32::from_bits(coordinate) * side as f32) as u32;
                    if image & CLAMPS == 0 { at % side } else { at.min(side - 1) }
                });
            }
            Op::ImageRead => return texel(operand(0).bits(), operand(1), |coordinate| coordinate),
            Op::PtrCastToGeneric => return operand(0).clone(),
            Op::InBoundsPtrAccessChain => return operand(0).offset(operand(1).bits()),
            _ => panic!("{op:?} belongs in a stage's entry point, which the model does not run"),
        })
    }
}

fn texel(image: u64, coordinates: &Value, to_index: impl Fn(u32) -> u32) -> Value {
    let [x, y] = [0, 1].map(|axis| to_index(coordinates.parts()[axis].bits() as u32));
    [Handle::texel(image as u32, x, y).into(), 0, 0, 1].into_iter().map(Value::Bits).collect()
}
