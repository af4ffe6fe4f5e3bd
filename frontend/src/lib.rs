//! Reads SPIR-V into the IR.
//!
//! Instructions, types and decorations that no pass needs to understand are carried through by the grammar.
#![forbid(unsafe_code)]

mod annotations;
mod body;
mod cfg;
mod definitions;
mod irreducible;
pub mod kernel;
mod markers;
mod operands;
mod pointers;
mod reader;
mod scan;
mod structure;
mod words;

pub use scan::needs_lowering;
use vkfp_ir::{Module, Result};

/// Reads a Shader or Kernel module in either byte order. It recurses as deep as the module nests.
pub fn read(words: &[u32]) -> Result<Module> {
    let words = words::native_order(words)?;
    let mut module = reader::read(&words)?;
    markers::resolve(&mut module)?;
    if kernel::is_kernel(&module) {
        kernel::finish_reading(&mut module)?;
    }
    Ok(module)
}
