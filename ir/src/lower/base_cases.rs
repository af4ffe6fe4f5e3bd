//! Tests for a function's base case before each of its calls to itself, so that a leaf costs no call.
//!
//! ```text
//! @f(%n) { if %n < 2 { return %n }; call @f(%m) }    =>    …; if %m < 2 { %m } else { call @f(%m) }
//! ```

use crate::ops::effects;
use crate::{Builder, CallFlags, FuncId, Function, Globals, Head, Jump, Node, Region, opt};

/// The most nodes in a test for the base case.
const GUARD_NODES: usize = 8;

/// `once` is the function as its calls see it: `function` may hold copies of that.
pub fn run(globals: &mut Globals, function: &mut Function, id: FuncId, once: &Function) {
    if let Some(guard) = guard(globals, once, id) {
        opt::inline::self_calls(globals, function, id, &guard);
    }
}

/// The same for a stack loop, which needs a frame: nothing changes if only tail calls would be left.
pub(super) fn keeping_a_frame(globals: &mut Globals, function: &Function, id: FuncId) -> Function {
    let mut guarded = function.clone();
    run(globals, &mut guarded, id, function);
    opt::clean(globals, &mut guarded);
    opt::tail_calls::run(globals, &mut guarded);
    let has_frame = guarded.body.any_inst(|inst| inst.calls(id) && !inst.op.has_flag(CallFlags::TAIL));
    if has_frame { guarded } else { function.clone() }
}

/// A function that returns what `once` does before it has any effect, and otherwise calls it.
fn guard(globals: &mut Globals, once: &Function, id: FuncId) -> Option<Function> {
    let mut guard = once.clone();
    let mut call = None;
    once.body.each_inst(|inst| call = call.take().or_else(|| inst.calls(id).then(|| inst.clone())));
    let mut b = Builder::new(globals, &mut guard.locals);
    let mut nodes = std::mem::take(&mut guard.body.nodes);
    // The first turn of a loop that is the whole function.
    if let [Node::Construct(whole)] = &mut nodes[..]
        && let Head::Loop { params, inits } = &whole.head
    {
        params.iter().zip(inits).for_each(|(&param, &init)| b.copy(param, init));
        nodes = std::mem::take(&mut whole.regions[0].nodes);
    }
    let (mut size, mut end) = (0, 0);
    for (index, node) in nodes.iter().enumerate() {
        let alone = Region { nodes: vec![node.clone()], ..Default::default() };
        let own = if let Node::Construct(construct) = node { Some(construct.label) } else { None };
        size += alone.size();
        let leaves_otherwise =
            node.regions().iter().any(|arm| arm.any_jump(|jump| jump != Jump::Return && jump.label() != own));
        if size > GUARD_NODES || leaves_otherwise || alone.any_inst(|inst| !effects(b.globals, inst).is_empty()) {
            break;
        }
        end = if alone.any_jump(|jump| jump == Jump::Return) { index + 1 } else { end };
    }
    let mut call = call.filter(|_| end > 0)?;
    b.nodes.extend(nodes.drain(..end));
    call.operands = once.params.iter().map(|&param| param.into()).collect();
    call.results = once.results.iter().map(|&ty| b.locals.value(ty)).collect();
    let end = Jump::Return.with(call.results.clone());
    b.push(call);
    guard.body = b.finish(end);
    Some(guard)
}
