//! Workgroup barriers in callees.

use super::Cases;
use super::families::{Calls, Family};
use crate::stage::Stage;
use crate::test::Test;

/// Trades `v` with a lane of another subgroup.
const TRADE: &str = "cells[index() % 64] = v; barrier(); v = cells[(index() + 21 + n) % 64] + SALT; barrier();";

const DECLARATIONS: &str = "
workgroup cells: [u32; 64];
storage levels: u32 = LEVELS;
fn wander(n: u32) -> u32 { if n < 2 { return n + 5; } return wander(n / 2) * 3 / 2 + n; }
fn mirror(v: u32) -> u32 { cells[index() % 64] = v; barrier(); let r = cells[63 - index() % 64]; barrier(); return r; }
fn rotate(v: u32) -> u32 { cells[index() % 64] = v; barrier(); let r = cells[(index() + 32) % 64]; barrier();
return r; }";

const SHAPES: [(&str, &str); 12] = [
    ("before_call", "TRADE if n > 0 { v = v / 2 + NEXT(n - 1, v); }"),
    ("after_call", "if n > 0 { v = v / 2 + NEXT(n - 1, v * 3); } TRADE"),
    ("in_leaf", "if n > 0 { return NEXT(n - 1, v * 3) / 2 + v; } TRADE"),
    ("between_calls", "if n > 0 { v = NEXT(n - 1, v); TRADE v = v ^ NEXT(n / 2, v); }"),
    ("before_tail_call", "TRADE if n > 0 { return NEXT(n - 1, v); }"),
    ("in_loop", "for k in 0..n % 3 { v = v + NEXT(n - 1, v + k); TRADE }"),
    ("in_helper", "v = select(n & 1 == 0, mirror, rotate)(v); if n > 0 { v = v / 2 + NEXT(n - 1, v); }"),
    ("after_divergent_recursion", "v = v + wander(v % 37); TRADE if n > 0 { v = v / 2 + NEXT(n - 1, v); }"),
    (
        "after_divergent_pointer",
        "v = select(v & 1 == 0, twice, stir)(v); TRADE if n > 0 { v = v / 2 + NEXT(n - 1, v); }",
    ),
    (
        "after_divergent_calls_in_cycle",
        "if n > 99 { if n > 100 { return NEXT(n - 1, v) / 2 + n; } return v; }
         if v & 4 == 0 { v = NEXT(100 + v % 2, v); } TRADE if n > 0 { v = v / 2 + NEXT(n - 1, v); }",
    ),
    ("with_ballots", "if v & 1 == 0 { v = v + lanes(); } TRADE if n > 0 { v = v / 2 + NEXT(n - 1, v); }"),
    (
        "steered_by_shared_memory",
        "TRADE let vote = cells[5]; barrier(); if n > 0 { if vote & 1 == 0 { v = NEXT(n - 1, v) + 1;
         } else { v = NEXT(n / 2, v) * 3; } }",
    ),
];

pub(super) fn add(cases: &mut Cases) {
    for (name, shape) in SHAPES {
        let family = Family {
            declarations: DECLARATIONS,
            body: &format!("var v = x; {} return v;", shape.replace("TRADE", TRADE)),
            test: "let n = levels - 1; return NEXT(n, stir(i + 1));",
            pick: "n & 1 == 0",
            ..Family::DIVERGENT
        };
        for (called, calls) in Calls::ALL {
            // That shape goes deeper than `n`, which functions that do not recurse cannot.
            if (name, calls) == ("after_divergent_calls_in_cycle", Calls::Indirect) {
                continue;
            }
            let stages = [Stage::Compute, Stage::Kernel, Stage::Task, Stage::Mesh];
            let count = if calls == Calls::Mutual { 1 } else { stages.len() };
            cases.in_stages(
                format!("barrier.{name}.{called}"),
                &stages[..count],
                &Test { workgroups: 2, ..family.test(calls) },
            );
        }
    }
}
