//! A temporary folder for each test.

use std::path::PathBuf;

use tempfile::TempDir;

/// Names the parent's folder in the processes that [`crate::on`] starts.
pub(crate) const VARIABLE: &str = "VKFP_SUITE_SCRATCH";

thread_local! {
    static FOLDER: TempDir = TempDir::with_prefix("vkfp-test-").expect("cannot make a temporary folder");
}

/// The running test's folder, which its processes share and which goes when it ends.
pub fn scratch() -> PathBuf {
    std::env::var_os(VARIABLE).map_or_else(|| FOLDER.with(|folder| folder.path().to_owned()), PathBuf::from)
}
