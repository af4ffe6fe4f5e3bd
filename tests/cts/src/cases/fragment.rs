//! Derivatives, discard and demote in and after calls.

use std::convert::identity;

use super::Cases;
use super::families::Family;
use crate::spirv::Stack;
use crate::stage::Stage;
use crate::test::{Declared, Test};

/// `quad` is the same in the four pixels of a quad.
const DECLARATIONS: &str = "
storage marks: [u32; 64] = [0..];
fn quad(i: u32) -> u32 { return i / 2 % 4 + i / 16 * 4; }
fn slope(value: u32) -> u32 { let f = f32(value % 251); return u32(dpdx(f) + 300) * 1000 + u32(dpdy(f) + 300); }
fn wander(n: u32) -> u32 { if n < 2 { return n + 5; } return wander(n / 2) * 3 / 2 + n; }";

const EACH_PIXEL: &str = "let x = stir(i + 1); let r = NEXT(i % LEVELS, x, i); colour = r;";
const EACH_QUAD: &str = "let x = stir(quad(i) + 1); let r = NEXT(quad(i) % LEVELS, x, i * i); colour = r;";

const DERIVATIVES: [(&str, &str, &str, &str); 7] = [
    ("after_call", "if n == 0 { return y; } return NEXT(n - 1, x >> 1, y * SALT) / 2 + x;", EACH_PIXEL, "slope(r)"),
    ("in_leaf", "if n == 0 { return slope(y); } return NEXT(n - 1, x >> 1, y * SALT) / 2 + x;", EACH_QUAD, "r"),
    ("on_return", "if n == 0 { return y; } return slope(NEXT(n - 1, x >> 1, y * SALT) + y);", EACH_QUAD, "r"),
    (
        "of_argument",
        "if n == 0 { return y; } if x & 1 == 0 { return NEXT(n - 1, x >> 1, slope(y)) + SALT; }
         return NEXT(n / 2, x >> 1, y + 1) * 3;",
        EACH_QUAD,
        "r",
    ),
    (
        "after_inner_recursion",
        "let s = slope(wander(y % 23)); if n == 0 { return s; } return NEXT(n - 1, x >> 1, y + s) / 2 + s;",
        EACH_QUAD,
        "r",
    ),
    (
        "after_inner_pointer",
        "let s = slope(select(y & 1 == 0, twice, stir)(y)); if n == 0 { return s; }
         return NEXT(n - 1, x >> 1, y + s) / 2 + s;",
        EACH_QUAD,
        "r",
    ),
    (
        "implicit_level",
        "if n == 0 { return lookup(y); } return NEXT(n - 1, x >> 1, y * SALT) / 2 + lookup(y + n);",
        EACH_QUAD,
        "r",
    ),
];

const LOOKUP: &str = "constant picture: sampled = 2;
fn lookup(y: u32) -> u32 { let eighth = bitcast f32(0x3e000000);
    return sample_implicit(picture, f32x2(f32(y % 4 * 2 + 1) * eighth, eighth)).0; }";

/// `LEAVE` ends the invocation or its effects. `marks` shows which stores took place.
const EXITS: [(&str, &str); 4] = [
    (
        "in_leaf",
        "if n == 0 { if x & 4 == 0 { LEAVE } return y; } let r = NEXT(n - 1, x >> 1, y); marks[y] = r + n;
         return r * SALT;",
    ),
    (
        "on_the_way_down",
        "marks[y] = n + 1; if x % 5 == 0 { LEAVE } if n == 0 { return x; } return NEXT(n - 1, x >> 1, y) / 2 + SALT;",
    ),
    (
        "on_the_way_up",
        "if n == 0 { return x; } let r = NEXT(n - 1, x >> 1, y); if r % 3 == 0 { LEAVE } marks[y] = r;
         return r * SALT + 1;",
    ),
    (
        "in_loop",
        "var r = x; for k in 0..n % 3 { if (r + k) % 7 == 0 { LEAVE } r = r / 2 + NEXT(n - 1, x >> 1, y);
         marks[y] = r; } return r + SALT;",
    ),
];

fn add_family(cases: &mut Cases, name: &str, body: &str, test: &str, change: impl Fn(Test) -> Test) {
    let declarations = &format!("{DECLARATIONS}{}", if body.contains("lookup") { LOOKUP } else { "" });
    for (calls, test) in
        (Family { declarations, signature: "(n: u32, x: u32, y: u32) -> u32", body, test, pick: "x & 2 == 0" }).tests()
    {
        cases.add(format!("reconvergence.{name}.{calls}"), change(test.stage(Stage::Fragment)));
    }
}

pub(super) fn add(cases: &mut Cases) {
    for (name, body, call, result) in DERIVATIVES {
        let test = format!("{call} return {result};");
        add_family(cases, &format!("derivative.all_pixels.{name}"), body, &test, identity);
        // Helper invocations must make the calls too, since their results feed their neighbours' derivatives.
        for (stack, declared) in [("", Declared::NeededDepth), ("_deep_stack", Declared::As(Stack::Depth(1000)))] {
            let change = |test| Test { helpers_at_edge: true, in_pipeline: declared, ..test };
            add_family(cases, &format!("derivative.with_helpers{stack}.{name}"), body, &test, change);
        }
        add_family(
            cases,
            &format!("derivative.with_demoted.{name}"),
            body,
            &format!("if i % 3 == 1 {{ demote(); }} {test}"),
            identity,
        );
    }
    for (name, body) in EXITS {
        for exit in ["discard", "terminate", "demote"] {
            let result = if exit == "demote" { "slope(r + select(is_helper(), 7, 0))" } else { "r" };
            let body = body.replace("LEAVE", &format!("{exit}();"));
            add_family(cases, &format!("{exit}.{name}"), &body, &format!("{EACH_PIXEL} return {result};"), identity);
        }
    }
}
