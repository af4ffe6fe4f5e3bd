//! Compilers, validators and other people's Vulkan programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::debian::{self, Dependencies, Suite};
use crate::{build, cache, conda, process, slang};

/// Programs that are fetched together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Toolset {
    /// `glslangValidator` 12, `glslc` 2023, and `spirv-as`, `-dis`, `-val`, `-opt` and `-link` 2023.
    Glslang12,
    /// The same programs of today: glslang 16 from conda-forge, or 15 from Debian 13 without micromamba.
    Glslang16,
    /// `clang-15` and `llvm-spirv-15`.
    Llvm15,
    /// `clang-22`, and `llc`, `opt`, `llvm-mc`, `llvm-objdump`, `llvm-objcopy` and `llvm-readelf`, each with `-22`.
    Llvm22,
    /// `slangc`.
    Slang,
    /// `vulkaninfo` and `vkcube`.
    VulkanTools,
    /// `Xvfb`.
    Xvfb,
    /// `glmark2`, which runs on zink.
    Glmark2,
    /// `vkd3d-triangle`.
    Vkd3d,
    /// `deqp-runner`, built from source.
    DeqpRunner,
}

const KHRONOS_PACKAGES: &[&str] = &["glslang-tools", "glslc", "spirv-tools"];
const KHRONOS: &[&str] =
    &["glslangValidator", "glslc", "spirv-as", "spirv-dis", "spirv-val", "spirv-opt", "spirv-link"];
const LLVM_22: &[&str] =
    &["clang-22", "llc-22", "opt-22", "llvm-mc-22", "llvm-objdump-22", "llvm-objcopy-22", "llvm-readelf-22"];

impl Toolset {
    pub const ALL: [Self; 10] = [
        Self::Glslang12,
        Self::Glslang16,
        Self::Llvm15,
        Self::Llvm22,
        Self::Slang,
        Self::VulkanTools,
        Self::Xvfb,
        Self::Glmark2,
        Self::Vkd3d,
        Self::DeqpRunner,
    ];

    /// Fetches the programs if they are missing, and gives their folder, to put on `PATH`.
    pub fn folder(self) -> Result<PathBuf> {
        match self {
            Self::Glslang12 => from_debian("glslang-12", Suite::Bookworm, KHRONOS_PACKAGES, KHRONOS),
            Self::Glslang16 => match conda::prefix()? {
                Some(prefix) => Ok(prefix.join("bin")),
                None => from_debian("glslang-15", Suite::Trixie, KHRONOS_PACKAGES, KHRONOS),
            },
            Self::Llvm15 => llvm("llvm-15", &["clang-15", "llvm-spirv-15"], &["clang-15", "llvm-spirv-15"]),
            Self::Llvm22 => llvm("llvm-22", &["clang-22", "llvm-22"], LLVM_22),
            Self::Slang => cache::provide("slang", slang::fetch),
            Self::VulkanTools => {
                from_debian("vulkan-tools", Suite::Bookworm, &["vulkan-tools"], &["vulkaninfo", "vkcube"])
            }
            Self::Xvfb => Ok(cache::provide("xvfb", fetch_xvfb)?.join("run")),
            Self::Glmark2 => Ok(cache::provide("glmark2", fetch_glmark2)?.join("run")),
            Self::Vkd3d => from_debian("vkd3d", Suite::Bookworm, &["vkd3d-demos"], &["vkd3d-triangle"]),
            Self::DeqpRunner => Ok(cache::provide("deqp-runner", fetch_deqp_runner)?.join("bin")),
        }
    }

    pub fn program(self, name: &str) -> Result<PathBuf> {
        let path = self.folder()?.join(name);
        ensure!(path.exists(), "{self:?} has no program called {name}");
        Ok(path)
    }

    pub fn command(self, name: &str) -> Result<Command> {
        Ok(Command::new(self.program(name)?))
    }
}

fn from_debian(name: &str, suite: Suite, packages: &[&str], programs: &[&str]) -> Result<PathBuf> {
    let folder = cache::provide(name, |folder| {
        let dependencies = if suite == Suite::Trixie { Dependencies::All } else { Dependencies::Missing };
        debian::unpack(folder, suite, packages, dependencies)?;
        programs.iter().try_for_each(|program| debian::wrap(folder, program, ""))
    })?;
    Ok(folder.join("run"))
}

/// LLVM is large and its programs carry their version in their names, so the system's serve where it has them all.
fn llvm(name: &str, packages: &[&str], programs: &[&str]) -> Result<PathBuf> {
    let system = Path::new("/usr/bin");
    if programs.iter().all(|program| system.join(program).exists()) {
        return Ok(system.to_owned());
    }
    from_debian(name, Suite::Bookworm, packages, programs)
}

fn fetch_xvfb(folder: &Path) -> Result<()> {
    debian::unpack(folder, Suite::Bookworm, &["xvfb", "x11-xkb-utils", "xkb-data"], Dependencies::Missing)?;
    // The server looks for xkbcomp in a folder fixed when it was built. With that name emptied, it searches PATH.
    let server = folder.join("usr/bin/Xvfb");
    let mut bytes = fs::read(&server)?;
    let fixed = b"\0/usr/bin\0";
    let at = bytes.windows(fixed.len()).position(|window| window == fixed).context("Xvfb does not name /usr/bin")?;
    bytes[at + 1] = 0;
    fs::write(server, bytes)?;
    let [programs, keymaps] = ["usr/bin", "usr/share/X11/xkb"].map(|path| cache::quoted(&folder.join(path)));
    debian::wrap(folder, "Xvfb", &format!("export PATH={programs}:\"$PATH\"\nset -- -xkbdir {keymaps} \"$@\""))
}

fn fetch_glmark2(folder: &Path) -> Result<()> {
    let packages = ["glmark2-x11", "glmark2-data", "libgl1", "libglx-mesa0", "libgl1-mesa-dri"];
    debian::unpack(folder, Suite::Bookworm, &packages, Dependencies::Missing)?;
    let [drivers, data] =
        [debian::library(folder, "dri"), folder.join("usr/share/glmark2")].map(|path| cache::quoted(&path));
    let zink = format!("export LIBGL_DRIVERS_PATH={drivers} LIBGL_ALWAYS_SOFTWARE=1 GALLIUM_DRIVER=zink");
    debian::wrap(folder, "glmark2", &format!("{zink}\nset -- --data-path {data} \"$@\""))
}

fn fetch_deqp_runner(folder: &Path) -> Result<()> {
    let target = tempfile::tempdir_in(folder)?;
    let mut install = build::cargo();
    // It only starts processes and reads their output, so an unoptimized build will do.
    install.args(["install", "deqp-runner", "--version", "^0.24", "--locked", "--debug", "--bin", "deqp-runner"]);
    install.arg("--root").arg(folder).arg("--target-dir").arg(target.path()).env("CARGO_PROFILE_DEV_DEBUG", "false");
    process::output(&mut install).map(drop)
}
