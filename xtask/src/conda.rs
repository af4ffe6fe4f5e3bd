//! The newest lavapipe, loader and Khronos tools, from conda-forge.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::{cache, process};

const PACKAGES: [&str; 6] = [
    "mesa-lavapipe=26",
    "libvulkan-loader=1.4",
    "vulkan-validation-layers=1.4",
    "glslang=16",
    "shaderc",
    "spirv-tools",
];

/// The folder that holds them, or `None` where the user has no micromamba.
pub fn prefix() -> Result<Option<PathBuf>> {
    let Some(micromamba) = process::find_on_path("micromamba") else { return Ok(None) };
    let folder = cache::provide("conda-forge", |folder| {
        let mut create = Command::new(micromamba);
        create.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
        create.arg("--root-prefix").arg(folder.join("mamba")).arg("--prefix").arg(folder.join("env"));
        process::output(create.args(PACKAGES)).map(drop)
    })?;
    Ok(Some(folder.join("env")))
}
