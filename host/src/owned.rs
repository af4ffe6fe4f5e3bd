//! A handle that is destroyed when it is dropped.

use ash::prelude::VkResult;
use ash::vk;

use crate::{Gpu, Result};

pub(crate) trait Object: Copy {
    const CREATE: &'static str;

    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! objects {
    ($($type:ident: $create:literal, $destroy:ident;)*) => {$(
        impl Object for vk::$type {
            const CREATE: &'static str = $create;

            unsafe fn destroy(self, device: &ash::Device) {
                unsafe { device.$destroy(self, None) }
            }
        }
    )*};
}

objects! {
    Buffer: "vkCreateBuffer", destroy_buffer;
    CommandPool: "vkCreateCommandPool", destroy_command_pool;
    DescriptorPool: "vkCreateDescriptorPool", destroy_descriptor_pool;
    DescriptorSetLayout: "vkCreateDescriptorSetLayout", destroy_descriptor_set_layout;
    DeviceMemory: "vkAllocateMemory", free_memory;
    Fence: "vkCreateFence", destroy_fence;
    Framebuffer: "vkCreateFramebuffer", destroy_framebuffer;
    Image: "vkCreateImage", destroy_image;
    ImageView: "vkCreateImageView", destroy_image_view;
    Pipeline: "pipeline creation", destroy_pipeline;
    PipelineLayout: "vkCreatePipelineLayout", destroy_pipeline_layout;
    QueryPool: "vkCreateQueryPool", destroy_query_pool;
    RenderPass: "vkCreateRenderPass", destroy_render_pass;
    Sampler: "vkCreateSampler", destroy_sampler;
    ShaderModule: "vkCreateShaderModule", destroy_shader_module;
}

pub(crate) struct Owned<T: Object> {
    pub handle: T,
    pub gpu: Gpu,
}

impl Gpu {
    /// Takes over an object that this device has just made.
    pub(crate) fn own<T: Object>(&self, created: VkResult<T>) -> Result<Owned<T>> {
        Ok(Owned { handle: self.check(T::CREATE, created)?, gpu: self.clone() })
    }
}

impl<T: Object> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: every submission has been waited for, so the device is not using the object.
        unsafe { self.handle.destroy(self.gpu.raw()) }
    }
}
