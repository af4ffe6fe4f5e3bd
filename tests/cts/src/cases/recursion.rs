//! The shapes that a call cycle can have.

use super::Cases;
use super::families::{Family, join, with_leaves};
use crate::stage::Stage;

const BODIES: [(&str, &str); 16] = [
    ("linear", "if n == 0 { return x; } return NEXT(n - 1, x >> 1) / SALT + x;"),
    ("accumulating", "if n == 0 { return 1; } return x * SALT + NEXT(n - 1, x >> 1);"),
    ("fibonacci", "if n < 2 { return n + x; } return NEXT(n - 1, x >> 1) + NEXT(n - 2, x * SALT);"),
    (
        "three_calls",
        "if n == 0 { return x; } return NEXT(n - 1, x >> 1) * SALT ^ NEXT(n / 2, x + 1) - NEXT(0, x >> 2);",
    ),
    ("nested_argument", "if n == 0 { return x * SALT + 1; } return NEXT(n / 2, NEXT(n - 1, x >> 1) + n);"),
    (
        "result_as_condition",
        "if n == 0 { return x; } if NEXT(n - 1, x >> 1) & 4 == 0 { return NEXT(n / 2, x + SALT) + 1; } return n;",
    ),
    (
        "either_branch",
        "if n == 0 { return x; } var r = n; if x & 1 == 0 { r = NEXT(n - 1, x >> 1) * SALT;
         } else { r = r + NEXT(n - 1, x / 3); } return r ^ x;",
    ),
    (
        "switch",
        "if n == 0 { return x; } var r = x; switch x & 3 { { r = NEXT(n - 1, x >> 2); }
         { return NEXT(n / 2, x / 5) + SALT; } { } { r = r / 7; } } return r * 3 + n;",
    ),
    ("in_loop", "var r = x; for k in 0..n % 3 { r = r * SALT + NEXT(n - 1, x >> k); } return r;"),
    (
        "in_nested_loop",
        "var r = x; if n > 0 { for k in 0..2 { for m in 0..x >> k & 1 { r = r * SALT + NEXT(n - 1, x >> 2); }
         r = r + k; } } return r;",
    ),
    (
        "in_loop_condition",
        "if n == 0 { return x; } var k = 0; while (NEXT(n - 1, x >> k) & 1 == 0) & (k < 1) { k = k + 1; }
         return x * SALT + k >> 1;",
    ),
    (
        "break",
        "var r = x; if n > 0 { for k in 0..3 { r = NEXT(n - 1, x >> k) + k; if r & 3 != 0 { break; } r = r * SALT;
         } } return r + n;",
    ),
    (
        "continue",
        "var r = x; if n > 0 { for k in 0..3 { if x >> k & 1 == 0 { continue; } r = r + NEXT(n - 1, x >> 3);
         if r & 1 == 0 { continue; } r = r * SALT; } } return r;",
    ),
    (
        "return_in_loop",
        "if n > 0 { for k in 0..3 { let r = NEXT(n - 1, x >> k); if r % 3 != 0 { return r * SALT + k >> 1; } } }
         return x;",
    ),
    (
        "local_array",
        "var own = [x, n, x + SALT, 9]; if n > 0 { own[x & 3] = NEXT(n - 1, x >> 1); }
         return own[own[1] & 3] + own[0];",
    ),
    (
        "leaf_pointer",
        "let op = select(x & 1 == 0, twice, flip); if n == 0 { return op(x); }
         return op(NEXT(n - 1, op(x) >> 2) + SALT);",
    ),
];

const CLASSICS: [(&str, &str); 7] = [
    (
        "ackermann",
        "fn a(m: u32, n: u32) -> u32 { if m == 0 { return n + 1; } if n == 0 { return a(m - 1, 1); }
         return a(m - 1, a(m, n - 1)); }
         fn test(i: u32) -> u32 { return a(i % 3, i / 3 % 5); }",
    ),
    (
        "hanoi",
        "fn tower(n: u32, from: u32, to: u32, log: *function u32) {
             if n > 0 { tower(n - 1, from, 3 - from - to, log); *log = *log * 9 + from * 3 + to;
             tower(n - 1, 3 - from - to, to, log); } }
         fn test(i: u32) -> u32 { var log = i; tower(i % 6, 0, 1 + i % 2, &log); return log; }",
    ),
    (
        "quicksort",
        "fn sort(a: *function [u32; 8], low: u32, end: u32) {
             if end < low + 2 { return; }
             var middle = low;
             for k in low + 1..end { if (*a)[k] < (*a)[low] { middle = middle + 1; let t = (*a)[k];
             (*a)[k] = (*a)[middle]; (*a)[middle] = t; } }
             let pivot = (*a)[low]; (*a)[low] = (*a)[middle]; (*a)[middle] = pivot;
             sort(a, low, middle); sort(a, middle + 1, end); }
         fn test(i: u32) -> u32 { var a: [u32; 8]; for k in 0..8 { a[k] = stir(i * 8 + k) % 100; } sort(&a, 0, 8);
             var h = 0; for k in 0..8 { h = h * 31 + a[k]; } return h; }",
    ),
    (
        "expression_tree",
        "type Node = (fn(u32, u32) -> u32, u32, u32);
         storage nodes: [Node; 7] = [(plus, 1, 2), (times, 3, 4), (plus, 5, 6), (number, 7, 0), (unknown, 0, 0), (times, 4, 4), (number, 2, 0)];
         fn value(at: u32, x: u32) -> u32 { return nodes[at].0(at, x); }
         fn plus(at: u32, x: u32) -> u32 { return value(nodes[at].1, x) + value(nodes[at].2, x); }
         fn times(at: u32, x: u32) -> u32 { return value(nodes[at].1, x) * value(nodes[at].2, x); }
         fn number(at: u32, x: u32) -> u32 { return nodes[at].1; }
         fn unknown(at: u32, x: u32) -> u32 { return x; }
         fn test(i: u32) -> u32 { return value(i % 7, i); }",
    ),
    (
        "one_cycle_calls_another",
        "fn inner(n: u32) -> u32 { if n < 2 { return n + 1; } return inner(n - 1) * 3 / 2 + inner(n - 2); }
         fn outer(n: u32, x: u32) -> u32 { if n == 0 { return inner(x % 4); } let a = inner(n);
         return outer(n - 1, x + a) / a + x; }
         fn test(i: u32) -> u32 { return outer(i % 5, i) * 7 + inner(i % 3); }",
    ),
    (
        "cycle_entered_anywhere",
        "fn a(n: u32) -> u32 { if n == 0 { return 1; } return b(n - 1, n) * 3 / 2; }
         fn b(n: u32, m: u32) -> u32 { if n == 0 { return m; } var v = m; c(n - 1, &v); return v * 5 + m; }
         fn c(n: u32, v: *function u32) { if n > 0 { *v = *v + a(n - 1); } }
         fn test(i: u32) -> u32 { var v = i; c(i % 7, &v); return v + a(i % 6) * 11 + b(i % 5, i) * 101; }",
    ),
    (
        "effects_in_order",
        "storage log: [[u32; 16]; 64] = [[0..]..]; storage calls: u32 = 0;
         fn visit(i: u32, n: u32, at: *function u32) {
             if n > 0 { visit(i, n - 1, at); log[i][*at] = n + *at * 8; *at = *at + 1; atomic_add(&calls, n);
             visit(i, n / 2, at); } }
         fn test(i: u32) -> u32 { var at = 0; visit(i, i % 6, &at); return at; }",
    ),
];

pub(super) fn add(cases: &mut Cases) {
    for (name, body) in BODIES {
        for (calls, test) in (Family { body, ..Family::DIVERGENT }).tests() {
            cases.in_stages(format!("recursion.shape.{name}.{calls}"), &[Stage::Compute, Stage::Kernel], &test);
        }
    }
    for (name, source) in CLASSICS {
        cases.in_stages(
            format!("recursion.program.{name}"),
            &[Stage::Compute, Stage::Fragment, Stage::Kernel],
            &with_leaves(source),
        );
    }
    for length in [3, 8, 40] {
        let link = |k| {
            let next = (k + 1) % length;
            format!(
                "fn r{k}(n: u32) -> u32 {{ if n == 0 {{ return {k}; }} return r{next}(n - 1) * {} / 2 + n; }}\n",
                k + 3
            )
        };
        let source = format!("{}fn test(i: u32) -> u32 {{ return r0(i); }}", join(0..length, "", link));
        cases.add(format!("recursion.ring.length_{length}"), with_leaves(source));
    }
}
