//! Facts about a module, which change nothing in it.

mod divergence;
mod read_only;

pub use divergence::Divergence;
pub use read_only::read_only_variables;
