//! Writes results whole or not at all.

use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// A result that is ready, and not yet in its place.
pub struct Draft<'a> {
    path: &'a Path,
    contents: Contents,
}

enum Contents {
    /// Beside the file that it will replace.
    File(NamedTempFile, PathBuf),
    /// For standard output, a pipe or a device.
    Stream(Vec<u8>),
}

pub fn is_stdout(path: &Path) -> bool {
    path.as_os_str() == "-"
}

impl<'a> Draft<'a> {
    pub fn new(path: &'a Path, bytes: &[u8]) -> Result<Self> {
        let contents = Self::stage(path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path, contents })
    }

    fn stage(path: &Path, bytes: &[u8]) -> Result<Contents> {
        ensure!(is_stdout(path) || !path.is_dir(), "it is a folder");
        if is_stdout(path) || path.starts_with("/dev/stdout") || path.exists() && !path.is_file() {
            return Ok(Contents::Stream(bytes.to_vec()));
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.with_file_name("");
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
        let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
        file.write_all(bytes)?;
        Ok(Contents::File(file, target))
    }

    pub fn commit(self) -> Result<()> {
        let done = match self.contents {
            Contents::File(file, target) => file.persist(target).map(drop).map_err(|failure| failure.error),
            Contents::Stream(bytes) if is_stdout(self.path) => return print(bytes),
            Contents::Stream(bytes) => fs::write(self.path, bytes),
        };
        done.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// `-` is standard output.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    Draft::new(path, bytes.as_ref())?.commit()
}

/// Writes to standard output. A reader that has left, such as `head`, is no error.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}
