//! `VK_KHR_pipeline_binary`. Keys follow the lowered code, and binaries travel in an envelope.

pub mod types;

use std::ffi::c_void;

use ash::prelude::VkResult;
use ash::vk::{self, StructureType as Type};

use self::types::{Binary, CreateInfo, Data, Handles, Key, KeysAndData, PipelineCreateInfo};
use crate::device::Device;
use crate::digest::{Digest, digest};
use crate::facts::Facts;
use crate::pipelines::{self, PipelineInfo};
use crate::stages::Rewrite;
use crate::{envelope, raw};

/// Makes a key depend on the digest. Doing it again gives the driver's key back.
fn mix(key: &mut Key, digest: Digest) {
    let used = key.bytes.iter_mut().take(key.size as usize);
    used.zip(digest.to_le_bytes()).for_each(|(byte, other)| *byte ^= other);
}

/// Swaps the lowered stages into a create info of any kind.
unsafe fn rewrite<'a>(device: &'a Device, info: &mut PipelineCreateInfo) -> VkResult<Rewrite<'a>> {
    unsafe fn typed<'a, I: PipelineInfo + 'static>(
        device: &'a Device,
        at: &mut *const c_void,
    ) -> VkResult<Rewrite<'a>> {
        let mut info = *at.cast::<I>();
        let mut rewrite = pipelines::rewrite(device, &mut info)?;
        *at = rewrite.arena.keep(vec![info]).cast();
        Ok(rewrite)
    }

    let at = &mut info.p_next;
    match at.cast::<vk::BaseInStructure>().as_ref().map(|base| base.s_type) {
        Some(Type::COMPUTE_PIPELINE_CREATE_INFO) => typed::<vk::ComputePipelineCreateInfo>(device, at),
        Some(Type::GRAPHICS_PIPELINE_CREATE_INFO) => typed::<vk::GraphicsPipelineCreateInfo>(device, at),
        Some(Type::RAY_TRACING_PIPELINE_CREATE_INFO_KHR) => typed::<vk::RayTracingPipelineCreateInfoKHR>(device, at),
        Some(Type::EXECUTION_GRAPH_PIPELINE_CREATE_INFO_AMDX) => {
            typed::<vk::ExecutionGraphPipelineCreateInfoAMDX>(device, at)
        }
        _ => Ok(Rewrite::new(device)),
    }
}

pub unsafe fn get_key(
    device: &Device,
    info: Option<&PipelineCreateInfo>,
    key: *mut Key,
    below: impl FnOnce(*const PipelineCreateInfo) -> vk::Result,
) -> VkResult<()> {
    let Some(mut info) = info.copied() else {
        below(std::ptr::null()).result()?;
        mix(&mut *key, device.fingerprint());
        return Ok(());
    };
    // This command has no code for an identifier that is not known.
    let unknown =
        |result| if result == vk::Result::PIPELINE_COMPILE_REQUIRED { vk::Result::ERROR_UNKNOWN } else { result };
    let _rewrite = rewrite(device, &mut info).map_err(unknown)?;
    below(&info).result()
}

/// Takes the envelopes off. Gives the driver's keys and data, and the facts of each binary.
unsafe fn open_all(device: &Device, given: &KeysAndData) -> VkResult<(Vec<Key>, Vec<Data>, Vec<Facts>)> {
    let mut keys = raw::slice(given.keys, given.count).to_vec();
    let mut all_data = raw::slice(given.data, given.count).to_vec();
    let mut all_facts = vec![Facts::new(); keys.len()];
    for ((key, data), facts) in keys.iter_mut().zip(&mut all_data).zip(&mut all_facts) {
        let bytes = raw::bytes(data.data, data.size);
        if envelope::has_header(bytes) {
            let opened = envelope::open(device, bytes).ok_or_else(|| {
                device.instance.log.error("a pipeline binary is damaged, or was made under another global key");
                vk::Result::ERROR_INITIALIZATION_FAILED
            })?;
            mix(key, digest(opened.header));
            *data = Data { size: opened.drivers_part.len(), data: opened.drivers_part.as_ptr().cast() };
            *facts = opened.facts;
        }
    }
    Ok((keys, all_data, all_facts))
}

pub unsafe fn create(
    device: &Device,
    info: CreateInfo,
    out: *mut Handles,
    below: impl FnOnce(&CreateInfo) -> vk::Result,
) -> VkResult<()> {
    let made = || raw::slice((*out).binaries, (*out).count).iter().copied();
    let clear = |_: &vk::Result| {
        if !(*out).binaries.is_null() {
            raw::null_handles((*out).binaries, (*out).count);
        }
    };
    let (result, facts);
    if let Some(given) = info.keys_and_data.as_ref() {
        let (keys, data, all_facts) = open_all(device, given).inspect_err(clear)?;
        let keys_and_data = &KeysAndData { count: given.count, keys: keys.as_ptr(), data: data.as_ptr() };
        result = below(&CreateInfo { keys_and_data, ..info });
        made().zip(all_facts).for_each(|(binary, facts)| device.remember(binary, facts));
        return result.result();
    } else if let Some(mut pipeline) = info.pipeline_create_info.as_ref().copied() {
        const MISSING: vk::Result = vk::Result::from_raw(1_000_483_000);
        let missing = |result| if result == vk::Result::PIPELINE_COMPILE_REQUIRED { MISSING } else { result };
        let rewrite = rewrite(device, &mut pipeline).map_err(missing).inspect_err(clear)?;
        result = below(&CreateInfo { pipeline_create_info: &pipeline, ..info });
        facts = rewrite.facts.clone();
    } else {
        result = below(&info);
        facts = device.facts(info.pipeline).map_or_else(Facts::new, |facts| facts.to_vec());
    }
    // Only the driver knows which binary holds which stage, so each has the facts of all.
    made().for_each(|binary| device.remember(binary, facts.clone()));
    result.result()
}

pub unsafe fn get_data(
    device: &Device,
    binary: Binary,
    key: *mut Key,
    size: &mut usize,
    data: *mut c_void,
    below: impl Fn(&mut usize, *mut c_void) -> vk::Result,
) -> VkResult<()> {
    let Some(facts) = device.facts(binary) else { return below(size, data).result() };
    let header = envelope::header(device, &facts);
    envelope::write(&header, size, data, below)?;
    // Applications store one binary for each key, and two pipelines may share the driver's binary but not the facts.
    mix(&mut *key, digest(&header[..]));
    Ok(())
}
