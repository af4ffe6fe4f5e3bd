//! Faults at a call through a 64-bit value whose high half is not 0. The call itself takes only the low half.
//!
//! Needs: code as it was read. `Calls` drops the test where the pointer can only be a function's.

use vkfp_ir::fault::FaultKind;
use vkfp_ir::spv::Op::{ConvertPtrToU, UConvert, UGreaterThan};
use vkfp_ir::{Builder, Function, Globals, Jump, Node, Op};

pub fn run(globals: &mut Globals, function: &mut Function) {
    Builder::rewrite(globals, function, |b, call| {
        if let (Op::CallIndirect { .. }, Some(narrowing)) = (call.op, b.nodes.last().and_then(Node::inst).cloned())
            && (narrowing.is(UConvert) || narrowing.is(ConvertPtrToU))
            && narrowing.result() == call.value(0)
            && let Some(mut whole) = narrowing.value(0)
        {
            let long = b.globals.int_type(64, false);
            if b.type_of(whole) != long {
                whole = b.op(narrowing.op, long, &[whole]);
            }
            let is_stray = b.compare_with(UGreaterThan, whole, u32::MAX.into());
            b.leave_if(is_stray, |_| Jump::Fault(FaultKind::WrongSignature, call.location).into());
        }
        b.push(call);
    });
}
