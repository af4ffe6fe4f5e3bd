//! Fetches the drivers and tools that vkfp is tested with, and describes the environments that select them.
//!
//! Everything lands in one per-user cache and nothing is installed on the system. Tests call this library directly,
//! so they need no wrapper round `cargo test`.

pub mod build;
pub mod c;
pub mod cache;
mod conda;
pub mod debian;
mod driver;
mod environment;
mod loader;
pub mod process;
mod radv;
mod slang;
mod toolset;

pub use driver::Driver;
pub use environment::Environment;
pub use loader::Loader;
pub use toolset::Toolset;

/// Fetches every driver and every tool now.
pub fn fetch_all() -> anyhow::Result<()> {
    Driver::CPU.into_iter().chain(Driver::RADV).try_for_each(|driver| driver.environment().map(drop))?;
    Toolset::ALL.into_iter().try_for_each(|tools| tools.folder().map(drop))
}
