//! RDNA code from LLVM 22, and running it in the emulator.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use vkfp_emulator::{ADDRESS_MASK, Buffers, Counts, Generation, Kernel, Memory};
use vkfp_suite::xtask::process;
use vkfp_suite::{Toolset, scratch};

use crate::elf::Image;
use crate::programs::{self, Program};

const TRIPLE: &str = "amdgcn-amd-amdpal";

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub generation: Generation,
    pub wave_size: u32,
}

impl Target {
    pub const GFX11_WAVE32: Self = Self { generation: Generation::Gfx11, wave_size: 32 };
    pub const GFX11_WAVE64: Self = Self { generation: Generation::Gfx11, wave_size: 64 };
    pub const GFX12_WAVE32: Self = Self { generation: Generation::Gfx12, wave_size: 32 };
    pub const GFX12_WAVE64: Self = Self { generation: Generation::Gfx12, wave_size: 64 };
    pub const ALL: [Self; 4] = [Self::GFX11_WAVE32, Self::GFX11_WAVE64, Self::GFX12_WAVE32, Self::GFX12_WAVE64];

    pub fn chip(self) -> &'static str {
        if self.generation == Generation::Gfx11 { "gfx1100" } else { "gfx1201" }
    }

    fn flags(self) -> [String; 2] {
        [format!("-mcpu={}", self.chip()), format!("-mattr=+wavefrontsize{}", self.wave_size)]
    }

    fn object(self, tool: &str, flags: &[&str], input: &Path) -> Result<Image> {
        let object = input.with_extension("o");
        let mut command = Toolset::Llvm22.command(tool)?;
        process::output(command.args(self.flags()).args(flags).arg("-filetype=obj").arg(input).arg("-o").arg(&object))?;
        Image::load(&fs::read(object)?)
    }

    pub fn assemble(self, text: &str) -> Result<Vec<u8>> {
        let source = scratch().join("code.s");
        fs::write(&source, text)?;
        Ok(self.object("llvm-mc-22", &["-triple", TRIPLE], &source)?.bytes)
    }

    /// Compiles the program's C form at LLVM's best: the `amdgpu_gfx` convention, after `opt -O2`.
    pub fn compile(self, program: &Program) -> Result<Compiled> {
        let [source, plain, optimized] = ["peer.c", "peer.ll", "peer.bc"].map(|name| scratch().join(name));
        fs::write(&source, program.c())?;
        let mut clang = Toolset::Llvm22.command("clang-22")?;
        clang.args([
            "-target",
            TRIPLE,
            "-nogpulib",
            "-O2",
            "-Xclang",
            "-disable-llvm-passes",
            "-emit-llvm",
            "-S",
            "-o-",
        ]);
        clang.arg(format!("-mcpu={}", self.chip())).args((self.wave_size == 64).then_some("-mwavefrontsize64"));
        fs::write(&plain, with_shader_conventions(&process::output(clang.arg(source))?))?;
        process::output(
            Toolset::Llvm22.command("opt-22")?.args(self.flags()).arg("-O2").arg(plain).arg("-o").arg(&optimized),
        )?;
        let before = time_of_children();
        let image = self.object("llc-22", &["-O2"], &optimized)?;
        Ok(Compiled { target: self, image, llc_time: time_of_children() - before })
    }
}

/// Clang has no way to name these conventions.
fn with_shader_conventions(ir: &str) -> String {
    let lines = ir.lines().map(|line| match line {
        _ if line.starts_with("define") && line.contains("@entry(") => line.replace(" void ", " amdgpu_cs void "),
        _ if line.starts_with("define") => line.replace(" internal ", " internal amdgpu_gfx "),
        _ if line.contains("@llvm.") => line.to_owned(),
        _ => line.replace(" call ", " call amdgpu_gfx "),
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn time_of_children() -> Duration {
    // SAFETY: the structure is plain data, which the call fills.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000))
        .sum()
}

pub struct Compiled {
    target: Target,
    pub image: Image,
    /// CPU time.
    pub llc_time: Duration,
}

impl Compiled {
    /// Runs one workgroup on `input`, and gives the buffer afterwards.
    pub fn run(&self, input: &[u32]) -> Result<(Vec<u32>, Counts)> {
        let mut memory = Buffers::default();
        let data = memory.add_words(input);
        assert_eq!(data, programs::DATA_ADDRESS);
        let base = memory.add(self.image.bytes.clone());
        let code = self.image.at(base)?;
        memory.bytes(base & ADDRESS_MASK, code.len()).expect("it was just added").copy_from_slice(&code);
        let kernel = Kernel {
            workgroup_size: [programs::INVOCATIONS, 1, 1],
            scratch_bytes_per_lane: 1 << 16,
            ..Kernel::new(self.target.generation, self.target.wave_size, base + self.image.symbol("entry")?)
        };
        let counts = vkfp_emulator::run(&kernel, [1, 1, 1], &mut memory)?;
        Ok((memory.words(data), counts))
    }
}
