//! Builds the workspace and finds what was built.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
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

/// The profile that `VKFP_XTASK_PROFILE` names, or else the usual one.
pub fn profile(usual: &str) -> String {
    std::env::var("VKFP_XTASK_PROFILE").unwrap_or_else(|_| usual.into())
}

/// Builds the layer, the programs and `more_packages` for release, and gives their folder.
pub fn programs(more_packages: &[&str]) -> Result<PathBuf> {
    let profile = profile("release");
    let packages = PACKAGES.iter().chain(more_packages).flat_map(|package| ["--package", package]);
    with_arguments(&packages.chain(["--profile", &profile]).collect::<Vec<_>>())
}

/// Runs `cargo build`, and gives the folder of the programs that it built.
pub fn with_arguments(arguments: &[&str]) -> Result<PathBuf> {
    let mut build = cargo();
    build.args(["build", "--message-format", "json-render-diagnostics"]).args(arguments);
    if !std::io::IsTerminal::is_terminal(&std::io::stderr()) {
        build.arg("--quiet");
    }
    let built = build.stdin(Stdio::null()).stderr(Stdio::inherit()).output().context("cannot start cargo")?;
    ensure!(built.status.success(), "the build failed");
    let mut library = None;
    for line in String::from_utf8_lossy(&built.stdout).lines() {
        let message: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
        if let Some(folder) = message["executable"].as_str().and_then(|program| Path::new(program).parent()) {
            return Ok(folder.to_owned());
        }
        if message["target"]["kind"][0] == "cdylib" {
            library = message["filenames"][0].as_str().and_then(|path| Some(Path::new(path).parent()?.to_owned()));
        }
    }
    library.context("cargo built no program")
}

const PACKAGES: &[&str] = &["vkfp", "vkfp-cts", "vkfp-layer"];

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
