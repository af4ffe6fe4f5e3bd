//! The programs in `programs/`, against the same sources built for the CPU.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use vkfp_suite::host::{Options, bytemuck};
use vkfp_suite::xtask::process;
use vkfp_suite::{Llvm, Source, Toolset, on, once, open, scratch, workspace};

use crate::harness::{Build, assert_no_failures, builds, difference, drivers, run};

fn programs() -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir("programs").unwrap().map(|entry| entry.unwrap().path()).collect();
    let only = std::env::var("VKFP_TEST_PROGRAM").unwrap_or_default();
    paths.retain(|path| path.extension().is_some_and(|end| end != "h") && path.to_string_lossy().contains(&only));
    paths.sort();
    paths
}

fn input() -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(4);
    (0..1024).map(|_| random.u32(..)).collect()
}

fn cpu_object(source: &Path) -> PathBuf {
    let object = scratch().join(source.with_extension("o").file_name().unwrap());
    let mut clang = Toolset::Llvm15.command("clang-15").unwrap();
    match source.extension().and_then(|end| end.to_str()) {
        Some("cl") => clang.arg("-cl-std=CL2.0"),
        Some("clcpp") => clang.arg("-cl-std=CLC++2021"),
        _ => &mut clang,
    };
    clang.args(["-O0", "-w", "-fPIC", "-c", "-I"]).arg(workspace().join("api/include"));
    process::output(clang.arg(source).arg("-o").arg(&object)).unwrap();
    object
}

/// What each program leaves in the buffer on the CPU.
fn expected(programs: &[PathBuf]) -> Vec<Vec<u32>> {
    let runtime = ["cpu/main.c", "cpu/builtins.cl"].map(|source| cpu_object(Path::new(source)));
    let (executable, words) = (scratch().join("program"), scratch().join("input"));
    fs::write(&words, bytemuck::cast_slice(&input())).unwrap();
    let result = |program: &PathBuf| {
        process::output(Command::new("c++").args(&runtime).arg(cpu_object(program)).arg("-o").arg(&executable))
            .unwrap();
        let done = Command::new(&executable).stdin(File::open(&words).unwrap()).output().unwrap();
        let result = bytemuck::pod_collect_to_vec(&done.stdout);
        assert!(done.status.success() && result != input(), "{} does nothing on the CPU", program.display());
        result
    };
    programs.iter().map(result).collect()
}

/// Unoptimized, clang 15 emits invalid bitcode for the constructors of virtual bases.
fn can_build(program: &Path, build: &Build) -> bool {
    !(program.ends_with("virtual_bases.clcpp") && matches!(build, Build(Llvm::V15, "-O0")))
}

#[test]
fn programs_match_their_cpu_builds() {
    let programs = programs();
    let expected = once(|| expected(&programs));
    on(drivers(), |driver| {
        let (gpu, mut failures) = (open(Options::default()), Vec::new());
        for (turn, (program, expected)) in programs.iter().zip(&expected).enumerate() {
            for build in builds(turn).iter().filter(|build| can_build(program, build)) {
                let result = run(&gpu, &build.compile(Source::file(program)), 1, &input());
                failures.extend(
                    difference(result, expected)
                        .map(|cause| format!("{}, {build}, {driver}: {cause}", program.display())),
                );
            }
        }
        assert_no_failures(&failures);
    });
}
