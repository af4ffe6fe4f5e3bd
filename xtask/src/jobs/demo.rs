//! Renders the demo.

use std::path::Path;

use anyhow::Result;
use xtask::{build, process};

/// Below the checkout.
pub const SHADER: &str = "examples/demo/scene.comp";
pub const SIZE: [u32; 2] = [960, 540];

/// What follows `vkfp run SHADER`.
pub fn arguments([width, height]: [u32; 2], picture: &str) -> [String; 4] {
    ["--push".into(), format!("{width},{height}"), "--buffer".into(), format!("{width}x{height}:XR24={picture}")]
}

pub fn run(picture: &Path) -> Result<()> {
    let built = build::programs(&[])?;
    let mut vkfp = super::best_environment(&built)?.command(built.join("vkfp"));
    vkfp.args(["run", "--time"]).arg(build::workspace().join(SHADER));
    process::run(vkfp.args(arguments(SIZE, &picture.to_string_lossy())))?;
    println!("Wrote {}", std::path::absolute(picture)?.display());
    Ok(())
}
