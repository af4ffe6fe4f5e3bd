//! Times the compiler alone: against spirv-opt, on a module ten times as large, and on one that needs nothing.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use vkfp_bench::{Modules, dispatch};
use vkfp_host::Timing;
use xtask::Toolset;

const FUNCTIONS: u32 = 512;
const PASSES: [&str; 4] =
    ["--merge-return", "--inline-entry-points-exhaustive", "--ssa-rewrite", "--eliminate-dead-code-aggressive"];

/// The least of a few runs of one command on one module.
#[derive(Clone, Copy)]
pub struct Usage {
    pub module_megabytes: f64,
    pub milliseconds: f64,
    pub megabytes: f64,
}

pub struct CompileTimes {
    /// On the twin, which is the module that spirv-opt can take.
    pub spirv_opt: Usage,
    pub small: Usage,
    pub large: Usage,
    pub scan_gigabytes_per_second: f64,
}

pub fn measure(modules: &Modules) -> Result<CompileTimes> {
    let scratch = tempfile::tempdir()?;
    let vkfp = std::env::current_exe()?.with_file_name("vkfp");
    let compile = |functions| {
        let module = modules.file(&dispatch::shader(functions, 1))?;
        usage(Command::new(&vkfp).arg("compile"), &module, scratch.path())
    };
    let (small, large) = (compile(FUNCTIONS)?, compile(10 * FUNCTIONS)?);
    let twin = dispatch::shader(FUNCTIONS, 1).by_hand();
    let spirv_opt =
        usage(Toolset::Glslang16.command("spirv-opt")?.args(PASSES), &modules.file(&twin)?, scratch.path())?;

    let (words, mut least) = (modules.words(&twin)?, Duration::MAX);
    for _ in 0..100 {
        let (needed, timing) = Timing::measure(|| vkfp_compiler::needs_lowering(std::hint::black_box(&words)));
        ensure!(!needed?, "a plain module is said to need lowering");
        least = least.min(timing.cpu);
    }
    let scan_gigabytes_per_second = 4e-9 * words.len() as f64 / least.as_secs_f64();
    Ok(CompileTimes { spirv_opt, small, large, scan_gigabytes_per_second })
}

fn usage(command: &mut Command, module: &Path, scratch: &Path) -> Result<Usage> {
    command.arg(module).arg("-o").arg(scratch.join("out.spv")).stdin(Stdio::null());
    let module_megabytes = module.metadata()?.len() as f64 / 1e6;
    let mut least = Usage { module_megabytes, milliseconds: f64::INFINITY, megabytes: f64::INFINITY };
    for _ in 0..5 {
        let child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        // SAFETY: zero is a valid `rusage`, the pointers outlive the call, and nothing else waits for this child.
        let (status, used) = unsafe {
            let (mut status, mut used) = (-1, std::mem::zeroed::<libc::rusage>());
            libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut used);
            (status, used)
        };
        ensure!(status == 0, "{command:?} failed");
        let milliseconds = |time: libc::timeval| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3;
        least.milliseconds = least.milliseconds.min(milliseconds(used.ru_utime) + milliseconds(used.ru_stime));
        least.megabytes = least.megabytes.min(used.ru_maxrss as f64 * 1024.0 / 1e6);
    }
    Ok(least)
}
