use std::fmt;

use vkfp_suite::host::{self, Buffer, Gpu, Stage, bytemuck};
use vkfp_suite::{Driver, Llvm, Source};

/// A tool chain and an optimization level.
#[derive(Clone, Copy)]
pub struct Build(pub Llvm, pub &'static str);

pub const BUILDS: [Build; 4] =
    [Build(Llvm::V15, "-O2"), Build(Llvm::V22, "-O2"), Build(Llvm::V15, "-O0"), Build(Llvm::V22, "-O0")];

/// One driver with 8-, 16- and 64-bit integers, and one without.
pub const DRIVERS: [Driver; 2] = [Driver::Lavapipe, Driver::SwiftShader];

pub fn is_exhaustive() -> bool {
    std::env::var_os("VKFP_TEST_ALL").is_some()
}

pub fn drivers() -> &'static [Driver] {
    if is_exhaustive() { &Driver::CPU } else { &DRIVERS }
}

/// Every build, or else one that `turn` picks.
pub fn builds(turn: usize) -> &'static [Build] {
    if is_exhaustive() { &BUILDS } else { &BUILDS[turn % BUILDS.len()..][..1] }
}

impl Build {
    pub fn compile(self, source: Source) -> Vec<u32> {
        // As clang has them unless told otherwise.
        let vectorizers: &[_] = if self.1 == "-O0" { &[] } else { &["-fvectorize", "-fslp-vectorize"] };
        source.llvm(self.0).flags(&[self.1]).flags(vectorizers).compile()
    }

    /// OpenCL C, after an `#include` of the shipped header.
    pub fn compile_text(self, text: &str) -> Vec<u32> {
        self.compile(Source::text("kernel.cl", &format!("#include \"vkfp_cl.h\"\n{text}")))
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LLVM {:?} {}", self.0, self.1)
    }
}

pub fn stage(gpu: &Gpu, module: &[u32], kernel: &str) -> host::Result<Stage> {
    Ok(Stage::compute(&gpu.module(module)?).entry(kernel))
}

/// Runs a kernel whose arguments are the addresses of these buffers.
pub fn launch(gpu: &Gpu, stage: &Stage, groups: [u32; 3], buffers: &[&Buffer]) -> host::Result<()> {
    let addresses = buffers.iter().map(|buffer| buffer.address()).collect::<host::Result<Vec<u64>>>()?;
    let bindings = gpu.bind(&[])?;
    gpu.compute(stage, &bindings)?.dispatch(&bindings, groups, bytemuck::cast_slice(&addresses))
}

/// Runs workgroups of the kernel `run` on one buffer, and gives that back.
pub fn run<T: bytemuck::Pod>(gpu: &Gpu, module: &[u32], groups: u32, contents: &[T]) -> host::Result<Vec<T>> {
    let buffer = gpu.buffer(contents)?;
    launch(gpu, &stage(gpu, module, "run")?, [groups, 1, 1], &[&buffer])?;
    Ok(buffer.read())
}

/// What is wrong with a result, if anything is.
pub fn difference(result: host::Result<Vec<u32>>, expected: &[u32]) -> Option<String> {
    match result {
        Err(error) => Some(error.to_string()),
        Ok(words) => (0..expected.len())
            .find(|&n| words[n] != expected[n])
            .map(|n| format!("word {n} is {:#x}, not {:#x}", words[n], expected[n])),
    }
}

#[track_caller]
pub fn assert_no_failures(failures: &[String]) {
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}
