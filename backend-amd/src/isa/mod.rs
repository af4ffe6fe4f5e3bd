//! The instructions of gfx11 and gfx12 that the back end uses, as bits and as text.

mod compare;
pub mod encode;
mod memory;
mod opcodes;
pub mod text;

pub use compare::{Compare, Number, Relation};
pub use memory::{Access, Atomic, Space};
pub use opcodes::{Flags, Format, Opcode};
