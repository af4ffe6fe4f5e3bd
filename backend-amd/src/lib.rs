//! Compiles the IR to RDNA machine code, with real calls.
//!
//! `legalize` prepares the IR. Then each function, callees first, goes through `select`, `optimize` and `allocate`,
//! so that a caller knows which registers its callees change. `finish` lays out the frames and links the program.
#![forbid(unsafe_code)]

pub mod abi;
mod allocate;
mod convention;
mod data;
mod elf;
mod emit;
mod finish;
mod isa;
mod layout;
mod legalize;
mod listing;
mod mir;
mod optimize;
mod program;
mod registers;
mod report;
mod select;
mod stack;
mod variables;

pub use listing::Listing;
pub use program::{Compiled, Settings, compile};
pub use registers::Budget;
pub use variables::needs;
