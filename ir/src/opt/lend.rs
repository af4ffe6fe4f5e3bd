//! Passes a variable itself where a call gets a copy of it that is copied back. glslang does that for `inout`.
//!
//! Needs: that the callee cannot reach the variable in another way, and that the copy has no other use.
//!
//! ```text
//! store %copy, (load %a); call @f(%copy); store %a, (load %copy)    =>    call @f(%a)
//! ```

use rustc_hash::FxHashMap;

use crate::analysis::chain_roots;
use crate::{Function, Globals, Inst, Node, Region, Value, spv};

pub fn run(globals: &Globals, function: &mut Function) -> bool {
    if function.locals.variables.is_empty() {
        return false;
    }
    let mut uses: FxHashMap<Value, u32> = FxHashMap::default();
    function.body.each_use(&mut |value| *uses.entry(value).or_default() += 1);
    let (roots, locals, params) = (chain_roots(function), &function.locals, &function.params);
    let is_local =
        |value: Value| globals.storage_class(locals.type_of(globals, value)) == Some(spv::StorageClass::Function);
    let variables: rustc_hash::FxHashSet<Value> = locals.variables.iter().copied().collect();
    // Two parameters may be one variable, and a merged pointer may be any.
    let may_alias = |source: Value, other: Value| {
        let other = *roots.get(&other).unwrap_or(&other);
        is_local(other)
            && (other == source
                || !(variables.contains(&other) || variables.contains(&source) && params.contains(&other)))
    };
    let is_source = |value: Value| is_local(value) && (variables.contains(&value) || params.contains(&value));
    let mut progress = false;
    function.body.each_region_mut(&mut |region| {
        let mut dropped = Vec::new();
        for at in 0..region.nodes.len() {
            let Some(call) = region.nodes[at].inst().filter(|inst| inst.op.is_call()) else { continue };
            let copies: Vec<Value> = call.values().filter(|copy| variables.contains(copy) && uses[copy] == 3).collect();
            for copy in copies {
                let Some((source, steps)) =
                    round_trip(region, at, copy, &uses).filter(|&(source, _)| is_source(source))
                else {
                    continue;
                };
                let is_reached = |index: usize| {
                    !steps.contains(&index)
                        && region.nodes[index]
                            .inst()
                            .is_none_or(|inst| inst.values().any(|other| may_alias(source, other)))
                };
                if !(steps[0]..=steps[3]).any(is_reached)
                    && let Node::Inst(call) = &mut region.nodes[at]
                {
                    call.values_mut().filter(|argument| **argument == copy).for_each(|argument| *argument = source);
                    dropped.extend(steps);
                }
            }
        }
        progress |= !dropped.is_empty();
        dropped.sort_unstable();
        let mut indices = 0..;
        region.nodes.retain(|_| indices.next().is_none_or(|index| dropped.binary_search(&index).is_err()));
    });
    progress
}

/// How far from the call the copies are looked for.
const REACH: usize = 64;

/// The variable that is copied to `copy` before the call at `at` and back after it, and the four instructions that do so.
fn round_trip(region: &Region, at: usize, copy: Value, uses: &FxHashMap<Value, u32>) -> Option<(Value, [usize; 4])> {
    let find = |range: std::ops::Range<usize>, test: &dyn Fn(&Inst) -> bool| {
        range.filter_map(|index| Some((index, region.nodes.get(index)?.inst()?))).find(|(_, inst)| test(inst))
    };
    let (before, after) = (at.saturating_sub(REACH)..at, at + 1..at + REACH);
    let (store_in, inst) = find(before.clone(), &|inst| inst.is(spv::Op::Store) && inst.value(0) == Some(copy))?;
    let given = inst.value(1)?;
    let (load_in, inst) = find(before, &|inst| inst.is(spv::Op::Load) && inst.result() == Some(given))?;
    let source = inst.value(0)?;
    let (load_out, inst) = find(after.clone(), &|inst| inst.is(spv::Op::Load) && inst.value(0) == Some(copy))?;
    let taken = inst.result()?;
    let (store_out, _) = find(after, &|inst| inst.is(spv::Op::Store) && inst.values().eq([source, taken]))?;
    (uses[&given] == 1 && uses[&taken] == 1).then_some((source, [load_in, store_in, load_out, store_out]))
}
