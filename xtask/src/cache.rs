//! The folder of fetched things, shared between checkouts and between processes that run at once.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// `$XDG_CACHE_HOME/vkfp`, or `~/.cache/vkfp`.
pub fn root() -> Result<PathBuf> {
    let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let base = chosen.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    Ok(base.context("neither XDG_CACHE_HOME nor HOME is set")?.join("vkfp"))
}

/// Gives the cache's folder `name`, which `fill` makes the first time. Change the name when the contents change.
pub fn provide(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = root()?.join(name);
    let complete = folder.join(".complete");
    if complete.exists() {
        return Ok(folder);
    }
    let _lock = lock(name)?;
    if !complete.exists() {
        // Not `eprintln`, which a test would hold back for the whole of a long download.
        writeln!(std::io::stderr(), "xtask: setting up {}", folder.display())?;
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder)?;
        fill(&folder).with_context(|| format!("cannot set up {name}"))?;
        File::create(complete)?;
    }
    Ok(folder)
}

/// Waits for the lock of this name, which lasts until the file is dropped.
pub fn lock(name: &str) -> Result<File> {
    let folder = root()?.join(".locks");
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let file = File::create(folder.join(name))?;
    file.lock()?;
    Ok(file)
}

/// Writes a file and its folders so that a reader sees all of it or none.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == contents.as_ref()) {
        return Ok(());
    }
    let folder = path.parent().context("a file needs a folder")?;
    fs::create_dir_all(folder)?;
    let draft = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o644)).tempfile_in(folder)?;
    fs::write(&draft, contents)?;
    draft.persist(path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(())
}

/// Writes a shell script.
pub fn write_script(path: &Path, body: &str) -> Result<()> {
    write(path, format!("#!/bin/sh\n{body}\n"))?;
    Ok(fs::set_permissions(path, fs::Permissions::from_mode(0o755))?)
}

/// A path as one word of a shell script.
pub fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}
