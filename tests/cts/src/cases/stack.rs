//! Declarations of the stack, and programs within and beyond them.

use super::Cases;
use super::families::{Calls, Family, chain, chain_to, join, with_leaves};
use crate::spirv::Stack;
use crate::stage::Stage;
use crate::test::{Declared, Expect, Test};

/// Recursion to the depth `DEPTH` with an array of `WIDTH` words in each frame.
const ARRAY_FRAMES: &str = "
fn blend(n: u32, x: u32) -> u32 {
    var cells: [u32; WIDTH];
    for k in 0..WIDTH { cells[k] = x * (k + 2) + n; }
    var rest = x;
    if n > 0 { rest = blend(n - 1, x * 3 + 1); }
    return rest / 2 + cells[rest % WIDTH];
}
fn test(i: u32) -> u32 { return blend(DEPTH - i % 2, i); }";

/// An array whose address is passed to unknown functions, but whose lifetime ends before the recursive call.
pub const SCOPED_ARRAY: &str = "
type Cells = *function [u32; 64];
storage fillers: [fn(Cells, u32); 2] = [ascending, squares];
fn ascending(cells: Cells, x: u32) { for k in 0..64 { (*cells)[k] = x + k; } }
fn squares(cells: Cells, x: u32) { for k in 0..64 { (*cells)[k] = x * k * k; } }
fn scoped(n: u32, x: u32) -> u32 {
    var cells: [u32; 64];
    lifetime_start cells; fillers[x & 1](&cells, x); let before = cells[x % 64]; lifetime_stop cells;
    if n == 0 { return before; }
    let rest = scoped(n - 1, before >> 2);
    lifetime_start cells; fillers[n & 1](&cells, rest); let after = cells[before % 64]; lifetime_stop cells;
    return after + rest / 2;
}
fn test(i: u32) -> u32 { return scoped(i % 5, i); }";

fn declared(test: &Test, [in_pipeline, in_shader, in_setting]: [Declared; 3]) -> Test {
    Test { in_pipeline, in_shader, in_setting, ..test.clone() }
}

pub(super) fn add(cases: &mut Cases) {
    declarations(cases);
    undeclared(cases);
    beyond(cases);
    frames(cases);

    for stage in Stage::SHADERS.into_iter().chain([Stage::Kernel]) {
        cases.add(format!("stack.large.depth_500.{}", stage.name()), chain_to(500).stage(stage));
        cases.add(
            format!("stack.large.bytes_32768.{}", stage.name()),
            chain_to(12).stack(Stack::Bytes(32768)).stage(stage),
        );
    }
    for (workgroups, depth) in [(8, 100), (200, 4)] {
        let test = Test { workgroups, ..chain_to(depth).stack(Stack::Bytes(32768)) };
        cases.add(format!("stack.large.workgroups_{workgroups}"), test);
    }
    cases.add("stack.refused.bytes", chain_to(3).stack(Stack::Bytes(u32::MAX)).expect(Expect::Refusal));
    cases.add("stack.refused.depth", chain("i * i").stack(Stack::Depth(u32::MAX)).expect(Expect::Refusal));
}

fn declarations(cases: &mut Cases) {
    const PLACES: [&str; 3] = ["pipeline", "shader", "setting"];
    for (place, name) in PLACES.into_iter().enumerate() {
        for depth in [1, 2, 3, 7, 16, 33, 200] {
            // No frame of the chain needs a quarter of these bytes.
            for (unit, stack) in [("depth", Stack::Depth(depth)), ("bytes", Stack::Bytes(64 * depth))] {
                let mut places = [Declared::Nothing; 3];
                places[place] = Declared::As(stack);
                cases.add(format!("stack.declared.{name}.{unit}_for_{depth}"), declared(&chain_to(depth), places));
            }
        }
        for (weaker, loser) in PLACES.into_iter().enumerate().skip(place + 1) {
            for (unit, too_small) in [("depth", Stack::Depth(1)), ("bytes", Stack::Bytes(0))] {
                let mut places = [Declared::Nothing; 3];
                (places[place], places[weaker]) = (Declared::NeededDepth, Declared::As(too_small));
                cases.add(format!("stack.precedence.{name}_beats_{loser}_{unit}"), declared(&chain_to(40), places));
            }
        }
    }
}

fn undeclared(cases: &mut Cases) {
    // Each level has a signature of its own, so that no pointer could close a cycle.
    for depth in [1, 2, 4, 6] {
        let level = |k: u32| {
            let parameters = join(0..=k, ", ", |p| format!("p{p}: u32"));
            let arguments = join(1..=k, ", ", |p| format!("p{p} + {p}"));
            let rest = if k == 0 { "7".into() } else { format!("select(p0 & 1 == 0, a{0}, b{0})({arguments})", k - 1) };
            join([("a", 3), ("b", 5)], "", |(name, salt)| {
                format!("fn {name}{k}({parameters}) -> u32 {{ return {rest} * {salt} / 2 + p0; }}\n")
            })
        };
        let (top, arguments) = (depth - 1, join(0..depth, ", ", |p| format!("i >> {p}")));
        let test = format!("fn test(i: u32) -> u32 {{ return select(i < 30, a{top}, b{top})({arguments}); }}");
        let test = with_leaves(join(0..depth, "", level) + &test).undeclared();
        cases.in_stages(
            format!("stack.acyclic.depth_{depth}"),
            &[Stage::Compute, Stage::Fragment, Stage::Kernel],
            &test,
        );
    }

    let large = Test::new(ARRAY_FRAMES.replace("WIDTH", "100").replace("DEPTH", "1"));
    let indirect = with_leaves(
        "storage table: [Op; 2] = [again, stir];
         fn again(x: u32) -> u32 { if x < 100 { return x; } return table[x & 1](x / 2) / 3 + x; }
         fn test(i: u32) -> u32 { return table[i & 1](i); }",
    );
    for (name, test) in [("direct", chain("i & 1")), ("large_frame", large), ("indirect", indirect)] {
        cases.in_stages(format!("stack.default.{name}"), &[Stage::Compute, Stage::Kernel], &test.undeclared());
    }
}

fn beyond(cases: &mut Cases) {
    let body = "if n == 0 { return x; } var own = [x, n, SALT]; own[x % 3] = NEXT(n - 1, x * 5 >> 1);
        return own[0] * 3 + own[2] / 2 + own[1];";
    for limit in [1, 2, 5, 16] {
        for reached in [limit + 1, limit + 2, limit * 2 + 3, limit * 9 + 20] {
            let test = &format!("let x = stir(i + 1); return NEXT(select(i % 5 == 0, {reached}, i % {limit}), x);");
            let family = Family { body, test, ..Family::DIVERGENT };
            for (name, calls) in [Calls::ALL[1], Calls::ALL[3]] {
                let test = family.test(calls).stack(Stack::Depth(limit)).expect(Expect::RightOrOverflow(limit));
                cases.add(format!("stack.beyond.depth_{limit}.reaching_{reached}.{name}"), test);
            }
        }
    }
    for bytes in [0, 1, 4, 7, 16, 100] {
        cases.add(
            format!("stack.beyond.bytes_{bytes}"),
            chain("i / 2").stack(Stack::Bytes(bytes)).expect(Expect::RightOrOverflow(0)),
        );
    }
    cases.add("stack.beyond.default", chain("i % 4").undeclared().expect(Expect::RightOrOverflow(1)));
}

fn frames(cases: &mut Cases) {
    for depth in [2, 9] {
        let frames = ARRAY_FRAMES.replace("DEPTH", &depth.to_string());
        for words in [1, 5, 64, 300] {
            let test = Test::new(frames.replace("WIDTH", &words.to_string()));
            cases.in_stages(
                format!("stack.frame.words_{words}.depth_{depth}"),
                &[Stage::Compute, Stage::Kernel],
                &test,
            );
        }
        for (name, width) in [("default", "5"), ("grown", "2 -> 40"), ("shrunk", "5000 -> 3")] {
            let test = Test::new(format!("spec WIDTH = {width};{frames}"));
            cases.in_stages(
                format!("stack.specialized.{name}.depth_{depth}"),
                &[Stage::Compute, Stage::Fragment],
                &test,
            );
        }
    }
    let across = "var own: [u32; 3]; lifetime_start own; own = [x, n, SALT];
        if n > 0 { own[x % 3] = NEXT(n - 1, x >> 1); } let r = own[0] / 2 + own[1] * own[2]; lifetime_stop own;
        return r;";

    let in_loop = "var r = x; for k in 0..n % 3 { var own: [u32; 2]; lifetime_start own; own = [r, k];
        own[x & 1] = NEXT(n - 1, x >> 1); r = own[0] * SALT + own[1]; lifetime_stop own; } return r;";
    for (name, body) in [("across_call", across), ("in_loop", in_loop)] {
        for (calls, test) in (Family { body, ..Family::DIVERGENT }).tests() {
            cases.add(format!("stack.lifetime.{name}.{calls}"), test);
        }
    }
    cases.in_stages("stack.lifetime.around_call", &[Stage::Compute, Stage::Kernel], &Test::new(SCOPED_ARRAY));
}
