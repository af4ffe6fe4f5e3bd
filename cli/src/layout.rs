//! Says where a host puts each argument of a kernel.

use anyhow::Result;
use serde_json::{Value, json};
use vkfp_compiler::Options;
use vkfp_frontend::kernel::{self, Argument, ArgumentKind, Layout, Place};

use crate::input::Program;

/// The layout of each kernel that the options select. A shader has none.
pub fn of(program: &Program, options: &Options) -> Result<Vec<Layout>> {
    let module = program.read()?;
    let is_wanted = |name: &str| options.entry_point.as_ref().is_none_or(|(_, wanted)| wanted == name);
    let entries = module.entry_points.iter().filter(|entry| kernel::is_kernel(&module) && is_wanted(&entry.name));
    entries.map(|entry| program.named(kernel::layout(&module, entry, options.device.max_push_constants_size))).collect()
}

fn kind(argument: &Argument) -> &'static str {
    match argument.kind {
        ArgumentKind::Value => "value",
        ArgumentKind::Pointer => "pointer",
        ArgumentKind::Local => "local",
    }
}

pub fn json(layout: &Layout) -> Value {
    let argument = |argument: &Argument| {
        let (name, kind, size) = (&argument.name, kind(argument), argument.size);
        let placed = |place, offset| json!({ "name": name, "kind": kind, "in": place, "offset": offset, "size": size });
        match argument.place {
            Place::PushConstants { offset } => placed("pushConstants", offset),
            Place::UniformBuffer { offset } => placed("uniformBuffer", offset),
            Place::Workgroup { constant_id } => json!({ "name": name, "kind": kind, "wordsConstantId": constant_id }),
        }
    };
    let ((set, binding), size) = (Layout::UNIFORM_BUFFER, layout.uniform_buffer_size);
    json!({
        "name": layout.name,
        "workgroupSize": layout.workgroup_size,
        "workgroupSizeConstantIds": layout.workgroup_size.is_none().then_some([0, 1, 2]),
        "pushConstantsSize": layout.push_constants_size,
        "uniformBuffer": (size != 0).then(|| json!({ "set": set, "binding": binding, "size": size })),
        "arguments": layout.arguments.iter().map(argument).collect::<Vec<_>>(),
    })
}

pub fn lines(layout: &Layout) -> Vec<String> {
    let size =
        layout.workgroup_size.map_or("specialization constants 0 to 2".to_owned(), |[x, y, z]| format!("{x},{y},{z}"));
    let line = |(index, argument): (usize, &Argument)| {
        let place = match argument.place {
            Place::PushConstants { offset } => format!("{} bytes at {offset} in the push constants", argument.size),
            Place::UniformBuffer { offset } => format!("{} bytes at {offset} in the uniform buffer", argument.size),
            Place::Workgroup { constant_id } => format!("as many words as specialization constant {constant_id} says"),
        };
        format!("  {index} {}: {}, {place}", argument.name, kind(argument))
    };
    let heading = format!("{}, workgroup size {size}", layout.name);
    std::iter::once(heading).chain(layout.arguments.iter().enumerate().map(line)).collect()
}
