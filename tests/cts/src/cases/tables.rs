//! Tables of pointers in every kind of memory, filled by the shader or by the host.

use super::Cases;
use super::families::{join, numbered_leaves};
use crate::spirv::Spelling;
use crate::test::{Expect, Test};

/// The declaration, what `test` does first, and the entry at `k`. `ALL` lists the `COUNT` functions.
const STORAGES: [(&str, &str, &str, &str); 15] = [
    ("function", "", "var table = [ALL];", "table[k]"),
    ("function_patched", "", "var table = [ALL]; table[i % COUNT] = f1;", "table[k]"),
    ("private", "private table: [Op; COUNT] = [ALL];", "", "table[k]"),
    ("private_patched", "private table: [Op; COUNT] = [ALL];", "if i > 9 { table[i % COUNT] = f0; }", "table[k]"),
    (
        "private_nested",
        "private table: [(u32, [Op; COUNT]); 2] = [(1, [f1..]), (2, [ALL])];",
        "",
        "table[seed & 1].1[k]",
    ),
    (
        "workgroup",
        "workgroup table: [Op; COUNT];",
        "var own = [ALL]; if i < COUNT { table[i] = own[i]; } barrier();",
        "table[k]",
    ),
    ("storage", "storage table: [Op; COUNT] = [ALL];", "", "table[k]"),
    ("storage_copied_whole", "storage table: [Op; COUNT] = [ALL];", "var own = table;", "own[k]"),
    ("storage_in_struct", "storage table: (f32x3, [Op; COUNT], u32) = (f32x3(1, 2, 3), [ALL], 4);", "", "table.1[k]"),
    ("storage_written", "storage kept: [Op; 64] = [0..];", "var own = [ALL]; kept[i] = own[k];", "kept[i]"),
    (
        "storage_to_storage",
        "storage table: [Op; COUNT] = [ALL]; storage kept: [Op; 64] = [0..];",
        "kept[i] = table[k];",
        "kept[i]",
    ),
    ("storage_compared", "storage table: [Op; COUNT] = [ALL];", "if table[k] == f1 { return 77; }", "table[k]"),
    ("uniform", "uniform table: [Op; COUNT] = [ALL];", "", "table[k]"),
    ("push", "push table: [Op; COUNT] = [ALL];", "var own = table;", "own[k]"),
    ("device", "device table: [Op; COUNT] = [ALL];", "", "table[k]"),
];

fn table(storage: (&str, &str, &str, &str), count: u32, index: &str, attributes: impl Fn(u32) -> String) -> Test {
    let (_, declaration, first, entry) = storage;
    let source = format!(
        "{}storage seed: u32 = 43; {declaration}
         fn test(i: u32) -> u32 {{ let k = {index} % COUNT; {first} return {entry}(i); }}",
        numbered_leaves(count, attributes)
    );
    let all = join((0..count).rev(), ", ", |k| format!("f{k}"));
    Test::new(source.replace("ALL", &all).replace("COUNT", &count.to_string()))
}

pub(super) fn add(cases: &mut Cases) {
    for storage in STORAGES {
        for (spelled, spelling) in &Spelling::ALL[..3] {
            for count in [2, 19] {
                for (access, index) in [("uniform", "seed"), ("divergent", "i * 7")] {
                    let test = table(storage, count, index, |_| String::new()).spelling(*spelling);
                    cases.add(format!("table.{}.{spelled}.{access}_{count}", storage.0), test);
                }
            }
        }
    }

    type Choice = fn(u32) -> Option<u32>;
    let choices: [(&str, Choice); 5] = [
        ("dense", |k| Some(k + 1)),
        ("descending", |k| Some(20 - k)),
        ("sparse", |k| Some(k * k * 1000 + 7)),
        ("extreme", |k| Some([1, u32::MAX, 1 << 31, (1 << 31) - 1][k as usize % 4] ^ (k / 4) << 8)),
        ("some", |k| (k % 2 == 0).then_some(k + 1)),
    ];
    let chosen = |choice: Choice| move |k| choice(k).map(|value| format!("#pointer {value}")).unwrap_or_default();
    for (name, choice) in choices {
        for storage in
            STORAGES.into_iter().filter(|storage| ["private", "storage", "storage_written"].contains(&storage.0))
        {
            for (spelled, spelling) in [Spelling::ALL[0], Spelling::ALL[2]] {
                let test = table(storage, 11, "i * 7", chosen(choice)).spelling(spelling);
                cases.add(format!("table.chosen.{name}.{}.{spelled}", storage.0), test);
            }
        }
    }
    let computed = table(("", "", "", "Op(k + 1)"), 11, "i", chosen(choices[0].1));
    cases.add("table.chosen.computed", computed.spelling(Spelling::Integer));

    let invalid: [(&str, Choice); 3] =
        [("zero", |k| (k == 1).then_some(0)), ("reserved", |k| Some(0xf9f9_1234 + k)), ("twice", |_| Some(5))];
    for (name, choice) in invalid {
        cases.add(
            format!("table.chosen.refused.{name}"),
            table(STORAGES[0], 2, "i", chosen(choice)).expect(Expect::Refusal),
        );
    }
}
