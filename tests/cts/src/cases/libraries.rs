//! Modules that are linked when the pipeline is made.

use super::Cases;
use super::families::{join, numbered_leaves, with_leaves};
use crate::device::{Context, refusal};
use crate::spirv::Spelling;
use crate::stage::Stage;
use crate::test::Test;
use crate::verdict::Verdict;

const IMPORT: &str = "#library 1 fn far(x: u32) -> u32 { return x * 7 + 2; } fn test(i: u32) -> u32 { return far(i); }";

pub const MATERIALS: &str = "storage table: [Op; 4] = [twice, wood, metal, glass];
    #library 1 fn wood(x: u32) -> u32 { return x * 7 + 2; }
    #library 1 fn metal(x: u32) -> u32 { return x ^ 99; }
    #library 2 fn glass(x: u32) -> u32 { return x * x; }
    fn test(i: u32) -> u32 { return table[i & 3](i); }";

const PROGRAMS: [(&str, &str); 14] = [
    ("import", IMPORT),
    (
        "address_of_import",
        "#library 1 fn far(x: u32) -> u32 { return x * 7 + 2; }
         fn test(i: u32) -> u32 { return select(i & 1 == 0, far, twice)(i); }",
    ),
    ("unknown_to_caller", MATERIALS),
    (
        "chosen_value",
        "storage table: [Op; 2] = [near, far]; #pointer 1 fn near(x: u32) -> u32 { return x + 5; }
         #library 1 #pointer 2 fn far(x: u32) -> u32 { return x * 7; }
         fn test(i: u32) -> u32 { return table[i & 1](i); }",
    ),
    ("calls_back_by_name", "#library 1 fn far(x: u32) -> u32 { return stir(x) + flip(x); }
        fn test(i: u32) -> u32 { return far(i); }"),
    (
        "calls_back_by_pointer",
        "#library 1 fn apply(op: Op, x: u32) -> u32 { return op(op(x)); }
         fn test(i: u32) -> u32 { return apply(select(i & 1 == 0, twice, square), i); }",
    ),
    (
        "same_pointer_in_both",
        "#library 1 fn far(x: u32) -> u32 { return x * 7; }
         #library 1 fn pick(x: u32, y: u32) -> Op { return select(x < y, far, stir); }
         fn test(i: u32) -> u32 { let op = pick(i, 30);
         return op(i) + select(op == far, 1, 0) + select(op == stir, 2, 0); }",
    ),
    (
        "library_to_library",
        "#library 1 fn one(x: u32) -> u32 { return two(x) + three(x); }
         #library 2 fn two(x: u32) -> u32 { return three(x + 1) * 3; }
         #library 3 fn three(x: u32) -> u32 { return x * x; } fn test(i: u32) -> u32 { return one(i); }",
    ),
    (
        "recursive",
        "#library 1 fn fib(n: u32) -> u32 { if n < 2 { return n; } return fib(n - 1) + fib(n - 2); }
         fn test(i: u32) -> u32 { return fib(i % 8); }",
    ),
    (
        "cycle_across_modules",
        "fn near(n: u32) -> u32 { if n == 0 { return 3; } return far(n - 1) * 5 / 2; }
         #library 1 fn far(n: u32) -> u32 { if n == 0 { return 4; } return near(n - 1) / 2 + n; }
         fn test(i: u32) -> u32 { return near(i % 9); }",
    ),
    (
        "structs_and_locals",
        "type Hit = (f32x3, u32); #library 1 fn bounce(hit: Hit, into: *function Hit) { *into = (hit.0 + (*into).0, hit.1 * 3); }
         fn test(i: u32) -> u32 { var hit = Hit(f32x3(1, 2, f32(i)), i); bounce(hit, &hit);
         return u32(hit.0.2) + hit.1; }",
    ),
    (
        "shared_buffer",
        "storage words: [u32; 4] = [3, 5, 8, 13]; storage marks: [u32; 64] = [0..];
         #library 1 fn far(x: u32) -> u32 { marks[x] = x + 1; return words[x & 3]; }
         fn test(i: u32) -> u32 { return far(i) * words[1]; }",
    ),
    (
        "imported_variable",
        "private state: u32 = 6; #library 1 fn far(x: u32) { state = state * 7 + x; }
         fn test(i: u32) -> u32 { state = state + i; far(i); far(2); return state; }",
    ),
    (
        "specialized",
        "spec SCALE = 2 -> 9; spec WIDTH = 1 -> 6;
         #library 1 fn far(x: u32) -> u32 { var own: [u32; WIDTH]; for k in 0..WIDTH { own[k] = k * SCALE; }
         return own[x % WIDTH]; }
         fn test(i: u32) -> u32 { return far(i) + SCALE; }",
    ),
];

pub(super) fn add(cases: &mut Cases) {
    for (name, source) in PROGRAMS {
        for (spelled, spelling) in [("typed", Spelling::CodeSection), ("integer", Spelling::Integer)] {
            let test = with_leaves(source).spelling(spelling);
            cases.in_stages(
                format!("library.{name}.{spelled}"),
                &[Stage::Compute, Stage::Vertex, Stage::Fragment],
                &test,
            );
        }
    }
    cases.in_stages("library.every_stage", &Stage::SHADERS, &with_leaves(MATERIALS));
    for count in [1, 5, 40] {
        let source = format!(
            "{}storage table: [Op; {count}] = [{}]; fn test(i: u32) -> u32 {{ return table[i % {count}](i); }}",
            numbered_leaves(count, |k| format!("#library {}", k + 1)),
            join(0..count, ", ", |k| format!("f{k}")),
        );
        cases.add(format!("library.count_{count}"), Test::new(source));
    }

    cases.host("library.refused.missing_export", |context| refused(context, &[]));
    cases.host("library.refused.exported_twice", |context| refused(context, &[IMPORT, &IMPORT.replace('7', "8")]));
    cases.host("library.refused.wrong_type", |context| {
        refused(context, &["#library 1 fn far(x: f32) -> u32 { return 1; } fn test(i: u32) -> u32 { return i; }"])
    });
}

/// Links the module of `IMPORT` with the library of each of these sources.
fn refused(context: &Context, sources: &[&str]) -> Verdict {
    context.load(&with_leaves(IMPORT), |mut loaded| {
        let library = |source| loaded.gpu.module(&with_leaves(source).plan().modules().words[1]);
        loaded.shaders.libraries = sources.iter().map(library).collect::<Result<_, _>>()?;
        refusal(loaded.pipeline())
    })
}
