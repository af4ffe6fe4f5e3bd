//! Pipelines of every kind.

use std::ffi::c_void;

use ash::prelude::VkResult;
use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Parts, Handle};

use crate::binaries::types::BinaryInfo;
use crate::device::Device;
use crate::facts::Facts;
use crate::hooks::Allocator;
use crate::stages::{self, Rewrite, Stage};
use crate::{chain, radv, raw};

type Create<I> =
    unsafe extern "system" fn(vk::Device, vk::PipelineCache, u32, *const I, Allocator, *mut vk::Pipeline) -> vk::Result;

/// What the create infos share, under the same names.
pub trait Common: Copy {
    fn chain(&self) -> *const c_void;
    fn create_flags(&self) -> vk::PipelineCreateFlags;
    fn base(&mut self) -> (&mut vk::Pipeline, &mut i32);
}

macro_rules! common {
    ($($info:ident),*) => {$(
        impl Common for vk::$info<'static> {
            fn chain(&self) -> *const c_void {
                self.p_next
            }

            fn create_flags(&self) -> vk::PipelineCreateFlags {
                self.flags
            }

            fn base(&mut self) -> (&mut vk::Pipeline, &mut i32) {
                (&mut self.base_pipeline_handle, &mut self.base_pipeline_index)
            }
        }
    )*};
}

common!(
    ComputePipelineCreateInfo,
    GraphicsPipelineCreateInfo,
    RayTracingPipelineCreateInfoKHR,
    RayTracingPipelineCreateInfoNV,
    ExecutionGraphPipelineCreateInfoAMDX
);

pub trait PipelineInfo: Common {
    unsafe fn all_stages(&self) -> Vec<Stage>;

    /// Swaps the lowered stages in.
    unsafe fn rewrite(&mut self, rewrite: &mut Rewrite<'_>) -> VkResult<()>;

    unsafe fn libraries(&self) -> Option<&vk::PipelineLibraryCreateInfoKHR<'_>> {
        chain::find(self.chain())
    }

    /// Makes the pipeline with the native back end, if the settings ask for that and it applies.
    unsafe fn create_native(&self, _: &Device, _: vk::PipelineCache, _: Allocator) -> VkResult<Option<vk::Pipeline>> {
        Ok(None)
    }
}

impl PipelineInfo for vk::ComputePipelineCreateInfo<'static> {
    unsafe fn all_stages(&self) -> Vec<Stage> {
        vec![self.stage]
    }

    unsafe fn rewrite(&mut self, rewrite: &mut Rewrite<'_>) -> VkResult<()> {
        let Some(job) = rewrite.take_job(&mut self.stage)? else { return Ok(()) };
        let words = rewrite.lower(&job)?;
        rewrite.set_code(&mut self.stage, words)
    }

    unsafe fn create_native(
        &self,
        device: &Device,
        cache: vk::PipelineCache,
        allocator: Allocator,
    ) -> VkResult<Option<vk::Pipeline>> {
        let Some(native) = &device.native else { return Ok(None) };
        let (mut info, mut rewrite) = (*self, Rewrite::new(device));
        let Some(job) = rewrite.take_job(&mut info.stage)? else { return Ok(None) };
        let created = match native {
            Ok(native) => native.create_compute_pipeline(&mut rewrite, cache, info, allocator, &job),
            Err(cause) => Err(radv::Failure::Declined(cause.clone())),
        };
        match created {
            Ok((pipeline, report)) => {
                let facts = job.accept(device, &report);
                let facts = facts.inspect_err(|_| device.below.destroy_pipeline(pipeline, allocator.as_ref()))?;
                device.remember(pipeline, vec![facts]);
                Ok(Some(pipeline))
            }
            Err(radv::Failure::Declined(cause)) => job.decline_native(device, &cause).map(|()| None),
            Err(radv::Failure::Vulkan(result)) => Err(result),
        }
    }
}

type Groups = vk::GraphicsPipelineShaderGroupsCreateInfoNV<'static>;

/// A library of only the input or the output interface has no stages, whatever `stageCount` says.
unsafe fn graphics_stage_count(info: &vk::GraphicsPipelineCreateInfo<'_>) -> u32 {
    let shaders = Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER;
    let parts = chain::find::<vk::GraphicsPipelineLibraryCreateInfoEXT>(info.p_next);
    if parts.is_none_or(|parts| parts.flags.intersects(shaders)) { info.stage_count } else { 0 }
}

impl PipelineInfo for vk::GraphicsPipelineCreateInfo<'static> {
    unsafe fn all_stages(&self) -> Vec<Stage> {
        let groups =
            chain::find::<Groups>(self.p_next).map_or(&[][..], |all| raw::slice(all.p_groups, all.group_count));
        let in_groups = groups.iter().flat_map(|group| raw::slice(group.p_stages, group.stage_count));
        raw::slice(self.p_stages, graphics_stage_count(self)).iter().chain(in_groups).copied().collect()
    }

    unsafe fn rewrite(&mut self, rewrite: &mut Rewrite<'_>) -> VkResult<()> {
        let count = graphics_stage_count(self);
        rewrite.stages(&mut self.p_stages, count)?;
        let Some(all) = chain::find::<Groups>(self.p_next) else { return Ok(()) };
        let mut groups = raw::slice(all.p_groups, all.group_count).to_vec();
        for group in &mut groups {
            rewrite.stages(&mut group.p_stages, group.stage_count)?;
        }
        let groups = rewrite.arena.keep(groups);
        if let Some(all) = rewrite.arena.edit::<Groups>(&mut self.p_next)? {
            all.p_groups = groups;
        }
        Ok(())
    }
}

macro_rules! with_a_list_of_stages {
    ($($info:ident $(links $libraries:ident)?),*) => {$(
        impl PipelineInfo for vk::$info<'static> {
            unsafe fn all_stages(&self) -> Vec<Stage> {
                raw::slice(self.p_stages, self.stage_count).to_vec()
            }

            unsafe fn rewrite(&mut self, rewrite: &mut Rewrite<'_>) -> VkResult<()> {
                rewrite.stages(&mut self.p_stages, self.stage_count)
            }

            $(unsafe fn libraries(&self) -> Option<&vk::PipelineLibraryCreateInfoKHR<'_>> {
                self.$libraries.as_ref()
            })?
        }
    )*};
}

with_a_list_of_stages!(
    RayTracingPipelineCreateInfoKHR links p_library_info,
    RayTracingPipelineCreateInfoNV,
    ExecutionGraphPipelineCreateInfoAMDX links p_library_info
);

/// The facts of the libraries and binaries from which a pipeline is made.
unsafe fn inherited_facts(device: &Device, info: &impl PipelineInfo) -> Facts {
    let libraries = info.libraries().map_or(&[][..], |info| raw::slice(info.p_libraries, info.library_count));
    let binaries =
        chain::find::<BinaryInfo>(info.chain()).map_or(&[][..], |info| raw::slice(info.binaries, info.count));
    let of_libraries = libraries.iter().filter_map(|&library| device.facts(library));
    let of_binaries = binaries.iter().filter_map(|&binary| device.facts(binary));
    of_libraries.chain(of_binaries).flat_map(|facts| facts.to_vec()).collect()
}

pub unsafe fn concerns_the_layer(device: &Device, info: &impl PipelineInfo) -> bool {
    info.all_stages().iter().any(|stage| stages::concerns_the_layer(device, stage))
        || !inherited_facts(device, info).is_empty()
}

/// Swaps the lowered stages in, and adds the inherited facts to theirs.
pub unsafe fn rewrite<'a>(device: &'a Device, info: &mut impl PipelineInfo) -> VkResult<Rewrite<'a>> {
    let mut rewrite = Rewrite::new(device);
    info.rewrite(&mut rewrite)?;
    let facts: indexmap::IndexSet<_> = rewrite.facts.drain(..).chain(inherited_facts(device, info)).collect();
    rewrite.facts = facts.into_iter().collect();
    Ok(rewrite)
}

unsafe fn has_flag(info: &impl Common, flag: vk::PipelineCreateFlags) -> bool {
    let wide = chain::find::<vk::PipelineCreateFlags2CreateInfoKHR>(info.chain());
    wide.map_or(info.create_flags().as_raw().into(), |wide| wide.flags.as_raw()) & u64::from(flag.as_raw()) != 0
}

/// Makes the pipelines one at a time, since each may be refused. `None` if the layer has no part in any.
pub unsafe fn create<I: PipelineInfo>(
    device: &Device,
    cache: vk::PipelineCache,
    infos: &[I],
    allocator: Allocator,
    out: *mut vk::Pipeline,
    below: impl Fn(&I, &mut vk::Pipeline) -> vk::Result,
) -> Option<vk::Result> {
    if !infos.iter().any(|info| concerns_the_layer(device, info)) {
        return None;
    }
    let create = |mut info: I| {
        if let Some(pipeline) = info.create_native(device, cache, allocator)? {
            return Ok(pipeline);
        }
        let mut rewrite = rewrite(device, &mut info)?;
        device.provide_for(&rewrite.facts)?;
        let mut pipeline = vk::Pipeline::null();
        below(&info, &mut pipeline).result()?;
        device.remember(pipeline, std::mem::take(&mut rewrite.facts));
        Ok::<_, vk::Result>(pipeline)
    };

    let out = raw::null_handles(out, infos.len() as u32);
    let mut overall = vk::Result::SUCCESS;
    for (index, mut info) in infos.iter().copied().enumerate() {
        let derives = has_flag(&info, vk::PipelineCreateFlags::DERIVATIVE);
        let (base, base_index) = info.base();
        let base_in_batch = usize::try_from(*base_index).ok().and_then(|index| out.get(index)).filter(|_| derives);
        if let Some(&pipeline) = base_in_batch {
            (*base, *base_index) = (pipeline, -1);
        }
        // A pipeline whose base failed fails with it, and `overall` has the reason already.
        let result = if base_in_batch.is_some_and(|base| base.is_null()) { Err(overall) } else { create(info) };
        match result {
            Ok(pipeline) => out[index] = pipeline,
            Err(result) => {
                if overall.as_raw() >= 0 {
                    overall = result;
                }
                if has_flag(&info, vk::PipelineCreateFlags::EARLY_RETURN_ON_FAILURE) {
                    break;
                }
            }
        }
    }
    Some(overall)
}

/// `create`, for the commands that share this signature.
pub unsafe fn create_with<I: PipelineInfo>(
    device: &Device,
    cache: vk::PipelineCache,
    infos: &[I],
    allocator: Allocator,
    out: *mut vk::Pipeline,
    next: Create<I>,
) -> vk::Result {
    let below =
        |infos: &[I], out| next(device.below.handle(), cache, infos.len() as u32, infos.as_ptr(), allocator, out);
    create(device, cache, infos, allocator, out, |info, out| below(std::slice::from_ref(info), out))
        .unwrap_or_else(|| below(infos, out))
}

/// An implementation may finish a deferrable command at once. Doing so lets the lowered code go on return.
pub fn not_deferred(operation: vk::DeferredOperationKHR, result: vk::Result) -> vk::Result {
    if result == vk::Result::SUCCESS && !operation.is_null() { vk::Result::OPERATION_NOT_DEFERRED_KHR } else { result }
}
