//! What a physical device can do, and the extension's features and properties on it.

use std::ffi::CStr;

use ash::prelude::VkResult;
use ash::vk::{self, ShaderStageFlags as Stages, SubgroupFeatureFlags as Subgroup};
use vkfp_api::{PhysicalDeviceFunctionPointersFeatures, PhysicalDeviceFunctionPointersProperties};
use vkfp_compiler::Driver;

use crate::instance::Instance;
use crate::settings::Backend;
use crate::{chain, features, radv, raw};

pub struct Physical {
    pub handle: vk::PhysicalDevice,
    /// The lower of the instance's version and the device's.
    pub api_version: u32,
    pub properties: vk::PhysicalDeviceProperties,
    pub driver: vk::PhysicalDeviceDriverProperties<'static>,
    pub subgroup: vk::PhysicalDeviceSubgroupProperties<'static>,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    extensions: Vec<vk::ExtensionProperties>,
}

impl Physical {
    pub unsafe fn query(instance: &Instance, handle: vk::PhysicalDevice) -> VkResult<Self> {
        let properties = instance.below.get_physical_device_properties(handle);
        let mut physical = Self {
            handle,
            api_version: properties.api_version.min(instance.api_version),
            properties,
            driver: Default::default(),
            subgroup: Default::default(),
            memory: instance.below.get_physical_device_memory_properties(handle),
            extensions: instance.below.enumerate_device_extension_properties(handle)?,
        };
        if physical.api_version >= vk::API_VERSION_1_1 {
            let names_driver =
                physical.api_version >= vk::API_VERSION_1_2 || physical.has_extension(vk::KHR_DRIVER_PROPERTIES_NAME);
            let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut physical.subgroup);
            if names_driver {
                all = all.push_next(&mut physical.driver);
            }
            instance.below.get_physical_device_properties2(handle, &mut all);
            physical.driver.p_next = std::ptr::null_mut();
        }
        Ok(physical)
    }

    pub fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
    }

    pub fn is_cpu(&self) -> bool {
        self.properties.device_type == vk::PhysicalDeviceType::CPU
    }

    /// The release, from text such as `Mesa 25.0.7-2 (LLVM 15)`. Old lavapipes give it nowhere else.
    pub fn mesa_major_version(&self) -> Option<u32> {
        let text = self.driver.driver_info_as_c_str().ok()?.to_str().ok()?;
        text.strip_prefix("Mesa ")?.split('.').next()?.parse().ok()
    }

    pub fn driver_family(&self) -> Driver {
        match self.driver.driver_id {
            vk::DriverId::MESA_LLVMPIPE if self.mesa_major_version() >= Some(25) => Driver::Lavapipe,
            vk::DriverId::MESA_LLVMPIPE => Driver::Lavapipe22,
            vk::DriverId::GOOGLE_SWIFTSHADER => Driver::SwiftShader,
            _ if self.is_cpu() => Driver::Portable,
            _ => Driver::Gpu,
        }
    }

    pub fn spirv_version(&self) -> u32 {
        match vk::api_version_minor(self.api_version) {
            0 => 0x0001_0000,
            1 => 0x0001_0300,
            2 => 0x0001_0500,
            _ => 0x0001_0600,
        }
    }

    pub fn has_subgroup_operations(&self, stage: Stages) -> bool {
        let wanted = Subgroup::BASIC | Subgroup::VOTE | Subgroup::BALLOT | Subgroup::ARITHMETIC;
        self.subgroup.supported_stages.contains(stage) && self.subgroup.supported_operations.contains(wanted)
    }

    pub fn has_quad_operations(&self, stage: Stages) -> bool {
        let in_stage =
            self.subgroup.quad_operations_in_all_stages != 0 || (Stages::FRAGMENT | Stages::COMPUTE).contains(stage);
        in_stage
            && self.subgroup.supported_stages.contains(stage)
            && self.subgroup.supported_operations.contains(Subgroup::QUAD)
    }
}

pub unsafe fn enumerate_extensions(
    instance: &Instance,
    handle: vk::PhysicalDevice,
    with_the_drivers: bool,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> VkResult<()> {
    let mut all = if with_the_drivers { instance.below.enumerate_device_extension_properties(handle)? } else { vec![] };
    // The loader itself lists the extensions of implicit layers.
    all.retain(|extension| extension.extension_name_as_c_str() != Ok(vkfp_api::EXTENSION_NAME));
    let extension_name = raw::fixed_text(&vkfp_api::EXTENSION_NAME.to_string_lossy());
    all.extend(
        (!instance.off).then_some(vk::ExtensionProperties { extension_name, spec_version: vkfp_api::SPEC_VERSION }),
    );
    raw::enumerate(&all, count, out, |&extension, out| out.write(extension))
}

pub unsafe fn supported_features(
    instance: &Instance,
    physical: &Physical,
) -> PhysicalDeviceFunctionPointersFeatures<'static> {
    PhysicalDeviceFunctionPointersFeatures::default()
        .function_pointers(true)
        .non_uniform_function_pointer_calls(!instance.settings.code.uniform_calls_only)
        .fault_query(features::DEVICE_ADDRESS.is_supported(instance, physical))
}

pub unsafe fn get_features(
    instance: &Instance,
    handle: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceFeatures2<'_>,
    below: impl FnOnce(),
) {
    if let Some(ours) = chain::hide::<PhysicalDeviceFunctionPointersFeatures>(out.cast(), below) {
        let supported = Physical::query(instance, handle).map(|physical| supported_features(instance, &physical));
        *ours = PhysicalDeviceFunctionPointersFeatures { p_next: ours.p_next, ..supported.unwrap_or_default() };
    }
}

/// The native back end for this device, or why there is none. `None` if the settings do not ask for it.
pub unsafe fn native_backend(instance: &Instance, physical: &Physical) -> Option<Result<radv::Native, String>> {
    (instance.settings.code.backend != Backend::Spirv).then(|| radv::Native::probe(instance, physical))
}

/// The largest stack, in bytes per invocation. It is the same for both back ends, since `auto` uses either.
pub fn max_stack_size(instance: &Instance) -> u32 {
    instance.settings.code.max_stack_size.unwrap_or(vkfp_compiler::Device::MAX_STACK_SIZE)
}

pub unsafe fn get_properties(
    instance: &Instance,
    handle: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceProperties2<'_>,
    below: impl FnOnce(),
) {
    let Some(ours) = chain::hide::<PhysicalDeviceFunctionPointersProperties>(out.cast(), below) else { return };
    ours.max_stack_size = max_stack_size(instance);
    ours.return_address_size = vkfp_compiler::Device::RETURN_ADDRESS_SIZE;
    ours.non_uniform_function_pointer_call_native = vk::FALSE;
    let native = Physical::query(instance, handle).ok().and_then(|physical| native_backend(instance, &physical));
    let only_native = instance.settings.code.backend == Backend::Native;
    ours.image_access = (!only_native).into();
    ours.shader_objects = (!only_native).into();
    ours.supported_stages = if only_native { Stages::empty() } else { Stages::ALL };
    if let Some(Ok(native)) = native {
        ours.supported_stages |= Stages::COMPUTE;
        native.adjust_properties(ours);
    }
}
