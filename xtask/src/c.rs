//! The C compiler, set up for programs that use Vulkan and the extension's header.

use std::process::Command;

use anyhow::Result;

use crate::debian::{self, Dependencies, Suite};
use crate::{build, cache};

/// `cc` with warnings as errors. Add `-lvulkan` after the sources.
pub fn compiler() -> Result<Command> {
    let packages = ["libvulkan-dev", "libvulkan1"];
    let root = cache::provide("vulkan-dev", |to| debian::unpack(to, Suite::Bookworm, &packages, Dependencies::None))?;
    let mut cc = Command::new("cc");
    cc.args(["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]);
    cc.arg("-I").arg(root.join("usr/include")).arg("-I").arg(build::workspace().join("api/include"));
    cc.arg("-L").arg(&debian::library_folders(&root)[0]);
    Ok(cc)
}
