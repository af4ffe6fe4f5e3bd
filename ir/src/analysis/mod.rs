//! Facts about a module, which change nothing in it.

mod call_graph;
mod constants;
mod countdown;
mod divergence;
mod edges;
mod families;
mod flow;
mod live_variables;
mod read_only;
mod summaries;

pub use call_graph::{CallGraph, Component};
pub use constants::{ConstantSet, constant_sets};
pub use countdown::counts_down;
pub use divergence::Divergence;
pub use edges::Edges;
pub use families::{Families, Family};
pub use flow::{Flow, each_merge};
pub use live_variables::live_variables;
pub use read_only::chain_roots;
pub use read_only::read_only_variables;
pub use summaries::{Summaries, needs_uniform_index};
