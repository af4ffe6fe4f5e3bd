//! Subgroup operations see the lanes that real calls would bring.

use super::Cases;
use super::families::{Calls, Family};
use crate::stage::Stage;

const PROBES: [(&str, &str); 4] = [
    ("ballot", "lanes()"),
    ("add", "sum(x)"),
    ("broadcast_first", "first(x)"),
    ("elect_and_vote", "(select(elect(), 1, 2) + select(all(x & 8 == 0), 4, 8) + largest(n))"),
];

/// No probe's result may steer a call, since the depth is declared before the device says what its subgroups are.
const SHAPES: [(&str, &str); 15] = [
    ("together.at_entry", "let h = PROBE; if n == 0 { return h; } return h * 31 + NEXT(n - 1, x >> 1);"),
    ("together.in_leaf", "if n == 0 { return PROBE + SALT; } return NEXT(n - 1, x >> 1) * 31 + n;"),
    (
        "together.in_helper",
        "var r = select(x & 1 == 0, look, peek)(n, x); if n > 0 { r = r * 31 + NEXT(n - 1, x >> 1); } return r;",
    ),
    (
        "apart.two_sites",
        "if n == 0 { return PROBE; } var r = 0; if x & 1 == 0 { r = NEXT(n - 1, x >> 1) + 1;
         } else { r = NEXT(n - 1, x >> 2) * SALT; } return r;",
    ),
    (
        "apart.equal_sites",
        "if n == 0 { return PROBE; } return choose(x & 1 == 0, NEXT(n - 1, x >> 1), NEXT(n - 1, x >> 1)) * SALT;",
    ),
    ("apart.tail_call", "if n == 0 { return PROBE; } return NEXT(n - 1, x >> 1);"),
    (
        "apart.two_tail_calls",
        "if n == 0 { return PROBE; } if x & 1 == 0 { return NEXT(n - 1, x >> 1); } return NEXT(n / 2, x >> 1);",
    ),
    (
        "apart.switch",
        "if n == 0 { return PROBE; } var r = 1; switch x % 3 { { r = NEXT(n - 1, x >> 2) + PROBE; }
         { r = NEXT(n / 2, x >> 1); } { } } return r * SALT;",
    ),
    (
        "apart.turns_of_loop",
        "var r = PROBE; if n > 0 { for k in 0..2 { if x >> k & 1 == 0 { r = r * 31 + NEXT(n - 1, x >> 2); } } }
         return r;",
    ),
    ("rejoin.after_call", "if n == 0 { return x; } let r = NEXT(n - 1, x >> 1); return r * 31 + PROBE;"),
    ("rejoin.after_branch", "var r = x; if (n > 0) & (x & 5 != 0) { r = NEXT(n - 1, x >> 1); } return r * 31 + PROBE;"),
    (
        "rejoin.between_calls",
        "if n == 0 { return SALT; } let r = NEXT(n - 1, x >> 1) * 31 + PROBE; return r * 31 + NEXT(n / 2, x >> 2);",
    ),
    (
        "rejoin.after_break",
        "var r = x; if n > 0 { for k in 0..2 { r = r * 31 + NEXT(n - 1, x >> 2); if x >> k & 1 == 0 { break; }
         r = r + PROBE; } } return r * 31 + PROBE;",
    ),
    (
        "rejoin.after_continue",
        "var r = x; if n > 0 { for k in 0..2 { r = r * 31 + PROBE; if x >> k & 1 == 0 { continue; }
         r = r + NEXT(n - 1, x >> 2); } } return r;",
    ),
    (
        "rejoin.in_caller_only",
        "if n == 0 { return x; } for k in 0..x & 3 { if k == n { return k; } } return NEXT(n - 1, x >> 1) / 2 + SALT;",
    ),
];

pub(super) fn add(cases: &mut Cases) {
    for (shape, body) in SHAPES {
        for (probed, probe) in PROBES {
            let helpers =
                "fn look(n: u32, x: u32) -> u32 { return PROBE; } fn peek(n: u32, x: u32) -> u32 { return PROBE * 3; }";
            let family = Family {
                declarations: &helpers.replace("PROBE", probe),
                body: &body.replace("PROBE", probe),
                test: &format!(
                    "let x = stir(i + 1); let n = x / 64 % LEVELS; let r = NEXT(n, x); return r * 31 + {probe};"
                ),
                ..Family::DIVERGENT
            };
            for (called, calls) in Calls::ALL {
                let stages: &[Stage] = match (probed, calls) {
                    ("ballot", Calls::RecursiveIndirect) => {
                        &[Stage::Compute, Stage::Fragment, Stage::Kernel, Stage::Task, Stage::Mesh]
                    }
                    ("ballot", _) => &[Stage::Compute, Stage::Fragment],
                    (_, Calls::Mutual) => &[],
                    _ => &[Stage::Compute],
                };
                cases.in_stages(format!("reconvergence.{shape}.{probed}.{called}"), stages, &family.test(calls));
            }
        }
    }
}
