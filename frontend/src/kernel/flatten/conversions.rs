//! Flattens conversions, with OpenCL's saturation and rounding modes.

use vkfp_ir::Type;
use vkfp_ir::spv::{self, FPRoundingMode as Rounding, GlslStd450Op as Glsl, Op::*};

use super::super::expand::Parts;
use super::super::expr::Expr;
use super::super::refusal::Lowered;
use super::{Site, floats, integers};

pub fn convert<'e>(site: Site<'_, 'e>, op: spv::Op) -> Lowered<Parts<'e>> {
    let saturates = site.decoration(spv::Decoration::SaturatedConversion).is_some();
    let rounding = site.decoration(spv::Decoration::FPRoundingMode).and_then(|it| Rounding::from_u32(it.literal()?));
    let (from_float, to_half) = (matches!(op, ConvertFToU | ConvertFToS | FConvert), site.is_half(site.result_type()));
    let component = |(x, &ty): (Expr<'e>, &Type)| {
        if x.is_float() != from_float {
            return Err(site.malformed());
        }
        let width = site.code.width(ty);
        Ok(match op {
            FConvert | ConvertUToF | ConvertSToF => {
                let rounding = rounding.unwrap_or(Rounding::RTE);
                if to_half { to_half_from(x, op, rounding) } else { to_float(x, op, ty, rounding) }
            }
            ConvertFToU | ConvertFToS => {
                let whole = match rounding {
                    Some(Rounding::RTE) => x.glsl(Glsl::RoundEven),
                    Some(Rounding::RTP) => x.glsl(Glsl::Ceil),
                    Some(Rounding::RTN) => x.glsl(Glsl::Floor),
                    _ => x,
                };
                if saturates { saturated(whole, op == ConvertFToS, ty) } else { convert_exactly(whole, op, ty) }
            }
            SatConvertSToU => integers::saturate(x, true, false, width),
            SatConvertUToS => integers::saturate(x, false, true, width),
            _ if saturates => integers::saturate(x, op == SConvert, op == SConvert, width),
            _ => x.convert(op, ty),
        })
    };
    site.numbers(0)?.into_iter().zip(site.results).map(component).collect()
}

/// Otherwise Mesa takes a conversion there and back for none at all.
fn convert_exactly(x: Expr<'_>, op: spv::Op, ty: Type) -> Expr<'_> {
    if x.ty() == ty { x } else { floats::exact(x.convert(op, ty)) }
}

/// Rounds once, by way of a float that is rounded to odd.
pub fn to_half_from(x: Expr<'_>, op: spv::Op, rounding: Rounding) -> Expr<'_> {
    let single = x.code.float_type(32);
    if !x.is_float() || x.ty() == single {
        return floats::to_half(x.convert(op, single), rounding);
    }
    let cut = to_float(x, op, single, Rounding::RTZ);
    let odd = (cut.as_int() | 1).bitcast(single);
    floats::to_half(cut.unless(convert_exactly(cut, FConvert, x.ty()).differs(x), odd), rounding)
}

/// Rounds to the nearest, and steps back where that went the wrong way.
fn to_float(x: Expr<'_>, op: spv::Op, ty: Type, rounding: Rounding) -> Expr<'_> {
    let nearest = convert_exactly(x, op, ty);
    if rounding == Rounding::RTE || op == FConvert && nearest.width() >= x.width() {
        return nearest;
    }
    let (above, below) = if op == FConvert {
        let back = convert_exactly(nearest, FConvert, x.ty());
        (back.gt(x), back.lt(x))
    } else {
        let signed = op == ConvertSToF;
        let back = saturated(nearest, signed, x.ty());
        (integers::less(x, back, signed) | nearest.ge(range_end(x.width(), signed)), integers::less(back, x, signed))
    };
    let (bits, negative) = (nearest.as_int(), nearest.is_negative());
    let (down, up) = (negative.select(bits + 1, bits - 1), negative.select(bits - 1, bits + 1));
    match rounding {
        Rounding::RTN => bits.unless(above, down),
        Rounding::RTP => bits.unless(below, up),
        _ => bits.unless(negative.select(below, above), bits - 1),
    }
    .bitcast(ty)
}

/// The first number past an integer type.
fn range_end(width: u32, signed: bool) -> f64 {
    2f64.powi((width - u32::from(signed)) as i32)
}

fn saturated(x: Expr<'_>, signed: bool, ty: Type) -> Expr<'_> {
    let width = x.code.width(ty);
    let (end, (least, greatest)) = (range_end(width, signed), integers::range(width, signed));
    let plain = convert_exactly(x, if signed { ConvertFToS } else { ConvertFToU }, ty);
    plain.unless(x.ge(end), greatest).unless(x.le(if signed { -end } else { 0.0 }), least).unless(x.test(IsNan), 0)
}
