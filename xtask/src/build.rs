//! Builds the workspace and finds what was built.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use vkfp_api::manifest::LIBRARY_FILE_NAME;

/// The root of the checkout.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

/// Cargo, in the root of the checkout.
pub fn cargo() -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(workspace());
    // `cargo run` sets these for xtask itself, and a build script that watches one would run again.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// Builds the layer, the programs and `more_packages`, and gives their folder. `VKFP_XTASK_PROFILE` names the profile.
pub fn programs(more_packages: &[&str]) -> Result<PathBuf> {
    let profile = std::env::var("VKFP_XTASK_PROFILE").unwrap_or_else(|_| "release".into());
    let mut build = cargo();
    build.args(["build", "--profile", &profile, "--message-format", "json-render-diagnostics"]);
    for package in PACKAGES.iter().chain(more_packages) {
        build.args(["--package", package]);
    }
    if !std::io::IsTerminal::is_terminal(&std::io::stderr()) {
        build.arg("--quiet");
    }
    let built = build.stdin(Stdio::null()).stderr(Stdio::inherit()).output().context("cannot start cargo")?;
    ensure!(built.status.success(), "the build failed");
    for line in String::from_utf8_lossy(&built.stdout).lines() {
        let message: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
        if let Some(folder) = message["executable"].as_str().and_then(|program| Path::new(program).parent()) {
            return Ok(folder.to_owned());
        }
    }
    bail!("cargo built no program")
}

const PACKAGES: &[&str] = &["vkfp", "vkfp-layer"];

/// The layer that cargo built for the running test or program, whose package must depend on `vkfp-layer`.
pub fn layer_beside_current_exe() -> Result<PathBuf> {
    let exe = std::env::current_exe()?;
    // `deps` first: the copy one level up is refreshed only when the layer is built for its own sake.
    let places = [exe.with_file_name("deps").join(LIBRARY_FILE_NAME), exe.with_file_name(LIBRARY_FILE_NAME)];
    places
        .into_iter()
        .find(|path| path.exists())
        .with_context(|| format!("no layer was built beside {}", exe.display()))
}
