//! Runs a shader on the test GPU, in a process of its own.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use vkfp_emulator::Generation;
use vkfp_native::llvm::Target;
use vkfp_native::programs;
use vkfp_suite::host::{Gpu, Options, Stage, Timing, bytemuck};
use vkfp_suite::xtask::process;
use vkfp_suite::{Driver, Source, environment, scratch};

use crate::peers::Figures;

/// The argument with which this program starts itself again, before a module's path and the wave size.
pub const CHILD: &str = "--child";

#[derive(Serialize, Deserialize)]
struct Outcome {
    compile_time: Duration,
    results: Vec<u32>,
}

/// A line of `VKFP_GPU_COUNTS`.
#[derive(Clone, Copy, PartialEq, Deserialize)]
pub struct Counts {
    pub instructions: u64,
    pub scratch: u64,
    pub vgprs: u64,
    pub scratch_bytes: u64,
    pub code_bytes: u64,
}

/// Starts this program again on RADV 26, and gives its output and the counts of each dispatch.
pub fn start<'a>(target: Target, arguments: impl IntoIterator<Item = &'a str>) -> Result<(String, Vec<Counts>)> {
    let driver = if target.generation == Generation::Gfx11 { Driver::Radv26 } else { Driver::Radv26Gfx1201 };
    let counts = scratch().join("counts.json");
    fs::write(&counts, "")?;
    let mut command = environment(driver, driver.loader()).command(std::env::current_exe()?);
    let output = process::output(command.args(arguments).env("VKFP_GPU_COUNTS", &counts))?;
    Ok((output, fs::read_to_string(counts)?.lines().map(serde_json::from_str).collect::<Result<_, _>>()?))
}

/// Through the layer with this back end, or else on the driver alone.
pub fn run(target: Target, glsl: &str, backend: Option<&str>) -> Result<Figures> {
    let module = Source::text("program.comp", glsl).compile_to_file()?;
    let (module, wave_size) = (module.to_string_lossy(), target.wave_size.to_string());
    let (output, counts) = start(target, [CHILD, &module, &wave_size].into_iter().chain(backend))?;
    let Outcome { compile_time, results } = serde_json::from_str(&output)?;
    let Counts { instructions, scratch, code_bytes, .. } = *counts.last().context("nothing ran")?;
    Ok(Figures { instructions, scratch_operations: scratch, code_bytes, compile_time, results })
}

pub fn child(arguments: &[String]) -> Result<()> {
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(&fs::read(&arguments[0])?);
    let through_layer = |backend| Options::default().setting("backend", backend).setting("force", 1);
    let gpu = Gpu::open(&arguments.get(2).map_or_else(Options::bare, through_layer))?;
    let buffer = gpu.buffer(&programs::input())?;
    let bindings = gpu.bind(&[buffer.storage()])?;
    let wave_size = arguments[1].parse()?;
    let create = || gpu.compute(&Stage::compute(&gpu.module(&words)?).subgroup_size(wave_size), &bindings);
    let (pipeline, timing) = Timing::measure(create);
    pipeline?.dispatch(&bindings, [1, 1, 1], &[])?;
    println!("{}", serde_json::to_string(&Outcome { compile_time: timing.cpu, results: buffer.read() })?);
    Ok(())
}
