//! `VK_EXT_shader_object`.

use std::ffi::c_void;
use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk;
use vkfp_api::PipelineShaderStageFunctionPointersCreateInfo as Declaration;

use crate::device::Device;
use crate::hooks::Allocator;
use crate::stages::{Rewrite, StageInfo};
use crate::{envelope, modules, raw};

type Info = vk::ShaderCreateInfoEXT<'static>;

unsafe fn rewrite<'a>(device: &'a Device, info: &mut Info) -> VkResult<Rewrite<'a>> {
    let mut rewrite = Rewrite::new(device);
    let mut code = raw::bytes(info.p_code, info.code_size);
    if info.code_type == vk::ShaderCodeTypeEXT::SPIRV {
        let source = modules::source_of_code(device, code);
        if let Some(source) = source.map_err(|error| device.refuse(format_args!("shader object: {error}")))? {
            let (name, specialization) = (info.p_name, info.p_specialization_info);
            let job = StageInfo { stage: info.stage, name, specialization, chain: info.p_next };
            let job = job.job(device, Arc::new(source))?;
            job.decline_native(device, "shader objects do not take it")?;
            code = bytemuck::cast_slice(rewrite.lower(&job)?);
        }
    } else if envelope::has_header(code) {
        let opened = envelope::open(device, code).ok_or(vk::Result::INCOMPATIBLE_SHADER_BINARY_EXT)?;
        device.provide_for(&opened.facts)?;
        (rewrite.facts, code) = (opened.facts, opened.drivers_part);
    }
    (info.p_code, info.code_size) = (code.as_ptr().cast(), code.len());
    rewrite.arena.remove::<Declaration>(&mut info.p_next)?;
    Ok(rewrite)
}

pub unsafe fn create(
    device: &Device,
    infos: &[Info],
    allocator: Allocator,
    out: *mut vk::ShaderEXT,
    next: unsafe extern "system" fn(vk::Device, u32, *const Info, Allocator, *mut vk::ShaderEXT) -> vk::Result,
) -> VkResult<()> {
    let out = raw::null_handles(out, infos.len() as u32);
    let mut infos = infos.to_vec();
    let mut rewrites = Vec::new();
    let refusal = infos.iter_mut().try_for_each(|info| rewrite(device, info).map(|rewrite| rewrites.push(rewrite)));

    // The first null handle tells the application which shader failed, so those before it are still made.
    let linked = infos.iter().any(|info| info.flags.contains(vk::ShaderCreateFlagsEXT::LINK_STAGE));
    if rewrites.is_empty() || (linked && refusal.is_err()) {
        return refusal;
    }
    let result = next(device.below.handle(), rewrites.len() as u32, infos.as_ptr(), allocator, out.as_mut_ptr());
    for (&shader, rewrite) in out.iter().zip(&mut rewrites) {
        device.remember(shader, std::mem::take(&mut rewrite.facts));
    }
    result.result().and(refusal)
}

pub unsafe fn get_binary(
    device: &Device,
    shader: vk::ShaderEXT,
    size: &mut usize,
    data: *mut c_void,
    next: vk::PFN_vkGetShaderBinaryDataEXT,
) -> VkResult<()> {
    let header = device.facts(shader).map(|facts| envelope::header(device, &facts)).unwrap_or_default();
    envelope::write(&header, size, data, |size, data| next(device.below.handle(), shader, size, data))
}
