//! What can be done with a pointer, in each way of writing one.

use super::families::{chain_to, with_leaves};
use super::{Cases, stages};
use crate::spirv::Spelling;
use crate::test::Expect;

/// Declarations, and the body of `test`.
pub const OPERATIONS: [(&str, &str, &str); 18] = [
    ("constant", "", "let op = square; return op(i);"),
    ("select", "", "return select(i & 1 == 0, twice, square)(i);"),
    ("phi", "", "return choose(i % 3 == 0, twice, choose(i % 3 == 1, square, flip))(i);"),
    ("variable", "", "var op = twice; if i & 2 == 0 { op = stir; } return op(i);"),
    (
        "swapped_in_loop",
        "",
        "var a = twice; var b = flip; var x = i; for k in 0..i % 5 { x = a(x); let was = a; a = b; b = was; }
         return b(x);",
    ),
    (
        "parameter",
        "fn apply(op: Op, x: u32) -> u32 { return op(op(x) + 1); }",
        "return apply(twice, i) ^ apply(select(i < 20, stir, square), i);",
    ),
    (
        "result",
        "fn pick(k: u32) -> Op { if k == 0 { return flip; } if k == 1 { return stir; } return twice; }",
        "return pick(i % 3)(i);",
    ),
    (
        "result_of_indirect_call",
        "fn low(k: u32) -> Op { return select(k & 2 == 0, twice, square); } fn high(k: u32) -> Op { return stir; }",
        "return select(i & 1 == 0, low, high)(i)(i);",
    ),
    (
        "higher_order",
        "fn once(op: Op, x: u32) -> u32 { return op(x); } fn again(op: Op, x: u32) -> u32 { return op(op(x)); }",
        "return select(i & 1 == 0, once, again)(select(i & 2 == 0, flip, square), i);",
    ),
    (
        "out_parameter",
        "fn pick(k: u32, op: *function Op) { if k > 0 { *op = select(k == 1, flip, stir); } }",
        "var op = twice; pick(i % 3, &op); return op(i);",
    ),
    (
        "closure",
        "type Closure = (u32, Op); fn enter(c: Closure) -> u32 { return c.1(c.0); }",
        "return enter(choose(i & 4 == 0, Closure(i, twice), Closure(i + 9, stir)));",
    ),
    ("constant_array", "", "let all_ops = [twice, square, flip]; return select(i & 1 == 0, all_ops.0, all_ops.2)(i);"),
    (
        "equal",
        "",
        "let op = select(i & 1 == 0, twice, flip); return select(op == twice, op(i), select(op == stir, 1, 2));",
    ),
    (
        "not_equal",
        "",
        "var ops = [twice, square, twice, flip]; return select(ops[i & 3] != ops[i >> 2 & 3], ops[i & 3](i), 7);",
    ),
    ("null", "", "let op = select(i & 1 == 0, stir, Op(0)); if op == Op(0) { return 5; } return op(i);"),
    (
        "same_bodies",
        "fn one(x: u32) -> u32 { return x + 1; } fn twin(x: u32) -> u32 { return x + 1; }",
        "let op = select(i & 1 == 0, one, twin); return op(i) + select(op == one, 100, 200);",
    ),
    (
        "two_signatures",
        "fn add(a: u32, b: u32) -> u32 { return a + b; } fn less(a: u32, b: u32) -> u32 { return a - b; }",
        "return select(i & 1 == 0, add, less)(select(i & 2 == 0, twice, square)(i), 9);",
    ),
    (
        "own_address",
        "fn walk(n: u32) -> u32 { let next = select(n < 2, stir, walk); return next(n / 2) / 3 + n; }",
        "return walk(i);",
    ),
];

pub(super) fn add(cases: &mut Cases) {
    for (spelled, spelling) in Spelling::ALL {
        for (name, declarations, body) in OPERATIONS {
            let test = with_leaves(format!("{declarations}\nfn test(i: u32) -> u32 {{ {body} }}")).spelling(spelling);
            cases.add(format!("spelling.{spelled}.operation.{name}"), test.clone());
            if body.contains("choose(") {
                cases.add(
                    format!("spelling.paths_meet_early.{spelled}.{name}"),
                    test.style(|style| style.paths_meet_early = true),
                );
            }
            if ["phi", "swapped_in_loop", "result", "own_address"].contains(&name) {
                cases.add(
                    format!("spelling.{spelled}.block_order.{name}"),
                    test.style(|style| style.reversed_blocks = true),
                );
            }
        }
        for (name, test) in
            stages::programs().into_iter().filter(|(name, _)| ["host_table", "recursive_indirect"].contains(name))
        {
            for minor in 0..=6 {
                let test = test.spelling(spelling).style(|style| style.minor_version = minor);
                cases.add(format!("spelling.{spelled}.version_1_{minor}.{name}"), test);
            }
            let test = test.spelling(spelling).style(|style| style.source_lines = true);
            cases.add(format!("spelling.{spelled}.source_lines.{name}"), test);
        }
    }
    for minor in 0..=6 {
        cases.add(
            format!("spelling.no_extension.version_1_{minor}"),
            chain_to(5).style(|style| style.minor_version = minor),
        );
    }

    let invalid = [
        ("arithmetic", "return (select(i & 1 == 0, twice, square) + flip)(i);"),
        ("cast", "return bitcast fn(u32, u32) -> u32 (select(i & 1 == 0, twice, square))(i, 1);"),
    ];
    for (name, body) in invalid {
        for (spelled, spelling) in &Spelling::ALL[..2] {
            let test = with_leaves(format!("fn test(i: u32) -> u32 {{ {body} }}")).spelling(*spelling);
            cases.add(format!("spelling.{spelled}.refused.{name}"), test.expect(Expect::Refusal));
        }
    }
}
