//! Ray-tracing pipelines with at most one stage of each kind.

use ash::khr::ray_tracing_pipeline;
use ash::vk::{self, RayTracingShaderGroupTypeKHR as Group, ShaderStageFlags as Kind};

use crate::pipeline::Created;
use crate::{Bindings, Extension, Gpu, Pipeline, Result, Stage};

/// The extensions to put in [`crate::Options::extensions`].
pub const RAY_TRACING: [Extension; 3] = [
    Extension { name: vk::KHR_DEFERRED_HOST_OPERATIONS_NAME, features: None },
    Extension {
        name: vk::KHR_ACCELERATION_STRUCTURE_NAME,
        features: Some(vk::StructureType::PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR),
    },
    Extension {
        name: vk::KHR_RAY_TRACING_PIPELINE_NAME,
        features: Some(vk::StructureType::PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR),
    },
];

/// The largest size and alignment of a group's handle that a device may have.
const RECORD_SIZE: usize = 64;
/// The table's records: ray generation, miss, callable, the triangle's hit group and the box's.
const RECORDS: usize = 5;

pub struct RayTracingPipeline {
    pipeline: Pipeline,
    /// The record of each group.
    records: Vec<usize>,
}

impl std::ops::Deref for RayTracingPipeline {
    type Target = Pipeline;

    fn deref(&self) -> &Pipeline {
        &self.pipeline
    }
}

/// The groups that the stages make up, each with its record.
fn groups(stages: &[Stage]) -> (Vec<usize>, Vec<vk::RayTracingShaderGroupCreateInfoKHR<'static>>) {
    const UNUSED: u32 = vk::SHADER_UNUSED_KHR;
    let index = |kind| stages.iter().position(|stage| stage.kind == kind).map_or(UNUSED, |index| index as u32);
    let group = |ty, [general, closest, any, intersection]: [u32; 4]| {
        let group = vk::RayTracingShaderGroupCreateInfoKHR::default().ty(ty).general_shader(general);
        group.closest_hit_shader(closest).any_hit_shader(any).intersection_shader(intersection)
    };
    let general = |kind| (index(kind) != UNUSED).then(|| group(Group::GENERAL, [index(kind), UNUSED, UNUSED, UNUSED]));
    let hit = |ty, test| group(ty, [UNUSED, index(Kind::CLOSEST_HIT_KHR), index(Kind::ANY_HIT_KHR), test]);
    let test = index(Kind::INTERSECTION_KHR);
    let all: [_; RECORDS] = [
        general(Kind::RAYGEN_KHR),
        general(Kind::MISS_KHR),
        general(Kind::CALLABLE_KHR),
        Some(hit(Group::TRIANGLES_HIT_GROUP, UNUSED)),
        (test != UNUSED).then(|| hit(Group::PROCEDURAL_HIT_GROUP, test)),
    ];
    all.into_iter().enumerate().filter_map(|(record, group)| Some((record, group?))).unzip()
}

impl Gpu {
    pub fn ray_tracing_commands(&self) -> ray_tracing_pipeline::Device {
        ray_tracing_pipeline::Device::new(self.instance().raw(), self.raw())
    }

    /// The hit stages serve both shapes of [`Gpu::scene`]. Only the ray generation stage may trace rays.
    pub fn ray_tracing(&self, stages: &[Stage], bindings: &Bindings) -> Result<RayTracingPipeline> {
        let (now, no_cache) = (vk::DeferredOperationKHR::null(), vk::PipelineCache::null());
        // SAFETY: all that the structure points at outlives the call.
        self.ray_tracing_by(stages, bindings, |info| unsafe {
            self.ray_tracing_commands().create_ray_tracing_pipelines(now, no_cache, &[info], None)
        })
    }

    /// The same, with the creation left to the caller.
    pub fn ray_tracing_by(
        &self,
        stages: &[Stage],
        bindings: &Bindings,
        create: impl FnOnce(vk::RayTracingPipelineCreateInfoKHR<'_>) -> Created,
    ) -> Result<RayTracingPipeline> {
        let (records, groups) = groups(stages);
        let created = Stage::with_infos(stages, |infos| {
            let info = vk::RayTracingPipelineCreateInfoKHR::default().stages(infos).groups(&groups);
            create(info.max_pipeline_ray_recursion_depth(1).layout(bindings.layout()))
        })?;
        Ok(RayTracingPipeline { pipeline: Pipeline::new(self, created, stages, bindings)?, records })
    }
}

impl RayTracingPipeline {
    /// Launches the ray generation stage, and waits.
    pub fn trace(&self, bindings: &Bindings, [width, height]: [u32; 2], push: &[u8]) -> Result<()> {
        bindings.check_push_constants(push)?;
        let (gpu, commands) = (self.gpu(), self.gpu().ray_tracing_commands());
        let table = gpu.buffer_for((RECORDS + 1) * RECORD_SIZE, vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR)?;
        let start = table.address()?.next_multiple_of(RECORD_SIZE as u64);
        let mut bytes = vec![0; table.size()];
        let records = &mut bytes[(start - table.address()?) as usize..];
        for (group, record) in (0..).zip(&self.records) {
            // SAFETY: the pipeline has this group.
            let handle = unsafe { commands.get_ray_tracing_shader_group_handles(self.handle(), group, 1, RECORD_SIZE) };
            let handle = gpu.check("vkGetRayTracingShaderGroupHandlesKHR", handle)?;
            records[record * RECORD_SIZE..][..RECORD_SIZE].copy_from_slice(&handle);
        }
        table.write(&bytes);

        let stride = RECORD_SIZE as u64;
        let [generation, miss, callable, hit] = [(0, 1), (1, 1), (2, 1), (3, 2)].map(|(first, count)| {
            vk::StridedDeviceAddressRegionKHR { device_address: start + first * stride, stride, size: count * stride }
        });
        // SAFETY: the objects outlive the submission.
        gpu.submit(|buffer| unsafe {
            gpu.raw().cmd_bind_pipeline(buffer, vk::PipelineBindPoint::RAY_TRACING_KHR, self.handle());
            bindings.record(buffer, vk::PipelineBindPoint::RAY_TRACING_KHR, push);
            commands.cmd_trace_rays(buffer, &generation, &miss, &hit, &callable, width, height, 1);
        })
    }
}
