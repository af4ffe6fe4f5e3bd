//! What `cargo xtask` does.

pub mod bench;
pub mod demo;
pub mod dist;
mod packaging;
pub mod test;

use std::path::Path;

use anyhow::Result;
use vkfp_api::manifest::LIBRARY_FILE_NAME;
use xtask::{Driver, Environment, Toolset, process};

/// Adds the programs in `built`, their layer and a glslang to a driver's environment.
pub fn equip(driver: Environment, built: &Path) -> Result<Environment> {
    let mut environment = driver.with_layer(&built.join(LIBRARY_FILE_NAME))?;
    environment.prepend("PATH", built)?;
    if process::find_on_path("glslangValidator").is_none() {
        environment.append("PATH", &Toolset::Glslang12.folder()?)?;
    }
    Ok(environment)
}

/// The machine's own drivers if one of them has a GPU, and else lavapipe.
fn best_environment(built: &Path) -> Result<Environment> {
    let own = equip(Environment::default(), built)?;
    let report = process::output(own.command(built.join("vkfp")).arg("info")).unwrap_or_default();
    if report.lines().any(|line| line.contains("deviceType") && line.ends_with("_GPU")) {
        return Ok(own);
    }
    eprintln!("xtask: no GPU has a Vulkan driver here, so this runs on lavapipe");
    equip(Driver::Lavapipe.environment()?, built)
}
