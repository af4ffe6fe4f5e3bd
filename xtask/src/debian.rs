//! Unpacks Debian packages into a folder, through an apt state of our own. Needs no root and changes no system file.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::{cache, process};

/// Mirrors drop old versions, so older package lists name files that are gone.
const LIST_LIFETIME: Duration = Duration::from_secs(6 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suite {
    /// Debian 12, with its security updates.
    Bookworm,
    /// Debian 12's backports, over Debian 12.
    Backports,
    /// Debian 13. It needs its own C library: take `Dependencies::All` and run under [`dynamic_linker`].
    Trixie,
    /// Needs its own C library too.
    Sid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependencies {
    None,
    /// Those that the system lacks, or has in too old a version.
    Missing,
    /// All, down to the C library.
    All,
}

impl Suite {
    fn name(self) -> &'static str {
        match self {
            Self::Bookworm => "bookworm",
            Self::Backports => "bookworm-backports",
            Self::Trixie => "trixie",
            Self::Sid => "sid",
        }
    }

    /// Lines of a `sources.list`, on the mirrors that the system uses.
    fn sources(self) -> Result<String> {
        let format = ["indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)"];
        let configured = process::output(Command::new("apt-get").args(format)).context(NEEDS_DEBIAN)?;
        let mirror = |suite| configured.lines().find_map(|line| line.strip_prefix(suite)?.strip_prefix(' '));
        let main = mirror("bookworm").context(NEEDS_DEBIAN)?;
        let mut sources = format!("deb {main} {} main\n", self.name());
        if self == Self::Backports {
            sources += &format!("deb {main} bookworm main\n");
        }
        if let Some(security) = mirror("bookworm-security").filter(|_| matches!(self, Self::Bookworm | Self::Backports))
        {
            sources += &format!("deb {security} bookworm-security main\n");
        }
        Ok(sources)
    }
}

const NEEDS_DEBIAN: &str = "fetching drivers and tools needs Debian 12 (bookworm) among apt's sources";

/// Unpacks `packages` below `into`, which then looks like a root folder. Call it inside [`cache::provide`].
pub fn unpack(into: &Path, suite: Suite, packages: &[&str], dependencies: Dependencies) -> Result<()> {
    let archives = tempfile::tempdir_in(into)?;
    download(archives.path(), suite, packages, dependencies)?;
    for entry in fs::read_dir(archives.path())? {
        let path = entry?.path();
        // A C library works only under the dynamic linker that came with it.
        let is_libc = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("libc6_"));
        if path.extension().is_some_and(|end| end == "deb") && (dependencies == Dependencies::All || !is_libc) {
            process::output(Command::new("dpkg-deb").arg("-x").arg(&path).arg(into))?;
        }
    }
    Ok(())
}

fn download(archives: &Path, suite: Suite, packages: &[&str], dependencies: Dependencies) -> Result<()> {
    let name = format!("apt-{}", suite.name());
    let _lock = cache::lock(&name)?;
    let state = cache::root()?.join(name);
    for folder in [state.join("lists/partial"), state.join("empty"), archives.join("partial")] {
        fs::create_dir_all(folder)?;
    }
    cache::write(&state.join("sources.list"), suite.sources()?)?;
    cache::write(&state.join("nothing"), "")?;
    let apt = || {
        let mut paths = vec![
            ("Dir::Etc::sourcelist", state.join("sources.list")),
            ("Dir::Etc::sourceparts", state.join("empty")),
            ("Dir::Etc::preferences", state.join("nothing")),
            ("Dir::Etc::preferencesparts", state.join("empty")),
            ("Dir::State::lists", state.join("lists")),
            ("Dir::State::extended_states", state.join("extended_states")),
            ("Dir::Cache", state.clone()),
            ("Dir::Cache::archives", archives.to_owned()),
        ];
        if dependencies == Dependencies::All {
            paths.push(("Dir::State::status", state.join("nothing")));
        }
        let mut apt = Command::new("apt-get");
        apt.current_dir(archives).args(["-qq", "-y", "-oDebug::NoLocking=1", "-oAcquire::Retries=3"]);
        apt.args(paths.iter().map(|(key, path)| format!("-o{key}={}", path.display())));
        // The system's hooks would refresh the system's caches; this file is read last and clears them.
        apt.arg("-c").arg(state.join("apt.conf"));
        apt
    };
    let hooks =
        ["Pre-Invoke", "Post-Invoke", "Post-Invoke-Success"].map(|hook| format!("#clear APT::Update::{hook};\n"));
    cache::write(&state.join("apt.conf"), hooks.concat() + "#clear Acquire::IndexTargets::deb::DEP-11;\n")?;

    let updated = state.join("updated");
    let age = fs::metadata(&updated).and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
    if age.is_none_or(|age| age > LIST_LIFETIME) {
        process::output(apt().args(["update", "--error-on=any"]))?;
        fs::write(updated, "")?;
    }
    let mut fetch = apt();
    if suite == Suite::Backports {
        fetch.args(["-t", suite.name()]);
    }
    if dependencies != Dependencies::None {
        let install = ["install", "--download-only", "--no-install-recommends", "--allow-downgrades"];
        process::output(Command::new(fetch.get_program()).args(fetch.get_args()).args(install).args(packages))?;
    }
    // `install` passes over a package that the system has.
    process::output(fetch.arg("download").args(packages))?;
    Ok(())
}

/// Where an unpacked tree keeps its libraries.
pub fn library_folders(root: &Path) -> [PathBuf; 2] {
    ["usr/lib", "lib"].map(|lib| root.join(lib).join(format!("{}-linux-gnu", std::env::consts::ARCH)))
}

/// The path of an unpacked library.
pub fn library(root: &Path, name: &str) -> PathBuf {
    library_folders(root)[0].join(name)
}

/// The `ld.so` of a tree unpacked with `Dependencies::All`.
pub fn dynamic_linker(root: &Path) -> Result<PathBuf> {
    let mut files = fs::read_dir(&library_folders(root)[0])?.flatten();
    let found = files.find(|file| file.file_name().to_string_lossy().starts_with("ld-linux"));
    Ok(found.with_context(|| format!("{} holds no dynamic linker", root.display()))?.path())
}

/// Writes `root/run/NAME`, which starts the unpacked program with the unpacked libraries. `prelude` is shell text.
pub fn wrap(root: &Path, name: &str, prelude: &str) -> Result<()> {
    let program = root.join("usr/bin").join(name);
    ensure!(program.exists(), "the packages hold no {name}");
    let program = cache::quoted(&program);
    let libraries = library_folders(root).map(|folder| cache::quoted(&folder)).join(":");
    let start = match dynamic_linker(root) {
        Ok(linker) => format!("exec {} --library-path {libraries} {program}", cache::quoted(&linker)),
        // Last, so that the chosen driver's loader wins.
        Err(_) => {
            format!("export LD_LIBRARY_PATH=\"${{LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}}\"{libraries}\nexec {program}")
        }
    };
    cache::write_script(&root.join("run").join(name), &format!("{prelude}\n{start} \"$@\""))
}
