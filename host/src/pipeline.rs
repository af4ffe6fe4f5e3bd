//! Pipelines and their queries, and compute dispatch.

use ash::vk;
use vkfp_api::{ShaderStackFrameProperties, ShaderStackInfo};

use crate::error::require;
use crate::owned::Owned;
use crate::{Bindings, Gpu, Result, Stage, Timing};

/// What every kind of pipeline can do.
pub struct Pipeline {
    owned: Owned<vk::Pipeline>,
    stages: vk::ShaderStageFlags,
    /// Some drivers read the layout for as long as the pipeline lives.
    _bindings: Bindings,
}

/// What `ash` gives for a list of create infos.
pub type Created = Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>;

impl Pipeline {
    pub(crate) fn new(gpu: &Gpu, created: Created, stages: &[Stage], bindings: &Bindings) -> Result<Self> {
        let owned = gpu.own(created.map(|handles| handles[0]).map_err(|(_, result)| result))?;
        let stages = stages.iter().fold(vk::ShaderStageFlags::empty(), |all, stage| all | stage.kind);
        Ok(Self { owned, stages, _bindings: bindings.clone() })
    }

    pub fn handle(&self) -> vk::Pipeline {
        self.owned.handle
    }

    pub fn gpu(&self) -> &Gpu {
        &self.owned.gpu
    }

    /// The largest stack among the stages, in bytes per invocation.
    pub fn stack_size(&self) -> Result<u32> {
        // SAFETY: the pipeline is alive.
        let size = unsafe { self.gpu().function_pointers()?.get_shader_stack_size(&self.stack_info()) };
        self.gpu().check("vkGetShaderStackSizeVKFP", size)
    }

    pub fn frames(&self) -> Result<Vec<ShaderStackFrameProperties<'static>>> {
        // SAFETY: the pipeline is alive.
        let frames = unsafe { self.gpu().function_pointers()?.get_shader_stack_frames(&self.stack_info()) };
        self.gpu().check("vkGetShaderStackFramesVKFP", frames)
    }

    fn stack_info(&self) -> ShaderStackInfo<'static> {
        ShaderStackInfo::default().object(self.handle()).stages(self.stages)
    }
}

pub struct ComputePipeline(Pipeline);

impl std::ops::Deref for ComputePipeline {
    type Target = Pipeline;

    fn deref(&self) -> &Pipeline {
        &self.0
    }
}

impl Gpu {
    pub fn compute(&self, stage: &Stage, bindings: &Bindings) -> Result<ComputePipeline> {
        self.compute_with(stage, bindings, vk::PipelineCreateFlags::empty())
    }

    pub fn compute_with(
        &self,
        stage: &Stage,
        bindings: &Bindings,
        flags: vk::PipelineCreateFlags,
    ) -> Result<ComputePipeline> {
        // SAFETY: all that the structure points at outlives the call.
        self.compute_by(stage, bindings, |info| unsafe {
            self.raw().create_compute_pipelines(vk::PipelineCache::null(), &[info.flags(flags)], None)
        })
    }

    /// The same, with the creation left to the caller.
    pub fn compute_by(
        &self,
        stage: &Stage,
        bindings: &Bindings,
        create: impl FnOnce(vk::ComputePipelineCreateInfo<'_>) -> Created,
    ) -> Result<ComputePipeline> {
        let stages = std::slice::from_ref(stage);
        let created = Stage::with_infos(stages, |infos| {
            create(vk::ComputePipelineCreateInfo::default().stage(infos[0]).layout(bindings.layout()))
        })?;
        Pipeline::new(self, created, stages, bindings).map(ComputePipeline)
    }
}

impl ComputePipeline {
    /// Runs workgroups and waits for them. A shader's fault gives an error that [`crate::Error::is_device_lost`].
    pub fn dispatch(&self, bindings: &Bindings, groups: [u32; 3], push: &[u8]) -> Result<()> {
        self.gpu().submit(self.recorder(bindings, groups, push)?)
    }

    pub fn dispatch_timed(&self, bindings: &Bindings, groups: [u32; 3], push: &[u8]) -> Result<Timing> {
        self.gpu().submit_timed(self.recorder(bindings, groups, push)?)
    }

    fn recorder(&self, bindings: &Bindings, groups: [u32; 3], push: &[u8]) -> Result<impl FnOnce(vk::CommandBuffer)> {
        bindings.check_push_constants(push)?;
        let (device, most) = (self.gpu().raw(), self.gpu().limits().max_compute_work_group_count);
        let fits = groups.iter().zip(most).all(|(&count, most)| count <= most);
        require(fits, || format!("the device runs at most {most:?} workgroups, not {groups:?}"))?;
        // SAFETY: the objects outlive the submission.
        Ok(move |commands| unsafe {
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, self.handle());
            bindings.record(commands, vk::PipelineBindPoint::COMPUTE, push);
            device.cmd_dispatch(commands, groups[0], groups[1], groups[2]);
        })
    }
}
