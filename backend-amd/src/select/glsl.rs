//! GLSL.std.450.

use vkfp_ir::spv::GlslStd450Op::{self, *};
use vkfp_ir::{Inst, Result};

use super::arithmetic::Component;
use super::composite::dot;
use super::transcendental::transcendental;
use super::values::Scalar;
use super::{Selector, malformed};
use crate::emit::{Int, Pair, Real, constant};
use crate::isa::Relation;

impl<'a> Selector<'a> {
    pub(super) fn glsl(&mut self, op: GlslStd450Op, inst: &Inst) -> Result<()> {
        match op {
            Length | Distance | Cross | Normalize | FaceForward | Reflect | Refract | Determinant | MatrixInverse => {
                let operands: Vec<_> = (0..inst.operands.len()).map(|n| self.reals(inst, n)).collect::<Result<_>>()?;
                self.give_reals(inst, geometric(op, &operands).ok_or_else(|| malformed(inst))?)
            }
            Modf | ModfStruct | Frexp | FrexpStruct => self.split(op, inst),
            _ if (PackSnorm4x8 as u32..=UnpackDouble2x32 as u32).contains(&(op as u32)) => self.packing(op, inst),
            _ => self.each_component(inst, |c| {
                let real = || float(op, c).or_else(|| transcendental(op, c)).map(|real| real.stored(c.bits));
                integer(op, c).or_else(real).map(Scalar::from)
            }),
        }
    }

    /// The instructions with two results, of which the second goes in a struct or through a pointer.
    fn split(&mut self, op: GlslStd450Op, inst: &Inst) -> Result<()> {
        let (e, bits, to_pointer) = (self.e, self.bits_of(inst, 0)?, matches!(op, Modf | Frexp));
        let holder = if to_pointer { self.type_of(Self::value_operand(inst, 1)?) } else { self.result_type(inst)? };
        let second = self.types.0.pointee(holder).map_or_else(|| self.types.part(holder, 1), Ok)?;
        let second_bits = self.types.leaf(second)?.bits;
        let parts = self.reals(inst, 0)?.into_iter().map(|x| match op {
            Frexp | FrexpStruct => (x.mantissa(), e.resize(x.exponent().widen(), 32, second_bits, true)),
            _ => (
                (x - x.trunc())
                    .only_if(x.abs().is(Relation::NE | Relation::UNORDERED, f64::INFINITY), 0.0)
                    .with_sign_of(x),
                x.trunc().stored(bits),
            ),
        });
        let (mut firsts, seconds): (Vec<Scalar>, Vec<Scalar>) =
            parts.map(|(a, b)| (Scalar::from(a.stored(bits)), Scalar::from(b))).unzip();
        if to_pointer {
            let pointer = self.pointer(Self::value_operand(inst, 1)?)?;
            self.store(&pointer, second, &seconds)?;
        } else {
            firsts.extend(seconds);
        }
        self.give(inst, firsts)
    }
}

fn integer(op: GlslStd450Op, c: &Component<'_>) -> Option<Pair> {
    let (e, x) = (c.e, || c.int(0));
    let clamp = |max, min, low, high| c.apply(min, c.apply(max, x(), low), high);
    let index = |word: crate::emit::Word| e.resize(word.widen(), 32, c.bits, true);
    Some(match op {
        SAbs => c.apply(Int::MaxSigned, x(), c.apply(Int::Sub, constant(0), x())),
        SSign => clamp(Int::MaxSigned, Int::MinSigned, constant(u64::MAX >> (64 - c.bits)), constant(1)),
        UMin => c.apply(Int::MinUnsigned, x(), c.int(1)),
        UMax => c.apply(Int::MaxUnsigned, x(), c.int(1)),
        SMin => c.apply(Int::MinSigned, x(), c.int(1)),
        SMax => c.apply(Int::MaxSigned, x(), c.int(1)),
        UClamp => clamp(Int::MaxUnsigned, Int::MinUnsigned, c.int(1), c.int(2)),
        SClamp => clamp(Int::MaxSigned, Int::MinSigned, c.int(1), c.int(2)),
        FindILsb => index(e.lowest_bit(&c.words(0))),
        FindUMsb => index(e.highest_bit(&c.words(0))),
        FindSMsb => {
            let magnitude = e.arithmetic(Int::Xor, c.bits_of(0), x(), e.sign_mask(x(), c.bits_of(0)));
            index(e.highest_bit(&magnitude[..c.words(0).len()]))
        }
        _ => return None,
    })
}

fn float<'a>(op: GlslStd450Op, c: &Component<'a>) -> Option<Real<'a>> {
    let (x, y, z) = (|| c.real(0), || c.real(1), || c.real(2));
    Some(match op {
        Round | RoundEven => x().round_even(),
        Trunc => x().trunc(),
        FAbs => x().abs(),
        FSign => x().constant(1.0).with_sign_of(x()).only_if(x().is(Relation::NE, 0.0), x()),
        Floor => x().floor(),
        Ceil => x().ceil(),
        Fract => x().fract(),
        Radians => x() * 1f64.to_radians(),
        Degrees => x() * 1f64.to_degrees(),
        Sqrt => x().sqrt(),
        InverseSqrt => x().inverse_sqrt(),
        FMin | NMin => x().min(y()),
        FMax | NMax => x().max(y()),
        FClamp | NClamp => x().max(y()).min(z()),
        FMix => y() * z() + (-x()).mul_add(z(), x()),
        Step => x().constant(0.0).only_if(y().is(Relation::LT, x()), 1.0),
        SmoothStep => {
            let t = ((z() - x()) / (y() - x())).max(0.0).min(1.0);
            t * t * t.mul_add(-2.0, 3.0)
        }
        Fma => x().mul_add(y(), z()),
        Ldexp => x().scale(c.e.signed_word(c.int(1), c.bits_of(1))),
        _ => return None,
    })
}

fn geometric<'a>(op: GlslStd450Op, operands: &[Vec<Real<'a>>]) -> Option<Vec<Real<'a>>> {
    let inner = |a: &[Real<'a>], b: &[Real<'a>]| dot(a.iter().copied(), b.iter().copied());
    let each = |a: &[Real<'a>], b: &[Real<'a>], op: &dyn Fn(Real<'a>, Real<'a>) -> Real<'a>| -> Vec<Real<'a>> {
        a.iter().zip(b).map(|(&a, &b)| op(a, b)).collect()
    };
    let length = |v: &[Real<'a>]| if let [x] = v { Some(x.abs()) } else { inner(v, v).map(Real::sqrt) };
    Some(match (op, operands) {
        (Length, [v]) => vec![length(v)?],
        (Distance, [a, b]) => vec![length(&each(a, b, &|a, b| a - b))?],
        (Cross, [a, b]) if a.len() == 3 && b.len() == 3 => {
            [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i]).to_vec()
        }
        (Normalize, [v]) => {
            let scale = inner(v, v)?.inverse_sqrt();
            v.iter().map(|&x| x * scale).collect()
        }
        (FaceForward, [normal, incident, reference]) => {
            let faces = inner(reference, incident)?.is(Relation::LT, 0.0);
            normal.iter().map(|&x| x.only_if(faces, -x)).collect()
        }
        (Reflect, [incident, normal]) => {
            let twice = inner(normal, incident)? * 2.0;
            each(incident, normal, &|i, n| i - twice * n)
        }
        (Refract, [incident, normal, ratio]) => {
            let cosine = inner(normal, incident)?;
            let ratio = ratio.first()?.resized(cosine.wide);
            let k = -(ratio * ratio * (-(cosine * cosine) + 1.0)) + 1.0;
            let bend = ratio * cosine + k.sqrt();
            each(incident, normal, &|i, n| k.constant(0.0).only_if(k.is(Relation::LT, 0.0), ratio * i - bend * n))
        }
        (Determinant, [matrix]) => vec![minor(matrix, 0, 0)?],
        (MatrixInverse, [matrix]) => {
            let (size, determinant) = (matrix.len().isqrt(), minor(matrix, 0, 0)?);
            let scale = determinant.constant(1.0) / determinant;
            let entry = |column: usize, row: usize| {
                Some(
                    minor(matrix, 1 << row, 1 << column)?
                        * if (column + row).is_multiple_of(2) { scale } else { -scale },
                )
            };
            (0..size * size).map(|n| entry(n / size, n % size)).collect::<Option<_>>()?
        }
        _ => return None,
    })
}

/// The determinant of a square matrix without the columns and rows in two masks. Repeated minors are computed once.
fn minor<'a>(matrix: &[Real<'a>], columns: u32, rows: u32) -> Option<Real<'a>> {
    let size = Some(matrix.len().isqrt()).filter(|&size| size <= 4)?;
    let column = columns.trailing_ones() as usize;
    if column >= size {
        return Some(matrix.first()?.constant(1.0));
    }
    let mut sum: Option<Real<'a>> = None;
    for (rank, row) in (0..size).filter(|row| rows >> row & 1 == 0).enumerate() {
        let term = matrix[column * size + row] * minor(matrix, columns | 1 << column, rows | 1 << row)?;
        sum = Some(sum.map_or(term, |sum| if rank % 2 == 0 { sum + term } else { sum - term }));
    }
    sum
}
