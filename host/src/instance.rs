//! The loader, the layers and the list of devices.

use std::ffi::{CStr, CString};
use std::sync::{Arc, OnceLock};

use ash::prelude::VkResult;
use ash::{ext, vk};
use vkfp_api::LAYER_NAME;

use crate::error::require;
use crate::messages::Log;
use crate::{DeviceInfo, Error, Message, Result};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

#[derive(Clone, Debug, Default)]
pub struct InstanceOptions {
    /// Turn the vkfp layer on by name. Without this, the environment decides.
    pub layer: bool,
    /// Put the validation layer below it.
    pub validation: bool,
    /// The layer's settings, such as `("max_depth", "8")`. They go through `VK_EXT_layer_settings`.
    pub settings: Vec<(String, String)>,
    /// The version of Vulkan to ask for. `None` is 1.3.
    pub api_version: Option<u32>,
}

#[derive(Clone)]
pub struct Instance(Arc<Shared>);

struct Shared {
    raw: ash::Instance,
    api_version: u32,
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    log: Arc<Log>,
}

/// The loader stays loaded: some drivers do not survive being unloaded.
fn entry() -> Result<&'static ash::Entry> {
    static ENTRY: OnceLock<Result<ash::Entry>> = OnceLock::new();
    // SAFETY: the system's Vulkan loader is trusted.
    let load =
        || unsafe { ash::Entry::load() }.map_err(|cause| Error::Unsupported(format!("no Vulkan loader: {cause}")));
    ENTRY.get_or_init(load).as_ref().map_err(Clone::clone)
}

/// The names of the layers that the loader finds.
pub fn available_layers() -> Result<Vec<CString>> {
    // SAFETY: the command takes no arguments.
    let layers = unsafe { entry()?.enumerate_instance_layer_properties() };
    let layers = explain(&Log::default(), "vkEnumerateInstanceLayerProperties", layers)?;
    Ok(layers.iter().flat_map(|layer| layer.layer_name_as_c_str()).map(CStr::to_owned).collect())
}

fn explain<T>(log: &Log, command: &'static str, result: VkResult<T>) -> Result<T> {
    result.map_err(|result| Error::Vulkan { command, result, messages: log.new_errors() })
}

pub(crate) fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Unsupported(format!("{text:?} holds a zero byte")))
}

impl Instance {
    pub fn new(options: &InstanceOptions) -> Result<Self> {
        let entry = entry()?;
        let available = available_layers()?;
        let mut layers = Vec::new();
        for (name, _) in [(LAYER_NAME, options.layer), (VALIDATION_LAYER, options.validation)].iter().filter(|l| l.1) {
            let found = available.iter().any(|layer| layer.as_c_str() == *name);
            require(found, || format!("the loader does not find {}", name.to_string_lossy()))?;
            layers.push(name.as_ptr());
        }

        let texts = options.settings.iter().map(|(name, value)| Ok((c_string(name)?, c_string(value)?)));
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let values: Vec<_> = texts.iter().map(|(_, value)| value.as_ptr()).collect();
        let settings = texts.iter().zip(&values).map(|((name, _), value)| vk::LayerSettingEXT {
            value_count: 1,
            p_values: std::ptr::from_ref(value).cast(),
            ..vk::LayerSettingEXT::default()
                .layer_name(LAYER_NAME)
                .setting_name(name)
                .ty(vk::LayerSettingTypeEXT::STRING)
        });
        let settings: Vec<_> = settings.collect();
        let mut settings_info = vk::LayerSettingsCreateInfoEXT::default().settings(&settings);

        let log = Arc::new(Log::default());
        let mut messenger_info = log.messenger_info();
        let api_version = options.api_version.unwrap_or(vk::API_VERSION_1_3);
        let application = vk::ApplicationInfo::default().application_name(c"vkfp").api_version(api_version);
        let mut extensions = vec![ext::debug_utils::NAME.as_ptr()];
        let mut info = vk::InstanceCreateInfo::default().application_info(&application).push_next(&mut messenger_info);
        if !settings.is_empty() {
            // An older loader refuses to enable the extension, and the layer reads the structure either way.
            // SAFETY: the command takes no arguments.
            let loader = unsafe { entry.try_enumerate_instance_version() }.ok().flatten();
            if loader >= Some(vk::make_api_version(0, 1, 3, 272)) {
                extensions.push(ext::layer_settings::NAME.as_ptr());
            }
            info = info.push_next(&mut settings_info);
        }
        let info = info.enabled_layer_names(&layers).enabled_extension_names(&extensions);
        // SAFETY: all that the structures point at outlives the calls, and `Shared` keeps the log.
        unsafe {
            let raw = explain(&log, "vkCreateInstance", entry.create_instance(&info, None))?;
            let mut shared = Shared { raw, api_version, messenger: None, log };
            let debug = ext::debug_utils::Instance::new(entry, &shared.raw);
            let messenger = debug.create_debug_utils_messenger(&shared.log.messenger_info(), None);
            shared.messenger = Some((debug, explain(&shared.log, "vkCreateDebugUtilsMessengerEXT", messenger)?));
            Ok(Self(Arc::new(shared)))
        }
    }

    pub fn raw(&self) -> &ash::Instance {
        &self.0.raw
    }

    /// The version of Vulkan that may be used on a device of this version.
    pub(crate) fn usable_version(&self, of_device: u32) -> u32 {
        self.0.api_version.min(of_device)
    }

    /// Turns a raw command's result into this crate's, with the messages that explain a failure.
    pub fn check<T>(&self, command: &'static str, result: VkResult<T>) -> Result<T> {
        explain(&self.0.log, command, result)
    }

    /// The warnings and errors since the last call.
    pub fn take_messages(&self) -> Vec<Message> {
        self.0.log.take()
    }

    /// Every broken rule of Vulkan that the validation layer has reported, taken or not.
    pub fn validation_errors(&self) -> Vec<String> {
        self.0.log.validation_errors()
    }

    pub fn devices(&self) -> Result<Vec<DeviceInfo>> {
        // SAFETY: the instance is alive.
        let handles = self.check("vkEnumeratePhysicalDevices", unsafe { self.raw().enumerate_physical_devices() })?;
        handles.into_iter().map(|handle| DeviceInfo::query(self, handle)).collect()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: each device holds its instance, so none is left.
        unsafe {
            if let Some((debug, messenger)) = &self.messenger {
                debug.destroy_debug_utils_messenger(*messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}
