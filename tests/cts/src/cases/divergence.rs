//! Pointers that differ between lanes, and calls in divergent control flow.

use super::Cases;
use super::families::{join, numbered_leaves, with_leaves};
use crate::stage::Stage;
use crate::test::Test;

/// Which target a lane takes, before the remainder by their count. `seed` is uniform but not constant.
const PATTERNS: [(&str, &str); 6] = [
    ("uniform", "seed"),
    ("halves", "i / 32 + seed"),
    ("quads", "i / 4"),
    ("each_lane", "i"),
    ("one_lane", "select(i == 37, seed + 1, seed)"),
    ("scattered", "(i * 0x9e3779b1 >> 11)"),
];

/// The body of a function of `i` and `x`, with `OP` a pointer that differs between lanes.
const SITES: [(&str, &str); 15] = [
    ("if", "if i % 3 == 0 { x = OP(x); }"),
    ("if_else", "if i % 3 == 0 { x = OP(x); } else { x = OP(x + 1) * 3; }"),
    ("nested_if", "if i & 1 == 0 { if i & 2 == 0 { x = OP(x); } x = x + 1; if i & 12 != 0 { x = OP(x); } }"),
    ("switch", "switch i % 5 { { x = OP(x); } { x = x + 7; } { return OP(x + 2); } { x = OP(OP(x)); } }"),
    ("loop", "for k in 0..i % 6 { x = OP(x + k); }"),
    ("nested_loop", "for k in 0..i % 3 { for m in k..i % 4 { x = OP(x + m); } x = OP(x); }"),
    ("loop_condition", "var k = 0; while (OP(x + k) & 3 != 0) & (k < 6) { k = k + 1; } x = x + k;"),
    ("break", "var y = 0; for k in 0..6 { y = OP(x + k); if y & 3 == 1 { break; } x = x + y; } x = x ^ y;"),
    (
        "continue",
        "for k in 0..5 { if (i + k) % 3 == 0 { continue; } x = OP(x); if x & 4 == 0 { continue; } x = x + k; }",
    ),
    ("return_in_loop", "for k in 0..4 { for m in 0..3 { x = OP(x + m); if x % 5 == 0 { return x + k; } } }"),
    ("after_early_return", "if i % 4 == 1 { return 9; } x = OP(x); if x & 2 == 0 { return x; } x = OP(x);"),
    ("in_phi", "x = choose(i & 4 == 0, OP(x), choose(i & 8 == 0, x, OP(x + 5)));"),
    ("never_reached", "if i > 99 { x = OP(x); }"),
    ("unused_result", "OP(x); x = x + 1;"),
    ("pointer_from_result", "x = OP(x); x = table[x >> 1 & 3](x); x = table[x >> 2 & 3](x);"),
];

fn dispatch(targets: u32, sites: u32, pattern: &str, promise: &str) -> Test {
    let calls = join(0..sites, " ", |site| format!("x = table[(k + {site} * 5) % {targets}]{promise}(x + {site});"));
    Test::new(format!(
        "{}push seed: u32 = 41; private table: [Op; {targets}] = [{}];
         fn test(i: u32) -> u32 {{ let k = {pattern}; var x = i; {calls} return x; }}",
        numbered_leaves(targets, |_| String::new()),
        join(0..targets, ", ", |k| format!("f{k}")),
    ))
}

pub(super) fn add(cases: &mut Cases) {
    for (name, pattern) in PATTERNS {
        for targets in [1, 2, 3, 8, 9, 17, 64] {
            let promises = [("plain", ""), ("decorated", if name == "uniform" { "#uniform" } else { "#non_uniform" })];
            for (decorated, promise) in promises {
                cases.add(
                    format!("divergence.{name}.targets_{targets}.{decorated}"),
                    dispatch(targets, 1, pattern, promise),
                );
            }
            cases.add(format!("divergence.{name}.targets_{targets}.six_sites"), dispatch(targets, 6, pattern, ""));
        }
    }
    for (name, pattern) in [PATTERNS[0], PATTERNS[5]] {
        cases.add(format!("divergence.{name}.targets_300.plain"), dispatch(300, 1, pattern, ""));
    }

    const EXITS: &str = "fn search(x: u32) -> u32 { for k in 0..9 { if (x + k * k) % 7 == 0 { return k; } } return x; }
        fn scan(x: u32) -> u32 { var y = x; for k in 0..5 { y = y * 3 + 1; if y & 6 == 2 { break; } } return y; }";
    const RECURSES: &str = "fn search(x: u32) -> u32 { if x & 3 == 0 { return x; } return search(x * 2) / 3 + x; }
        fn scan(x: u32) -> u32 { if x & 1 == 0 { return x + 1; } return table[x >> 1 & 3](x * 2) / 5 + x; }";
    let callees =
        [("leaves", "", "flip, stir"), ("early_exits", EXITS, "search, scan"), ("recursive", RECURSES, "search, scan")];
    for (name, site) in SITES {
        for (kind, declarations, targets) in callees {
            let test = with_leaves(format!(
                "storage table: [Op; 4] = [twice, square, {targets}]; {declarations}
                 fn test(i: u32) -> u32 {{ var x = i * 11; {} return x; }}",
                site.replace("OP", "table[i / 3 & 3]")
            ));
            cases.in_stages(format!("divergence.site.{name}.{kind}"), &[Stage::Compute, Stage::Kernel], &test);
        }
    }
}
