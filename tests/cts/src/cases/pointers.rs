//! Pointers to data as arguments.

use super::Cases;
use super::families::Family;
use crate::stage::Stage;

/// The space, its declaration, and the invocation's own row of four words in it.
const WRITABLE: [(&str, &str, &str); 5] = [
    ("function", "", "row"),
    ("private", "private row: [u32; 4];", "row"),
    ("workgroup", "workgroup rows: [[u32; 4]; 64];", "rows[i]"),
    ("storage", "storage rows: [[u32; 4]; 64] = [[0..]..];", "rows[i]"),
    ("device", "device rows: [[u32; 4]; 64] = [[0..]..];", "rows[i]"),
];

const PAIR: &str = "(n: u32, x: u32, a: P, b: P) -> u32";
/// Reads each pointer after a store through the other, before and after the call.
const CROSSED: &str = "*a = *a * SALT + n; *b = *b + x; var r = *a;
    if n > 0 { r = r * 7 + NEXT(n - 1, x >> 1, b, a); }
    *b = *b ^ *a >> 1; return r + *a;";

/// The signature, the body and the arguments after `n` and `x`.
const PATTERNS: [(&str, &str, &str, &str); 7] = [
    ("distinct", PAIR, CROSSED, "&ROW[0], &ROW[2]"),
    ("aliased", PAIR, CROSSED, "&ROW[1], &ROW[1]"),
    ("aliased_in_some_lanes", PAIR, CROSSED, "&ROW[i & 3], &ROW[i >> 2 & 3]"),
    (
        "aliased_further_down",
        PAIR,
        "*a = *a * SALT + *b; if n > 0 { let r = NEXT(n - 1, x >> 1, a, a); *b = *b + r; } *a = *a + 1; return *b;",
        "&ROW[3], &ROW[0]",
    ),
    (
        "whole_array",
        "(n: u32, x: u32, a: W) -> u32",
        "(*a)[x & 3] = (*a)[n & 3] * SALT + 1; if n == 0 { return (*a)[0]; }
         return NEXT(n - 1, x >> 1, a) / 2 + (*a)[x & 3];",
        "&ROW",
    ),
    (
        "element_of_argument",
        "(n: u32, x: u32, a: W, b: P) -> u32",
        "*b = *b * SALT + (*a)[x & 3]; if n == 0 { return *b; }
         return NEXT(n - 1, x >> 1, a, &(*a)[x >> 2 & 3]) / 2 + *b;",
        "&ROW, &ROW[i & 3]",
    ),
    (
        "passed_to_tail_call",
        PAIR,
        "*a = *a * SALT + *b; if n == 0 { return *b; } return NEXT(n - 1, x >> 1, b, a);",
        "&ROW[i & 3], &ROW[1]",
    ),
];

/// With `P` a pointer to a word of a caller's.
const LOCALS: [(&str, &str); 7] = [
    (
        "parents",
        "var own = x; if n > 0 { let r = NEXT(n - 1, x >> 1, &own, &own); own = own + r;
        } *a = *a * SALT + own; return *b;",
    ),
    (
        "grandparents",
        "var own = x; *b = *b * SALT + n; if n > 0 { let r = NEXT(n - 1, x >> 1, &own, a);
        own = own ^ r; } return own + *a;",
    ),
    (
        "roots",
        "var own = x; if n > 0 { let r = NEXT(n - 1, x >> 1, a, &own); *a = *a + r; } *b = *b * SALT + *a;
        return own;",
    ),
    (
        "one_of_two",
        "var p = x; var q = n; if n > 0 { if x & 1 == 0 { NEXT(n - 1, x >> 1, &p, a);
         } else { NEXT(n - 1, x >> 2, b, &q); } }
         *a = *a * SALT + p; *b = *b + q; return *a;",
    ),
    (
        "array_element",
        "var own = [x, n, x + SALT]; if n > 0 { NEXT(n - 1, x >> 1, &own[x % 3], &own[n % 3]); }
         *a = *a + own[0] * 3; *b = *b * 5 + own[1] + own[2] * 7; return *a;",
    ),
    (
        "struct_member",
        "var own: (f32, u32, (u32, u32)) = (f32(n), x, (SALT, n)); if n > 0 { NEXT(n - 1, x >> 1, &own.2.1, &own.1); }
         *a = *a + own.1 + u32(own.0); *b = *b * own.2.0 + own.2.1; return *a;",
    ),
    (
        "in_loop",
        "var total = x; for k in 0..n % 3 { var own = k + SALT; NEXT(n - 1, x >> 1, &own, &total);
         total = total * 3 + own; }
         *a = *a + total; *b = *b ^ n; return total;",
    ),
];

pub(super) fn add(cases: &mut Cases) {
    for (space, declaration, row) in WRITABLE {
        let declarations = &format!("type P = *{space} u32; type W = *{space} [u32; 4]; {declaration}");
        let local = if space == "function" { "var row: [u32; 4];" } else { "" };
        for (name, signature, body, arguments) in PATTERNS {
            let test = &format!(
                "let x = stir(i + 1); {local} for k in 0..4 {{ ROW[k] = i * 4 + k; }}
                 let r = NEXT(i % LEVELS, x, {arguments});
                 return r + ROW[0] * 3 + ROW[1] * 5 + ROW[2] * 7 + ROW[3] * 11;"
            )
            .replace("ROW", row);
            for (calls, test) in (Family { declarations, signature, body, test, ..Family::DIVERGENT }).tests() {
                if calls == "recursive_indirect" && !["private", "device"].contains(&space) {
                    cases.add(format!("kernel.pointer.{space}.{name}"), test.stage(Stage::Kernel));
                }
                cases.add(format!("signature.pointer.{space}.{name}.{calls}"), test);
            }
        }
        if space != "function" {
            two_variables(cases, space, declaration, row);
        }
    }

    for (name, body) in LOCALS {
        let test =
            "let x = stir(i + 1); var p = i; var q = x; let r = NEXT(i % LEVELS, x, &p, &q); return r + p * 3 + q * 5;";
        let family =
            Family { declarations: "type P = *function u32;", signature: PAIR, body, test, ..Family::DIVERGENT };
        for (calls, test) in family.tests() {
            cases.in_stages(
                format!("signature.pointer.callers_local.{name}.{calls}"),
                &[Stage::Compute, Stage::Kernel],
                &test,
            );
        }
    }

    // A device address is a value, which can be selected, returned and kept like any other.
    let addresses = [
        (
            "selected",
            "if n == 0 { return select(x & 1 == 0, a, b); } return NEXT(n - 1, x >> 1, select(x & 4 == 0, b, a), a);",
        ),
        (
            "returned",
            "if n == 0 { return a; } let p = NEXT(n - 1, x >> 1, b, a); *p = *p * SALT + *a;
             return choose(*p & 1 == 0, p, b);",
        ),
        (
            "in_variable",
            "var own = a; for k in 0..n % 3 { own = NEXT(n - 1, x >> 1, b, own); *own = *a * SALT + k; } return own;",
        ),
    ];
    for (name, body) in addresses {
        let family = Family {
            declarations: "type P = *device u32; device rows: [[u32; 2]; 64] = [[1, 2]..];",
            signature: "(n: u32, x: u32, a: P, b: P) -> P",
            body,
            test: "let x = stir(i + 1); let p = NEXT(i % LEVELS, x, &rows[i][0], &rows[i][1]); *p = *p + x;
                return rows[i][0];",
            ..Family::DIVERGENT
        };
        family
            .tests()
            .into_iter()
            .for_each(|(calls, test)| cases.add(format!("signature.pointer.device.{name}.{calls}"), test));
    }

    let read_only = [
        ("uniform", "uniform words: [u32; 4] = [5, 17, 99, 1234];", "&words[i & 3], &words[1]", Stage::Compute),
        ("push", "push words: [u32; 4] = [5, 17, 99, 1234];", "&words[3], &words[1]", Stage::Compute),
        ("input", "", "&invocation.0, &invocation.1", Stage::Compute),
    ];
    for (space, declaration, arguments, stage) in read_only {
        let body = "if n == 0 { return *a * SALT + *b; } return NEXT(n - 1, x >> 1, b, a) * 3 / 2 + *a;";
        pair(cases, space, declaration, body, arguments, stage);
    }
    pair(cases, "output", "", CROSSED, "&colour, &colour", Stage::Fragment);
}

fn pair(cases: &mut Cases, space: &str, declaration: &str, body: &str, arguments: &str, stage: Stage) {
    let declarations = &format!("type P = *{space} u32; {declaration}");
    let test = &format!("let x = stir(i + 1); return NEXT(i % LEVELS, x, {arguments});");
    for (calls, test) in (Family { declarations, signature: PAIR, body, test, ..Family::DIVERGENT }).tests() {
        cases.add(format!("signature.pointer.{space}.swapped.{calls}"), test.stage(stage));
    }
}

/// One parameter points into different variables at different depths, and the callee also names one of them.
fn two_variables(cases: &mut Cases, space: &str, declaration: &str, row: &str) {
    let declarations = &format!("type P = *{space} u32; {declaration} {}", declaration.replace("row", "other_row"));
    let test = &format!(
        "let x = stir(i + 1); {row}[1] = i; other_{row}[2] = x;
         return NEXT(i % LEVELS, x, &{row}[1], &other_{row}[2]) + {row}[1] * 3 + other_{row}[2];"
    );
    let by_name = &format!("let i = index(); {row}[1] = {row}[1] + 9; {CROSSED}");
    for (name, body) in [("two_variables", CROSSED), ("aliases_a_global", by_name)] {
        for (calls, test) in (Family { declarations, signature: PAIR, body, test, ..Family::DIVERGENT }).tests() {
            cases.add(format!("signature.pointer.{space}.{name}.{calls}"), test);
        }
    }
}
