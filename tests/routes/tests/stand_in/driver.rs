//! The stand-in driver's commands.
#![allow(unsafe_op_in_unsafe_fn, reason = "nearly every line of a driver follows its caller's pointers")]

use std::ffi::{CStr, c_char, c_void};
use std::sync::MutexGuard;

use ash::vk::{self, Handle, StructureType as Type};

use super::{Link, Object, StageRecord, StandIn, State, binaries};

type Unused = *const c_void;
/// The device has no handle of its own among the objects.
const DEVICE: u64 = u64::MAX;

pub unsafe fn state<'a>(handle: impl Handle) -> MutexGuard<'a, State> {
    (*(handle.as_raw() as *const StandIn)).state()
}

pub unsafe fn slice<'a, T>(items: *const T, count: impl TryInto<usize>) -> &'a [T] {
    count.try_into().ok().filter(|&count| count > 0).map_or(&[], |count| std::slice::from_raw_parts(items, count))
}

pub unsafe fn nodes<'a>(head: *const c_void) -> impl Iterator<Item = &'a vk::BaseInStructure<'a>> {
    std::iter::successors(head.cast::<vk::BaseInStructure>().as_ref(), |node| node.p_next.as_ref())
}

unsafe fn links(head: *const c_void) -> Vec<Link> {
    nodes(head).map(|node| (node.s_type, *std::ptr::from_ref(node).add(1).cast())).collect()
}

pub unsafe fn find<'a, T>(head: *const c_void, s_type: Type) -> Option<&'a T> {
    nodes(head).find(|node| node.s_type == s_type).map(|node| &*std::ptr::from_ref(node).cast())
}

impl State {
    fn attempt(&mut self) -> vk::Result {
        let left = self.calls_before_failure;
        self.calls_before_failure = left.and_then(|left| left.checked_sub(1));
        if left == Some(0) { vk::Result::ERROR_OUT_OF_HOST_MEMORY } else { vk::Result::SUCCESS }
    }

    pub unsafe fn create(&mut self, object: Object, out: *mut u64) -> vk::Result {
        let result = self.attempt();
        *out = 0;
        if result == vk::Result::SUCCESS {
            self.last_handle += 1;
            *out = self.last_handle;
            self.objects.insert(*out, object);
        }
        result
    }

    pub unsafe fn record(&self, stage: &vk::PipelineShaderStageCreateInfo<'_>) -> StageRecord {
        let inline = find::<vk::ShaderModuleCreateInfo>(stage.p_next, Type::SHADER_MODULE_CREATE_INFO);
        let code = match (self.objects.get(&stage.module.as_raw()), inline) {
            (Some(Object::Module(code)), _) => code.clone(),
            (_, Some(inline)) => slice(inline.p_code, inline.code_size / 4).to_vec(),
            _ => Vec::new(),
        };
        StageRecord { code, chain: links(stage.p_next) }
    }
}

extern "system" fn succeed() -> vk::Result {
    vk::Result::SUCCESS
}

unsafe extern "system" fn attempt(device: vk::Device) -> vk::Result {
    state(device).attempt()
}

unsafe extern "system" fn properties(handle: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceProperties) {
    *out = vk::PhysicalDeviceProperties::default().device_type(vk::PhysicalDeviceType::DISCRETE_GPU);
    out.api_version = state(handle).api_version;
    out.limits.max_compute_work_group_invocations = 128;
}

unsafe extern "system" fn properties2(handle: vk::PhysicalDevice, out: *mut vk::BaseOutStructure<'_>) {
    let first = (*out).p_next;
    if !first.is_null() && (*first).s_type == Type::PHYSICAL_DEVICE_DRIVER_PROPERTIES {
        (*first.cast::<vk::PhysicalDeviceDriverProperties>()).driver_id = state(handle).driver_id;
    }
}

unsafe extern "system" fn memory_properties(_: Unused, out: &mut vk::PhysicalDeviceMemoryProperties) {
    let property_flags = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
    *out =
        vk::PhysicalDeviceMemoryProperties::default().memory_types(&[vk::MemoryType { property_flags, heap_index: 0 }]);
}

/// Vertex stages cannot store.
unsafe extern "system" fn features(_: Unused, out: &mut vk::PhysicalDeviceFeatures) {
    *out = vk::PhysicalDeviceFeatures::default().fragment_stores_and_atomics(true);
}

/// Of the later features it has only device addresses.
unsafe extern "system" fn features2(_: Unused, out: *mut vk::BaseOutStructure<'_>) {
    let first = (*out).p_next;
    let addresses = [
        Type::PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES,
        Type::PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES_EXT,
    ];
    if !first.is_null() && addresses.contains(&(*first).s_type) {
        *first.add(1).cast() = vk::TRUE;
    }
}

unsafe extern "system" fn extensions(
    handle: vk::PhysicalDevice,
    _: Unused,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    let mut state = state(handle);
    *count = state.extensions.len() as u32;
    for (index, name) in state.extensions.iter().enumerate().filter(|_| !out.is_null()) {
        *out.add(index) = vk::ExtensionProperties::default().extension_name(name).unwrap();
    }
    state.attempt()
}

unsafe extern "system" fn create_device(handle: vk::PhysicalDevice, info: &vk::DeviceCreateInfo<'_>) -> vk::Result {
    let mut state = state(handle);
    let names = slice(info.pp_enabled_extension_names, info.enabled_extension_count);
    state.enabled_extensions = names.iter().map(|&name| CStr::from_ptr(name).into()).collect();
    state.device_chain = links(info.p_next);
    state.device_chain.retain(|link| link.0 != Type::LOADER_DEVICE_CREATE_INFO);
    let result = state.attempt();
    state.objects.extend((result == vk::Result::SUCCESS).then_some((DEVICE, Object::Device)));
    result
}

unsafe extern "system" fn destroy_device(device: vk::Device) {
    destroy(device, DEVICE);
}

unsafe extern "system" fn destroy(device: vk::Device, handle: u64) {
    assert!(handle == 0 || state(device).objects.remove(&handle).is_some(), "{handle} is destroyed twice");
}

unsafe extern "system" fn create_buffer(
    device: vk::Device,
    info: &vk::BufferCreateInfo<'_>,
    _: Unused,
    out: *mut u64,
) -> vk::Result {
    state(device).create(Object::Buffer(info.size), out)
}

unsafe extern "system" fn requirements(device: vk::Device, buffer: u64, out: &mut vk::MemoryRequirements) {
    let Object::Buffer(size) = state(device).objects[&buffer] else { panic!("no buffer") };
    *out = vk::MemoryRequirements { size, alignment: 8, memory_type_bits: 1 };
}

unsafe extern "system" fn allocate(
    device: vk::Device,
    info: &vk::MemoryAllocateInfo<'_>,
    _: Unused,
    out: *mut u64,
) -> vk::Result {
    state(device).create(Object::Memory(vec![0; info.allocation_size.div_ceil(8) as usize]), out)
}

unsafe extern "system" fn map(
    device: vk::Device,
    memory: u64,
    _: u64,
    _: u64,
    _: u32,
    out: *mut *mut u64,
) -> vk::Result {
    let mut state = state(device);
    let Some(Object::Memory(words)) = state.objects.get_mut(&memory) else { panic!("no memory") };
    *out = words.as_mut_ptr();
    state.attempt()
}

unsafe extern "system" fn address(device: vk::Device) -> u64 {
    state(device).address
}

unsafe extern "system" fn create_module(
    device: vk::Device,
    info: &vk::ShaderModuleCreateInfo<'_>,
    _: Unused,
    out: *mut u64,
) -> vk::Result {
    state(device).create(Object::Module(slice(info.p_code, info.code_size / 4).to_vec()), out)
}

unsafe extern "system" fn identify(_: vk::Device, _: Unused, out: &mut vk::ShaderModuleIdentifierEXT<'_>) {
    *out = out.identifier(b"driver");
}

/// The stages of a create info of any kind.
unsafe fn stages(state: &State, info: *const vk::BaseInStructure<'_>) -> Vec<StageRecord> {
    if let Some(stages) = binaries::stages(state, (*info).p_next.cast()) {
        return stages;
    }
    if (*info).s_type == Type::COMPUTE_PIPELINE_CREATE_INFO {
        return vec![state.record(&(*info.cast::<vk::ComputePipelineCreateInfo>()).stage)];
    }
    // The other kinds start alike.
    let info = info.cast::<vk::GraphicsPipelineCreateInfo>();
    let groups = find::<vk::GraphicsPipelineShaderGroupsCreateInfoNV>(
        (*info).p_next,
        Type::GRAPHICS_PIPELINE_SHADER_GROUPS_CREATE_INFO_NV,
    );
    let groups = groups.iter().flat_map(|all| slice(all.p_groups, all.group_count));
    let in_groups = groups.flat_map(|group| slice(group.p_stages, group.stage_count));
    slice((*info).p_stages, (*info).stage_count).iter().chain(in_groups).map(|stage| state.record(stage)).collect()
}

unsafe extern "system" fn create_pipeline(
    device: vk::Device,
    _: u64,
    count: u32,
    info: *const vk::BaseInStructure<'_>,
    _: Unused,
    out: *mut u64,
) -> vk::Result {
    assert_eq!(count, 1);
    let mut state = state(device);
    let stages = stages(&state, info);
    state.create(Object::Pipeline(stages), out)
}

pub unsafe extern "system" fn get_proc_addr(_: u64, name: *const c_char) -> *const () {
    match CStr::from_ptr(name).to_str().unwrap() {
        "vkCreateInstance" | "vkDestroyInstance" => succeed as _,
        "vkGetPhysicalDeviceProperties2" => properties2 as _,
        "vkGetPhysicalDeviceProperties" => properties as _,
        "vkGetPhysicalDeviceMemoryProperties" => memory_properties as _,
        "vkGetPhysicalDeviceFeatures" => features as _,
        "vkGetPhysicalDeviceFeatures2" => features2 as _,
        "vkEnumerateDeviceExtensionProperties" => extensions as _,
        "vkCreateDevice" => create_device as _,
        "vkDestroyDevice" => destroy_device as _,
        "vkCreateBuffer" => create_buffer as _,
        "vkGetBufferMemoryRequirements" => requirements as _,
        "vkAllocateMemory" => allocate as _,
        "vkBindBufferMemory" => attempt as _,
        "vkMapMemory" => map as _,
        "vkGetBufferDeviceAddress" | "vkGetBufferDeviceAddressKHR" | "vkGetBufferDeviceAddressEXT" => address as _,
        "vkCreateShaderModule" => create_module as _,
        "vkGetShaderModuleIdentifierEXT" | "vkGetShaderModuleCreateInfoIdentifierEXT" => identify as _,
        "vkCreateComputePipelines"
        | "vkCreateGraphicsPipelines"
        | "vkCreateRayTracingPipelinesNV"
        | "vkCreateExecutionGraphPipelinesAMDX" => create_pipeline as _,
        "vkGetPipelineKeyKHR" => binaries::get_key as _,
        "vkCreatePipelineBinariesKHR" => binaries::create as _,
        "vkGetPipelineBinaryDataKHR" => binaries::get_data as _,
        "vkDestroyBuffer"
        | "vkFreeMemory"
        | "vkDestroyShaderModule"
        | "vkDestroyPipeline"
        | "vkDestroyPipelineBinaryKHR" => destroy as _,
        name if name.starts_with("vkCmd") || name.starts_with("vkQueueSubmit") => succeed as _,
        _ => std::ptr::null(),
    }
}
