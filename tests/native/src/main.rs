//! Prints the native back end's instruction counts beside those of LLVM 22 and ACO, as Markdown.
//!
//! `vkfp-native [gfx1100|gfx1201] [32|64] [TEXT]` picks the chip, the wave size, and the rows whose name holds TEXT.
//! With `schemes`, it prints the table of that module instead.

mod radv;
mod schemes;

use std::time::Duration;

use anyhow::{Result, ensure};
use vkfp_emulator::Generation;
use vkfp_native::llvm::Target;
use vkfp_native::programs::{self, Program};

/// What one compiler made of one program.
pub struct Figures {
    instructions: u64,
    scratch_operations: u64,
    code_bytes: u64,
    compile_time: Duration,
    results: Vec<u32>,
}

fn main() -> Result<()> {
    let (mut target, mut only) = (Target::GFX11_WAVE64, String::new());
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    for argument in &arguments {
        match argument.as_str() {
            radv::CHILD => return radv::child(&arguments[1..]),
            schemes::CHILD => return schemes::child(&arguments[1..]),
            "schemes" => {}
            "gfx1100" => target.generation = Generation::Gfx11,
            "gfx1201" => target.generation = Generation::Gfx12,
            "32" | "64" => target.wave_size = argument.parse()?,
            _ => only.clone_from(argument),
        }
    }
    if arguments.iter().any(|argument| argument == "schemes") {
        schemes::print(target, &only);
        return Ok(());
    }
    println!("Counts from an emulator, for {} and wave{}.\n", target.chip(), target.wave_size);
    println!("| Executed instructions (scratch accesses) | vkfp | LLVM 22 | ACO | vkfp / LLVM | vkfp / ACO |");
    println!("|---|--:|--:|--:|--:|--:|");
    for program in programs::all().iter().filter(|program| program.name.contains(&only)) {
        let all = measure(target, program)?;
        let cells = all.each_ref().map(|one| format!("{} ({})", one.instructions, one.scratch_operations));
        print_row(&program.name, cells, all.map(|one| one.instructions as f64));
    }
    let program = programs::four_sites(512, false);
    if program.name.contains(&only) {
        many_targets(target, &program)?;
    }
    Ok(())
}

fn many_targets(target: Target, program: &Program) -> Result<()> {
    let all = measure(target, program)?;
    let without_dispatch = radv::run(target, &programs::four_sites(512, true).by_hand(), None)?;
    ensure!(without_dispatch.results == all[0].results, "the program without dispatch does other work");
    let waves = f64::from(programs::INVOCATIONS / target.wave_size);
    println!("\n| {} | vkfp | LLVM 22 | ACO | vkfp / LLVM | vkfp / ACO |\n|---|--:|--:|--:|--:|--:|", program.name);
    let row = |name, figure: &dyn Fn(&Figures) -> f64| {
        let figures = all.each_ref().map(figure);
        print_row(name, figures.map(|figure| format!("{figure:.0}")), figures);
    };
    row("Code, bytes", &|one| one.code_bytes as f64);
    row("Dispatch instructions per wave", &|one| {
        (one.instructions as f64 - without_dispatch.instructions as f64) / waves
    });
    row("Compiling, CPU ms", &|one| one.compile_time.as_secs_f64() * 1e3);
    Ok(())
}

fn print_row(name: &str, cells: [String; 3], [ours, llvm, aco]: [f64; 3]) {
    println!("| {name} | {} | {:.2} | {:.2} |", cells.join(" | "), ours / llvm, ours / aco);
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
