//! Everything that CI checks.

use std::ffi::OsString;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use xtask::{Driver, Toolset, build, process};

use super::packaging;

/// Optimized enough to run thousands of cases, quick to build, and with every assertion on.
const PROFILE: &str = "checked";

/// Each driver runs one in this many of the conformance cases, from a different start.
const CTS_FRACTION: usize = 6;

type Step = fn() -> Result<()>;

const STEPS: &[(&str, Step)] = &[
    ("fmt", || cargo(&["fmt", "--all", "--check"])),
    ("clippy", || cargo(&["clippy", "--workspace", "--all-targets", "--locked", "--", "--deny", "warnings"])),
    ("check", || cargo(&["check", "--workspace", "--locked"])),
    ("tests", || cargo(&["test", "--workspace", "--no-fail-fast", "--profile", &profile()])),
    ("cts", || conformance(&programs()?, CTS_FRACTION)),
    ("archive", || packaging::archive(&programs()?)),
    ("install", || packaging::cargo_install(&programs()?)),
];

/// Steps that run only when they are named.
const LONG_STEPS: &[(&str, Step)] = &[("cts-full", || conformance(&programs()?, 1))];

/// Runs the named steps, or all the usual ones. A failure does not stop the others.
pub fn run(names: &[OsString]) -> Result<()> {
    let all = || STEPS.iter().chain(LONG_STEPS);
    if let Some(unknown) = names.iter().find(|name| all().all(|(known, _)| name != known)) {
        let known: Vec<_> = all().map(|&(name, _)| name).collect();
        bail!("no step is called `{}`; there are: {}", unknown.display(), known.join(", "));
    }
    let steps: Vec<_> = match names {
        [] => STEPS.iter().collect(),
        _ => all().filter(|(step, _)| names.iter().any(|name| name == step)).collect(),
    };
    // Downloads go on while the compiler works. A step that needs one waits for it, and reports its failure.
    let fetching = names.is_empty().then(|| std::thread::spawn(xtask::fetch_all));
    let (mut summary, mut passed) = (String::new(), true);
    for (name, step) in steps {
        eprintln!("xtask: {name}");
        let started = Instant::now();
        let outcome = step().inspect_err(|error| eprintln!("xtask: {name}: {error:#}"));
        passed &= outcome.is_ok();
        summary += &format!(
            "{name:<9} {:<7} {:>4} s\n",
            if outcome.is_ok() { "ok" } else { "FAILED" },
            started.elapsed().as_secs()
        );
    }
    drop(fetching.map(|thread| thread.join()));
    print!("\n{summary}");
    ensure!(passed, "a step failed");
    Ok(())
}

fn profile() -> String {
    build::profile(PROFILE)
}

fn cargo(arguments: &[&str]) -> Result<()> {
    process::run(build::cargo().args(arguments))
}

/// The whole workspace, so that its dependencies have the features that they have in the tests and are built once.
fn programs() -> Result<std::path::PathBuf> {
    build::with_arguments(&["--workspace", "--profile", &profile()])
}

fn conformance(built: &Path, fraction: usize) -> Result<()> {
    let runner = Toolset::DeqpRunner.program("deqp-runner")?;
    let jobs = std::thread::available_parallelism()?.to_string();
    let mut failed = Vec::new();
    for (index, driver) in Driver::CPU.into_iter().chain([Driver::Radv]).enumerate() {
        let results = built.join("cts").join(driver.name());
        if results.exists() {
            std::fs::remove_dir_all(&results)?;
        }
        eprintln!("xtask: vkfp-cts on {driver}");
        let mut command = super::equip(driver.environment()?, built)?.command(&runner);
        command.args(["run", "--jobs", &jobs, "--tests-per-group", "100", "--deqp"]).arg(built.join("vkfp-cts"));
        command.args(["--fraction", &fraction.to_string(), "--fraction-start", &(index % fraction + 1).to_string()]);
        command.arg("--caselist").arg(build::workspace().join("tests/cts/mustpass.txt")).arg("--output").arg(&results);
        if driver == Driver::Radv {
            command.env("VKFP_BACKEND", "native");
        }
        if process::run(command.env("MESA_SHADER_CACHE_DISABLE", "true")).is_err() {
            failed.push(results.join("failures.csv").display().to_string());
        }
    }
    ensure!(failed.is_empty(), "cases failed: see {}", failed.join(" and "));
    Ok(())
}
