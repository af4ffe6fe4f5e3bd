//! Takes the pointer away from each function that belongs to another entry point's stage.
//!
//! A call through a pointer that could be anything would otherwise bring a fragment shader's inputs, or its
//! `discard`, into the vertex shader of the same module. A call to such a function faults instead.

use rustc_hash::FxHashSet;

use crate::analysis::CallGraph;
use crate::ops::{self, Effects};
use crate::{EntryPoint, Function, Jump, Module, Value, spv};

/// The module has one entry point, and `others` are those that it had too.
pub fn run(module: &mut Module, others: &[EntryPoint]) {
    use spv::ExecutionModel::{Fragment, GLCompute, Kernel, MeshEXT, MeshNV, TaskEXT, TaskNV, TessellationControl};
    let entry = &module.entry_points[0];
    let own: FxHashSet<Value> = entry.interface.iter().copied().collect();
    let class = |value: Value| module.globals.storage_class(module.globals.get(value)?.ty?);
    let is_stage_bound = |value: &Value| {
        use spv::StorageClass::*;
        !matches!(class(*value), Some(Private | Uniform | UniformConstant | StorageBuffer | PushConstant | Workgroup))
    };
    let other_stages = others.iter().filter(|other| other.model != entry.model);
    let foreign: FxHashSet<Value> = other_stages
        .flat_map(|other| other.interface.iter().copied())
        .filter(is_stage_bound)
        .filter(|value| !own.contains(value))
        .collect();
    let has_workgroup = matches!(entry.model, GLCompute | Kernel | TaskEXT | MeshEXT | TaskNV | MeshNV);

    let is_foreign = |function: &Function| {
        let mut found = false;
        function.body.each_use(&mut |value| {
            found |= foreign.contains(&value) || !has_workgroup && class(value) == Some(spv::StorageClass::Workgroup);
        });
        found
            || function.body.any_inst(|inst| {
                let effects = if inst.op.is_call() { Effects::empty() } else { ops::effects(&module.globals, inst) };
                effects.contains(Effects::DERIVATIVE) && entry.model != Fragment && !has_workgroup
                    || effects.contains(Effects::BARRIER) && entry.model != TessellationControl && !has_workgroup
                    || inst.is(spv::Op::DemoteToHelperInvocation) && entry.model != Fragment
            })
            || entry.model != Fragment
                && function
                    .body
                    .any_jump(|jump| matches!(jump, Jump::Stop(spv::Op::Kill | spv::Op::TerminateInvocation)))
    };
    let foreign = CallGraph::new(module).summarize(|id| is_foreign(&module.functions[id]), |a, b| a | b);
    module
        .functions
        .iter_mut()
        .filter(|(id, _)| foreign[id.index()])
        .for_each(|(_, function)| function.signature = None);
}
