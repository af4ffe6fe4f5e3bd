//! Puts off each demote until the shader ends, for drivers whose loops mishandle demoted lanes.
//!
//! SwiftShader lets such a lane store again in a loop's next turn, and lavapipe ends a loop that has no other lanes.
//! Needs: one entry point. Changes nothing in a shader without both a demote and a loop.
//!
//! ```text
//! demote; store %buffer, %x    =>    %demoted = true; if !%demoted { store %buffer, %x } … if %demoted { demote }
//! ```

use super::faults::at_exit;
use crate::{Builder, Inst, Jump, Meta, Module, Op, Type, Value, spv};

pub fn run(module: &mut Module) {
    let bodies = || module.functions.iter().map(|(_, function)| &function.body);
    if !bodies().any(|body| body.any_inst(|inst| inst.is(spv::Op::DemoteToHelperInvocation)))
        || !bodies().any(|body| body.any_jump(|jump| matches!(jump, Jump::Continue(_))))
    {
        return;
    }
    let [no, yes] = [false, true].map(|truth| module.globals.bool(truth));
    let flag = module.globals.variable(spv::StorageClass::Private, Type::BOOL, Some(no), Meta::named("vkfp_demoted"));
    module.each_function(|globals, function| {
        Builder::rewrite(globals, function, |b, inst| {
            if inst.is(spv::Op::DemoteToHelperInvocation) {
                b.store(flag, yes);
            } else if asks_if_helper(b, &inst) {
                let (result, was) = with_new_result(b, inst);
                let is_demoted = b.load(flag);
                b.define(result.as_slice(), spv::Op::LogicalOr, was.into_iter().chain([is_demoted]).map(Into::into));
            } else if writes_shared_memory(b, &inst) {
                unless_demoted(b, flag, inst);
            } else {
                b.push(inst);
            }
        });
    });
    at_exit(&mut module.globals, &mut module.functions[module.entry_points[0].function], |b| {
        let is_demoted = b.load(flag);
        b.if_then(is_demoted, |b| b.effect(spv::Op::DemoteToHelperInvocation, &[]));
    });
}

/// Pushes the instruction, and gives its old result and its new one.
fn with_new_result(b: &mut Builder<'_>, mut inst: Inst) -> (Option<Value>, Option<Value>) {
    let old = inst.result();
    inst.results.iter_mut().for_each(|result| *result = b.like(*result));
    let new = inst.result();
    b.push(inst);
    (old, new)
}

/// An atomic's result is undefined in a helper invocation.
fn unless_demoted(b: &mut Builder<'_>, flag: Value, inst: Inst) {
    let (is_demoted, result) = (b.load(flag), inst.result());
    let types = Vec::from_iter(result.map(|result| b.type_of(result)));
    let skip = |b: &mut Builder<'_>| types.iter().map(|&ty| b.globals.undef(ty)).collect();
    let merged = b.if_else(is_demoted, &types, skip, |b| Vec::from_iter(with_new_result(b, inst).1));
    result.into_iter().zip(merged).for_each(|(result, merged)| b.copy(result, merged));
}

fn asks_if_helper(b: &Builder<'_>, inst: &Inst) -> bool {
    let built_in = || b.globals.get(inst.value(0)?)?.meta.literal(spv::Decoration::BuiltIn);
    inst.is(spv::Op::IsHelperInvocationEXT)
        || inst.is(spv::Op::Load) && built_in() == Some(spv::BuiltIn::HelperInvocation as u32)
}

fn writes_shared_memory(b: &Builder<'_>, inst: &Inst) -> bool {
    use spv::Op::*;
    use spv::StorageClass::{Function, Output, Private};
    let is_shared = |pointer: Option<Value>| {
        let class = pointer.and_then(|pointer| b.globals.storage_class(b.type_of(pointer)));
        class.is_some_and(|class| !matches!(class, Function | Private | Output))
    };
    match inst.op {
        Op::Spv(Store | CopyMemory | CopyMemorySized) => is_shared(inst.value(0)),
        Op::Glsl(spv::GlslStd450Op::Modf | spv::GlslStd450Op::Frexp) => is_shared(inst.value(1)),
        Op::Spv(ImageWrite | AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT) => true,
        Op::Spv(op) => (AtomicStore as u32..=AtomicXor as u32).contains(&(op as u32)),
        _ => false,
    }
}
