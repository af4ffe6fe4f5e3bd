//! Plays the loader above the layer and a driver below it, in the test's own process.
//!
//! The driver runs nothing. It records what it is given, and fails any call on request.

pub mod binaries;
mod driver;

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::mem::transmute_copy;
use std::ptr::{from_mut, from_ref, null};
use std::sync::{Mutex, MutexGuard};

use ash::prelude::VkResult;
use ash::vk::{self, Handle};
use vkfp_layer as _;

pub use self::driver::get_proc_addr as driver_proc_addr;

unsafe extern "system" {
    fn vkNegotiateLoaderLayerInterfaceVersion(negotiation: &mut Negotiation) -> vk::Result;
}

#[repr(C)]
#[derive(Default)]
struct Negotiation {
    s_type: i32,
    next: usize,
    version: u32,
    instance: Option<vk::PFN_vkGetInstanceProcAddr>,
    device: Option<vk::PFN_vkGetDeviceProcAddr>,
    physical_device: usize,
}

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`.
#[repr(C)]
struct LoaderInfo {
    s_type: vk::StructureType,
    next: *const c_void,
    function: i32,
    link: *const [*const (); 3],
}

/// One structure of a chain: its type, and its first word after the header.
pub type Link = (vk::StructureType, u32);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StageRecord {
    pub code: Vec<u32>,
    pub chain: Vec<Link>,
}

#[derive(Clone, Debug)]
pub enum Object {
    Device,
    Buffer(u64),
    Memory(Vec<u64>),
    Module(Vec<u32>),
    Pipeline(Vec<StageRecord>),
    Binary(Vec<u32>),
}

#[derive(Default)]
pub struct State {
    pub api_version: u32,
    pub driver_id: vk::DriverId,
    pub extensions: Vec<&'static CStr>,
    /// Where the driver puts every buffer.
    pub address: u64,
    /// How many more calls that can fail succeed, before one fails.
    pub calls_before_failure: Option<usize>,
    pub objects: HashMap<u64, Object>,
    pub enabled_extensions: Vec<CString>,
    pub device_chain: Vec<Link>,
    last_handle: u64,
}

/// What the instance, the physical device and the device all point at.
#[repr(C)]
pub struct StandIn {
    dispatch_key: usize,
    state: Mutex<State>,
}

impl StandIn {
    pub fn new(api_version: u32, extensions: &[&'static CStr]) -> Box<Self> {
        let state = State { api_version, extensions: extensions.to_vec(), address: 0x10000, ..State::default() };
        let mut this = Box::new(Self { dispatch_key: 0, state: Mutex::new(state) });
        this.dispatch_key = from_ref(&*this) as usize;
        this
    }

    pub fn modern() -> Box<Self> {
        Self::new(vk::API_VERSION_1_3, &[])
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn stages(&self, pipeline: vk::Pipeline) -> Vec<StageRecord> {
        match &self.state().objects[&pipeline.as_raw()] {
            Object::Pipeline(stages) => stages.clone(),
            other => panic!("{other:?} is no pipeline"),
        }
    }

    /// A device with the extension, through the layer.
    pub fn open(&self) -> Session<'_> {
        self.try_open(&[], null(), &[]).unwrap()
    }

    pub fn try_open(
        &self,
        extensions: &[&CStr],
        chain: *const c_void,
        settings: &[(&CStr, u32)],
    ) -> VkResult<Session<'_>> {
        let mut negotiation = Negotiation { s_type: 1, version: 2, ..Negotiation::default() };
        let below = [null(), driver::get_proc_addr as *const (), driver::get_proc_addr as *const ()];
        let loader_info = |s_type, next| LoaderInfo { s_type, next, function: 0, link: &below };
        let settings = Vec::from_iter(settings.iter().map(|(name, value)| {
            let setting = vk::LayerSettingEXT::default().layer_name(vkfp_api::LAYER_NAME).setting_name(name);
            vk::LayerSettingEXT {
                ty: vk::LayerSettingTypeEXT::UINT32,
                value_count: 1,
                p_values: from_ref(value).cast(),
                ..setting
            }
        }));
        let settings = vk::LayerSettingsCreateInfoEXT::default().settings(&settings);
        let names = Vec::from_iter(extensions.iter().chain([&vkfp_api::EXTENSION_NAME]).map(|name| name.as_ptr()));
        unsafe {
            vkNegotiateLoaderLayerInterfaceVersion(&mut negotiation).result()?;
            let layer = ash::StaticFn { get_instance_proc_addr: negotiation.instance.unwrap() };
            let create = ash::Entry::from_static_fn(layer.clone()).fp_v1_0().create_instance;
            let mut link = loader_info(vk::StructureType::LOADER_INSTANCE_CREATE_INFO, from_ref(&settings).cast());
            let info = vk::InstanceCreateInfo { p_next: from_mut(&mut link).cast(), ..Default::default() };
            // As the loader does, this hands the handles in.
            let raw = self.dispatch_key as u64;
            create(&info, null(), &mut Handle::from_raw(raw)).result()?;
            let instance = ash::Instance::load(&layer, Handle::from_raw(raw));

            let mut link = loader_info(vk::StructureType::LOADER_DEVICE_CREATE_INFO, chain);
            let info = vk::DeviceCreateInfo { p_next: from_mut(&mut link).cast(), ..Default::default() };
            let (info, mut handle) = (info.enabled_extension_names(&names), vk::Device::from_raw(raw));
            let created = (instance.fp_v1_0().create_device)(Handle::from_raw(raw), &info, null(), &mut handle);
            created.result().inspect_err(|_| instance.destroy_instance(None))?;
            Ok(Session { driver: self, device: ash::Device::load(instance.fp_v1_0(), handle), instance })
        }
    }
}

pub struct Session<'a> {
    pub driver: &'a StandIn,
    pub instance: ash::Instance,
    pub device: ash::Device,
}

pub fn compute_stage<'a>(module: vk::ShaderModule) -> vk::PipelineShaderStageCreateInfo<'a> {
    vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE).module(module).name(c"main")
}

impl Session<'_> {
    pub fn module(&self, words: &[u32]) -> VkResult<vk::ShaderModule> {
        unsafe { self.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None) }
    }

    pub fn create(&self, info: vk::ComputePipelineCreateInfo<'_>) -> VkResult<vk::Pipeline> {
        let created = unsafe { self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        created.map(|made| made[0]).map_err(|(made, result)| {
            assert!(made[0].is_null());
            result
        })
    }

    pub fn compute(&self, stage: vk::PipelineShaderStageCreateInfo<'_>) -> VkResult<vk::Pipeline> {
        self.create(vk::ComputePipelineCreateInfo::default().stage(stage))
    }

    /// Makes a module and a pipeline, and destroys both. Gives what the driver got.
    pub fn cycle(&self, words: &[u32], depth: u32) -> VkResult<Vec<u32>> {
        let module = self.module(words)?;
        let mut declaration = vkfp_api::PipelineShaderStageFunctionPointersCreateInfo::default().max_depth(depth);
        let pipeline = self.compute(compute_stage(module).push_next(&mut declaration));
        unsafe { self.device.destroy_shader_module(module, None) };
        let code = self.driver.stages(pipeline?).remove(0).code;
        unsafe { self.device.destroy_pipeline(pipeline?, None) };
        Ok(code)
    }

    pub fn stack_size(&self, pipeline: vk::Pipeline) -> u32 {
        let info = vkfp_api::ShaderStackInfo::default().object(pipeline).stages(vk::ShaderStageFlags::ALL);
        unsafe { vkfp_api::Device::new(&self.instance, &self.device).unwrap().get_shader_stack_size(&info).unwrap() }
    }
}

/// The device's command of this name, which must have the type `F`.
pub unsafe fn command<F>(instance: &ash::Instance, device: &ash::Device, name: &CStr) -> F {
    unsafe { transmute_copy(&instance.get_device_proc_addr(device.handle(), name.as_ptr()).unwrap()) }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
