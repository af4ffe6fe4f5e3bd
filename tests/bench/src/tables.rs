//! The results as Markdown.

use vkfp_bench::Set;
use vkfp_bench::measure::{Row, Times};

use crate::compile_time::{CompileTimes, Usage};

pub const HEADING: &str = "\
| Program          | Language      | Coherent                   | Divergent                  | Creation                   |
|------------------|---------------|----------------------------|----------------------------|----------------------------|";

pub fn title(set: Set) -> &'static str {
    match set {
        Set::Tuning => "Tuning set",
        Set::HeldOut => "Held-out set",
        Set::Dispatch => "Dispatch",
        Set::Kernels => "Kernels without calls",
    }
}

/// Three significant digits.
pub fn figure(number: f64) -> String {
    let decimals = if number < 9.995 { 2 } else { usize::from(number < 99.95) };
    format!("{number:.decimals$}")
}

pub fn line(row: &Row) -> String {
    let cell =
        |times: Times| format!("{}× ({} / {})", figure(times.speedup()), figure(times.twin), figure(times.natural));
    let [coherent, divergent] = row.run.map(cell);
    format!("| {:16} | {:13} | {coherent:26} | {divergent:26} | {:26} |", row.name, row.language, cell(row.creation))
}

/// Sums up the programs of a set that recurse. `None` if it has none.
pub fn recursion_summary(rows: &[Row], set: Set) -> Option<String> {
    let recursive = || rows.iter().filter(|row| row.set == set && row.recursive);
    let speedups: Vec<f64> = recursive().flat_map(|row| row.run.map(Times::speedup)).collect();
    let worst = speedups.iter().copied().reduce(f64::min)?;
    let mean = (speedups.iter().map(|speedup| speedup.ln()).sum::<f64>() / speedups.len() as f64).exp();
    let slowest = recursive().map(|row| 1.0 / row.creation.speedup()).reduce(f64::max)?;
    Some(format!(
        "{}, recursive programs: geometric mean {}×, worst {}×. Creation takes at most {} times the twin's.",
        title(set),
        figure(mean),
        figure(worst),
        figure(slowest)
    ))
}

pub fn compile_times(times: &CompileTimes) -> String {
    let CompileTimes { spirv_opt, small, large, scan_gigabytes_per_second } = times;
    let line = |what, usage: &Usage| {
        let [size, time, memory] = [usage.module_megabytes, usage.milliseconds, usage.megabytes].map(figure);
        format!("| {what} | {size} MB | {time} ms | {memory} MB |\n")
    };
    format!(
        "| Command | Module | Time | Peak memory |\n|---|---|---|---|\n{}{}{}\n\
         `vkfp compile` is {}× as fast as spirv-opt. Ten times the functions take {}× the time.\n\
         A module that needs no lowering is scanned at {} GB/s.",
        line("`spirv-opt`, the twin of 512 functions", spirv_opt),
        line("`vkfp compile`, 512 functions", small),
        line("`vkfp compile`, 5,120 functions", large),
        figure(spirv_opt.milliseconds / small.milliseconds),
        figure(large.milliseconds / small.milliseconds),
        figure(*scan_gigabytes_per_second),
    )
}
