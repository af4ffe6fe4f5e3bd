//! A `slangc`, built round the compiler library that Slang's makers ship in their Python package.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::debian::{self, Dependencies, Suite};
use crate::process;

const PACKAGE: &str = "slangpy==0.43.1";
const LIBRARY: &str = "libslang-compiler.so.0.2026.12";

pub fn fetch(folder: &Path) -> Result<()> {
    let scratch = tempfile::tempdir_in(folder)?;
    let scratch = scratch.path();
    let mut pip = pip(&scratch.join("python"))?;
    pip.args(["install", "--quiet", "--no-deps", "--no-compile", "--only-binary", ":all:", PACKAGE, "--target"]);
    process::output(pip.arg(scratch.join("package")))?;
    for entry in fs::read_dir(scratch.join("package/slangpy"))? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with("libslang-") {
            fs::rename(entry.path(), folder.join(entry.file_name()))?;
        }
    }

    let source = scratch.join("slangc.rs");
    fs::write(&source, include_str!("../slangc/main.rs"))?;
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition", "2024", "-Clink-arg=-Wl,-rpath,$ORIGIN", "-l", &format!("dylib:+verbatim={LIBRARY}")]);
    process::output(rustc.arg("-L").arg(folder).arg(source).arg("-o").arg(folder.join("slangc"))).map(drop)
}

/// The system's pip, or Debian's unpacked below `root`.
fn pip(root: &Path) -> Result<Command> {
    let mut python = Command::new("python3");
    if process::output(Command::new("python3").args(["-m", "pip", "--version"])).is_err() {
        fs::create_dir(root)?;
        let packages = ["python3-pip", "python3.11-minimal", "libpython3.11-minimal", "libpython3.11-stdlib"];
        debian::unpack(root, Suite::Bookworm, &[&packages[..], &["python3-distutils"]].concat(), Dependencies::Missing)
            .context("Slang is fetched with pip")?;
        debian::wrap(root, "python3.11", "")?;
        python = Command::new(root.join("run/python3.11"));
        python.env("PYTHONPATH", root.join("usr/lib/python3/dist-packages"));
    }
    python.args(["-m", "pip"]);
    Ok(python)
}
