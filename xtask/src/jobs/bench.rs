//! Runs the benchmarks.

use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;
use xtask::{build, process};

pub fn run(arguments: &[OsString]) -> Result<()> {
    if let Some(arguments) = arguments.strip_prefix(&["native".into()]) {
        return process::run(Command::new(build::programs(&["vkfp-native"])?.join("vkfp-native")).args(arguments));
    }
    let built = build::programs(&["vkfp-bench"])?;
    process::run(super::best_environment(&built)?.command(built.join("vkfp-bench")).args(arguments))
}
