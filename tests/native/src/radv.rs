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

use crate::Figures;

/// The argument with which this program starts itself again, before a module's path and the wave size.
pub const CHILD: &str = "--child";

#[derive(Serialize, Deserialize)]
struct Outcome {
    compile_time: Duration,
    results: Vec<u32>,
}

/// A line of `VKFP_GPU_COUNTS`.
#[derive(Deserialize)]
struct Counts {
    instructions: u64,
    scratch: u64,
    code_bytes: u64,
}

/// Through the layer with this back end, or else on the driver alone.
pub fn run(target: Target, glsl: &str, backend: Option<&str>) -> Result<Figures> {
    let module = Source::text("program.comp", glsl).compile_to_file()?;
    let driver = if target.generation == Generation::Gfx11 { Driver::Radv26 } else { Driver::Radv26Gfx1201 };
    let counts = scratch().join("counts.json");
    fs::write(&counts, "")?;
    let mut command = environment(driver, driver.loader()).command(std::env::current_exe()?);
    command.arg(CHILD).arg(module).arg(target.wave_size.to_string()).args(backend).env("VKFP_GPU_COUNTS", &counts);
    let Outcome { compile_time, results } = serde_json::from_str(&process::output(&mut command)?)?;
    let counts: Counts = serde_json::from_str(fs::read_to_string(counts)?.lines().last().context("nothing ran")?)?;
    let Counts { instructions, scratch, code_bytes } = counts;
    Ok(Figures { instructions, scratch_operations: scratch, code_bytes, compile_time, results })
}

pub fn child() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(2).collect();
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
