//! Float operations that mix the elements of vectors and matrices. They round once, from doubles.

use super::pure::{self, Arguments};
use super::value::Datum;
use crate::eval::Scalar;
use crate::{Op, spv};

/// Columns of rows. A vector is one column.
type Matrix = Vec<Vec<f64>>;

impl Arguments<'_> {
    fn vector(self, n: usize) -> Vec<f64> {
        self.datum(n).floats(self.width_of(n))
    }

    fn matrix(self, n: usize) -> Matrix {
        self.datum(n).parts().iter().map(|column| column.floats(self.width_of(n))).collect()
    }

    fn number(self, n: usize) -> f64 {
        self.scalar(n, 0).float()
    }
}

pub fn evaluate(op: Op, arguments: Arguments<'_>) -> Option<Datum> {
    if let Some(matrix) = matrix_result(op, arguments) {
        return Some(matrix.into_iter().map(|column| Datum::from_floats(column, arguments.width())).collect());
    }
    let vector = vector_result(op, arguments).map(|vector| Datum::from_floats(vector, arguments.width()));
    vector.or_else(|| if let Op::Glsl(op) = op { repacked(op, arguments) } else { None })
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn scaled(a: &[f64], factor: f64) -> Vec<f64> {
    a.iter().map(|a| a * factor).collect()
}

fn minus(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

fn length(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

fn transposed(matrix: &Matrix) -> Matrix {
    let rows = matrix.first().map_or(0, Vec::len);
    (0..rows).map(|row| matrix.iter().filter_map(|column| column.get(row).copied()).collect()).collect()
}

/// The product of a vector with each column.
fn dots(vector: &[f64], matrix: &Matrix) -> Vec<f64> {
    matrix.iter().map(|column| dot(vector, column)).collect()
}

fn cofactor(matrix: &Matrix, column: usize, row: usize) -> f64 {
    fn without<T>(items: &[T], index: usize) -> impl Iterator<Item = &T> {
        items.iter().take(index).chain(items.iter().skip(index + 1))
    }
    let minor = without(matrix, column).map(|column| without(column, row).copied().collect()).collect();
    determinant(&minor) * if (column + row).is_multiple_of(2) { 1.0 } else { -1.0 }
}

fn determinant(matrix: &Matrix) -> f64 {
    let expand = |first: &Vec<f64>| (0..).zip(first).take(4).map(|(row, x)| x * cofactor(matrix, 0, row)).sum();
    matrix.first().filter(|_| matrix.len() <= 4).map_or(1.0, expand)
}

fn matrix_result(op: Op, arguments: Arguments<'_>) -> Option<Matrix> {
    use spv::Op::*;
    Some(match op {
        Op::Spv(Transpose) => transposed(&arguments.matrix(0)),
        Op::Spv(MatrixTimesScalar) => {
            arguments.matrix(0).iter().map(|column| scaled(column, arguments.number(1))).collect()
        }
        Op::Spv(OuterProduct) => {
            arguments.vector(1).iter().map(|&factor| scaled(&arguments.vector(0), factor)).collect()
        }
        Op::Spv(MatrixTimesMatrix) => {
            let rows = transposed(&arguments.matrix(0));
            arguments.matrix(1).iter().map(|column| dots(column, &rows)).collect()
        }
        Op::Glsl(spv::GlslStd450Op::MatrixInverse) => {
            let matrix = arguments.matrix(0);
            let (size, whole) = (matrix.len().min(4), determinant(&matrix));
            (0..size).map(|column| (0..size).map(|row| cofactor(&matrix, row, column) / whole).collect()).collect()
        }
        _ => return None,
    })
}

fn vector_result(op: Op, arguments: Arguments<'_>) -> Option<Vec<f64>> {
    use spv::GlslStd450Op::*;
    let (a, b) = (|| arguments.vector(0), || arguments.vector(1));
    Some(match op {
        Op::Spv(spv::Op::Dot) => vec![dot(&a(), &b())],
        Op::Spv(spv::Op::VectorTimesMatrix) => dots(&a(), &arguments.matrix(1)),
        Op::Spv(spv::Op::MatrixTimesVector) => dots(&b(), &transposed(&arguments.matrix(0))),
        Op::Glsl(Determinant) => vec![determinant(&arguments.matrix(0))],
        Op::Glsl(Length) => vec![length(&a())],
        Op::Glsl(Distance) => vec![length(&minus(&a(), &b()))],
        Op::Glsl(Normalize) => a().iter().map(|x| x / length(&a())).collect(),
        Op::Glsl(Cross) => (0..3).map(|row| cofactor(&vec![Vec::new(), a(), b()], 0, row)).collect(),
        Op::Glsl(FaceForward) => scaled(&a(), if dot(&arguments.vector(2), &b()) < 0.0 { 1.0 } else { -1.0 }),
        Op::Glsl(Reflect) => minus(&a(), &scaled(&b(), 2.0 * dot(&a(), &b()))),
        Op::Glsl(Refract) => {
            let (eta, cosine) = (arguments.number(2), dot(&a(), &b()));
            let k = 1.0 - eta * eta * (1.0 - cosine * cosine);
            if k < 0.0 {
                vec![0.0; a().len()]
            } else {
                minus(&scaled(&a(), eta), &scaled(&b(), eta * cosine + k.sqrt()))
            }
        }
        _ => return None,
    })
}

/// Operations that split floats, or pack them into words.
fn repacked(op: spv::GlslStd450Op, arguments: Arguments<'_>) -> Option<Datum> {
    use spv::GlslStd450Op::*;
    let bits: u32 = if matches!(op, PackSnorm4x8 | PackUnorm4x8 | UnpackSnorm4x8 | UnpackUnorm4x8) { 8 } else { 16 };
    let (signed_unit, unit) = (f64::from((1 << (bits - 1)) - 1), f64::from((1 << bits) - 1));
    let pack = |field: &dyn Fn(f64) -> u64| {
        let fields = arguments.vector(0).into_iter().take(32 / bits as usize).rev();
        Datum::Bits(fields.fold(0, |word, x| word << bits | Scalar::new(field(x), bits).bits))
    };
    let unpack = |number: &dyn Fn(Scalar) -> f64| {
        let fields = (0..32 / bits).map(|n| Scalar::new(arguments.datum(0).bits() >> (n * bits), bits));
        Datum::from_floats(fields.map(number), 32)
    };
    let each =
        |number: fn(f64) -> f64| Datum::from_floats(arguments.vector(0).into_iter().map(number), arguments.width_of(0));
    Some(match op {
        PackSnorm4x8 | PackSnorm2x16 => pack(&|x| (x.clamp(-1.0, 1.0) * signed_unit).round_ties_even() as i64 as u64),
        PackUnorm4x8 | PackUnorm2x16 => pack(&|x| (x.clamp(0.0, 1.0) * unit).round_ties_even() as u64),
        PackHalf2x16 => pack(&|x| Scalar::from_float(x, 16).bits),
        UnpackSnorm4x8 | UnpackSnorm2x16 => unpack(&|field| (field.signed() as f64 / signed_unit).max(-1.0)),
        UnpackUnorm4x8 | UnpackUnorm2x16 => unpack(&|field| field.bits as f64 / unit),
        UnpackHalf2x16 => unpack(&Scalar::float),
        PackDouble2x32 | UnpackDouble2x32 => pure::bitcast(arguments),
        ModfStruct => [each(f64::fract), each(f64::trunc)].into_iter().collect(),
        FrexpStruct => {
            let exponents = arguments.vector(0).into_iter().map(|x| u64::from(exponent(x) as u32));
            [each(|x| x / 2f64.powi(exponent(x) - 1) / 2.0), Datum::vector(exponents)].into_iter().collect()
        }
        _ => return None,
    })
}

/// The power of two that brings the size of a number between a half and one.
fn exponent(x: f64) -> i32 {
    if x.is_normal() { (x.to_bits() >> 52 & 2047) as i32 - 1022 } else { 0 }
}
