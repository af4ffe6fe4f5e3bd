//! Writes the IR as Vulkan SPIR-V.
//!
//! The module must have no indirect calls, call cycles or faults left, and no pointer or image that is merged.
#![forbid(unsafe_code)]

mod addresses;
mod code;
mod definitions;
mod jumps;
mod nesting;
mod results;
mod rotate;
mod selects;
mod writer;

use vkfp_ir::analysis::CallGraph;
use vkfp_ir::{Error, Module, Result, opt, spv};

/// The driver traps to steer round.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traps {
    /// A value that leaves a divergent loop anywhere but at its header is corrupted.
    pub breaks_corrupt_values: bool,
    /// The rest of a loop's body, with its loops, runs once more after the last lane has left by a break.
    pub breaks_skip_nothing: bool,
    /// A branch costs as much as this many simple instructions.
    pub branch_cost: u32,
    /// Conditions nested too deep are ignored, so code that cannot be flattened is refused.
    pub deep_nesting_ignored: bool,
    /// A phi of device addresses crashes the driver.
    pub merged_addresses_crash: bool,
}

pub fn write(mut module: Module, traps: Traps) -> Result<Vec<u32>> {
    let has_addresses = module.capabilities.contains(&spv::Capability::PhysicalStorageBufferAddresses);
    let merges_words = has_addresses && traps.merged_addresses_crash;
    if merges_words {
        // Before results are packed, and again once jumps have made merges of their own.
        module.each_function(addresses::merge_as_words);
    }
    results::pack(&mut module);
    let mut depths = vec![nesting::Depth::default(); module.functions.bound()];
    for id in CallGraph::new(&module).callees_first() {
        let function = &mut module.functions[id];
        if traps.breaks_skip_nothing {
            rotate::run(&mut module.globals, function, jumps::holds_work);
        }
        jumps::legalize(&mut module.globals, function, &depths, traps);
        opt::tidy(&mut module.globals, function);
        if traps.branch_cost > 0 {
            selects::run(&mut module.globals, function, traps.branch_cost);
            opt::tidy(&mut module.globals, function);
        }
        if merges_words {
            addresses::merge_as_words(&mut module.globals, function);
        }
        if has_addresses {
            addresses::define_all(&mut module.globals, function);
        }
        let depth = nesting::measure(&function.body, &depths, &mut |_, _| {});
        if traps.deep_nesting_ignored && depth.conditions.max(depth.loops) > nesting::DRIVER_LIMIT {
            let cause = format!("control flow nests deeper than this driver's limit of {}", nesting::DRIVER_LIMIT);
            return Err(Error::unsupported(cause).at(&function.name));
        }
        depths[id.index()] = depth;
    }
    writer::write(&mut module)
}
