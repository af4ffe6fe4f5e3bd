//! Passes over the IR that leave only what selection handles.

mod indirect_calls;
mod loop_ends;
pub mod recursion;
mod short_ifs;
mod switches;

pub use indirect_calls::suits_a_table;
use vkfp_ir::Module;
use vkfp_ir::analysis::Divergence;

/// With `trampolines`, no tail call stays indirect.
pub fn run(module: &mut Module, trampolines: bool) {
    indirect_calls::run(module, trampolines);
    switches::run(module);
    loop_ends::run(module);
    short_ifs::run(module);
}

/// Trampolines run lanes from different tail calls together.
pub fn divergence(module: &Module, trampolines: bool) -> Divergence {
    let entries: Vec<_> = module.entry_points.iter().map(|entry| entry.function).collect();
    Divergence::with_merged_calls(module, |id| trampolines && !entries.contains(&id))
}
