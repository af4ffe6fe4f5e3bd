//! What is peculiar to Kernel modules. Many other groups have a `kernel` case too.

use super::families::{Family, chain_to, join, with_leaves};
use super::values::{digest, parse_type};
use super::{Cases, spellings};
use crate::spirv::Spelling;
use crate::stage::Stage;
use crate::test::Test;

/// The types and values of the arguments that come before the pointer to the results.
const ARGUMENTS: [(&str, &[(&str, &str)]); 10] = [
    ("one_word", &[("u32", "77")]),
    ("words", &[("u32", "77"), ("f32", "1234"), ("i32", "0xfffffff0")]),
    ("bytes", &[("u8", "201"), ("u8", "7"), ("u32", "77"), ("u8", "130")]),
    ("mixed_widths", &[("u8", "201"), ("u16", "40000"), ("u64", "0x1234567890"), ("u16", "9"), ("f32", "5")]),
    (
        "vectors",
        &[
            ("u32", "1"),
            ("u32x2", "u32x2(2, 3)"),
            ("f32x3", "f32x3(4, 5, 6)"),
            ("u32", "7"),
            ("u32x4", "u32x4(8, 9, 10, 11)"),
        ],
    ),
    ("struct", &[("u32", "1"), ("(u32, f32, u32)", "(2, 3, 4)"), ("u32", "5")]),
    ("padded_struct", &[("u8", "1"), ("(u8, u64, u16)", "(2, 0x300000004, 5)"), ("u8", "6")]),
    ("nested_struct", &[("(u32, (u32x2, u32), [u32; 3])", "(1, (u32x2(2, 3), 4), [5, 6, 7])"), ("u32", "8")]),
    ("function_pointer", &[("u32", "1"), ("Op", "square"), ("u32", "2")]),
    ("struct_with_function_pointer", &[("(u32, Op, Op)", "(1, flip, stir)")]),
];

const MEMORY: [(&str, &str); 9] = [
    (
        "constant_table",
        "constant table: [Op; 4] = [twice, square, flip, stir]; fn test(i: u32) -> u32 { return table[i & 3](i); }",
    ),
    (
        "virtual_table",
        "type Methods = (Op, Op); constant classes: [Methods; 2] = [(twice, square), (flip, stir)];
         fn enter(methods: *constant Methods, x: u32) -> u32 { return (*methods).1((*methods).0(x)); }
         fn test(i: u32) -> u32 { return enter(select(i & 2 == 0, &classes[0], &classes[1]), i); }",
    ),
    (
        "zero_extended",
        "storage slots: [Op; 64] = [Op(0xffffffffffffffff)..];
         fn test(i: u32) -> u32 { slots[i] = select(i % 3 == 0, twice, select(i % 3 == 1, stir, Op(0))); return i; }",
    ),
    (
        "round_trip",
        "fn test(i: u32) -> u32 { var bits = [u64(twice), u64(stir)]; return Op(bits[i & 1])(i); }",
    ),
    (
        "null_data_pointer",
        "type P = *storage u32; storage words: [u32; 64] = [9..];
         fn peek(p: P) -> u32 { if p == P(0) { return 1; } return *p; } fn poke(p: P) -> u32 {
         if p != P(0) { *p = 4; } return 2; }
         fn test(i: u32) -> u32 { return select(i & 1 == 0, peek, poke)(select(i & 2 == 0, &words[i], P(0))); }",
    ),
    (
        "pointer_arithmetic",
        "storage words: [u32; 8] = [1, 2, 3, 5, 8, 13, 21, 34];
         fn total(p: *storage u32, n: u32) -> u32 { if n == 1 { return *p; }
         return total(p, n / 2) * 3 + total(offset(p, n / 2), n - n / 2); }
         fn test(i: u32) -> u32 { return total(&words[i % 4], 1 + i / 4 % 5); }",
    ),
    (
        "selected_local",
        "fn bump(n: u32, p: *function u32) { var own = n; if n > 0 { bump(n - 1, select(n & 1 == 0, p, &own));
         } *p = *p * 3 + own; }
         fn test(i: u32) -> u32 { var v = i; bump(i % 6, &v); return v; }",
    ),
    (
        "generic_pointers",
        "storage words: [u32; 64] = [9..]; workgroup cells: [u32; 64];
         fn bump(n: u32, p: *generic u32) { var own = n;
         if n > 0 { bump(n - 1, select(n & 1 == 0, p, to_generic(&own))); } *p = *p * 3 + own; }
         fn test(i: u32) -> u32 { var v = i; cells[i] = 4;
             bump(i % 5, select(i % 3 == 0, to_generic(&v), select(i % 3 == 1, to_generic(&words[i]), to_generic(&cells[i]))));
             return v + cells[i] * 7; }",
    ),
    (
        "pointers_in_memory",
        "storage words: [u32; 64] = [9..]; storage others: [u32; 64] = [4..];
         fn bump(p: *storage u32) { *p = *p + 1; } fn grow(p: *storage u32) { *p = *p * 3; }
         fn test(i: u32) -> u32 { var places = [&words[i], &others[i]];
         select(i & 2 == 0, bump, grow)(places[i & 1]); return words[i]; }",
    ),
];

fn with_arguments(arguments: &[(&str, &str)]) -> Test {
    let declared = join(arguments.iter().enumerate(), "\n", |(k, (ty, value))| format!("push a{k}: {ty} = {value};"));
    let used = join(arguments.iter().enumerate(), " ", |(k, (ty, _))| {
        format!("h = h * 31 + {};", digest(&parse_type(ty), &format!("a{k}")))
    });
    with_leaves(format!("{declared}\nfn test(i: u32) -> u32 {{ var h = i; {used} return h; }}")).stage(Stage::Kernel)
}

pub(super) fn add(cases: &mut Cases) {
    // No device has room for 5,000 bytes of push constants.
    let values = (1..=310).map(|k| format!("u32x4({k}, {}, 3, 4)", k * k)).collect::<Vec<_>>();
    let many: Vec<_> = values[..20].iter().map(|value| ("u32x4", &value[..])).collect();
    let large = format!("([{}], 5)", values.join(", "));
    let one_large = [("u32", "1"), ("([u32x4; 310], u32)", &large[..]), ("u32", "2")];
    for (name, arguments) in ARGUMENTS.into_iter().chain([("many", &many[..]), ("many_bytes", &one_large)]) {
        cases.add(format!("kernel.arguments.{name}.by_value"), with_arguments(arguments));
        if arguments.iter().any(|(ty, _)| ty.starts_with('(')) {
            cases.add(
                format!("kernel.arguments.{name}.by_val_pointer"),
                with_arguments(arguments).style(|style| style.by_val = true),
            );
        }
    }
    let changed = with_leaves(
        "push pair: (u32, u32) = (3, 4); fn test(i: u32) -> u32 { pair.0 = pair.0 + i; return pair.0 * pair.1; }",
    );
    cases.add("kernel.arguments.struct_is_a_copy", changed.stage(Stage::Kernel).style(|style| style.by_val = true));

    // llvm-spirv-15 writes SPIR-V 1.0, with `Function` storage and with blocks before their dominators.
    for (spelled, spelling, is_old) in
        [("code_section", Spelling::CodeSection, false), ("function_storage", Spelling::FunctionStorage, true)]
    {
        let styled = |test: Test| {
            test.stage(Stage::Kernel)
                .spelling(spelling)
                .style(|style| (style.reversed_blocks, style.minor_version) = (is_old, if is_old { 0 } else { 4 }))
        };
        for (name, declarations, body) in spellings::OPERATIONS {
            let test = with_leaves(format!("{declarations}\nfn test(i: u32) -> u32 {{ {body} }}"));
            cases.add(format!("kernel.{spelled}.operation.{name}"), styled(test));
        }
        for (name, source) in MEMORY {
            cases.add(format!("kernel.{spelled}.memory.{name}"), styled(with_leaves(source)));
        }
    }

    // The call's type differs from the targets' in its pointee, as LLVM's inference can leave it.
    let erased = with_leaves(
        "type Pair = (u32, u32); storage table: [fn(*storage u32) -> u32; 2] = [Loose(left), Loose(right)];
         type Loose = fn(*storage u32) -> u32; storage pairs: [Pair; 2] = [(3, 4), (5, 6)];
         fn left(p: *storage Pair) -> u32 { return 10; } fn right(p: *storage Pair) -> u32 { return 20; }
         fn test(i: u32) -> u32 { return table[i & 1](&pairs[0].0); }",
    );
    cases.add("kernel.pointee_types_erased", erased.stage(Stage::Kernel));

    let traded = Family {
        declarations: "workgroup cells: [u32; 64];",
        body: "cells[index() % 64] = x; barrier(); return cells[63 - index() % 64] + n;",
        pick: "true",
        ..Family::DIVERGENT
    };
    for (name, test) in [("chain", chain_to(3)), ("barrier", traded.test(super::families::Calls::Recursive))] {
        for (sized, is_specialized) in [("required", false), ("specialized", true)] {
            let test = test.stage(Stage::Kernel).style(|style| style.sized_by_specialization = is_specialized);
            cases.add(format!("kernel.workgroup_size.{sized}.{name}"), Test { workgroups: 3, ..test });
        }
    }
}
