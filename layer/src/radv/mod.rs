//! Hands native code to RADV.

use ash::prelude::VkResult;
use ash::vk;
use vkfp_compiler::Report;

use crate::features::Request;
use crate::hooks::Allocator;
use crate::instance::Instance;
use crate::lowering::Job;
use crate::physical::Physical;
use crate::stages::Rewrite;

pub enum Failure {
    /// Why native code cannot serve this pipeline. `auto` goes on with SPIR-V.
    Declined(String),
    Vulkan(vk::Result),
}

impl From<vk::Result> for Failure {
    fn from(result: vk::Result) -> Self {
        Self::Vulkan(result)
    }
}

/// The native back end of one device.
pub enum Native {}

impl Native {
    /// The back end for this device, or why there is none.
    pub unsafe fn probe(_: &Instance, _: &Physical) -> Result<Self, String> {
        Err("this build has no native back end".into())
    }

    /// Changes the properties that differ from those of the SPIR-V back end.
    pub fn adjust_properties(&self, _: &mut vkfp_api::PhysicalDeviceFunctionPointersProperties<'_>) {
        match *self {}
    }

    pub unsafe fn enable_features(&self, _: &mut Request<'_>) -> VkResult<()> {
        match *self {}
    }

    /// `info` has lost the extension's structure, but its stage still names the application's code.
    pub unsafe fn create_compute_pipeline(
        &self,
        _: &mut Rewrite<'_>,
        _: vk::PipelineCache,
        _: vk::ComputePipelineCreateInfo<'static>,
        _: Allocator,
        _: &Job,
    ) -> Result<(vk::Pipeline, Report), Failure> {
        match *self {}
    }
}
