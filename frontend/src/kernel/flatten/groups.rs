//! Flattens the functions of subgroups, which Vulkan has too, and those of workgroups, which go through local memory.

use vkfp_ir::spv::{self, BuiltIn, GlslStd450Op as Glsl, GroupOperation, MemorySemantics, Op::*, Scope, StorageClass};
use vkfp_ir::{Decoration, Meta, Op, Operand, Type, Value};

use super::super::expand::Parts;
use super::super::expr::{Code, Expr};
use super::super::flat::{self, Access};
use super::super::refusal::Lowered;
use super::{Flattener, Site, floats, integers};

/// The invocations that share their values at one time.
const BATCH: u64 = 64;

impl Flattener<'_> {
    pub(super) fn group<'e>(&mut self, site: Site<'_, 'e>, op: spv::Op) -> Lowered<Parts<'e>> {
        let (code, scope) = (site.code, site.scalar(0)?.known());
        match op {
            GroupAsyncCopy => self.copy_together(site),
            GroupWaitEvents => {
                barrier(code, MemorySemantics::UNIFORM_MEMORY);
                Ok(Vec::new())
            }
            _ if scope == Some(Scope::Subgroup as u64) => in_subgroup(site, op),
            GroupBroadcast => {
                let [width, height] = [0, 1].map(|axis| builtin(code, BuiltIn::WorkgroupSize, axis));
                let sides = site.parts(2)?.iter().zip([code.u32(1), width, width * height]);
                let source = sides.map(|(id, stride)| id.resize(32) * stride).reduce(|sum, term| sum + term);
                let source = source.ok_or_else(|| site.malformed())?;
                Ok(site
                    .parts(1)?
                    .iter()
                    .map(|&own| self.fold(own, own, |kept, lane, it| kept.unless(lane.equals(source), it)))
                    .collect())
            }
            GroupAll | GroupAny => {
                let vote = site.scalar(1)?.select(code.u32(1), 0);
                Ok(vec![
                    self.fold(vote, vote, |all, _, it| if op == GroupAll { all & it } else { all | it }).differs(0),
                ])
            }
            GroupIAdd | GroupFAdd | GroupFMin | GroupUMin | GroupSMin | GroupFMax | GroupUMax | GroupSMax => {
                let own_lane = builtin(code, BuiltIn::LocalInvocationIndex, 0);
                let end = match site.literals().first().and_then(|&kind| GroupOperation::from_u32(kind)) {
                    Some(GroupOperation::InclusiveScan) => own_lane + 1,
                    Some(GroupOperation::ExclusiveScan) => own_lane,
                    _ => own_lane.with(u64::MAX),
                };
                let step = |total: Expr<'e>, lane: Expr<'e>, it| total.unless(lane.lt(end), combine(op, total, it));
                Ok(site
                    .rounded(site.numbers(1)?.into_iter().map(|own| self.fold(own, identity(op, own), step)).collect()))
            }
            _ => site.unsupported(),
        }
    }

    /// Shows each invocation the value of every one, in the order of their lanes.
    fn fold<'e>(
        &mut self,
        own: Expr<'e>,
        start: Expr<'e>,
        step: impl FnOnce(Expr<'e>, Expr<'e>, Expr<'e>) -> Expr<'e>,
    ) -> Expr<'e> {
        let code = own.code;
        let scratch = *self.scratch.get_or_insert_with(|| {
            code.globals(|globals| {
                let ty = globals.array_type(Type::U32, 2 * BATCH as u32);
                globals.variable(StorageClass::Workgroup, ty, None, Meta::default())
            })
        });
        let (size, own_lane, lanes) =
            (own.width().div_ceil(8), builtin(code, BuiltIn::LocalInvocationIndex, 0), lane_count(code));
        let access = Access::new(StorageClass::Workgroup, size, 8);
        let slot = |lane: Expr<'e>| flat::offset(flat::address_of(code.of(scratch)), (lane % BATCH).resize(64) * 8);
        let [total, _] = code.repeat_while(
            [start, code.u32(0)],
            |[_, first]| first.lt(lanes),
            |[total, first]| {
                let share = || {
                    access.store(slot(own_lane), own);
                    Vec::new()
                };
                (own_lane - first).lt(BATCH).branch(share, Vec::new);
                barrier(code, MemorySemantics::empty());
                let end = integers::min(first + BATCH, lanes, false);
                let next =
                    |[total, lane]: [Expr<'e>; 2]| [step(total, lane, access.load(own.ty(), slot(lane))), lane + 1];
                let state = code.repeat_while([total, first], |[_, lane]| lane.lt(end), next);
                barrier(code, MemorySemantics::empty());
                state
            },
        );
        total
    }

    /// The invocations take turns with the elements. The copy is complete after the barrier of the wait.
    fn copy_together<'e>(&mut self, site: Site<'_, 'e>) -> Lowered<Parts<'e>> {
        let (code, pointer) = (site.code, site.operand_type(1));
        let element = code.globals(|globals| globals.pointee(pointer)).ok_or_else(|| site.malformed())?;
        let (size, count, stride) = (self.size(code, element)?, site.scalar(3)?.resize(32), site.scalar(4)?.resize(64));
        let (ends, lanes) = ([site.scalar(1)?, site.scalar(2)?], lane_count(code));
        code.repeat_while(
            [builtin(code, BuiltIn::LocalInvocationIndex, 0)],
            |[n]| n.lt(count),
            |[n]| {
                let [to, from] = [0, 1].map(|side| {
                    let index = if site.class(1 + side) == StorageClass::Workgroup {
                        n.resize(64)
                    } else {
                        n.resize(64) * stride
                    };
                    flat::offset(ends[side], index * u64::from(size))
                });
                let accesses = [1, 2].map(|n| Access::new(site.class(n), 1, size).word());
                code.effect(CopyMemorySized, &[to, from, code.u64(size.into())], &accesses);
                [n + lanes]
            },
        );
        Ok(vec![code.u64(0)])
    }
}

fn barrier(code: Code<'_>, also: MemorySemantics) {
    let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY | also;
    code.effect(
        ControlBarrier,
        &[Scope::Workgroup as u32, Scope::Workgroup as u32, semantics.bits()].map(|it| code.u32(it)),
        &[],
    );
}

/// Reads a built-in as a kernel would.
fn builtin(code: Code<'_>, builtin: BuiltIn, axis: u64) -> Expr<'_> {
    let meta = Meta::decorated([Decoration::new(spv::Decoration::BuiltIn, &[builtin as u32])]);
    let variable = code.globals(|globals| globals.variable(StorageClass::Input, Type::U32, None, meta));
    Access::new(StorageClass::Input, 4, 4).load(Type::U32, flat::offset(flat::address_of(code.of(variable)), 4 * axis))
}

fn lane_count(code: Code<'_>) -> Expr<'_> {
    let [x, y, z] = [0, 1, 2].map(|axis| builtin(code, BuiltIn::WorkgroupSize, axis));
    x * y * z
}

fn identity(op: spv::Op, like: Expr<'_>) -> Expr<'_> {
    let (least, greatest) = integers::range(like.width(), matches!(op, GroupSMin | GroupSMax));
    match op {
        GroupFMin => like.with(f64::INFINITY),
        GroupFMax => like.with(f64::NEG_INFINITY),
        GroupUMin | GroupSMin => like.with(greatest),
        _ => like.with(least),
    }
}

fn combine<'e>(op: spv::Op, x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    match op {
        GroupFMin => x.binary(Op::Glsl(Glsl::NMin), y),
        GroupFMax => x.binary(Op::Glsl(Glsl::NMax), y),
        GroupUMin | GroupSMin => integers::min(x, y, op == GroupSMin),
        GroupUMax | GroupSMax => integers::max(x, y, op == GroupSMax),
        GroupFAdd => floats::exact(x + y),
        _ => x + y,
    }
}

/// Each instruction works on 32-bit values, so that none needs `shaderSubgroupExtendedTypes`.
fn in_subgroup<'e>(site: Site<'_, 'e>, op: spv::Op) -> Lowered<Parts<'e>> {
    let code = site.code;
    let op = match op {
        GroupAll => GroupNonUniformAll,
        GroupAny => GroupNonUniformAny,
        // Before SPIR-V 1.5, a broadcast needs a constant lane.
        GroupBroadcast | GroupNonUniformBroadcast => GroupNonUniformShuffle,
        GroupIAdd => GroupNonUniformIAdd,
        GroupFAdd => GroupNonUniformFAdd,
        GroupFMin => GroupNonUniformFMin,
        GroupUMin => GroupNonUniformUMin,
        GroupSMin => GroupNonUniformSMin,
        GroupFMax => GroupNonUniformFMax,
        GroupUMax => GroupNonUniformUMax,
        GroupSMax => GroupNonUniformSMax,
        _ => op,
    };
    let rest =
        (2..site.operands.len()).map(|n| Ok(site.scalar(n)?.resize(32).value)).collect::<Lowered<Vec<Value>>>()?;
    let emit = |ty: Type, value: Option<Expr<'e>>| {
        let head = [code.u32(Scope::Subgroup as u32).value.into()]
            .into_iter()
            .chain(site.literals().into_iter().map(Operand::Literal));
        let operands = head.chain(value.map(|it| it.value).into_iter().chain(rest.iter().copied()).map(Operand::Value));
        code.of(code.builder(|b| b.inst(op, ty, operands)))
    };
    let words = |part: Expr<'e>| match part.width() {
        64 => part.halves().to_vec(),
        8 | 16 => vec![part.resize(32)],
        _ => vec![part],
    };
    let &result = site.results.first().ok_or_else(|| site.malformed())?;
    Ok(match op {
        GroupNonUniformElect => vec![emit(result, None)],
        GroupNonUniformBallot => {
            let ballot = emit(code.globals(|globals| globals.vector_type(Type::U32, 4)), Some(site.scalar(1)?));
            (0..4).map(|n| ballot.extract(n)).collect()
        }
        GroupNonUniformInverseBallot
        | GroupNonUniformBallotBitExtract
        | GroupNonUniformBallotBitCount
        | GroupNonUniformBallotFindLSB
        | GroupNonUniformBallotFindMSB => vec![emit(result, Some(code.words(site.parts(1)?)))],
        GroupNonUniformAllEqual => {
            let equal = site.parts(1)?.iter().flat_map(|&part| words(part)).map(|word| emit(result, Some(word)));
            equal.reduce(|all, it| all & it).into_iter().collect()
        }
        GroupNonUniformBroadcastFirst
        | GroupNonUniformShuffle
        | GroupNonUniformShuffleXor
        | GroupNonUniformShuffleUp
        | GroupNonUniformShuffleDown => {
            let moved = |&part: &Expr<'e>| match words(part)
                .into_iter()
                .map(|word| emit(word.ty(), Some(word)))
                .collect::<Parts<'e>>()[..]
            {
                [low, high] => code.words(&[low, high]).bitcast(part.ty()),
                ref whole => whole[0].convert(UConvert, part.ty()),
            };
            site.parts(1)?.iter().map(moved).collect()
        }
        _ if site.parts(1)?.iter().any(|part| !matches!(part.width(), 1 | 32)) => {
            return Err(format!("Op{op:?} is supported on 32-bit numbers only"));
        }
        _ => site.parts(1)?.iter().map(|&part| emit(part.ty(), Some(part))).collect(),
    })
}
