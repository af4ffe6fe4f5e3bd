//! Turns the tail calls of a function to itself into a loop. Lanes from different calls then run together.

use super::steps::rolled_loop;
use crate::fault::FaultKind;
use crate::opt::tail_calls;
use crate::{Builder, CallFlags, FuncId, Function, Globals, Inst, Jump, Node, Type, Value, spv};

/// `most` bounds the calls in a row, so that a runaway recursion still overflows.
pub fn run(globals: &mut Globals, function: &mut Function, id: FuncId, most: Option<u32>) {
    tail_calls::run(globals, function);
    let is_site = |inst: &Inst| inst.calls(id) && inst.op.has_flag(CallFlags::TAIL);
    if !function.body.any_inst(is_site) {
        return tail_calls::forget(function);
    }
    let mut b = Builder::new(globals, &mut function.locals);
    let (label, count) = (b.locals.label(), b.locals.value(Type::U32));
    function.body.each_region_mut(&mut |region| {
        let Some(Node::Inst(call)) = region.nodes.pop_if(|node| node.inst().is_some_and(is_site)) else { return };
        if let Some(most) = most {
            let is_full = b.compare_with(spv::Op::IEqual, count, most.into());
            b.leave_if(is_full, |_| Jump::Fault(FaultKind::StackOverflow, call.location).into());
        }
        region.end = Jump::Continue(label).with(call.values().chain([b.binary_with(spv::Op::IAdd, count, 1)]));
        region.nodes.append(&mut b.nodes);
    });
    b.locals.variables.clone().into_iter().for_each(|variable| b.start_lifetime(variable));
    function.body.nodes.splice(..0, b.nodes.drain(..));
    let outer: Vec<Value> = function.params.iter().map(|&param| b.like(param)).collect();
    let params = std::mem::replace(&mut function.params, outer.clone()).into_iter().chain([count]).collect();
    let inits = outer.into_iter().chain([b.u32(0)]).collect();
    b.nodes.push(rolled_loop(label, params, inits, std::mem::take(&mut function.body)).into());
    function.body = b.finish(Jump::Unreachable);
    tail_calls::forget(function);
}
