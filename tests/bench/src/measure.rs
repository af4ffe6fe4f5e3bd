//! Runs a program and its twin on one device, checks that they agree, and times them.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use vkfp_host::{
    Bindings, Buffer, ComputePipeline, Gpu, GraphicsPipeline, Image, Options, Raster, Stage, Timing, bytemuck, vk,
};

use crate::{CASES, Modules, Program, Set, Shader};

/// A GPU needs this many times the workgroups of a CPU driver to be busy.
const GPU_SCALE: u32 = 64;

/// Milliseconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Times {
    pub twin: f64,
    pub natural: f64,
}

impl Times {
    const UNMEASURED: Self = Self { twin: f64::INFINITY, natural: f64::INFINITY };

    /// Above 1, the natural form wins.
    pub fn speedup(self) -> f64 {
        self.twin / self.natural
    }

    fn keep_least(&mut self, [twin, natural]: [Duration; 2]) {
        self.twin = self.twin.min(twin.as_secs_f64() * 1e3);
        self.natural = self.natural.min(natural.as_secs_f64() * 1e3);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    pub name: String,
    pub language: String,
    pub set: Set,
    pub recursive: bool,
    /// One for each of [`CASES`].
    pub run: [Times; 2],
    pub creation: Times,
}

/// How long to look for the least time.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    pub creations: u32,
    pub runs: u32,
    /// Repeats stop early, after at least one, once they have taken this long.
    pub patience: Duration,
    /// The most workgroups, for a run that only checks the results.
    pub most_groups: u32,
}

impl Effort {
    pub const FULL: Self = Self { creations: 3, runs: 25, patience: Duration::from_millis(700), most_groups: u32::MAX };
    pub const QUICK: Self = Self { creations: 1, runs: 1, patience: Duration::ZERO, most_groups: 2 };

    fn repeat(self, most: u32, mut attempt: impl FnMut() -> Result<()>) -> Result<()> {
        let start = Instant::now();
        for _ in 0..most {
            attempt()?;
            if start.elapsed() > self.patience {
                break;
            }
        }
        Ok(())
    }
}

enum Pipeline {
    Compute(ComputePipeline),
    Graphics(GraphicsPipeline, Image),
}

/// One form of a program, ready to run.
struct Runner {
    pipeline: Pipeline,
    bindings: Bindings,
    output: Buffer,
    addresses: Vec<u64>,
    groups: u32,
    on_cpu: bool,
}

impl Runner {
    /// Also gives the processor time of creation, with a first run that has no work: lavapipe compiles only then.
    fn new(
        gpu: &Gpu,
        modules: &Modules,
        program: &Program,
        shader: &Shader,
        effort: Effort,
    ) -> Result<(Self, Duration)> {
        let on_cpu = gpu.info().properties.device_type == vk::PhysicalDeviceType::CPU;
        let groups = (program.groups * if on_cpu { 1 } else { GPU_SCALE }).min(effort.most_groups);
        let (output, input) = (gpu.zeroed_buffer(groups as usize * 64 * 4)?, gpu.buffer(&(program.input)())?);
        let bindings = gpu.bind(&[output.storage(), input.storage()])?;
        let addresses = if shader.is_kernel() { vec![output.address()?, input.address()?] } else { Vec::new() };
        let target = shader.is_fragment().then(|| gpu.image([64, groups], vk::Format::R32_UINT)).transpose()?;
        let (words, vertex) = (modules.words(shader)?, modules.words(&Shader::full_screen())?);
        let (runner, timing) = Timing::measure(|| -> Result<Self> {
            let module = gpu.module(&words)?;
            let pipeline = if let Some(target) = target {
                let stages = [Stage::vertex(&gpu.module(&vertex)?), Stage::fragment(&module)];
                Pipeline::Graphics(gpu.graphics(&stages, &bindings, Raster::triangles(target.format()))?, target)
            } else {
                let mut stage = Stage::compute(&module);
                if let Some(depth) = program.depth.filter(|_| shader.is_kernel()) {
                    stage = stage.entry("run").max_depth(depth);
                }
                Pipeline::Compute(gpu.compute(&stage, &bindings)?)
            };
            let runner = Self { pipeline, bindings, output, addresses, groups, on_cpu };
            runner.run(0, 0)?;
            Ok(runner)
        });
        Ok((runner?, timing.cpu))
    }

    fn run(&self, size: u32, spread: u32) -> Result<Duration> {
        let push = [bytemuck::bytes_of(&[size, spread]), bytemuck::cast_slice(&self.addresses)].concat();
        let timing = match &self.pipeline {
            Pipeline::Compute(pipeline) => pipeline.dispatch_timed(&self.bindings, [self.groups, 1, 1], &push)?,
            Pipeline::Graphics(pipeline, target) => pipeline.draw_timed(&self.bindings, target, 3, &push)?,
        };
        if self.on_cpu { Ok(timing.cpu) } else { timing.device.context("the device has no timestamps") }
    }

    fn results(&self) -> Result<Vec<u32>> {
        Ok(if let Pipeline::Graphics(_, target) = &self.pipeline { target.read()? } else { self.output.read() })
    }
}

/// The twin runs on the bare driver. Each creation has a new device, so that no cache holds the pipeline.
pub fn compare(program: &Program, modules: &Modules, options: &Options, effort: Effort) -> Result<Row> {
    let bare = Options { device: options.device, ..Options::bare() };
    let (mut creation, mut runners) = (Times::UNMEASURED, None);
    effort.repeat(effort.creations, || {
        let (twin, first) =
            Runner::new(&Gpu::open(&bare)?, modules, program, &program.twin, effort).context("the twin")?;
        let (natural, second) = Runner::new(&Gpu::open(options)?, modules, program, &program.natural, effort)?;
        creation.keep_least([first, second]);
        runners = Some([twin, natural]);
        Ok(())
    })?;
    let [twin, natural] = runners.context("no pipeline was created")?;

    let mut run = [Times::UNMEASURED; 2];
    for (times, (case, spread)) in run.iter_mut().zip(CASES) {
        effort.repeat(effort.runs, || {
            times.keep_least([twin.run(program.size, spread)?, natural.run(program.size, spread)?]);
            Ok(())
        })?;
        check(&twin.results()?, &natural.results()?, program.tolerance).context(case)?;
    }
    let (name, language) = (program.name.clone(), program.natural.language().to_owned());
    Ok(Row { name, language, set: program.set, recursive: program.recursive, run, creation })
}

fn check(expected: &[u32], actual: &[u32], tolerance: u32) -> Result<()> {
    if expected.iter().all(|&word| word == 0) {
        bail!("the twin wrote nothing");
    }
    match expected.iter().zip(actual).position(|(expected, actual)| expected.abs_diff(*actual) > tolerance) {
        Some(at) => bail!("invocation {at} gave {}, and its twin {}", actual[at], expected[at]),
        None => Ok(()),
    }
}
