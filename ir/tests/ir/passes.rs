//! File tests: each `passes/PASS/NAME.vkir` runs before and after its pass, and `NAME.out` holds the outcome.

use std::fs;
use std::path::Path;

use vkfp_ir::interp::Dispatch;
use vkfp_ir::lower::recursion::{RegisterBudget, Settings};
use vkfp_ir::report::{Log, Report};
use vkfp_ir::{FuncId, Module, Stack, lower, opt, text, verify};

use crate::harness::{module, run};

const SPECIALIZATION: [(u32, u64); 1] = [(0, 5)];

/// The control word and one more column fit in registers.
const STACK_LOOP: Settings = Settings {
    stack: Stack::Depth(3),
    max_stack_size: 1024,
    most_levels: 0,
    level_budget: 0,
    forces_levels: false,
    has_slow_stack: false,
    stack_registers: RegisterBudget { column: 3, total: 4 },
    least_words: 1,
    leaf_size: 2,
    avoids_inner_loops: false,
    subgroup_operations: true,
    quad_operations: true,
};

fn named(module: &Module, name: &str) -> FuncId {
    module.functions.iter().find(|(_, function)| function.name == name).expect(name).0
}

fn find_targets(module: &mut Module) {
    lower::numbering::run(module).unwrap();
    opt::find_targets::run(module, |_| true);
}

/// Runs a pass, after those that it needs. Passes over one function take `@f`.
fn apply(pass: &str, module: &mut Module) {
    let log = &mut Log::default();
    if ["devirtualize", "check_pointers", "dispatch", "merge_cycle"].contains(&pass) {
        find_targets(module);
    }
    match pass {
        "dead_code" => opt::dead_code::across_calls(module),
        "devirtualize" => _ = opt::devirtualize::run(module, log),
        "find_targets" => find_targets(module),
        "inline" => _ = opt::inline::run(module, log),
        "lend" => module.each_function(|globals, function| _ = opt::lend::run(globals, function)),
        "params" => _ = opt::params::run(module),
        "promote" => module.each_function(|globals, function| _ = opt::promote::run(globals, function)),
        "simplify" => module.each_function(|globals, function| _ = opt::simplify::run(globals, function)),
        "specialize" => opt::specialize::run(&mut module.globals, &SPECIALIZATION),
        "tables" => _ = opt::tables::run(module),
        "tail_calls" => module.each_function(|globals, function| opt::tail_calls::run(globals, function)),
        "accumulate" => lower::accumulate::run(module, named(module, "f"), &[named(module, "test")]),
        "base_cases" => {
            let f = named(module, "f");
            let once = module.functions[f].clone();
            lower::base_cases::run(&mut module.globals, &mut module.functions[f], f, &once);
        }
        "check_pointers" => lower::check_pointers::run(module),
        "count_calls" => _ = lower::count_calls::run(module),
        "dispatch" => lower::dispatch::run(module, 2, log),
        "levels" => _ = lower::levels::run(module, named(module, "f"), 2, None),
        "merge_cycle" => {
            _ = lower::merge_cycle::run(module, &[named(module, "f"), named(module, "g")], &[named(module, "test")], 8);
        }
        "search_loop" => _ = lower::search_loop::run(module, named(module, "f"), 8, 1024),
        "share_calls" => lower::share_calls::run(module, 0, log),
        "stack_loop" => {
            lower::count_calls::run(module);
            lower::recursion::run(module, &STACK_LOOP, &[], &mut Report::default(), log).unwrap();
        }
        "tail_loop" => {
            let f = named(module, "f");
            lower::tail_loop::run(&mut module.globals, &mut module.functions[f], f, Some(8));
        }
        _ => panic!("there is no pass `{pass}`"),
    }
}

fn outcome(module: &Module) -> String {
    let dispatch =
        Dispatch { stack: Some(Stack::Depth(16)), specialization: SPECIALIZATION.into(), ..Dispatch::default() };
    let (words, outcome) = run(module, &dispatch).unwrap();
    format!("// Results: {words:?}\n// Fault: {:?}\n", outcome.fault.map(|fault| fault.kind))
}

fn check(pass: &str, input: &Path) -> Result<(), String> {
    let mut module = module(&fs::read_to_string(input).unwrap());
    let (before, source) = (outcome(&module), text::print(&module));
    apply(pass, &mut module);
    let printed = text::print(&module);
    verify(&module).map_err(|error| format!("{error}\n{printed}"))?;
    let (snapshot, path) = (outcome(&module) + &printed, input.with_extension("out"));
    if !snapshot.starts_with(&before) || printed == source {
        return Err(format!(
            "the pass changes the results, or does nothing. Before it:\n{before}After it:\n{snapshot}"
        ));
    }
    if std::env::var_os("VKFP_BLESS").is_some() {
        fs::write(&path, &snapshot).unwrap();
    }
    let is_same = fs::read_to_string(&path).is_ok_and(|saved| saved.lines().eq(snapshot.lines()));
    if is_same {
        Ok(())
    } else {
        Err(format!("the results are right, but the code is new (VKFP_BLESS=1 accepts it):\n{snapshot}"))
    }
}

#[test]
fn each_pass_keeps_results_and_gives_its_snapshot() {
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut failures = Vec::new();
    for folder in entries(Path::new("tests/ir/passes")) {
        for input in entries(&folder).filter(|path| path.extension().is_some_and(|extension| extension == "vkir")) {
            let checked = check(&folder.file_name().unwrap().to_string_lossy(), &input);
            failures.extend(checked.err().map(|cause| format!("{}: {cause}", input.display())));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
