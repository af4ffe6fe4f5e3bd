//! The harness of the end-to-end tests: stock compilers, `spirv-val`, and real drivers under the layer and validation.
//!
//! It fetches what is missing, so plain `cargo test` works. Its functions panic where a test should fail.
//!
//! ```no_run
//! use vkfp_suite::host::{Options, Stage};
//! use vkfp_suite::{Driver, Source, on, open, run_words};
//!
//! let words = Source::file("cases/twice.comp").compile();
//! on(&Driver::CPU, |_driver| {
//!     let gpu = open(Options::default().setting("max_depth", 4));
//!     let stage = Stage::compute(&gpu.module(&words).unwrap());
//!     assert_eq!(run_words(&gpu, &stage, &[1, 2]).unwrap(), [2, 4]);
//! });
//! ```

mod drivers;
mod once;
mod scratch;
mod source;
mod spirv_tools;

pub use drivers::{environment, on, on_both_back_ends, on_loader, open, run_words};
pub use once::once;
pub use scratch::scratch;
pub use source::Source;
pub use spirv_tools::{assemble, disassemble, try_validate, validate};
pub use vkfp_host::{self as host, source::Llvm};
pub use xtask::build::workspace;
pub use xtask::{self, Driver, Environment, Loader, Toolset};
