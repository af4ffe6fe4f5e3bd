//! Programs written the natural way, each beside a twin written by hand, and the means to time both.
//!
//! All have one interface: push constants `size` and `spread`, one `u32` of output for each invocation at binding 0
//! (or in an `R32_UINT` target 64 pixels wide), and input at binding 1. A kernel takes the addresses of the two
//! buffers after the push constants.

mod catalogue;
pub mod dispatch;
mod inputs;
mod kernels;
pub mod measure;
mod modules;
pub mod sections;

pub use catalogue::{Program, Set, programs};
pub use modules::{Modules, Shader};

/// Each case's name and its value of `spread`.
pub const CASES: [(&str, u32); 2] = [("coherent", 0), ("divergent", u32::MAX)];
