//! The core instructions that work on each component by itself.

use smallvec::SmallVec;
use vkfp_ir::{Inst, Result, spv};

use super::values::{Scalar, Scalars};
use super::{Selector, malformed, uncovered};
use crate::emit::{Emitter, Int, Logic, Pair, Real, Truth, ZERO, constant};
use crate::isa::Relation;

/// One component of each operand.
pub struct Component<'a> {
    pub e: &'a Emitter,
    operands: SmallVec<[(Scalar, u32); 4]>,
    /// The width of the result.
    pub bits: u32,
}

impl<'a> Component<'a> {
    fn operand(&self, n: usize) -> (Scalar, u32) {
        self.operands.get(n).copied().unwrap_or((ZERO.into(), 32))
    }

    pub fn bits_of(&self, n: usize) -> u32 {
        self.operand(n).1
    }

    pub fn int(&self, n: usize) -> Pair {
        self.operand(n).0.number(self.e)
    }

    /// The words of an integer.
    pub fn words(&self, n: usize) -> SmallVec<[crate::emit::Word; 2]> {
        self.int(n).into_iter().take(self.bits_of(n).div_ceil(32) as usize).collect()
    }

    pub fn real(&self, n: usize) -> Real<'a> {
        self.e.real(self.int(n), self.bits_of(n))
    }

    pub fn truth(&self, n: usize) -> Truth {
        self.operand(n).0.truth(self.e)
    }

    /// An operation at the width of the result.
    pub fn apply(&self, op: Int, a: Pair, b: Pair) -> Pair {
        self.e.arithmetic(op, self.bits, a, b)
    }
}

impl<'a> Selector<'a> {
    /// A scalar operand goes with every component. `compute` gives `None` for an instruction that it lacks.
    pub(super) fn each_component(
        &mut self,
        inst: &Inst,
        compute: impl Fn(&Component<'a>) -> Option<Scalar>,
    ) -> Result<()> {
        let ty = inst.result().map(|result| self.type_of(result)).ok_or_else(|| uncovered(inst.op))?;
        let operands =
            inst.values().map(|value| Ok((self.scalars(value)?, self.types.leaf(self.type_of(value))?.bits)));
        let operands: SmallVec<[(Scalars, u32); 3]> = operands.collect::<Result<_>>()?;
        let bits = self.types.leaf(ty)?.bits;
        let components = (0..self.types.leaf_count(ty)?).map(|n| {
            let pick = |(scalars, bits): &(Scalars, u32)| Some((*scalars.get(n).or(scalars.first())?, *bits));
            let operands = operands.iter().map(pick).collect::<Option<_>>().ok_or_else(|| malformed(inst))?;
            compute(&Component { e: self.e, operands, bits }).ok_or_else(|| uncovered(inst.op))
        });
        let components: Scalars = components.collect::<Result<_>>()?;
        self.give(inst, components)
    }

    pub(super) fn componentwise(&mut self, op: spv::Op, inst: &Inst) -> Result<()> {
        self.each_component(inst, |c| {
            let number = integer(op, c).or_else(|| float(op, c).map(|real| real.stored(c.bits)));
            number.map(Scalar::from).or_else(|| boolean(op, c).map(Scalar::from))
        })
    }
}

fn integer(op: spv::Op, c: &Component<'_>) -> Option<Pair> {
    use spv::Op::*;
    let (e, bits) = (c.e, c.bits);
    let binary = |op| c.apply(op, c.int(0), c.int(1));
    let divide = |signed| e.divide(c.int(0), c.int(1), bits, signed);
    Some(match op {
        IAdd => binary(Int::Add),
        ISub => binary(Int::Sub),
        IMul => binary(Int::Mul),
        BitwiseAnd => binary(Int::And),
        BitwiseOr => binary(Int::Or),
        BitwiseXor => binary(Int::Xor),
        ShiftLeftLogical => binary(Int::ShiftLeft),
        ShiftRightLogical => binary(Int::ShiftRight),
        ShiftRightArithmetic => binary(Int::ShiftRightSigned),
        SNegate => c.apply(Int::Sub, constant(0), c.int(0)),
        Not => c.apply(Int::Xor, c.int(0), constant(u64::MAX >> (64 - bits))),
        UDiv | SDiv => divide(op == SDiv)[0],
        UMod | SRem => divide(op == SRem)[1],
        SMod => {
            let remainder = divide(true)[1];
            let differs = e.sign_mask(c.apply(Int::Xor, remainder, c.int(1)), bits);
            let moved = c.apply(Int::Add, remainder, c.apply(Int::And, differs, c.int(1)));
            e.select_pair(e.compare_ints(Relation::EQ, bits, false, remainder, constant(0)), remainder, moved)
        }
        UConvert | SConvert | ConvertPtrToU | ConvertUToPtr => e.resize(c.int(0), c.bits_of(0), bits, op == SConvert),
        ConvertFToU | ConvertFToS => e.int_from_float(c.real(0), bits, op == ConvertFToS),
        BitCount => e.count_ones(&c.words(0)).widen(),
        BitReverse => e.reverse_bits(c.int(0), bits),
        BitFieldUExtract | BitFieldSExtract => {
            e.extract_bits(c.int(0), bits, c.int(1)[0], c.int(2)[0], op == BitFieldSExtract)
        }
        BitFieldInsert => e.insert_bits(c.int(0), c.int(1), bits, c.int(2)[0], c.int(3)[0]),
        _ => return None,
    })
}

fn float<'a>(op: spv::Op, c: &Component<'a>) -> Option<Real<'a>> {
    use spv::Op::*;
    Some(match op {
        FAdd => c.real(0) + c.real(1),
        FSub => c.real(0) - c.real(1),
        FMul => c.real(0) * c.real(1),
        FDiv => c.real(0) / c.real(1),
        FRem => c.real(0) - c.real(1) * (c.real(0) / c.real(1)).trunc(),
        FMod => c.real(0) - c.real(1) * (c.real(0) / c.real(1)).floor(),
        FNegate => -c.real(0),
        FmaKHR => c.real(0).mul_add(c.real(1), c.real(2)),
        FConvert => c.real(0),
        ConvertUToF | ConvertSToF => c.e.float_from_int(c.int(0), c.bits_of(0), op == ConvertSToF, c.bits == 64),
        QuantizeToF16 => {
            let half = c.e.real(c.real(0).stored(16), 16);
            half.constant(0.0).with_sign_of(half).only_if(half.abs().is(Relation::LT, 2f64.powi(-14)), half)
        }
        _ => return None,
    })
}

fn boolean(op: spv::Op, c: &Component<'_>) -> Option<Truth> {
    use spv::Op::*;
    let e = c.e;
    let ints = |relation, signed| e.compare_ints(relation, c.bits_of(0), signed, c.int(0), c.int(1));
    let (ordered, unordered) = (Relation::LE | Relation::GT, Relation::UNORDERED);
    let from = |first: spv::Op| (op as usize).checked_sub(first as usize);
    Some(match op {
        LogicalAnd => e.logic(Logic::And, c.truth(0), c.truth(1)),
        LogicalOr => e.logic(Logic::Or, c.truth(0), c.truth(1)),
        LogicalNotEqual => e.logic(Logic::Xor, c.truth(0), c.truth(1)),
        LogicalEqual => e.logic(Logic::Xor, c.truth(0), e.not(c.truth(1))),
        LogicalNot => e.not(c.truth(0)),
        IEqual | PtrEqual => ints(Relation::EQ, false),
        INotEqual | PtrNotEqual => ints(Relation::NE, false),
        IsNan => c.real(0).is(unordered, c.real(0)),
        IsInf => c.real(0).abs().is(Relation::EQ, f64::INFINITY),
        IsFinite => c.real(0).abs().is(Relation::LT, f64::INFINITY),
        Ordered | Unordered => c.real(0).is(if op == Ordered { ordered } else { unordered }, c.real(1)),
        // Each relation has two opcodes: unsigned and signed, or ordered and unordered.
        _ if from(FOrdEqual).is_some() => {
            let relations = [Relation::EQ, Relation::NE, Relation::LT, Relation::GT, Relation::LE, Relation::GE];
            let (index, relation) = from(FOrdEqual).and_then(|index| Some((index, *relations.get(index / 2)?)))?;
            c.real(0).is(if index % 2 == 1 { relation | unordered } else { relation }, c.real(1))
        }
        _ => {
            let index = from(UGreaterThan)?;
            ints([Relation::GT, Relation::GE, Relation::LT, Relation::LE][index / 2], index % 2 == 1)
        }
    })
}
