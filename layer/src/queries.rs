//! The extension's commands.

use ash::prelude::VkResult;
use ash::vk;
use vkfp_api::{FunctionPointerInfo, ShaderFaultInfo, ShaderFaultKind, ShaderStackFrameProperties, ShaderStackInfo};

use crate::device::Device;
use crate::facts::{Facts, FrameFacts, StageFacts};
use crate::{modules, raw};

pub unsafe fn function_pointer(device: &Device, info: &FunctionPointerInfo<'_>) -> VkResult<u32> {
    let Some(source) = device.modules.get(info.module) else { return Ok(0) };
    let libraries = modules::libraries(device, raw::slice(info.p_libraries, info.library_count));
    let pointers = source.pointers(&libraries).map_err(|error| device.refuse(error))?;
    let name = raw::c_str(info.p_name).to_string_lossy();
    match pointers.get(name.as_ref()).map(Vec::as_slice) {
        None => Ok(0),
        Some(&[value]) => Ok(value),
        Some(values) => Err(device.refuse(format_args!("{} functions have the name `{name}`", values.len()))),
    }
}

fn stages<'a>(facts: Option<&'a Facts>, info: &ShaderStackInfo<'_>) -> impl Iterator<Item = &'a StageFacts> {
    let wanted = info.stages.as_raw();
    facts.into_iter().flatten().filter(move |stage| stage.stage & wanted != 0)
}

pub fn stack_size(device: &Device, info: &ShaderStackInfo<'_>) -> u32 {
    let facts = device.objects.get((info.object_type, info.object_handle));
    stages(facts.as_deref(), info).map(|stage| stage.stack_size).max().unwrap_or(0)
}

pub unsafe fn stack_frames(
    device: &Device,
    info: &ShaderStackInfo<'_>,
    count: &mut u32,
    out: *mut ShaderStackFrameProperties<'_>,
) -> VkResult<()> {
    let facts = device.objects.get((info.object_type, info.object_handle));
    let frames: Vec<(vk::Flags, &FrameFacts)> = stages(facts.as_deref(), info)
        .flat_map(|stage| stage.frames.iter().map(|frame| (stage.stage, frame)))
        .collect();
    raw::enumerate(&frames, count, out, |&(stage, frame), out| {
        (*out).stage = vk::ShaderStageFlags::from_raw(stage);
        (*out).size = frame.size;
        (*out).function_name = raw::fixed_text(&frame.function);
        (*out).description = raw::fixed_text(&frame.description);
    })
}

pub fn fault(device: &Device, out: &mut ShaderFaultInfo<'_>) -> VkResult<()> {
    if !device.faults.queried {
        return Err(vk::Result::ERROR_FEATURE_NOT_PRESENT);
    }
    let fault = device.take_fault();
    out.kind = fault.as_ref().map_or(ShaderFaultKind::NONE, |fault| ShaderFaultKind(fault.kind as i32));
    out.description = raw::fixed_text(fault.as_ref().map_or("", |fault| &fault.message));
    Ok(())
}
