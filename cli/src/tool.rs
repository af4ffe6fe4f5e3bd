//! Calls the user's compilers and tools.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

/// Gives what the program wrote to standard output. A failure carries all that it printed.
pub fn call(program: &str, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
    let done = match Command::new(program).args(arguments).stdin(Stdio::null()).output() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!("this needs `{program}`, which is not on PATH"),
        other => other.with_context(|| format!("cannot start {program}"))?,
    };
    let [out, err] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(done.status.success(), "{program} failed:\n{}", format!("{out}{err}").trim_end());
    eprint!("{err}");
    Ok(done.stdout)
}
