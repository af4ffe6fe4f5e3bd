//! Values of every kind as arguments, as results and in frames.

use super::Cases;
use super::families::{Calls, Family, LEAVES, join, with_leaves};
use crate::language::{self, Type};
use crate::stage::Stage;

const SIMPLE: [&str; 24] = [
    "bool", "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "f32", "f64", "boolx3", "u8x3", "i8x4",
    "u16x2", "i16x3", "u32x2", "i32x4", "u64x3", "f16x3", "f32x3", "f32x4", "f64x2",
];

const AGGREGATES: [(&str, &str); 9] = [
    ("function_pointer", "Op"),
    ("struct_of_words", "(u32, f32, i32)"),
    ("struct_of_small", "(i8, u16, bool, u8)"),
    ("struct_of_mixed", "(u8, u64, f16, f32x3, i16)"),
    ("struct_with_pointer", "(u32, Op)"),
    ("nested_struct", "(u32, (f32x2, (bool, u32)), [u32; 2])"),
    ("array_of_words", "[u32; 7]"),
    ("array_of_bytes", "[i8; 5]"),
    ("array_of_structs", "[(u32, f32x2); 3]"),
];

/// The parameters after `n` and `x`, the result, the body and the test.
const USES: [(&str, &str, &str, &str); 3] = [
    (
        "passed",
        "a: T, b: T) -> T",
        "if n == 0 { return a; } return NEXT(n - 1, x >> 1, b, make(digest(a) + SALT));",
        "return digest(NEXT(i % LEVELS, x, make(x), make(i)));",
    ),
    (
        "kept",
        "a: T) -> T",
        "if n == 0 { return a; } let own = make(x + SALT); let rest = NEXT(n - 1, x >> 1, own);
         return make(digest(rest) * 3 + digest(choose(digest(rest) & 8 == 0, own, a)));",
        "return digest(NEXT(i % LEVELS, x, make(x)));",
    ),
    (
        "by_pointer",
        "p: *function T)",
        "var own = make(x + SALT); if n > 0 { NEXT(n - 1, x >> 1, &own); } *p = make(digest(*p) * 3 + digest(own));",
        "var v = make(x); NEXT(i % LEVELS, x, &v); return digest(v);",
    ),
];

fn name_of(ty: &Type) -> String {
    match ty {
        Type::Unsigned(bits) => format!("u{bits}"),
        Type::Signed(bits) => format!("i{bits}"),
        Type::Float(bits) => format!("f{bits}"),
        Type::Vector(element, count) => format!("{}x{count}", name_of(element)),
        _ => "bool".into(),
    }
}

/// An expression of the type, all of whose bits depend on the word `seed`.
fn make(ty: &Type, seed: &str) -> String {
    let parts =
        || join(0..ty.part_count(), ", ", |index| make(ty.part(index), &format!("({seed} * {} >> 1)", 2 * index + 13)));
    match ty {
        Type::Bool => format!("{seed} & 4 == 0"),
        Type::Function(_) => format!("select({seed} & 4 == 0, twice, flip)"),
        Type::Float(64) => format!("f64({seed})"),
        Type::Float(bits) => format!("f{bits}({seed} % {}) - 500", if *bits == 16 { 2000 } else { 1 << 23 }),
        Type::Unsigned(64) | Type::Signed(64) => format!("{}(u64({seed}) * 0x9e3779b97f4a7c15)", name_of(ty)),
        Type::Vector(..) => format!("{}({})", name_of(ty), parts()),
        Type::Array(..) => format!("[{}]", parts()),
        Type::Tuple(_) => format!("({})", parts()),
        _ => format!("{}({seed})", name_of(ty)),
    }
}

/// A word that depends on all the bits of `value`.
pub fn digest(ty: &Type, value: &str) -> String {
    match ty {
        Type::Bool => format!("select({value}, 11, 29)"),
        Type::Function(_) => format!("{value}(7)"),
        Type::Float(64) => format!("u32({value})"),
        Type::Float(_) => format!("u32(i32({value}))"),
        Type::Unsigned(64) | Type::Signed(64) => format!("(u32(u64({value}) >> 32) * 7 + u32({value}))"),
        _ if ty.part_count() == 0 => format!("u32({value})"),
        _ => {
            let part = |index| format!("{} * {}", digest(ty.part(index), &format!("{value}.{index}")), 2 * index + 3);
            format!("({})", join(0..ty.part_count(), " + ", part))
        }
    }
}

pub fn parse_type(text: &str) -> Type {
    language::parse(&format!("{LEAVES} private value: {text};")).globals.remove(0).ty
}

pub(super) fn add(cases: &mut Cases) {
    for (name, text) in SIMPLE.map(|name| (name, name)).into_iter().chain(AGGREGATES) {
        let ty = parse_type(text);
        let declarations = &format!(
            "type T = {text};\nfn make(s: u32) -> T {{ return {}; }}\nfn digest(v: T) -> u32 {{ return {}; }}",
            make(&ty, "s"),
            digest(&ty, "v")
        );
        for (usage, rest, body, test) in USES {
            let (signature, test) = (&format!("(n: u32, x: u32, {rest}"), &format!("let x = stir(i + 1); {test}"));
            let family = Family { declarations, signature, body, test, ..Family::DIVERGENT };
            for (called, calls) in Calls::ALL.into_iter().filter(|(_, calls)| *calls != Calls::Mutual) {
                cases.add(format!("signature.value.{name}.{usage}.{called}"), family.test(calls));
            }
            cases.add(
                format!("kernel.value.{name}.{usage}"),
                family.test(Calls::RecursiveIndirect).stage(Stage::Kernel),
            );
        }
    }

    // Each call turns the arguments round by one, which needs a parallel copy.
    for count in [1, 2, 7, 16, 33, 100] {
        let signature = &format!("(n: u32, x: u32, {}) -> u32", join(0..count, ", ", |k| format!("a{k}: u32")));
        let total = join(0..count, " + ", |k| format!("a{k} * {}", 2 * k + 1));
        let turned = join(0..count, ", ", |k| format!("a{}", (k + 1) % count));
        let body = &format!("if n == 0 {{ return {total}; }} return NEXT(n - 1, x >> 1, {turned}) / SALT + a0;");
        let arguments = join(0..count, ", ", |k| format!("x * {} >> 3", k + 2));
        let test = &format!("let x = stir(i + 1); return NEXT(i % LEVELS, x, {arguments});");
        for (calls, test) in (Family { signature, body, test, ..Family::DIVERGENT }).tests() {
            cases.add(format!("signature.arity.count_{count}.{calls}"), test);
        }
    }
    let no_parameters = "private state: u32;
        fn grow() { state = state * 3 + 1; }
        fn shrink() { state = state / 2; if state > 4 { select(state & 1 == 0, shrink, grow)(); state = state + 1; } }
        fn test(i: u32) -> u32 { state = i; select(i % 3 == 0, grow, shrink)(); return state; }";
    cases.add("signature.arity.count_0.recursive_indirect", with_leaves(no_parameters));
}
