//! Measures on the CPU drivers, and rewrites the tables and the chart of docs/performance.md.

use std::fs;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use vkfp_api::manifest::LIBRARY_FILE_NAME;
use vkfp_bench::Modules;
use vkfp_bench::sections::replace;
use xtask::Driver;

use crate::{Results, chart, compile_time, tables};

pub fn regenerate(modules: &Modules) -> Result<()> {
    let path = xtask::build::workspace().join("docs/performance.md");
    let mut page = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    replace(&mut page, "compiler", &tables::compile_times(&compile_time::measure(modules)?))?;
    for driver in [Driver::Lavapipe, Driver::SwiftShader] {
        let results = measure_on(driver, modules)?;
        replace(&mut page, driver.name(), &section(&results))?;
        if driver == Driver::Lavapipe {
            fs::write(path.with_extension("svg"), chart::svg(&results.rows, &results.driver))?;
        }
    }
    fs::write(&path, page)?;
    eprintln!("Wrote {}", path.display());
    Ok(())
}

fn measure_on(driver: Driver, modules: &Modules) -> Result<Results> {
    let program = std::env::current_exe()?;
    let environment = driver.environment()?.with_layer(&program.with_file_name(LIBRARY_FILE_NAME))?;
    let mut command = environment.command(program);
    let output = command.args(["--json", "--modules"]).arg(&modules.0).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the benchmarks failed on {driver}");
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn section(results: &Results) -> String {
    let mut parts = vec![format!("{}, on {}.", results.driver, processor())];
    for rows in results.rows.chunk_by(|a, b| a.set == b.set) {
        let lines: Vec<String> = rows.iter().map(tables::line).collect();
        parts.push(format!("### {}\n\n{}\n{}", tables::title(rows[0].set), tables::HEADING, lines.join("\n")));
        parts.extend(tables::recursion_summary(rows, rows[0].set));
    }
    parts.join("\n\n")
}

fn processor() -> String {
    let facts = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let name = facts.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    name.map_or(std::env::consts::ARCH, |(_, name)| name.trim()).to_owned()
}
