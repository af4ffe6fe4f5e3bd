//! What a compute entry point asks of whoever launches it.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use vkfp_ir::spv::{self, Decoration, ExecutionMode, ExecutionModel, StorageClass};
use vkfp_ir::{Globals, Module, Operand, Type, TypeKind};

use crate::input;
use crate::lowering::Constant;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Descriptor {
    Storage,
    Uniform,
    /// A two-dimensional storage image of four normalized bytes.
    Image,
}

pub struct Interface {
    pub entry: String,
    pub workgroup_size: [u32; 3],
    /// By set and binding.
    pub descriptors: BTreeMap<(u32, u32), Descriptor>,
}

impl Interface {
    pub fn of(module: &Module, entry: Option<&str>, constants: &[Constant]) -> Result<Self> {
        let entry = input::entry_point(module, entry)?;
        let computes = matches!(entry.model, ExecutionModel::GLCompute | ExecutionModel::Kernel);
        ensure!(
            computes,
            "`{}` is a {:?} shader, and only compute shaders and kernels run here",
            entry.name,
            entry.model
        );

        let mut globals = module.globals.iter().map(|(_, global)| global);
        let built_in = globals.find(|global| {
            !global.is_variable()
                && global.meta.literal(Decoration::BuiltIn) == Some(spv::BuiltIn::WorkgroupSize as u32)
        });
        let mode =
            entry.modes.iter().find(|mode| matches!(mode.mode, ExecutionMode::LocalSize | ExecutionMode::LocalSizeId));
        let sides = built_in.map(|global| &global.operands).or(mode.map(|mode| &mode.operands));
        let side = |axis| sides.and_then(|sides| number(&module.globals, *sides.get(axis)?, constants)).unwrap_or(1);
        let mut interface =
            Self { entry: entry.name.clone(), workgroup_size: [0, 1, 2].map(side), descriptors: BTreeMap::new() };
        interface.add_descriptors(module)?;
        Ok(interface)
    }

    pub fn add_descriptors(&mut self, module: &Module) -> Result<()> {
        for (_, variable) in module.globals.iter().filter(|(_, global)| global.is_variable()) {
            let (Some(binding), Some(ty)) = (variable.meta.literal(Decoration::Binding), variable.ty) else { continue };
            let set = variable.meta.literal(Decoration::DescriptorSet).unwrap_or(0);
            let Some(descriptor) = descriptor(&module.globals, ty) else {
                bail!("set {set}, binding {binding}: only single buffers and rgba8 storage images can be given here");
            };
            self.descriptors.insert((set, binding), descriptor);
        }
        Ok(())
    }
}

fn number(globals: &Globals, operand: Operand, constants: &[Constant]) -> Option<u32> {
    let Operand::Value(value) = operand else { return operand.literal() };
    let global = globals.get(value)?;
    let given = constants.iter().rfind(|constant| global.meta.literal(Decoration::SpecId) == Some(constant.id));
    let has_default = matches!(global.op, spv::Op::Constant | spv::Op::SpecConstant);
    given.map(|constant| constant.bits as u32).or(global.operands.first().filter(|_| has_default)?.literal())
}

fn descriptor(globals: &Globals, pointer: Type) -> Option<Descriptor> {
    const DIMENSION: usize = 1;
    const ARRAYED: usize = 3;
    const SAMPLED: usize = 5;
    const FORMAT: usize = 6;
    let TypeKind::Pointer { class, pointee } = globals.kind(pointer) else { return None };
    let declared = &globals[pointee];
    match (declared.op, class) {
        (spv::Op::TypeStruct, StorageClass::Uniform) if declared.meta.has(Decoration::Block) => {
            Some(Descriptor::Uniform)
        }
        (spv::Op::TypeStruct, _) => Some(Descriptor::Storage),
        (spv::Op::TypeImage, _) => {
            let fields = [DIMENSION, ARRAYED, SAMPLED, FORMAT].map(|at| declared.operands.get(at)?.literal());
            let fits = |format: spv::ImageFormat| fields == [spv::Dim::Dim2D as u32, 0, 2, format as u32].map(Some);
            (fits(spv::ImageFormat::Rgba8) || fits(spv::ImageFormat::Unknown)).then_some(Descriptor::Image)
        }
        _ => None,
    }
}
