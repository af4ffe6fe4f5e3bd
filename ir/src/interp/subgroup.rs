//! Operations across the active lanes of a subgroup.

use super::control::Subgroup;
use super::value::{Datum, UNDEFINED};
use super::{Lanes, each, unsupported};
use crate::eval::{self, Scalar};
use crate::{Inst, Op, Result, Type, Value, spv};

pub fn is_subgroup_operation(op: spv::Op) -> bool {
    use spv::Op::*;
    (GroupNonUniformElect as u32..=GroupNonUniformQuadSwap as u32).contains(&(op as u32))
        || (SubgroupBallotKHR as u32..=SubgroupFirstInvocationKHR as u32).contains(&(op as u32))
        || (SubgroupAllKHR as u32..=SubgroupReadInvocationKHR as u32).contains(&(op as u32))
}

pub fn ballot(lanes: Lanes) -> Datum {
    [lanes & 0xffff_ffff, lanes >> 32, 0, 0].into_iter().collect()
}

/// The operation that combines two lanes' values, and its identity.
fn reduction(op: spv::Op, width: u32) -> Option<(Op, u64)> {
    use spv::GlslStd450Op as Glsl;
    use spv::Op::*;
    let (float, sign) = (|number| Scalar::from_float(number, width).bits, 1 << (width - 1));
    Some(match op {
        GroupNonUniformIAdd => (IAdd.into(), 0),
        GroupNonUniformFAdd => (FAdd.into(), 0),
        GroupNonUniformIMul => (IMul.into(), 1),
        GroupNonUniformFMul => (FMul.into(), float(1.0)),
        GroupNonUniformSMin => (Op::Glsl(Glsl::SMin), sign - 1),
        GroupNonUniformUMin => (Op::Glsl(Glsl::UMin), u64::MAX),
        GroupNonUniformFMin => (Op::Glsl(Glsl::FMin), float(f64::INFINITY)),
        GroupNonUniformSMax => (Op::Glsl(Glsl::SMax), sign),
        GroupNonUniformUMax => (Op::Glsl(Glsl::UMax), 0),
        GroupNonUniformFMax => (Op::Glsl(Glsl::FMax), float(f64::NEG_INFINITY)),
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => (BitwiseAnd.into(), u64::MAX),
        GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => (BitwiseOr.into(), 0),
        GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => (BitwiseXor.into(), 0),
        _ => return None,
    })
}

/// One instruction, as one lane sees it.
struct Lane<'a> {
    subgroup: &'a Subgroup<'a>,
    inst: &'a Inst,
    /// The operands, without the scope.
    values: &'a [Value],
    result: Type,
    active: Lanes,
    lane: usize,
}

impl Subgroup<'_> {
    pub fn subgroup_operation(&mut self, op: spv::Op, inst: &Inst, active: Lanes) -> Result<()> {
        let has_scope = (op as u32) < spv::Op::SubgroupBallotKHR as u32 || op == spv::Op::GroupNonUniformRotateKHR;
        let values: Vec<Value> = inst.values().skip(has_scope.into()).collect();
        let Some(result) = inst.result() else { return Ok(()) };
        for lane in each(active) {
            let view = Lane { subgroup: self, inst, values: &values, result: self.type_of(result), active, lane };
            let datum = view.evaluate(op)?;
            self.set(result, lane, datum);
        }
        Ok(())
    }
}

impl Lane<'_> {
    fn operand(&self, n: usize, lane: usize) -> Datum {
        self.values.get(n).map_or(UNDEFINED.into(), |&value| self.subgroup.get(value, lane))
    }

    fn size(&self) -> u64 {
        self.subgroup.program.dispatch.subgroup_size.into()
    }

    /// The first operand in another lane, which must be active.
    fn read(&self, lane: u64) -> Result<Datum> {
        if lane < 64 && self.active >> lane & 1 != 0 {
            return Ok(self.operand(0, lane as usize));
        }
        self.subgroup.program.layouts.filled(self.result, UNDEFINED)
    }

    /// The active lanes in which the first operand is true.
    fn votes(&self) -> Lanes {
        each(self.active).map(|lane| (self.operand(0, lane).bits() & 1) << lane).sum()
    }

    /// The first operand, as the result of a ballot.
    fn mask(&self) -> Lanes {
        let words = self.operand(0, self.lane);
        (words.part(0).bits() | words.part(1).bits() << 32) & Lanes::MAX >> (64 - self.size())
    }

    /// The lanes that the group operation covers for this one.
    fn span(&self) -> Result<Lanes> {
        use spv::GroupOperation::*;
        let cluster = self.operand(1, self.lane).bits().clamp(1, 64);
        Ok(match self.inst.literal(1).and_then(spv::GroupOperation::from_u32) {
            Some(Reduce) => Lanes::MAX,
            Some(InclusiveScan) => Lanes::MAX >> (63 - self.lane),
            Some(ExclusiveScan) => (1 << self.lane) - 1,
            Some(ClusteredReduce) => Lanes::MAX >> (64 - cluster) << (self.lane as u64 / cluster * cluster),
            other => return Err(unsupported(other)),
        })
    }

    fn evaluate(&self, op: spv::Op) -> Result<Datum> {
        use spv::Op::*;
        let (lane, first) = (self.lane as u64, self.active.trailing_zeros() as usize);
        let second = self.operand(1, self.lane).bits();
        Ok(match op {
            GroupNonUniformElect => (self.lane == first).into(),
            GroupNonUniformAll | SubgroupAllKHR => (self.votes() == self.active).into(),
            GroupNonUniformAny | SubgroupAnyKHR => (self.votes() != 0).into(),
            GroupNonUniformAllEqual | SubgroupAllEqualKHR => {
                each(self.active).all(|other| self.operand(0, other) == self.operand(0, first)).into()
            }
            GroupNonUniformBallot | SubgroupBallotKHR => ballot(self.votes()),
            GroupNonUniformInverseBallot => (self.mask() >> lane & 1).into(),
            GroupNonUniformBallotBitExtract => (second < 64 && self.mask() >> second & 1 != 0).into(),
            GroupNonUniformBallotBitCount => u64::from((self.mask() & self.span()?).count_ones()).into(),
            GroupNonUniformBallotFindLSB => u64::from(self.mask().trailing_zeros()).into(),
            GroupNonUniformBallotFindMSB => u64::from(self.mask().checked_ilog2().unwrap_or(u32::MAX)).into(),
            GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => self.operand(0, first),
            GroupNonUniformBroadcast | GroupNonUniformShuffle | SubgroupReadInvocationKHR => self.read(second)?,
            GroupNonUniformShuffleXor => self.read(lane ^ second)?,
            GroupNonUniformShuffleUp => self.read(lane.wrapping_sub(second))?,
            GroupNonUniformShuffleDown => self.read(lane.wrapping_add(second))?,
            GroupNonUniformQuadBroadcast => self.read((lane & !3).wrapping_add(second))?,
            GroupNonUniformQuadSwap => self.read(lane ^ second.wrapping_add(1))?,
            GroupNonUniformRotateKHR => {
                let cluster = self.operand(2, self.lane).bits().clamp(1, self.size());
                self.read(lane / cluster * cluster + lane.wrapping_add(second) % cluster)?
            }
            _ => self.reduce(op)?,
        })
    }

    fn reduce(&self, op: spv::Op) -> Result<Datum> {
        let layout = &self.subgroup.program.layouts[self.result];
        let width = layout.width.max(1);
        let (combine, identity) = reduction(op, width).ok_or_else(|| unsupported(op))?;
        let lanes = each(self.active & self.span()?);
        Ok(Datum::vector((0..self.operand(0, self.lane).parts().len() as u64).map(|element| {
            lanes.clone().fold(Scalar::new(identity, width).bits, |sum, lane| {
                let pair = [sum, self.operand(0, lane).part(element).bits()].map(|bits| Scalar::new(bits, width));
                eval::scalar(combine, width, &pair).unwrap_or(sum)
            })
        })))
    }
}
