//! The native back end's counts beside those of LLVM 22 and ACO.

use std::time::Duration;

use anyhow::{Result, ensure};
use vkfp_native::llvm::Target;
use vkfp_native::programs::{self, Program};

use crate::radv;

/// What one compiler made of one program.
pub struct Figures {
    pub instructions: u64,
    pub scratch_operations: u64,
    pub code_bytes: u64,
    pub compile_time: Duration,
    pub results: Vec<u32>,
}

pub fn tables(target: Target, only: &str) -> Result<String> {
    let mut lines = Vec::new();
    for program in programs::all().iter().filter(|program| program.name.contains(only)) {
        if lines.is_empty() {
            lines.push(heading("Executed instructions (scratch accesses)"));
        }
        let all = measure(target, program)?;
        let cells = all.each_ref().map(|one| format!("{} ({})", one.instructions, one.scratch_operations));
        lines.push(row(&program.name, cells, all.map(|one| one.instructions as f64)));
    }
    let program = programs::four_sites(512, false);
    if program.name.contains(only) {
        lines.extend(many_targets(target, &program)?);
    }
    ensure!(!lines.is_empty(), "no program's name contains `{only}`");
    Ok(format!("Counts from an emulator, for {} and wave{}.\n{}", target.chip(), target.wave_size, lines.join("\n")))
}

fn many_targets(target: Target, program: &Program) -> Result<Vec<String>> {
    let all = measure(target, program)?;
    let without_dispatch = radv::run(target, &programs::four_sites(512, true).by_hand(), None)?;
    ensure!(without_dispatch.results == all[0].results, "the program without dispatch does other work");
    let waves = f64::from(programs::INVOCATIONS / target.wave_size);
    let line = |name, figure: &dyn Fn(&Figures) -> f64| {
        let figures = all.each_ref().map(figure);
        row(name, figures.map(|figure| format!("{figure:.0}")), figures)
    };
    let dispatch = |one: &Figures| (one.instructions as f64 - without_dispatch.instructions as f64) / waves;
    let mut lines = vec![
        heading(&program.name),
        line("Code, bytes", &|one| one.code_bytes as f64),
        line("Dispatch instructions per wave", &dispatch),
    ];
    // The time of an unoptimized compiler says nothing.
    if !cfg!(debug_assertions) {
        lines.push(line("Compiling, ms of processor time", &|one| one.compile_time.as_secs_f64() * 1e3));
    }
    Ok(lines)
}

fn heading(title: &str) -> String {
    format!("\n| {title} | vkfp | LLVM 22 | ACO | vkfp / LLVM | vkfp / ACO |\n|---|--:|--:|--:|--:|--:|")
}

fn row(name: &str, cells: [String; 3], [ours, llvm, aco]: [f64; 3]) -> String {
    format!("| {name} | {} | {:.2} | {:.2} |", cells.join(" | "), ours / llvm, ours / aco)
}

/// The figures of vkfp, LLVM and ACO, whose results must agree.
fn measure(target: Target, program: &Program) -> Result<[Figures; 3]> {
    let compiled = target.compile(program)?;
    let (results, counts) = compiled.run(&programs::input())?;
    let llvm = Figures {
        instructions: counts.instructions,
        scratch_operations: counts.scratch,
        code_bytes: compiled.image.code_bytes as u64,
        compile_time: compiled.llc_time,
        results,
    };
    let ours = radv::run(target, &program.with_calls(), Some("native"))?;
    let aco = radv::run(target, &program.by_hand(), None)?;
    ensure!(aco.results == llvm.results, "{}: ACO's and LLVM's results differ", program.name);
    ensure!(ours.results == llvm.results, "{}: vkfp's results differ from the others'", program.name);
    Ok([ours, llvm, aco])
}
