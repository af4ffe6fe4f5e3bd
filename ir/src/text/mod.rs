//! The text form, which parses back. `docs/ir.md` describes it.
//!
//! Printing numbers values and labels afresh, so modules that differ only in unused arena entries read the same.

mod lexer;
mod parse;
mod parse_function;
mod print;
mod print_function;
mod symbols;

pub use parse::parse;
pub use print::print;
pub(crate) use print_function::quote_node;
