//! Describes a kernel's layout in the module, as `NonSemantic.ClspvReflection`.

use vkfp_ir::spv::Op::{ExtInst, ExtInstImport};
use vkfp_ir::{FuncId, Global, Globals, Module, Operand, Type, Value, grammar, spv};

use super::layout::{ArgumentKind, Layout, Place};

const SET: &str = "NonSemantic.ClspvReflection.5";

#[derive(Clone, Copy)]
enum Instruction {
    Kernel = 1,
    ArgumentInfo = 2,
    ArgumentPodUniform = 6,
    ArgumentPodPushConstant = 7,
    ArgumentWorkgroup = 11,
    SpecConstantWorkgroupSize = 12,
    PropertyRequiredWorkgroupSize = 24,
    ArgumentPointerPushConstant = 26,
    ArgumentPointerUniform = 27,
}

fn text(globals: &mut Globals, op: spv::Op, text: &str) -> Operand {
    Value::from(globals.add(Global::new(op, None, grammar::string_words(text).map(Operand::Literal)))).into()
}

/// One instruction, whose operands are `before`, then `numbers` as constants, then `after`.
fn add(
    globals: &mut Globals,
    instruction: Instruction,
    before: &[Operand],
    numbers: &[u32],
    after: Option<Operand>,
) -> Operand {
    let mut operands = vec![text(globals, ExtInstImport, SET), Operand::Literal(instruction as u32)];
    operands
        .extend(before.iter().copied().chain(numbers.iter().map(|&number| globals.u32(number).into())).chain(after));
    globals.add_value(ExtInst, Type::VOID, operands).into()
}

/// `layouts` has one for each of the module's entry points, or none.
pub fn describe(module: &mut Module, layouts: &[Layout]) {
    for (entry, layout) in module.entry_points.iter().zip(layouts) {
        module.extensions.insert("SPV_KHR_non_semantic_info".to_owned());
        describe_kernel(&mut module.globals, entry.function, layout);
    }
}

fn describe_kernel(globals: &mut Globals, function: FuncId, layout: &Layout) {
    use Instruction::*;
    let name = text(globals, spv::Op::String, &layout.name);
    let kernel = add(globals, Kernel, &[Operand::Function(function), name], &[layout.arguments.len() as u32], None);
    match layout.workgroup_size {
        Some(size) => add(globals, PropertyRequiredWorkgroupSize, &[kernel], &size, None),
        None => add(globals, SpecConstantWorkgroupSize, &[], &[0, 1, 2], None),
    };
    for (ordinal, argument) in (0..).zip(&layout.arguments) {
        let name = text(globals, spv::Op::String, &argument.name);
        let info = add(globals, ArgumentInfo, &[name], &[], None);
        let (is_pointer, (set, binding)) = (argument.kind == ArgumentKind::Pointer, Layout::UNIFORM_BUFFER);
        let (instruction, numbers) = match argument.place {
            Place::PushConstants { offset } => (
                if is_pointer { ArgumentPointerPushConstant } else { ArgumentPodPushConstant },
                vec![ordinal, offset, argument.size],
            ),
            Place::UniformBuffer { offset } => (
                if is_pointer { ArgumentPointerUniform } else { ArgumentPodUniform },
                vec![ordinal, set, binding, offset, argument.size],
            ),
            Place::Workgroup { constant_id } => (ArgumentWorkgroup, vec![ordinal, constant_id, 4]),
        };
        add(globals, instruction, &[kernel], &numbers, Some(info));
    }
}
