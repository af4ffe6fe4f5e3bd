//! Runs the benchmarks.

use std::ffi::OsString;

use anyhow::Result;
use xtask::{build, process};

pub fn run(arguments: &[OsString]) -> Result<()> {
    let built = build::programs(&["vkfp-bench"])?;
    process::run(super::best_environment(&built)?.command(built.join("vkfp-bench")).args(arguments))
}
