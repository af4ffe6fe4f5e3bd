//! Decides, from features and properties alone, whether a device can run a test.

use rspirv::spirv::Capability;
use vkfp_host::vk::{self, SubgroupFeatureFlags as Subgroup};

use super::Context;
use crate::language::{Global, Space, Type};
use crate::spirv::{Modules, Stack};
use crate::stage::Stage;
use crate::test::{Expect, Plan};
use crate::verdict::{Stop, require};

/// What the suite takes a level of depth to cost, when it asks whether a small stack is enough.
const BYTES_PER_LEVEL: u32 = 64;

fn feature(value: vk::Bool32, name: &str) -> Result<(), Stop> {
    require(value == vk::TRUE, name)
}

fn is_image(global: &Global) -> bool {
    matches!(global.ty.element(), Type::Handle(_))
}

impl Context {
    pub(super) fn check_support(&self, plan: &Plan<'_>, modules: &Modules) -> Result<(), Stop> {
        let (test, version, globals) = (plan.test, self.info.properties.api_version, &plan.program.globals);
        require(version >= vk::API_VERSION_1_2, "Vulkan 1.2")?;
        require(version >= vk::API_VERSION_1_3 || test.style.minor_version < 6, "Vulkan 1.3")?;
        self.check_stage(test.stage)?;
        // A kernel has 64-bit addresses whether or not the device has 64-bit integers.
        let is_implied = |capability: &Capability| {
            *capability == Capability::Int64 && !["u64", "i64"].iter().any(|name| test.source.contains(name))
        };
        for capability in modules.capabilities.iter().filter(|capability| !is_implied(capability)) {
            self.check_capability(*capability, test.stage)?;
        }
        let features = &self.info.features;
        if globals.iter().any(|global| global.space == Space::Uniform) {
            feature(features.v1_2.uniform_buffer_standard_layout, "uniformBufferStandardLayout")?;
        }
        if globals.iter().any(|global| is_image(global) && global.ty.is_aggregate()) {
            feature(
                features.v1_0.shader_sampled_image_array_dynamic_indexing,
                "shaderSampledImageArrayDynamicIndexing",
            )?;
        }
        if test.source.contains("terminate(") {
            feature(features.v1_3.shader_terminate_invocation, "shaderTerminateInvocation")?;
        }
        if self.is_control() { Ok(()) } else { self.check_extension(plan) }
    }

    fn check_extension(&self, plan: &Plan<'_>) -> Result<(), Stop> {
        let (ours, test, outcome) = (self.extension()?, plan.test, &plan.outcome);
        let stage = format!("the {} stage in supportedStages", test.stage.name());
        require(ours.properties.supported_stages.contains(test.stage.flags()), &stage)?;
        if plan.program.globals.iter().any(is_image) {
            feature(ours.properties.image_access, "imageAccess")?;
        }
        if outcome.has_non_uniform_call {
            feature(ours.features.non_uniform_function_pointer_calls, "nonUniformFunctionPointerCalls")?;
        }
        if test.fault_query && !outcome.faults.is_empty() {
            feature(ours.features.fault_query, "faultQuery")?;
        }
        let declared =
            [test.in_pipeline, test.in_shader, test.in_setting].into_iter().find_map(|one| plan.resolve(one));
        let bytes = match declared {
            Some(Stack::Bytes(bytes)) => bytes,
            Some(Stack::Depth(depth)) => depth.saturating_mul(BYTES_PER_LEVEL),
            None => outcome.depth.min(4) * BYTES_PER_LEVEL,
        };
        let has_room = bytes <= ours.properties.max_stack_size || test.expect == Expect::Refusal;
        require(has_room, &format!("a maxStackSize of {bytes}"))
    }

    fn check_stage(&self, stage: Stage) -> Result<(), Stop> {
        let core = &self.info.features.v1_0;
        match stage {
            Stage::Compute => return Ok(()),
            Stage::Kernel => return feature(self.info.features.v1_2.buffer_device_address, "bufferDeviceAddress"),
            Stage::Fragment => return feature(core.fragment_stores_and_atomics, "fragmentStoresAndAtomics"),
            Stage::Vertex => {}
            Stage::Geometry => feature(core.geometry_shader, "geometryShader")?,
            Stage::TessellationControl | Stage::TessellationEvaluation => {
                feature(core.tessellation_shader, "tessellationShader")?;
            }
            Stage::Task | Stage::Mesh => return self.require_extension(vk::EXT_MESH_SHADER_NAME),
            _ => return self.require_extension(vk::KHR_RAY_TRACING_PIPELINE_NAME),
        }
        feature(core.vertex_pipeline_stores_and_atomics, "vertexPipelineStoresAndAtomics")
    }

    fn check_capability(&self, capability: Capability, stage: Stage) -> Result<(), Stop> {
        let (features, subgroup) = (&self.info.features, &self.info.subgroup);
        let operations = |flags: Subgroup| {
            let is_there =
                subgroup.supported_stages.contains(stage.flags()) && subgroup.supported_operations.contains(flags);
            require(is_there, &format!("{flags:?} subgroup operations in the {} stage", stage.name()))
        };
        match capability {
            Capability::Int8 => feature(features.v1_2.shader_int8, "shaderInt8"),
            Capability::Int16 => feature(features.v1_0.shader_int16, "shaderInt16"),
            Capability::Int64 => feature(features.v1_0.shader_int64, "shaderInt64"),
            Capability::Float16 => feature(features.v1_2.shader_float16, "shaderFloat16"),
            Capability::Float64 => feature(features.v1_0.shader_float64, "shaderFloat64"),
            Capability::PhysicalStorageBufferAddresses => {
                feature(features.v1_2.buffer_device_address, "bufferDeviceAddress")
            }
            Capability::DemoteToHelperInvocation => {
                feature(features.v1_3.shader_demote_to_helper_invocation, "shaderDemoteToHelperInvocation")
            }
            Capability::GroupNonUniform => operations(Subgroup::BASIC),
            Capability::GroupNonUniformBallot => operations(Subgroup::BALLOT),
            Capability::GroupNonUniformArithmetic => operations(Subgroup::ARITHMETIC),
            Capability::GroupNonUniformVote => operations(Subgroup::VOTE),
            _ => Ok(()),
        }
    }
}
