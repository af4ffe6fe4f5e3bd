//! Flattens the instructions that build, take apart and reinterpret vectors and structs.

use std::ops::Range;

use vkfp_ir::Type;
use vkfp_ir::spv::{self, Op::*};

use super::super::bits::{self, Placed};
use super::super::expand::Parts;
use super::super::expr::Expr;
use super::super::refusal::Lowered;
use super::{Flattener, Site};

impl Flattener<'_> {
    pub(super) fn composite<'e>(&mut self, site: Site<'_, 'e>, op: spv::Op) -> Lowered<Parts<'e>> {
        Ok(match op {
            CompositeConstruct => site.operands.concat(),
            CompositeExtract => {
                let range = self.range(site, site.operand_type(0))?;
                site.parts(0)?.get(range).ok_or_else(|| site.malformed())?.to_vec()
            }
            CompositeInsert => {
                let (range, mut whole) = (self.range(site, site.operand_type(1))?, site.parts(1)?.to_vec());
                whole.get(range.clone()).ok_or_else(|| site.malformed())?;
                whole.splice(range, site.parts(0)?.iter().copied());
                whole
            }
            VectorShuffle => {
                let all = site.operands.concat();
                let pick = |(index, &ty): (u32, &Type)| all.get(index as usize).copied().unwrap_or(site.code.undef(ty));
                site.literals().into_iter().zip(site.results).map(pick).collect()
            }
            VectorExtractDynamic => vec![pick(site.parts(0)?, site.scalar(1)?).ok_or_else(|| site.malformed())?],
            _ => {
                let (new, index) = (site.scalar(1)?, site.scalar(2)?);
                (0..).zip(site.parts(0)?).map(|(n, old)| old.unless(index.equals(n), new)).collect()
            }
        })
    }

    /// The scalars that the instruction's literal indices name within a `ty`.
    fn range(&mut self, site: Site<'_, '_>, mut ty: Type) -> Lowered<Range<usize>> {
        let (whole, mut start) = (self.scalars(site.code, ty)?, 0u64);
        for index in site.literals() {
            let part = site.code.globals(|globals| self.constants.layout.part(globals, ty, index.into()));
            let (part, offset) = part.map_err(|error| error.cause)?;
            (ty, start) = (part, start.saturating_add(offset));
        }
        let first = whole.offsets.partition_point(|&offset| u64::from(offset) < start);
        Ok(first..first + self.scalars(site.code, ty)?.types.len())
    }
}

/// The part at a dynamic index.
pub fn pick<'e>(parts: &[Expr<'e>], index: Expr<'e>) -> Option<Expr<'e>> {
    let (&first, rest) = parts.split_first()?;
    Some((1..).zip(rest).fold(first, |picked, (n, &part)| picked.unless(index.equals(n), part)))
}

pub fn select<'e>(site: Site<'_, 'e>) -> Lowered<Parts<'e>> {
    let arms = site.parts(1)?.iter().zip(site.parts(2)?);
    Ok(site
        .parts(0)?
        .iter()
        .cycle()
        .zip(arms)
        .map(|(condition, (&then, &otherwise))| condition.select(then, otherwise))
        .collect())
}

pub fn bitcast<'e>(site: Site<'_, 'e>) -> Lowered<Parts<'e>> {
    let (code, from) = (site.code, site.parts(0)?);
    let (Some(first), Some(&to)) = (from.first(), site.results.first()) else { return Err(site.malformed()) };
    let (from_width, to_width) = (first.width(), code.width(to));
    if from_width == to_width {
        // A vector of three may stand for one of four.
        return Ok((0..site.results.len())
            .map(|n| from.get(n).map_or(code.undef(to), |part| part.bitcast(to)))
            .collect());
    }
    if first.ty() == Type::BOOL {
        let bit = |(n, part): (u32, &Expr<'e>)| part.select(code.constant(to, 1u64.wrapping_shl(n)), 0);
        return Ok((0..).zip(from).map(bit).reduce(|sum, bit| sum | bit).into_iter().collect());
    }
    if [from_width, to_width].iter().any(|width| ![8, 16, 32, 64].contains(width)) {
        return Err(site.malformed());
    }
    let size = from_width / 8;
    let place = |(n, &part): (u32, &Expr<'e>)| Placed {
        start: n * size,
        size,
        value: if size < 4 { part.resize(32) } else { part },
    };
    let sources: Vec<Placed<'e>> = (0..).zip(from).map(place).collect();
    let part = |n: u32| match to_width / 8 {
        size @ ..4 => bits::gather(code, Type::U32, n * size, size, &sources).resize(to_width),
        size => bits::gather(code, to, n * size, size, &sources),
    };
    Ok((0..site.results.len() as u32).map(part).collect())
}

pub fn dot<'e>(left: &[Expr<'e>], right: &[Expr<'e>]) -> Option<Expr<'e>> {
    left.iter().zip(right).map(|(&x, &y)| x * y).reduce(|sum, product| sum + product)
}

pub fn arithmetic<'e>(site: Site<'_, 'e>, op: spv::Op) -> Lowered<Parts<'e>> {
    let first = site.numbers(0)?;
    // LLVM 22 passes the integers of `any` and `all` as they are.
    let truths = first.iter().map(|&part| if part.ty() == Type::BOOL { part } else { part.is_negative() });
    let scalar = match op {
        Any => truths.reduce(|x, y| x | y),
        All => truths.reduce(|x, y| x & y),
        Dot => dot(&first, &site.numbers(1)?),
        _ => return site.each_component(|ty, operands| Ok(site.code.op(FMul, ty, operands))),
    };
    Ok(site.rounded(scalar.into_iter().collect()))
}
