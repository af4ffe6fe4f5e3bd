//! For a back end with real calls: runs a search as one loop with a stack of its own. Real calls run the union of the
//! lanes' paths, where a loop lets lanes at different depths run together.
//!
//! Needs: a function that is alone on its cycle and holds no convergent operation.

use super::choice::{Shape, survey};
use super::lockstep::Lockstep;
use super::stack::{Plan, RegisterBudget, StackMemory};
use super::{base_cases, frames, stack_loop};
use crate::report::Frame;
use crate::{FuncId, Module, opt};

/// Returns the frames, or `None` if the function is no search or its stack would take more than `most_bytes`.
pub fn run(module: &mut Module, id: FuncId, depth: u32, most_bytes: u32) -> Option<Vec<Frame>> {
    let calls = survey(module, id);
    let shape = Shape { core: id, size: 0, calls, most_calls: Some(depth), may_loop: true, keeps_sites: false };
    let function = &module.functions[id];
    let types = function.params.iter().map(|&param| function.locals.type_of(&module.globals, param));
    let passes_handle = types.chain(function.results.iter().copied()).any(|ty| module.globals.is_handle(ty));
    if passes_handle || calls.others == 0 || !shape.is_search(module) {
        return None;
    }
    let globals = &mut module.globals;
    let guarded = base_cases::keeping_a_frame(globals, function, id);
    let (cut, mut function) = frames::preview(globals, &guarded, id, true).ok()?;
    if (u64::from(cut.largest_frame()) + 1).saturating_mul(4 * u64::from(depth)) > most_bytes.into() {
        return None;
    }
    let (described, memory) = (cut.describe(globals, &function), StackMemory::new(globals, false));
    let registers = RegisterBudget::CONTROL_ONLY;
    let plan = Plan { memory, registers, most_calls: Some(depth), counts_tail_calls: calls.must_count };
    let words = stack_loop::run(globals, &mut function, cut, plan, Lockstep::default());
    opt::clean(globals, &mut function);
    module.functions[id] = function;
    memory.finish(module, words * depth, 1);
    Some(described)
}
