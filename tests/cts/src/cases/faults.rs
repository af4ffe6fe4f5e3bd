//! Bad pointers and overflows: each is reported, and stops the invocation that has it.

use super::Cases;
use super::families::{CHAIN, with_leaves};
use crate::spirv::{FILE_NAME, Spelling, Stack};
use crate::stage::Stage;
use crate::test::{Expect, Test};
use crate::verdict::ensure;

const DEPTH: u32 = 8;

/// The declarations, and an expression of `x` that faults where `bad` holds.
const CAUSES: [(&str, &str, &str); 8] = [
    ("null.in_table", "storage table: [Op; 3] = [twice, flip, 0];", "table[select(bad, 2, x & 1)](x)"),
    ("null.selected", "", "select(bad, Op(0), select(x & 1 == 0, twice, flip))(x)"),
    ("null.one_target", "", "select(bad, Op(0), twice)(x)"),
    ("null.no_target", "storage nothing: fn(f32) -> u32 = 0;", "choose(bad, nothing(f32(1)), x)"),
    (
        "signature.other_function",
        "storage table: [Op; 3] = [twice, flip, Op(add)]; fn add(a: u32, b: u32) -> u32 { return a + b; }",
        "table[select(bad, 2, x & 1)](x)",
    ),
    ("signature.garbage", "storage table: [Op; 3] = [twice, flip, 0x7654321];", "table[select(bad, 2, x & 1)](x)"),
    ("signature.one_target", "storage table: [Op; 2] = [twice, 0xffffffff];", "table[select(bad, 1, 0)](x)"),
    ("overflow.chain", CHAIN, "chain(select(bad, 1000000, x & 1), x)"),
];

/// What `test` does, with `risky(bad, x)` as the call that faults. `marks` shows which stores took place.
const PLACES: [(&str, &str, &str); 8] = [
    ("between_stores", "", "marks[i] = 1; let r = risky(bad, i); marks[i] = 2; return r;"),
    ("before_atomic", "", "let r = risky(bad, i); atomic_add(&marks[0], i + 1); return r;"),
    ("in_loop", "", "var r = i; for k in 0..4 { r = r + risky(bad & (k == 2), r); marks[i] = k + 1; } return r;"),
    ("steers_a_loop", "", "var k = 0; while (risky(bad, i) | 1 != 0) & (bad | (k < 2)) { k = k + 1; } return k;"),
    (
        "in_pointers_target",
        "fn outer(bad: bool, x: u32) -> u32 { let r = risky(bad, x); marks[x] = 3; return r + 1; }
         fn harmless(bad: bool, x: u32) -> u32 { return x; }",
        "return select(i % 8 == 0, harmless, outer)(bad, i);",
    ),
    (
        "in_recursion",
        "fn down(bad: bool, n: u32, x: u32) -> u32 { if n == 0 { return risky(bad, x); }
         let r = down(bad, n - 1, x); marks[x] = n; return r / 2 + n; }",
        "return down(bad, i % 4, i);",
    ),
    (
        "before_barrier",
        "workgroup cells: [u32; 64];",
        "cells[i] = i; let r = risky(bad, i); barrier(); marks[i] = cells[63 - i]; return r;",
    ),
    (
        "before_barrier_in_recursion",
        "fn down(bad: bool, n: u32, x: u32) -> u32 { let r = risky(bad & (n == 1), x); barrier(); marks[x] = n + 1;
             if n == 0 { return r; } let rest = down(bad, n - 1, x); barrier(); return rest / 2 + r; }",
        "return down(bad, 3, i);",
    ),
];

const ONE_LANE: &str = "i == 37";

fn fault(cause: (&str, &str, &str), place: (&str, &str, &str), lanes: &str) -> Test {
    let ((name, declarations, call), (_, callers, body)) = (cause, place);
    let test = with_leaves(format!(
        "{declarations}\nfn risky(bad: bool, x: u32) -> u32 {{ return {call} + 1; }}
         storage marks: [u32; 64] = [0..]; {callers}
         fn test(i: u32) -> u32 {{ let bad = {lanes}; {body} }}"
    ));
    test.stack(Stack::Depth(DEPTH)).expect(if name.starts_with("overflow") {
        Expect::Overflow(DEPTH)
    } else {
        Expect::Model
    })
}

/// One cause of each kind, in one lane.
pub fn kinds() -> [(&'static str, Test); 3] {
    [("null", 0), ("signature", 4), ("overflow", 7)]
        .map(|(name, cause)| (name, fault(CAUSES[cause], PLACES[0], ONE_LANE)))
}

pub(super) fn add(cases: &mut Cases) {
    for cause in CAUSES {
        for place in PLACES {
            cases.add(format!("fault.{}.{}", cause.0, place.0), fault(cause, place, ONE_LANE));
        }
        for (name, lanes) in [("no_lane", "i == 99"), ("odd_lanes", "i & 1 == 1"), ("every_lane", "i < 99")] {
            cases.add(format!("fault.{}.{name}", cause.0), fault(cause, PLACES[0], lanes));
        }
        cases.add(
            format!("fault.{}.integer_spelling", cause.0),
            fault(cause, PLACES[0], ONE_LANE).spelling(Spelling::Integer),
        );
    }
    for (kind, test) in kinds() {
        for stage in Stage::SHADERS.into_iter().chain([Stage::Kernel]) {
            cases.add(format!("fault.{kind}.query.{}", stage.name()), test.stage(stage));
            cases.add(
                format!("fault.{kind}.device_lost.{}", stage.name()),
                Test { fault_query: false, ..test.stage(stage) },
            );
        }
        let test = test.style(|style| style.source_lines = true);
        cases.host(format!("fault.{kind}.message"), move |context| {
            let message = context.run(&test)?;
            let (function, call) =
                if kind == "overflow" { ("chain", "let rest = chain(") } else { ("risky", "fn risky(") };
            let line = test.source.lines().position(|line| line.contains(call)).unwrap_or_default() + 1;
            let is_placed = message.contains(function) && message.contains(&format!("{FILE_NAME}:{line}"));
            ensure(is_placed, || format!("`{message}` does not name {function} at {FILE_NAME}:{line}"))
                .map(|()| message)
        });
    }

    // More turns than the 65,535 at which some drivers end every loop.
    let long_runs = [
        (
            "many_calls",
            "if n == 0 { return x; } var r = x; for k in 0..41 { r = r / 2 + long(n - 1, r + k); } return r;",
        ),
        (
            "long_loops",
            "if n == 0 { return x; } var r = x; for k in 0..24000 { r = r * 5 + (r >> 9); }
             return long(n - 1, r) / 2 + r;",
        ),
    ];
    for (name, body) in long_runs {
        let source = format!(
            "fn long(n: u32, x: u32) -> u32 {{ {body} }}
             fn test(i: u32) -> u32 {{ return long(select(i == 5, 3, 0), i); }}"
        );
        cases.add(format!("fault.loop.{name}"), Test::new(source).expect(Expect::RightOrCutShort));
    }
}
