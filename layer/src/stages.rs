//! Finds the SPIR-V of a stage, by whichever route it came, and swaps the lowered code in.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk::{
    self, Handle, PipelineShaderStageModuleIdentifierCreateInfoEXT as Identifier, ShaderStageFlags as Stages,
};
use vkfp_api::{PipelineShaderStageFunctionPointersCreateInfo as Declaration, StackUnit};
use vkfp_compiler::spv::{ExecutionModel as Model, Op};
use vkfp_compiler::{FaultChannel, Options, Profile, Stack};

use crate::chain::{self, Arena};
use crate::device::Device;
use crate::facts::Facts;
use crate::lowering::{Job, missing_for_status};
use crate::modules::{self, Source};
use crate::{physical, raw};

pub type Stage = vk::PipelineShaderStageCreateInfo<'static>;

/// What a pipeline's stage and a shader object both say.
pub struct StageInfo {
    pub stage: Stages,
    pub name: *const c_char,
    pub specialization: *const vk::SpecializationInfo<'static>,
    pub chain: *const c_void,
}

impl StageInfo {
    pub unsafe fn job(&self, device: &Device, source: Arc<Source>) -> VkResult<Job> {
        let declaration = chain::find::<Declaration>(self.chain).copied().unwrap_or_default();
        let stack = match declaration.stack_unit {
            StackUnit::UNDECLARED => None,
            StackUnit::DEPTH => Some(Stack::Depth(declaration.stack_amount)),
            StackUnit::BYTES => Some(Stack::Bytes(declaration.stack_amount)),
            StackUnit(other) => return Err(device.refuse(format_args!("stackUnit {other} is no VkStackUnitVKFP"))),
        };
        let libraries = modules::libraries(device, raw::slice(declaration.p_libraries, declaration.library_count));
        let (stage, settings) = (self.stage, &device.instance.settings);
        let name = raw::c_str(self.name).to_string_lossy().into_owned();
        let status = device.status.as_ref().filter(|_| missing_for_status(device, stage).is_none());
        let options = Options {
            entry_point: execution_model(stage, &source.words).map(|model| (model, name)),
            specialization: Some(constants(self.specialization).map_err(|cause| device.refuse(cause))?),
            libraries: libraries.iter().map(|library| library.words.clone()).collect(),
            stack,
            default_stack: settings.code.default_stack,
            fault_channel: status.map_or(FaultChannel::None, |status| FaultChannel::Address(status.address())),
            device: abilities(device, stage),
            profile: Profile {
                driver: settings.code.driver.unwrap_or_else(|| device.physical.driver_family()),
                recursion: settings.code.recursion,
                dispatch: settings.code.dispatch,
            },
            keep_ir: settings.dump.is_some(),
            explain: false,
            reflection: false,
        };
        Ok(Job { source, stage, options })
    }
}

fn abilities(device: &Device, stage: Stages) -> vkfp_compiler::Device {
    let physical = &device.physical;
    vkfp_compiler::Device {
        max_stack_size: physical::max_stack_size(&device.instance),
        non_uniform_calls: !device.instance.settings.code.uniform_calls_only,
        subgroup_operations: physical.has_subgroup_operations(stage),
        quad_operations: physical.has_quad_operations(stage),
        spirv_version: physical.spirv_version(),
        int8: device.enabled.int8,
        int16: device.enabled.core.shader_int16 != 0 && device.enabled.storage16,
        int64: device.enabled.core.shader_int64 != 0,
        float64: device.enabled.core.shader_float64 != 0,
        max_push_constants_size: physical.properties.limits.max_push_constants_size,
    }
}

fn execution_model(stage: Stages, words: &[u32]) -> Option<Model> {
    // The NV and EXT mesh extensions share their stage bits.
    let either = |nv: Model, ext| if has_entry_point(words, nv) { nv } else { ext };
    Some(match stage {
        Stages::VERTEX => Model::Vertex,
        Stages::TESSELLATION_CONTROL => Model::TessellationControl,
        Stages::TESSELLATION_EVALUATION => Model::TessellationEvaluation,
        Stages::GEOMETRY => Model::Geometry,
        Stages::FRAGMENT => Model::Fragment,
        Stages::COMPUTE => Model::GLCompute,
        Stages::TASK_EXT => either(Model::TaskNV, Model::TaskEXT),
        Stages::MESH_EXT => either(Model::MeshNV, Model::MeshEXT),
        Stages::RAYGEN_KHR => Model::RayGenerationKHR,
        Stages::ANY_HIT_KHR => Model::AnyHitKHR,
        Stages::CLOSEST_HIT_KHR => Model::ClosestHitKHR,
        Stages::MISS_KHR => Model::MissKHR,
        Stages::INTERSECTION_KHR => Model::IntersectionKHR,
        Stages::CALLABLE_KHR => Model::CallableKHR,
        _ => return None,
    })
}

fn has_entry_point(words: &[u32], model: Model) -> bool {
    let mut instructions =
        std::iter::successors(words.get(5..), |rest| rest.get((*rest.first()? as usize >> 16).max(1)..));
    instructions.any(
        |rest| matches!(*rest, [head, first, ..] if head & 0xffff == Op::EntryPoint as u32 && first == model as u32),
    )
}

unsafe fn constants(info: *const vk::SpecializationInfo<'_>) -> Result<Vec<(u32, u64)>, String> {
    let Some(info) = info.as_ref() else { return Ok(Vec::new()) };
    let data = raw::bytes(info.p_data, info.data_size);
    let mut constants = Vec::new();
    for entry in raw::slice(info.p_map_entries, info.map_entry_count) {
        let bytes = data.get(entry.offset as usize..).and_then(|rest| rest.get(..entry.size));
        let bytes = bytes.ok_or_else(|| format!("specialization constant {} lies outside pData", entry.constant_id))?;
        // An entry of another size is valid only if the module has no such constant.
        if (1..=8).contains(&bytes.len()) {
            constants.push((entry.constant_id, bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))));
        }
    }
    constants.sort_unstable();
    Ok(constants)
}

unsafe fn our_identifier<'a>(stage: &Stage) -> Option<&'a [u8]> {
    let identifier = chain::find::<Identifier>(stage.p_next)?;
    Some(raw::slice(identifier.p_identifier, identifier.identifier_size))
        .filter(|bytes| modules::is_our_identifier(bytes))
}

/// Whether the driver cannot be given the stage as it is.
pub unsafe fn concerns_the_layer(device: &Device, stage: &Stage) -> bool {
    if chain::find::<Declaration>(stage.p_next).is_some() {
        true
    } else if !stage.module.is_null() {
        device.modules.get(stage.module).is_some()
    } else if let Some(inline) = chain::find::<vk::ShaderModuleCreateInfo>(stage.p_next) {
        !matches!(modules::source_of(device, inline), Ok(None))
    } else {
        our_identifier(stage).is_some()
    }
}

/// Owns what one rewritten create info points at, until the driver has read it.
pub struct Rewrite<'a> {
    pub device: &'a Device,
    pub arena: Arena,
    pub facts: Facts,
    modules: Vec<vk::ShaderModule>,
}

impl<'a> Rewrite<'a> {
    pub fn new(device: &'a Device) -> Self {
        Self { device, arena: Arena::default(), facts: Facts::new(), modules: Vec::new() }
    }

    /// Takes the extension's structure out of the stage, and gives what there is to compile.
    pub unsafe fn take_job(&mut self, stage: &mut Stage) -> VkResult<Option<Job>> {
        let device = self.device;
        let source = if !stage.module.is_null() {
            device.modules.get(stage.module)
        } else if let Some(inline) = chain::find::<vk::ShaderModuleCreateInfo>(stage.p_next) {
            let source = modules::source_of(device, inline);
            source.map_err(|error| device.refuse(format_args!("shader module: {error}")))?.map(Arc::new)
        } else if let Some(identifier) = our_identifier(stage) {
            self.arena.remove::<Identifier>(&mut stage.p_next)?;
            Some(modules::identified(device, identifier).ok_or(vk::Result::PIPELINE_COMPILE_REQUIRED)?)
        } else {
            None
        };
        let (name, specialization) = (stage.p_name, stage.p_specialization_info);
        let info = StageInfo { stage: stage.stage, name, specialization, chain: stage.p_next };
        let job = source.map(|source| info.job(device, source)).transpose()?;
        self.arena.remove::<Declaration>(&mut stage.p_next)?;
        Ok(job)
    }

    /// Lowers the job, and gives code that lives as long as `self`.
    pub unsafe fn lower(&mut self, job: &Job) -> VkResult<&'static [u32]> {
        let (output, facts) = job.lower(self.device)?;
        self.facts.push(facts);
        let output = &*self.arena.keep(vec![output]);
        Ok(&output.words)
    }

    /// Makes the stage use this code, which must live as long as `self`.
    pub unsafe fn set_code(&mut self, stage: &mut Stage, words: &[u32]) -> VkResult<()> {
        if stage.module.is_null()
            && let Some(inline) = self.arena.edit::<vk::ShaderModuleCreateInfo>(&mut stage.p_next)?
        {
            (inline.p_code, inline.code_size) = (words.as_ptr(), size_of_val(words));
            return Ok(());
        }
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        stage.module = self.device.below.create_shader_module(&info, None)?;
        self.modules.push(stage.module);
        Ok(())
    }

    /// Replaces a list of stages by a lowered copy.
    pub unsafe fn stages(&mut self, list: &mut *const Stage, count: u32) -> VkResult<()> {
        let mut stages = raw::slice(*list, count).to_vec();
        for stage in &mut stages {
            if let Some(job) = self.take_job(stage)? {
                job.decline_native(self.device, "only vkCreateComputePipelines takes it")?;
                let words = self.lower(&job)?;
                self.set_code(stage, words)?;
            }
        }
        if !stages.is_empty() {
            *list = self.arena.keep(stages);
        }
        Ok(())
    }
}

impl Drop for Rewrite<'_> {
    fn drop(&mut self) {
        for &module in &self.modules {
            // SAFETY: the module is the layer's own, and no creation that uses it is in progress.
            unsafe { self.device.below.destroy_shader_module(module, None) };
        }
    }
}
