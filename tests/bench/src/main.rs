//! `vkfp-bench`: times natural shaders through the layer against hand-written twins on the bare driver.

mod chart;
mod compile_time;
mod page;
mod tables;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde::{Deserialize, Serialize};
use vkfp_bench::measure::{self, Effort, Row};
use vkfp_bench::{Modules, Program, Set, Shader};
use vkfp_host::{Gpu, Options};

/// Times natural shaders through vkfp against their hand-written twins.
///
/// A cell is the speed-up, then the milliseconds of the twin and of the natural form.
#[derive(Parser)]
#[command(name = "vkfp-bench", version)]
struct Arguments {
    /// Run the programs whose names contain one of these; `compiler` is the compile-time table
    #[arg(long, value_name = "TEXT,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Keep the compiled shaders here. This leaves out the compile-time table, which needs spirv-opt
    #[arg(long, value_name = "DIR")]
    modules: Option<PathBuf>,
    /// Compile the shaders, and stop
    #[arg(long)]
    prepare: bool,
    /// Run each small program once on little work, to check its results
    #[arg(long)]
    quick: bool,
    /// The device, by its number in `vkfp info`
    #[arg(long, value_name = "N")]
    device: Option<usize>,
    /// Print JSON, and the table to standard error
    #[arg(long)]
    json: bool,
    /// Measure on lavapipe and SwiftShader, and rewrite the tables and the chart of docs/performance.md
    #[arg(long, exclusive = true)]
    docs: bool,
}

#[derive(Serialize, Deserialize)]
struct Results {
    driver: String,
    rows: Vec<Row>,
}

fn main() -> ExitCode {
    // Drivers must compile each pipeline anew, and lavapipe's threads only add noise to processor time.
    for (name, value) in
        [("MESA_SHADER_CACHE_DISABLE", "true"), ("__GL_SHADER_DISK_CACHE", "0"), ("LP_NUM_THREADS", "1")]
    {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var(name, value) };
    }
    let Err(error) = run(&Arguments::parse()) else { return ExitCode::SUCCESS };
    eprintln!("vkfp-bench: {error:#}");
    ExitCode::FAILURE
}

fn run(arguments: &Arguments) -> Result<()> {
    let modules = Modules(arguments.modules.clone().unwrap_or(std::env::current_exe()?.with_file_name("benchmarks")));
    if arguments.docs {
        return page::regenerate(&modules);
    }
    let named = |name: &str| arguments.only.iter().any(|text| name.contains(text));
    let mut programs = vkfp_bench::programs();
    programs.retain(|program| named(&program.name) || arguments.only.is_empty());
    if arguments.quick && arguments.only.is_empty() {
        programs.retain(Program::is_small);
    }
    if arguments.prepare {
        let shaders = programs.into_iter().flat_map(|program| [program.natural, program.twin]);
        return shaders.chain([Shader::full_screen()]).try_for_each(|shader| modules.file(&shader).map(drop));
    }

    let mut table: Box<dyn Write> =
        if arguments.json { Box::new(std::io::stderr()) } else { Box::new(std::io::stdout()) };
    // First, while this process is small: a child's peak memory starts at its parent's.
    if named("compiler") || arguments.only.is_empty() && arguments.modules.is_none() && !arguments.quick {
        writeln!(table, "{}\n", tables::compile_times(&compile_time::measure(&modules)?))?;
    }
    if programs.is_empty() {
        ensure!(named("compiler"), "no program's name contains `{}`", arguments.only.join("` or `"));
        return Ok(());
    }
    let results = time_programs(&programs, &modules, arguments, &mut table)?;
    if arguments.json {
        writeln!(std::io::stdout(), "{}", serde_json::to_string_pretty(&results)?)?;
    }
    let failed = programs.len() - results.rows.len();
    ensure!(failed == 0, "{failed} of {} programs failed", programs.len());
    Ok(())
}

fn time_programs(
    programs: &[Program],
    modules: &Modules,
    arguments: &Arguments,
    table: &mut dyn Write,
) -> Result<Results> {
    let options = Options { device: arguments.device, ..Options::default() };
    let info = Gpu::open(&options).context("cannot open a device with the layer")?.info().clone();
    let mut results = Results { driver: format!("{}, {}", info.name, info.driver), rows: Vec::new() };
    writeln!(table, "{}\n\n{}", results.driver, tables::HEADING)?;
    for program in programs {
        match measure::compare(program, modules, &options, if arguments.quick { Effort::QUICK } else { Effort::FULL }) {
            Ok(row) => {
                writeln!(table, "{}", tables::line(&row))?;
                results.rows.push(row);
            }
            Err(error) => eprintln!("vkfp-bench: {}: {error:#}", program.name),
        }
    }
    for summary in [Set::Tuning, Set::HeldOut].iter().filter_map(|&set| tables::recursion_summary(&results.rows, set)) {
        writeln!(table, "\n{summary}")?;
    }
    Ok(results)
}
