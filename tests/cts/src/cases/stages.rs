//! The same programs in every stage, and the inputs and outputs that callees touch.

use super::Cases;
use super::families::{Calls, Family, chain_to, with_leaves};
use crate::spirv::{Spelling, Stack};
use crate::stage::Stage;
use crate::test::Test;

const TREE: &str =
    "if n == 0 { return x + SALT; } let left = NEXT(n - 1, x >> 1); return left * 31 ^ NEXT(n / 2, x + left);";

pub fn programs() -> Vec<(&'static str, Test)> {
    let tree = Family { body: TREE, ..Family::DIVERGENT };
    let local = Family {
        signature: "(n: u32, x: u32, total: *function u32)",
        body: "var own = x * SALT; if n > 0 { NEXT(n - 1, x >> 1, &own); } *total = *total * 7 + own;",
        test: "let x = stir(i); var total = i; NEXT(i % LEVELS, x, &total); return total;",
        ..tree
    };
    let input =
        Family { body: "if n == 0 { return index() * SALT; } return NEXT(n - 1, x >> 1) / 2 + index();", ..tree };
    let tail = Family { body: "if n == 0 { return x; } return NEXT(n - 1, x * SALT + 1);", ..tree };
    vec![
        ("uniform_call", with_leaves("push op: Op = square; fn test(i: u32) -> u32 { return op(i); }")),
        (
            "divergent_call",
            with_leaves("fn test(i: u32) -> u32 { var table = [twice, square, flip, stir]; return table[i & 3](i); }"),
        ),
        (
            "host_table",
            with_leaves(
                "storage table: [Op; 3] = [stir, twice, flip];
                 fn test(i: u32) -> u32 { var x = i; for k in 0..i % 4 { x = table[(i + k) % 3](x); } return x; }",
            ),
        ),
        ("chain", chain_to(9)),
        ("tree", tree.test(Calls::Recursive)),
        ("mutual", tree.test(Calls::Mutual)),
        ("recursive_indirect", tree.test(Calls::RecursiveIndirect)),
        ("callers_local", local.test(Calls::Recursive)),
        ("built_in_input", input.test(Calls::RecursiveIndirect)),
        ("tail_calls", tail.test(Calls::RecursiveIndirect).stack(Stack::Bytes(0))),
    ]
}

pub(super) fn add(cases: &mut Cases) {
    for (name, test) in programs() {
        for stage in Stage::SHADERS {
            for (spelled, spelling) in [("typed", Spelling::CodeSection), ("integer", Spelling::Integer)] {
                cases.add(format!("stage.{}.{spelled}.{name}", stage.name()), test.stage(stage).spelling(spelling));
            }
        }
    }

    let outputs = [
        (
            "written_on_one_path",
            "if x & 4 == 0 { colour = x + SALT; } if n > 0 { return NEXT(n - 1, x >> 1); } return x;",
        ),
        (
            "written_after_call",
            "var r = x; if n > 0 { r = NEXT(n - 1, x >> 1); if r & 1 == 0 { colour = r; } } return r + n;",
        ),
        (
            "read_back",
            "colour = colour * SALT + n; if n > 0 { return NEXT(n - 1, x >> 1) / 3 + colour; } return colour;",
        ),
    ];
    for (name, body) in outputs {
        for (calls, test) in (Family { body, ..Family::DIVERGENT }).tests() {
            cases.in_stages(format!("stage.interface.{name}.{calls}"), &[Stage::Vertex, Stage::Fragment], &test);
        }
    }

    // The other entry point has a cycle, a target and a built-in input that the tested one does not reach.
    let two_entry_points = with_leaves(
        "storage other: [u32; 2] = [1, 2];
         fn spin(n: u32) -> u32 { if n < 2 { return n; } return spin(n - 1) * spin(n / 2) + 1; }
         fn decoy() { other[0] = select(other[1] == 0, flip, stir)(spin(index())); }
         fn test(i: u32) -> u32 { return select(i & 1 == 0, twice, square)(i); }",
    );
    let stages = [Stage::Compute, Stage::Vertex, Stage::Fragment, Stage::Kernel];
    cases.in_stages("stage.two_entry_points", &stages, &two_entry_points.undeclared());
}
