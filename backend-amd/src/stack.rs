//! Sizes the stack for a declaration.
//!
//! Only functions on call cycles put frames there. Between two calls that count towards the depth there can be a
//! chain of calls that do not, so each unit of depth pays for the longest chain.

use vkfp_ir::analysis::Edges;
use vkfp_ir::{CallFlags, Error, Module, Result, Stack};

/// `pushed` has, by function id, the bytes that its calls put on the stack. `levels` has how much depth one of its
/// calls to itself stands for, and `uses_stack` says if it may push anything.
pub fn bytes(
    module: &Module,
    pushed: &[u32],
    levels: &[u32],
    uses_stack: impl Fn(usize) -> bool,
    stack: Stack,
    limit: u32,
) -> Result<u64> {
    let mut uncounted = Edges::new(pushed.len());
    for (id, function) in module.functions.iter() {
        function.body.each_inst(|inst| {
            let callees = module.callees(inst).iter().map(|callee| callee.index());
            if !inst.op.has_flag(CallFlags::COUNTED) {
                callees.filter(|&callee| uses_stack(callee)).for_each(|callee| uncounted.add(id.index(), callee));
            }
        });
    }
    // The longest chain from each function: with the push of a counted call at its end, and without.
    let (mut closed, mut open) = (vec![0u64; pushed.len()], vec![0u64; pushed.len()]);
    let mut spare = 0;
    for function in uncounted.components(0..pushed.len()).into_iter().flatten() {
        let longest = |chains: &[u64]| uncounted.from(function).map(|callee| chains[callee]).max();
        // A function with several levels calls itself seldom, but may call another cycle from any of them.
        let share = pushed[function].div_ceil(4 * levels[function]) * 4;
        spare += u64::from(pushed[function] - share.min(pushed[function]));
        closed[function] = u64::from(share) + longest(&closed).unwrap_or(0);
        open[function] = longest(&open).map_or(0, |rest| u64::from(pushed[function]) + rest);
    }
    let [unit, rest] = [closed, open].map(|chains| chains.into_iter().max().unwrap_or(0));
    let declared = match stack {
        Stack::Depth(depth) => u64::from(depth).saturating_mul(unit),
        Stack::Bytes(bytes) => u64::from(bytes).next_multiple_of(4) * unit.min(1),
    };
    if declared > limit.into() {
        return Err(too_large(declared, limit));
    }
    Ok(declared + rest + spare)
}

pub fn too_large(bytes: u64, limit: u32) -> Error {
    Error::limit(format!("the stack needs {bytes} bytes, and maxStackSize is {limit}"))
}
