//! Structured SSA with real calls, its analyses and its passes.
#![forbid(unsafe_code)]

mod error;
pub mod fault;
pub mod report;
mod stack;

pub use error::{Error, ErrorKind, Result};
pub use rspirv::spirv as spv;
pub use stack::Stack;
