//! The core instructions that build composites, take them apart or combine their components.

use std::ops::Range;

use vkfp_ir::{Inst, Result, Type, spv};

use super::values::{Scalar, Scalars};
use super::{Selector, malformed, uncovered};
use crate::emit::{Int, Logic, Pair, Real, Truth, ZERO};
use crate::isa::Relation;

pub fn dot<'a>(a: impl IntoIterator<Item = Real<'a>>, b: impl IntoIterator<Item = Real<'a>>) -> Option<Real<'a>> {
    a.into_iter().zip(b).fold(None, |sum, (a, b)| Some(sum.map_or_else(|| a * b, |sum| a * b + sum)))
}

impl<'a> Selector<'a> {
    pub(super) fn composite(&mut self, op: spv::Op, inst: &Inst) -> Result<()> {
        use spv::Op::*;
        let (e, ty) = (self.e, self.result_type(inst)?);
        if matches!(op, CopyObject | CopyLogical | ExpectKHR) {
            let held = self.held(Self::value_operand(inst, 0)?)?;
            self.hold(inst.results[0], held);
            return Ok(());
        }
        let count = self.types.leaf_count(ty)?;
        let scalars: Option<Scalars> = match op {
            CompositeConstruct => {
                let parts: Vec<Scalars> = inst.values().map(|part| self.scalars(part)).collect::<Result<_>>()?;
                Some(parts.into_iter().flatten().collect())
            }
            CompositeConstructReplicateEXT => {
                Some(self.operand(inst, 0)?.iter().copied().cycle().take(count).collect())
            }
            CompositeExtract => self.operand(inst, 0)?.get(self.part_range(inst, 0)?).map(Scalars::from),
            CompositeInsert => {
                let (part, mut whole, range) =
                    (self.operand(inst, 0)?, self.operand(inst, 1)?, self.part_range(inst, 1)?);
                let place = whole.get_mut(range).filter(|place| place.len() == part.len());
                place.map(|place| place.copy_from_slice(&part)).map(|()| whole)
            }
            VectorShuffle => {
                let both = [self.operand(inst, 0)?, self.operand(inst, 1)?].concat();
                let pick = |index: u32| both.get(index as usize).or(both.first()).copied();
                inst.operands.iter().filter_map(|operand| operand.literal()).map(pick).collect()
            }
            VectorExtractDynamic => {
                let index = self.number(inst, 1)?[0];
                let candidates = self.operand(inst, 0)?.into_iter().zip(0..);
                let found =
                    candidates.reduce(|(found, _), (next, n)| (Scalar::select(e, e.equal(index, n), next, found), n));
                found.map(|(scalar, _)| [scalar].into())
            }
            VectorInsertDynamic => {
                let (vector, new, index) =
                    (self.operand(inst, 0)?, self.operand(inst, 1)?[0], self.number(inst, 2)?[0]);
                Some(
                    vector
                        .into_iter()
                        .zip(0..)
                        .map(|(old, n)| Scalar::select(e, e.equal(index, n), new, old))
                        .collect(),
                )
            }
            Transpose => {
                let (matrix, rows) = (self.operand(inst, 0)?, self.types.0.part_count(ty).unwrap_or(1) as usize);
                Some((0..rows).flat_map(|row| matrix.iter().copied().skip(row).step_by(rows)).collect())
            }
            Select => {
                let (conditions, then, otherwise) =
                    (self.operand(inst, 0)?, self.operand(inst, 1)?, self.operand(inst, 2)?);
                let choices = conditions.iter().cycle().zip(then.into_iter().zip(otherwise));
                Some(
                    choices
                        .map(|(condition, (then, otherwise))| Scalar::select(e, condition.truth(e), then, otherwise))
                        .collect(),
                )
            }
            Any | All => {
                let (logic, start) = if op == Any { (Logic::Or, false) } else { (Logic::And, true) };
                let truths = self.operand(inst, 0)?.into_iter().map(|scalar| scalar.truth(e));
                Some([truths.fold(Truth::Const(start), |all, truth| e.logic(logic, all, truth)).into()].into())
            }
            Bitcast => {
                let (from, to) = (self.bits_of(inst, 0)?, self.types.leaf(ty)?.bits);
                let numbers = self.numbers(inst, 0)?;
                Some(self.regroup(&numbers, from, to).into_iter().map(Scalar::from).collect())
            }
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => Some(self.extended(op, inst)?),
            _ => {
                let product = self.product(op, inst, ty)?;
                return self.give_reals(inst, product.ok_or_else(|| malformed(inst))?);
            }
        };
        self.give(inst, scalars.ok_or_else(|| malformed(inst))?)
    }

    /// The scalars that the literal indices after operand `n` name in it.
    fn part_range(&self, inst: &Inst, n: usize) -> Result<Range<usize>> {
        let (mut ty, mut start) = (self.type_of(Self::value_operand(inst, n)?), 0);
        for index in inst.operands[n + 1..].iter().filter_map(|operand| operand.literal()) {
            start += self.types.leaves_before(ty, index)?;
            ty = self.types.part(ty, index)?;
        }
        Ok(start..start + self.types.leaf_count(ty)?)
    }

    /// The same bits, as numbers of another width.
    pub(super) fn regroup(&self, numbers: &[Pair], from: u32, to: u32) -> Vec<Pair> {
        let e = self.e;
        if to < from {
            let part = |number: Pair, at: u32| e.field(number[at as usize / 32], at % 32, to, false).widen();
            return numbers
                .iter()
                .flat_map(|&number| (0..from).step_by(to as usize).map(move |at| part(number, at)))
                .collect();
        }
        let join = |parts: &[Pair]| {
            let mut whole = parts[0];
            for (part, at) in parts.iter().zip((0..).step_by(from as usize)).skip(1) {
                whole[at / 32] = e.int(Int::Or, e.int(Int::ShiftLeft, part[0], at as u32 % 32), whole[at / 32]);
            }
            whole
        };
        numbers.chunks((to / from) as usize).map(join).collect()
    }

    /// The low parts, and then the high parts or carries.
    fn extended(&mut self, op: spv::Op, inst: &Inst) -> Result<Scalars> {
        let (e, bits) = (self.e, self.bits_of(inst, 0)?);
        let below = |a, b| [e.truth_word(e.compare_ints(Relation::LT, bits, false, a, b)), ZERO];
        let halves = self.numbers(inst, 0)?.into_iter().zip(self.numbers(inst, 1)?).map(|(a, b)| {
            let apply = |op| e.arithmetic(op, bits, a, b);
            match op {
                spv::Op::IAddCarry => (apply(Int::Add), below(apply(Int::Add), a)),
                spv::Op::ISubBorrow => (apply(Int::Sub), below(a, b)),
                spv::Op::UMulExtended => (apply(Int::Mul), apply(Int::MulHighUnsigned)),
                _ => (apply(Int::Mul), apply(Int::MulHighSigned)),
            }
        });
        let (low, high): (Vec<_>, Vec<_>) = halves.unzip();
        Ok(low.into_iter().chain(high).map(Scalar::from).collect())
    }

    fn product(&mut self, op: spv::Op, inst: &Inst, ty: Type) -> Result<Option<Vec<Real<'a>>>> {
        use spv::Op::*;
        let (a, b, count) = (self.reals(inst, 0)?, self.reals(inst, 1)?, self.types.leaf_count(ty)?);
        // Every product is one of matrices, by column: `a` has `rows` rows, and `b` has as many as `a` has columns.
        let rows = match op {
            VectorTimesScalar | MatrixTimesScalar | OuterProduct => a.len(),
            Dot | VectorTimesMatrix => 1,
            MatrixTimesVector => count,
            MatrixTimesMatrix => self.types.leaf_count(self.types.part(ty, 0)?)?,
            _ => return Err(uncovered(op)),
        };
        let entry = |column: &[Real<'a>], row| dot(a.iter().copied().skip(row).step_by(rows), column.iter().copied());
        Ok(b.chunks((a.len() / rows).max(1)).flat_map(|column| (0..rows).map(move |row| entry(column, row))).collect())
    }
}
