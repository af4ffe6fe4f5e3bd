//! The extension's commands.
#![allow(non_camel_case_types)]

use std::ffi::CStr;
use std::mem::transmute;

use ash::prelude::VkResult;
use ash::vk;

use crate::{FunctionPointerInfo, ShaderFaultInfo, ShaderFaultKind, ShaderStackFrameProperties, ShaderStackInfo};

pub type PFN_vkGetFunctionPointerVKFP =
    unsafe extern "system" fn(vk::Device, *const FunctionPointerInfo<'_>, *mut u32) -> vk::Result;
pub type PFN_vkGetShaderStackSizeVKFP =
    unsafe extern "system" fn(vk::Device, *const ShaderStackInfo<'_>, *mut u32) -> vk::Result;
pub type PFN_vkGetShaderStackFramesVKFP = unsafe extern "system" fn(
    vk::Device,
    *const ShaderStackInfo<'_>,
    *mut u32,
    *mut ShaderStackFrameProperties<'_>,
) -> vk::Result;
pub type PFN_vkGetShaderFaultVKFP = unsafe extern "system" fn(vk::Device, *mut ShaderFaultInfo<'_>) -> vk::Result;

/// The commands of one device.
#[derive(Clone, Copy)]
pub struct Device {
    pub handle: vk::Device,
    pub get_function_pointer: PFN_vkGetFunctionPointerVKFP,
    pub get_shader_stack_size: PFN_vkGetShaderStackSizeVKFP,
    pub get_shader_stack_frames: PFN_vkGetShaderStackFramesVKFP,
    pub get_shader_fault: PFN_vkGetShaderFaultVKFP,
}

#[expect(clippy::missing_safety_doc, reason = "as in ash, the valid usage of each command is the contract")]
impl Device {
    /// Loads the commands, or gives `None` if the device was made without the extension.
    #[expect(clippy::missing_transmute_annotations, reason = "the fields give the types")]
    pub fn new(instance: &ash::Instance, device: &ash::Device) -> Option<Self> {
        let handle = device.handle();
        // SAFETY: each name is looked up on a live device and has the type of its field.
        unsafe {
            let load = |name: &CStr| instance.get_device_proc_addr(handle, name.as_ptr());
            Some(Self {
                handle,
                get_function_pointer: transmute(load(c"vkGetFunctionPointerVKFP")?),
                get_shader_stack_size: transmute(load(c"vkGetShaderStackSizeVKFP")?),
                get_shader_stack_frames: transmute(load(c"vkGetShaderStackFramesVKFP")?),
                get_shader_fault: transmute(load(c"vkGetShaderFaultVKFP")?),
            })
        }
    }

    /// The pointer value of a function, or 0 if no function of that name has one.
    pub unsafe fn get_function_pointer(&self, info: &FunctionPointerInfo<'_>) -> VkResult<u32> {
        let mut value = 0;
        unsafe { (self.get_function_pointer)(self.handle, info, &mut value) }.result_with_success(value)
    }

    /// The largest stack among the named stages, in bytes per invocation.
    pub unsafe fn get_shader_stack_size(&self, info: &ShaderStackInfo<'_>) -> VkResult<u32> {
        let mut size = 0;
        unsafe { (self.get_shader_stack_size)(self.handle, info, &mut size) }.result_with_success(size)
    }

    pub unsafe fn get_shader_stack_frames(
        &self,
        info: &ShaderStackInfo<'_>,
    ) -> VkResult<Vec<ShaderStackFrameProperties<'static>>> {
        let mut count = 0;
        unsafe { (self.get_shader_stack_frames)(self.handle, info, &mut count, std::ptr::null_mut()) }.result()?;
        let mut frames = vec![ShaderStackFrameProperties::default(); count as usize];
        unsafe { (self.get_shader_stack_frames)(self.handle, info, &mut count, frames.as_mut_ptr()) }.result()?;
        Ok(frames)
    }

    /// Takes the fault, if a shader has had one since the last call.
    pub unsafe fn get_shader_fault(&self) -> VkResult<Option<ShaderFaultInfo<'static>>> {
        let mut fault = ShaderFaultInfo::default();
        unsafe { (self.get_shader_fault)(self.handle, &mut fault) }.result()?;
        Ok((fault.kind != ShaderFaultKind::NONE).then_some(fault))
    }
}
