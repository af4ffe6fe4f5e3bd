//! The corners of scalar operations that drivers leave undefined or lack. `tests/suite` compares the rest with drivers.

use vkfp_ir::eval::{Scalar, scalar};
use vkfp_ir::spv::Op::*;

#[test]
fn undefined_results_are_not_given() {
    let word = |bits: i32| Scalar::new(bits as u64, 32);
    let float = |number| Scalar::from_float(number, 32);
    let cases = [
        (UDiv, vec![word(1), word(0)]),
        (SMod, vec![word(1), word(0)]),
        (SDiv, vec![word(i32::MIN), word(-1)]),
        (ShiftLeftLogical, vec![word(1), word(32)]),
        (BitFieldUExtract, vec![word(1), word(30), word(3)]),
        (ConvertFToU, vec![float(-1.0)]),
        (ConvertFToS, vec![float(2_147_483_648.0)]),
        (ConvertFToS, vec![float(f64::NAN)]),
    ];
    for (op, operands) in cases {
        assert_eq!(scalar(op.into(), 32, &operands), None, "{op:?}");
    }
}

#[test]
fn bytes_behave_as_rusts_own() {
    for (a, b) in (i8::MIN..=i8::MAX).flat_map(|a| [-128, -7, -1, 0, 1, 5, 127].map(|b| (a, b))) {
        let operands = [a, b].map(|number| Scalar::new(number as u64, 8));
        let floored =
            a.checked_rem(b).map(|_| i32::from(a) - i32::from(b) * (f32::from(a) / f32::from(b)).floor() as i32);
        let expected = [
            (IMul, Some(a.wrapping_mul(b))),
            (SDiv, a.checked_div(b)),
            (SRem, a.checked_rem(b)),
            (SMod, floored.map(|rest| rest as i8)),
            (ShiftRightArithmetic, a.checked_shr((b as u8).into())),
        ];
        for (op, result) in expected {
            assert_eq!(scalar(op.into(), 8, &operands), result.map(|bits| (bits as u8).into()), "{op:?} {a} {b}");
        }
    }
}

#[test]
fn halves_round_to_nearest_even() {
    assert_eq!([0x3c00, 0x7bff, 0xc500].map(|bits| Scalar::new(bits, 16).float()), [1.0, 65504.0, -5.0]);
    assert_eq!([65519.0, 65520.0].map(|number| Scalar::from_float(number, 16).bits), [0x7bff, 0x7c00]);
    for bits in 0..0x7bff {
        let [low, high] = [bits, bits + 1].map(|bits| Scalar::new(bits, 16).float());
        let rounded = [low, low.midpoint(high), low.midpoint(high).next_up()].map(|x| Scalar::from_float(x, 16).bits);
        assert_eq!(rounded, [bits, bits + bits % 2, bits + 1]);
    }
}
