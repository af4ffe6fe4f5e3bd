//! Flattens OpenCL.std: the functions that look at whole vectors or at memory, and the way to all the others.

use vkfp_ir::spv::{FPRoundingMode as Rounding, GlslStd450Op as Glsl, Op::*, OpenclStd100Op as Cl};
use vkfp_ir::{Op, Type};

use super::super::expand::Parts;
use super::super::expr::Expr;
use super::super::flat;
use super::super::refusal::Lowered;
use super::composites::{dot, pick};
use super::{Site, conversions, elementary, floats, integers, natural_access, special};

pub fn call<'e>(site: Site<'_, 'e>, op: Cl) -> Lowered<Parts<'e>> {
    use Cl::*;
    match op {
        prefetch => Ok(Vec::new()),
        vloadn | vload_half | vload_halfn | vloada_halfn => vector_load(site, op),
        vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn | vstorea_halfn_r => {
            vector_store(site, op)
        }
        shuffle | shuffle2 => {
            let (mask, sources) = site.operands.split_last().ok_or_else(|| site.malformed())?;
            let sources = sources.concat();
            let last = (sources.len() as u64).saturating_sub(1);
            mask.iter().map(|&index| pick(&sources, index & last).ok_or_else(|| site.malformed())).collect()
        }
        select | bitselect => {
            let is_vector = site.results.len() > 1;
            let choose = |((&x, &y), &mask): ((&Expr<'e>, &Expr<'e>), &Expr<'e>)| match op {
                bitselect => (x.as_int() ^ ((x.as_int() ^ y.as_int()) & mask.as_int())).bitcast(x.ty()),
                _ => x.unless(if is_vector { mask.is_negative() } else { mask.differs(0) }, y),
            };
            Ok(site.parts(0)?.iter().zip(site.parts(1)?).zip(site.parts(2)?).map(choose).collect())
        }
        cross | distance | length | normalize | fast_distance | fast_length | fast_normalize => {
            let second = site.numbers(1).unwrap_or_default();
            Ok(site.rounded(geometric(op, &site.numbers(0)?, &second).ok_or_else(|| site.malformed())?))
        }
        fract | frexp | modf | sincos | remquo | lgamma_r => two_results(site, op),
        printf => site.unsupported(),
        _ => site.each_component(|_, operands| scalar(site, op, operands)),
    }
}

fn scalar<'e>(site: Site<'_, 'e>, op: Cl, operands: &[Expr<'e>]) -> Lowered<Expr<'e>> {
    if matches!(op, Cl::nextafter) && site.is_half(site.result_type()) {
        return Err("the built-in function `nextafter` is not supported on halves".to_owned());
    }
    match integers::call(op, operands).or_else(|| floats::call(op, operands)) {
        Some(result) => Ok(result),
        None => single_precision(site, op, operands)
            .and_then(|()| elementary::call(op, operands).ok_or_else(|| site.malformed())),
    }
}

fn single_precision(site: Site<'_, '_>, op: Cl, operands: &[Expr<'_>]) -> Lowered<()> {
    match operands.first().filter(|x| x.is_float()).map(|x| x.width()) {
        Some(32) => Ok(()),
        Some(_) => Err(format!("the built-in function `{op:?}` is not supported on doubles; call it on a float")),
        None => Err(site.malformed()),
    }
}

fn geometric<'e>(op: Cl, p: &[Expr<'e>], q: &[Expr<'e>]) -> Option<Parts<'e>> {
    let difference = || p.iter().zip(q).map(|(&x, &y)| x - y).collect::<Parts<'e>>();
    let unit = |parts: &[Expr<'e>]| {
        let square = dot(parts, parts)?;
        let factor = square.glsl(Glsl::InverseSqrt).unless(square.equals(0.0), 1.0);
        Some(parts.iter().map(|&part| part * factor).collect())
    };
    match op {
        Cl::cross if p.len() >= 3 && q.len() >= 3 => {
            let part = |n: usize| {
                if n < 3 { p[(n + 1) % 3] * q[(n + 2) % 3] - p[(n + 2) % 3] * q[(n + 1) % 3] } else { p[n].with(0.0) }
            };
            Some((0..p.len()).map(part).collect())
        }
        Cl::length => Some(vec![floats::length(p)?]),
        Cl::fast_length => Some(vec![dot(p, p)?.glsl(Glsl::Sqrt)]),
        Cl::distance => geometric(Cl::length, &difference(), &[]),
        Cl::fast_distance => geometric(Cl::fast_length, &difference(), &[]),
        Cl::normalize => unit(&floats::scaled(p)?.0),
        Cl::fast_normalize => unit(p),
        _ => None,
    }
}

/// The functions that store a second result through their last operand.
fn two_results<'e>(site: Site<'_, 'e>, op: Cl) -> Lowered<Parts<'e>> {
    let last = site.operands.len().saturating_sub(1);
    let (address, mut next) = (site.scalar(last)?, 0);
    site.each_component(|_, operands| {
        let [first, second] = match (op, operands) {
            (_, [x, ..]) if !x.is_float() => return Err(site.malformed()),
            (Cl::frexp, &[x, _]) => floats::frexp(x),
            (Cl::remquo, &[x, y, _]) => floats::remquo(x, y),
            (Cl::modf, &[x, _]) => {
                let whole = x.glsl(Glsl::Trunc);
                [floats::copy_sign((x - whole).unless(x.test(IsInf), 0.0), x), whole]
            }
            (Cl::fract, &[x, _]) => {
                let whole = x.glsl(Glsl::Floor);
                let below_one = (x.with(1.0).as_int() - 1).bitcast(x.ty());
                let part = (x - whole).binary(Op::Glsl(Glsl::FMin), below_one);
                [part.unless(x.test(IsInf), 0.0).unless(x.test(IsNan), x), whole]
            }
            (_, &[x, _]) => {
                single_precision(site, op, operands)?;
                match op {
                    Cl::sincos => [x.glsl(Glsl::Sin), x.glsl(Glsl::Cos)],
                    _ => [special::lgamma(x), special::gamma_sign(x).convert(ConvertFToS, Type::U32)],
                }
            }
            _ => return Err(site.malformed()),
        };
        let second = site.rounded(vec![second])[0];
        let access = natural_access(site, last, second.ty());
        access.store(flat::offset(address, next), second);
        next += u64::from(access.size);
        Ok(first)
    })
}

/// The address of each of the `count` elements of type `ty` that operands `n` (an index) and `n + 1` name.
fn elements<'e>(site: Site<'_, 'e>, op: Cl, n: usize, ty: Type, count: usize) -> Lowered<Parts<'e>> {
    let size = u64::from(natural_access(site, n + 1, ty).size);
    let padded = matches!(op, Cl::vloada_halfn | Cl::vstorea_halfn | Cl::vstorea_halfn_r);
    let stride = size * if padded { count.next_power_of_two() } else { count } as u64;
    let first = flat::offset(site.scalar(n + 1)?, site.scalar(n)?.resize(64) * stride);
    Ok((0..count as u64).map(|index| flat::offset(first, index * size)).collect())
}

fn vector_load<'e>(site: Site<'_, 'e>, op: Cl) -> Lowered<Parts<'e>> {
    let &result = site.results.first().ok_or_else(|| site.malformed())?;
    let ty = if op == Cl::vloadn { result } else { site.code.int_type(16) };
    let loaded =
        elements(site, op, 0, ty, site.results.len())?.into_iter().map(|at| natural_access(site, 1, ty).load(ty, at));
    Ok(loaded.map(|element| if op == Cl::vloadn { element } else { floats::from_half(element) }).collect())
}

fn vector_store<'e>(site: Site<'_, 'e>, op: Cl) -> Lowered<Parts<'e>> {
    let rounding = site.literals().first().and_then(|&mode| Rounding::from_u32(mode)).unwrap_or(Rounding::RTE);
    let stored =
        |&part: &Expr<'e>| if op == Cl::vstoren { part } else { conversions::to_half_from(part, FConvert, rounding) };
    let parts: Parts<'e> = site.parts(0)?.iter().map(stored).collect();
    let ty = parts.first().ok_or_else(|| site.malformed())?.ty();
    for (address, &part) in elements(site, op, 1, ty, parts.len())?.into_iter().zip(&parts) {
        natural_access(site, 2, ty).store(address, part);
    }
    Ok(Vec::new())
}
