//! Shader modules, and what a pipeline says about each of its stages.

use std::sync::Arc;

use ash::vk;
use bytemuck::Pod;
use vkfp_api::{FunctionPointerInfo, PipelineShaderStageFunctionPointersCreateInfo, StackUnit};

use crate::instance::c_string;
use crate::owned::Owned;
use crate::{Gpu, Result};

#[derive(Clone)]
pub struct Module(Arc<Owned<vk::ShaderModule>>);

impl Gpu {
    pub fn module(&self, words: &[u32]) -> Result<Module> {
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        // SAFETY: the words outlive the call.
        Ok(Module(Arc::new(self.own(unsafe { self.raw().create_shader_module(&info, None) })?)))
    }
}

impl Module {
    pub fn handle(&self) -> vk::ShaderModule {
        self.0.handle
    }

    /// The pointer value of a function of this module or of the libraries, or 0 if it has none.
    pub fn function_pointer(&self, name: &str, libraries: &[Module]) -> Result<u32> {
        let (gpu, name) = (&self.0.gpu, c_string(name)?);
        let libraries: Vec<_> = libraries.iter().map(Module::handle).collect();
        let info = FunctionPointerInfo::default().module(self.handle()).libraries(&libraries).name(&name);
        // SAFETY: the modules are alive.
        gpu.check("vkGetFunctionPointerVKFP", unsafe { gpu.function_pointers()?.get_function_pointer(&info) })
    }
}

#[derive(Clone)]
pub struct Stage {
    pub(crate) kind: vk::ShaderStageFlags,
    module: Module,
    entry: String,
    constants: Vec<vk::SpecializationMapEntry>,
    constant_data: Vec<u8>,
    stack: (StackUnit, u32),
    libraries: Vec<Module>,
    subgroup_size: Option<u32>,
    flags: vk::PipelineShaderStageCreateFlags,
}

impl Stage {
    /// A stage that starts at `main`.
    pub fn new(kind: vk::ShaderStageFlags, module: &Module) -> Self {
        Self {
            kind,
            module: module.clone(),
            entry: "main".into(),
            constants: Vec::new(),
            constant_data: Vec::new(),
            stack: (StackUnit::UNDECLARED, 0),
            libraries: Vec::new(),
            subgroup_size: None,
            flags: Default::default(),
        }
    }

    pub fn compute(module: &Module) -> Self {
        Self::new(vk::ShaderStageFlags::COMPUTE, module)
    }

    pub fn vertex(module: &Module) -> Self {
        Self::new(vk::ShaderStageFlags::VERTEX, module)
    }

    pub fn fragment(module: &Module) -> Self {
        Self::new(vk::ShaderStageFlags::FRAGMENT, module)
    }

    #[must_use]
    pub fn entry(self, name: &str) -> Self {
        Self { entry: name.to_owned(), ..self }
    }

    /// Sets a specialization constant.
    #[must_use]
    pub fn constant(self, id: u32, value: impl Pod) -> Self {
        self.constant_bytes(id, bytemuck::bytes_of(&value))
    }

    #[must_use]
    pub fn constant_bytes(mut self, id: u32, value: &[u8]) -> Self {
        let offset = self.constant_data.len() as u32;
        self.constants.retain(|entry| entry.constant_id != id);
        self.constants.push(vk::SpecializationMapEntry { constant_id: id, offset, size: value.len() });
        self.constant_data.extend_from_slice(value);
        self
    }

    #[must_use]
    pub fn max_depth(self, depth: u32) -> Self {
        Self { stack: (StackUnit::DEPTH, depth), ..self }
    }

    #[must_use]
    pub fn stack_size(self, bytes: u32) -> Self {
        Self { stack: (StackUnit::BYTES, bytes), ..self }
    }

    #[must_use]
    pub fn libraries(self, libraries: &[Module]) -> Self {
        Self { libraries: libraries.to_vec(), ..self }
    }

    #[must_use]
    pub fn subgroup_size(self, lanes: u32) -> Self {
        Self { subgroup_size: Some(lanes), ..self }
    }

    #[must_use]
    pub fn flags(self, flags: vk::PipelineShaderStageCreateFlags) -> Self {
        Self { flags, ..self }
    }

    /// Lends the stages' raw structures to `create`, for any kind of pipeline.
    pub fn with_infos<R>(
        stages: &[Self],
        create: impl FnOnce(&[vk::PipelineShaderStageCreateInfo<'_>]) -> R,
    ) -> Result<R> {
        let names = stages.iter().map(|stage| c_string(&stage.entry)).collect::<Result<Vec<_>>>()?;
        let libraries: Vec<Vec<_>> =
            stages.iter().map(|stage| stage.libraries.iter().map(Module::handle).collect()).collect();
        let parts = stages.iter().zip(&libraries).map(|(stage, libraries)| {
            let constants = vk::SpecializationInfo::default().map_entries(&stage.constants).data(&stage.constant_data);
            let mut ours = PipelineShaderStageFunctionPointersCreateInfo::default().libraries(libraries);
            (ours.stack_unit, ours.stack_amount) = stage.stack;
            let subgroup = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
            (constants, ours, stage.subgroup_size.map(|lanes| subgroup.required_subgroup_size(lanes)))
        });
        let mut parts: Vec<_> = parts.collect();
        let infos = stages.iter().zip(&names).zip(&mut parts).map(|((stage, name), (constants, ours, subgroup))| {
            let mut info = vk::PipelineShaderStageCreateInfo::default().stage(stage.kind).flags(stage.flags);
            if !stage.constants.is_empty() {
                info = info.specialization_info(constants);
            }
            if ours.stack_unit != StackUnit::UNDECLARED || ours.library_count > 0 {
                info = info.push_next(ours);
            }
            if let Some(subgroup) = subgroup {
                info = info.push_next(subgroup);
            }
            info.module(stage.module.handle()).name(name)
        });
        Ok(create(&infos.collect::<Vec<_>>()))
    }
}
