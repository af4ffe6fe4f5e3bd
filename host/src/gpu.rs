//! A logical device with one queue.

use std::ffi::{CStr, c_void};
use std::sync::{Arc, Mutex};

use ash::prelude::VkResult;
use ash::vk;
use vkfp_api::{EXTENSION_NAME, ShaderFaultKind};

use crate::error::require;
use crate::{DeviceInfo, Error, Features, Instance, InstanceOptions, Message, Result};

#[derive(Clone, Debug)]
pub struct Options {
    pub instance: InstanceOptions,
    /// An index into [`Instance::devices`]. `None` takes a GPU if there is one.
    pub device: Option<usize>,
    /// The core features to enable. `None` is all that the device has, but for robust access.
    pub features: Option<Features>,
    /// With `features: None`, keep robust access on too.
    pub robust: bool,
    /// Enable `VK_VKFP_function_pointers` where the device has it.
    pub function_pointers: bool,
    /// Waits succeed after a fault, and [`Gpu::take_fault`] gives it.
    pub fault_query: bool,
    /// More extensions to enable where the device has them.
    pub extensions: Vec<Extension>,
}

impl Default for Options {
    /// Through the layer, with every feature.
    fn default() -> Self {
        Self {
            instance: InstanceOptions { layer: true, ..InstanceOptions::default() },
            device: None,
            features: None,
            robust: false,
            function_pointers: true,
            fault_query: false,
            extensions: Vec::new(),
        }
    }
}

impl Options {
    /// On the driver alone.
    pub fn bare() -> Self {
        Self { instance: InstanceOptions::default(), ..Self::default() }
    }

    /// Adds one of the layer's settings, such as `max_depth`.
    #[must_use]
    pub fn setting(mut self, name: &str, value: impl ToString) -> Self {
        self.instance.settings.push((name.to_owned(), value.to_string()));
        self
    }
}

/// A device extension, and the type of its feature structure. Every feature of it that the device has is enabled.
#[derive(Clone, Copy, Debug)]
pub struct Extension {
    pub name: &'static CStr,
    pub features: Option<vk::StructureType>,
}

/// Room for any extension's feature structure.
#[repr(C)]
struct AnyFeatures {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    flags: [vk::Bool32; 64],
}

// SAFETY: it starts as every structure does, and only feature structures' types are put in it.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for AnyFeatures {}

#[derive(Clone)]
pub struct Gpu(Arc<Shared>);

struct Shared {
    raw: ash::Device,
    queue: Mutex<vk::Queue>,
    family: u32,
    info: DeviceInfo,
    features: Features,
    function_pointers: Option<vkfp_api::Device>,
    instance: Instance,
}

impl Gpu {
    pub fn open(options: &Options) -> Result<Self> {
        Self::open_on(&Instance::new(&options.instance)?, options)
    }

    /// Opens a device of an existing instance. `options.instance` is not read.
    pub fn open_on(instance: &Instance, options: &Options) -> Result<Self> {
        let info = choose(instance.devices()?, options.device)?;
        let all = if options.robust { info.features } else { without_robustness(info.features) };
        let mut features = options.features.unwrap_or(all);
        let wanted = || options.extensions.iter().filter(|extension| info.has_extension(extension.name));
        let mut names: Vec<_> = wanted().map(|extension| extension.name.as_ptr()).collect();
        let mut more: Vec<_> =
            wanted().flat_map(|extension| extension.features).map(|t| query(instance, &info, t)).collect();
        let ours = info.function_pointers.filter(|_| options.function_pointers);
        let mut ours = ours.map(|ours| ours.features.fault_query(options.fault_query));
        require(ours.is_some() || !options.fault_query, || format!("{} has no fault query", info.name))?;

        let mut chain = more
            .iter_mut()
            .fold(features.chain(instance.usable_version(info.properties.api_version)), |chain, next| {
                chain.push_next(next)
            });
        if let Some(ours) = &mut ours {
            names.push(EXTENSION_NAME.as_ptr());
            chain = chain.push_next(ours);
        }
        let family = queue_family(instance, &info)?;
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
        let create = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names)
            .push_next(&mut chain);
        // SAFETY: all that the structures point at outlives the call, and the queue was asked for.
        let (raw, queue) = unsafe {
            let raw = instance.check("vkCreateDevice", instance.raw().create_device(info.handle, &create, None))?;
            let queue = Mutex::new(raw.get_device_queue(family, 0));
            (raw, queue)
        };
        features.unlink();
        let function_pointers = ours.and_then(|_| vkfp_api::Device::new(instance.raw(), &raw));
        Ok(Self(Arc::new(Shared { raw, queue, family, info, features, function_pointers, instance: instance.clone() })))
    }

    pub fn raw(&self) -> &ash::Device {
        &self.0.raw
    }

    pub fn instance(&self) -> &Instance {
        &self.0.instance
    }

    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    pub fn limits(&self) -> &vk::PhysicalDeviceLimits {
        &self.0.info.properties.limits
    }

    /// The core features that are enabled.
    pub fn features(&self) -> &Features {
        &self.0.features
    }

    pub fn queue(&self) -> &Mutex<vk::Queue> {
        &self.0.queue
    }

    pub fn queue_family(&self) -> u32 {
        self.0.family
    }

    /// The extension's commands.
    pub fn function_pointers(&self) -> Result<&vkfp_api::Device> {
        let missing = || Error::Unsupported(format!("{} is not enabled", EXTENSION_NAME.to_string_lossy()));
        self.0.function_pointers.as_ref().ok_or_else(missing)
    }

    /// Takes the fault and its description, if a shader has had one. Needs `Options::fault_query`.
    pub fn take_fault(&self) -> Result<Option<(ShaderFaultKind, String)>> {
        // SAFETY: the device is alive.
        let fault = self.check("vkGetShaderFaultVKFP", unsafe { self.function_pointers()?.get_shader_fault() })?;
        Ok(fault.map(|fault| (fault.kind, fault.description())))
    }

    /// See [`Instance::check`].
    pub fn check<T>(&self, command: &'static str, result: VkResult<T>) -> Result<T> {
        self.instance().check(command, result)
    }

    /// The warnings and errors since the last call.
    pub fn take_messages(&self) -> Vec<Message> {
        self.instance().take_messages()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: each object holds its device, so none is left.
        unsafe { self.raw.destroy_device(None) }
    }
}

fn choose(devices: Vec<DeviceInfo>, index: Option<usize>) -> Result<DeviceInfo> {
    let count = devices.len();
    let chosen = match index {
        Some(index) => devices.into_iter().nth(index),
        None => devices.into_iter().min_by_key(DeviceInfo::rank),
    };
    chosen.ok_or_else(|| match index {
        Some(index) => {
            Error::Unsupported(format!("there is no Vulkan device {index}: the loader finds {count}, counted from 0"))
        }
        None => Error::Unsupported("the loader finds no Vulkan device".into()),
    })
}

fn without_robustness(mut features: Features) -> Features {
    features.v1_0.robust_buffer_access = vk::FALSE;
    features.v1_3.robust_image_access = vk::FALSE;
    features
}

fn query(instance: &Instance, info: &DeviceInfo, s_type: vk::StructureType) -> AnyFeatures {
    let mut features = AnyFeatures { s_type, p_next: std::ptr::null_mut(), flags: [vk::FALSE; 64] };
    let mut chain = vk::PhysicalDeviceFeatures2::default().push_next(&mut features);
    // SAFETY: the device has the extension, and the structure has room for its features.
    unsafe { instance.raw().get_physical_device_features2(info.handle, &mut chain) };
    features
}

/// One that also draws, if there is one.
fn queue_family(instance: &Instance, info: &DeviceInfo) -> Result<u32> {
    // SAFETY: the handle is the instance's.
    let families = unsafe { instance.raw().get_physical_device_queue_family_properties(info.handle) };
    let find = |flags| families.iter().position(|family| family.queue_flags.contains(flags));
    let found = find(vk::QueueFlags::COMPUTE | vk::QueueFlags::GRAPHICS).or_else(|| find(vk::QueueFlags::COMPUTE));
    found.map(|index| index as u32).ok_or_else(|| Error::Unsupported(format!("{} has no compute queue", info.name)))
}
