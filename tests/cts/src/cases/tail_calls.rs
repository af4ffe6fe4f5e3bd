//! Any number of tail calls on a stack of size 0.

use super::Cases;
use super::families::{Calls, Family};
use crate::spirv::Stack;
use crate::stage::Stage;

const PLAIN: &str = "(n: u32, x: u32) -> u32";

/// The signature, the body, and the test with `COUNT` for the lane's number of calls.
const SHAPES: [(&str, &str, &str, &str); 9] = [
    ("plain", PLAIN, "if n == 0 { return x; } return NEXT(n - 1, x * SALT + (x >> 9));", "return NEXT(COUNT, x);"),
    (
        "two_sites",
        PLAIN,
        "if n == 0 { return x; } if x & 8 == 0 { return NEXT(n - 1, x * SALT + 1); } return NEXT(n - 1, x / 2 + n);",
        "return NEXT(COUNT, x);",
    ),
    ("through_phi", PLAIN, "return choose(n == 0, x, NEXT(n - 1, x * SALT + (x >> 9)));", "return NEXT(COUNT, x);"),
    (
        "through_variable",
        PLAIN,
        "var r = x; if n > 0 { r = NEXT(n - 1, x * SALT + (x >> 9)); } return r;",
        "return NEXT(COUNT, x);",
    ),
    (
        "in_switch",
        PLAIN,
        "switch n { { return x; } { return NEXT(0, x + SALT); } { return NEXT(n - 1, x * SALT + (x >> 9)); } }",
        "return NEXT(COUNT, x);",
    ),
    (
        "in_loop",
        PLAIN,
        "for k in 0..3 { if (n > 0) & ((x + k) % 3 == 0) { return NEXT(n - 1, (x * SALT + k) % 99991); } } return x;",
        "return NEXT(COUNT, x);",
    ),
    (
        "swapped_arguments",
        "(n: u32, x: u32, y: u32) -> u32",
        "if n == 0 { return x - y; } return NEXT(n - 1, y, x * SALT + (y >> 3));",
        "return NEXT(COUNT, x, i);",
    ),
    (
        "no_result",
        "(n: u32, x: u32, total: *function u32)",
        "*total = *total * SALT + x; if n > 0 { NEXT(n - 1, x + (*total >> 20), total); }",
        "var total = i; NEXT(COUNT, x, &total); return total;",
    ),
    (
        "after_leaf_call",
        PLAIN,
        "if n == 0 { return x; } return NEXT(n - 1, stir(x) + flip(n) * SALT);",
        "return NEXT(COUNT, x);",
    ),
];

pub(super) fn add(cases: &mut Cases) {
    for (name, signature, body, test) in SHAPES {
        for count in [1, 20, 1500] {
            let test =
                &format!("let x = stir(i + 1); {}", test.replace("COUNT", &format!("{count} - i % 8 * {count} / 8")));
            for (called, calls) in &Calls::ALL[1..] {
                let test = Family { signature, body, test, ..Family::DIVERGENT }.test(*calls).stack(Stack::Bytes(0));
                if count == 20 {
                    cases.add(format!("kernel.tail_call.{name}.{called}"), test.stage(Stage::Kernel));
                }
                cases.add(format!("tail_call.{name}.{called}.count_{count}"), test);
            }
        }
    }
}
