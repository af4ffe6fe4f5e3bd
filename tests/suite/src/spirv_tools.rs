//! Today's SPIRV-Tools.

use anyhow::Result;
use vkfp_host::bytemuck;
use xtask::{Toolset, process};

use crate::{Source, scratch};

/// Fails the test unless the module is valid for Vulkan.
#[track_caller]
pub fn validate(words: &[u32]) {
    try_validate(words).unwrap_or_else(|error| panic!("{error:#}"));
}

/// Checks the module against Vulkan 1.3.
pub fn try_validate(words: &[u32]) -> Result<()> {
    run("spirv-val", &["--target-env", "vulkan1.3"], words).map(drop)
}

#[track_caller]
pub fn disassemble(words: &[u32]) -> String {
    run("spirv-dis", &["--no-header", "--no-indent"], words).unwrap_or_else(|error| panic!("{error:#}"))
}

/// Assembles SPIR-V 1.5.
#[track_caller]
pub fn assemble(text: &str) -> Vec<u32> {
    Source::text("module.spvasm", text).compile()
}

fn run(program: &str, flags: &[&str], words: &[u32]) -> Result<String> {
    let file = tempfile::Builder::new().suffix(".spv").tempfile_in(scratch())?;
    std::fs::write(&file, bytemuck::cast_slice(words))?;
    process::output(Toolset::Glslang16.command(program)?.args(flags).arg(file.path()))
}
