//! Turns on the device features that lowered code uses, wherever the application keeps its own.

use std::ffi::{CStr, c_char};
use std::mem::offset_of;

use ash::prelude::VkResult;
use ash::vk::{self, TaggedStructure};

use crate::chain::{self, Arena};
use crate::instance::Instance;
use crate::physical::Physical;
use crate::raw;

/// A `VkBool32` in a structure of features.
#[derive(Clone, Copy)]
pub struct Member {
    pub s_type: vk::StructureType,
    pub offset: usize,
}

/// A feature that came with an extension.
pub struct Feature {
    pub extension: &'static CStr,
    /// The version from which it needs no extension, or `u32::MAX`.
    pub core_version: u32,
    pub own: Member,
    /// Its place in `VkPhysicalDeviceVulkan1xFeatures`, which may not share a chain with its own structure.
    pub gathered: Option<Member>,
}

macro_rules! member {
    ($structure:ident.$field:ident) => {
        Member { s_type: vk::$structure::STRUCTURE_TYPE, offset: offset_of!(vk::$structure, $field) }
    };
}

macro_rules! feature {
    ($extension:ident, 1.1, $own:ident.$field:ident) => {
        feature!($extension, API_VERSION_1_1, PhysicalDeviceVulkan11Features, $own.$field)
    };
    ($extension:ident, 1.2, $own:ident.$field:ident) => {
        feature!($extension, API_VERSION_1_2, PhysicalDeviceVulkan12Features, $own.$field)
    };
    ($extension:ident, $version:ident, $gathered:ident, $own:ident.$field:ident) => {
        Feature {
            extension: vk::$extension,
            core_version: vk::$version,
            own: member!($own.$field),
            gathered: Some(member!($gathered.$field)),
        }
    };
}

pub const DEVICE_ADDRESS: Feature =
    feature!(KHR_BUFFER_DEVICE_ADDRESS_NAME, 1.2, PhysicalDeviceBufferDeviceAddressFeatures.buffer_device_address);
pub const SUBGROUP_SIZE_CONTROL: Feature = feature!(
    EXT_SUBGROUP_SIZE_CONTROL_NAME,
    API_VERSION_1_3,
    PhysicalDeviceVulkan13Features,
    PhysicalDeviceSubgroupSizeControlFeatures.subgroup_size_control
);
/// For applications that enable this older extension, which excludes the newer one.
const DEVICE_ADDRESS_EXT: Feature = Feature {
    extension: vk::EXT_BUFFER_DEVICE_ADDRESS_NAME,
    core_version: u32::MAX,
    own: member!(PhysicalDeviceBufferDeviceAddressFeaturesEXT.buffer_device_address),
    gathered: None,
};
const INT8: Feature = feature!(KHR_SHADER_FLOAT16_INT8_NAME, 1.2, PhysicalDeviceShaderFloat16Int8Features.shader_int8);
const STORAGE8: Feature =
    feature!(KHR_8BIT_STORAGE_NAME, 1.2, PhysicalDevice8BitStorageFeatures.storage_buffer8_bit_access);
const STORAGE16: Feature =
    feature!(KHR_16BIT_STORAGE_NAME, 1.1, PhysicalDevice16BitStorageFeatures.storage_buffer16_bit_access);

/// What the pool's locks need, and what kernels need for C's types and layouts.
const WHERE_SUPPORTED: [Feature; 7] = [
    feature!(
        KHR_VULKAN_MEMORY_MODEL_NAME,
        1.2,
        PhysicalDeviceVulkanMemoryModelFeatures.vulkan_memory_model_device_scope
    ),
    feature!(KHR_SHADER_FLOAT16_INT8_NAME, 1.2, PhysicalDeviceShaderFloat16Int8Features.shader_float16),
    feature!(EXT_SCALAR_BLOCK_LAYOUT_NAME, 1.2, PhysicalDeviceScalarBlockLayoutFeatures.scalar_block_layout),
    feature!(
        KHR_UNIFORM_BUFFER_STANDARD_LAYOUT_NAME,
        1.2,
        PhysicalDeviceUniformBufferStandardLayoutFeatures.uniform_buffer_standard_layout
    ),
    feature!(KHR_SHADER_ATOMIC_INT64_NAME, 1.2, PhysicalDeviceShaderAtomicInt64Features.shader_buffer_int64_atomics),
    feature!(KHR_SHADER_ATOMIC_INT64_NAME, 1.2, PhysicalDeviceShaderAtomicInt64Features.shader_shared_int64_atomics),
    feature!(
        KHR_SHADER_SUBGROUP_EXTENDED_TYPES_NAME,
        1.2,
        PhysicalDeviceShaderSubgroupExtendedTypesFeatures.shader_subgroup_extended_types
    ),
];

impl Member {
    unsafe fn within<T>(self, structure: *mut T) -> *mut vk::Bool32 {
        structure.byte_add(self.offset).cast()
    }
}

impl Feature {
    pub unsafe fn is_supported(&self, instance: &Instance, physical: &Physical) -> bool {
        let known = physical.api_version >= self.core_version || physical.has_extension(self.extension);
        if !known || physical.api_version < vk::API_VERSION_1_1 {
            return false;
        }
        let mut arena = Arena::default();
        let structure = arena.prepend(&mut std::ptr::null(), self.own.s_type);
        let mut all = vk::PhysicalDeviceFeatures2 { p_next: structure.cast(), ..Default::default() };
        instance.below.get_physical_device_features2(physical.handle, &mut all);
        *self.own.within(structure) != 0
    }
}

/// What the layer can count on in a device.
#[derive(Clone, Copy)]
pub struct Enabled {
    /// The name of the command that gives a buffer's address.
    pub device_address: Option<&'static CStr>,
    pub host_memory: bool,
    pub int8: bool,
    pub storage16: bool,
    pub core: vk::PhysicalDeviceFeatures,
}

/// A device's create info, being edited.
pub struct Request<'a> {
    instance: &'a Instance,
    physical: &'a Physical,
    info: vk::DeviceCreateInfo<'a>,
    extensions: Vec<*const c_char>,
    arena: Arena,
}

impl<'a> Request<'a> {
    /// The application's request without this extension, which the driver does not know.
    pub unsafe fn new(
        instance: &'a Instance,
        physical: &'a Physical,
        info: vk::DeviceCreateInfo<'a>,
    ) -> VkResult<Self> {
        let mut extensions = raw::slice(info.pp_enabled_extension_names, info.enabled_extension_count).to_vec();
        extensions.retain(|&name| raw::c_str(name) != vkfp_api::EXTENSION_NAME);
        let mut request = Self { instance, physical, info, extensions, arena: Arena::default() };
        request.arena.remove::<vkfp_api::PhysicalDeviceFunctionPointersFeatures>(&mut request.info.p_next)?;
        Ok(request)
    }

    pub fn info(&self) -> vk::DeviceCreateInfo<'_> {
        self.info.enabled_extension_names(&self.extensions)
    }

    unsafe fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.iter().any(|&enabled| raw::c_str(enabled) == name)
    }

    /// Enables the extension, if the device has it.
    pub unsafe fn enable_extension(&mut self, name: &'static CStr) -> bool {
        let supported = self.physical.has_extension(name);
        if supported && !self.has_extension(name) {
            self.extensions.push(name.as_ptr());
        }
        supported
    }

    /// Enables the feature and its extension, if the device has them.
    pub unsafe fn enable(&mut self, feature: &Feature) -> VkResult<bool> {
        if !feature.is_supported(self.instance, self.physical) {
            return Ok(false);
        }
        if self.physical.api_version < feature.core_version {
            self.enable_extension(feature.extension);
        }
        let head = &mut self.info.p_next;
        let gathered = feature.gathered.filter(|member| chain::find_type(*head, member.s_type).is_some());
        let member = gathered.unwrap_or(feature.own);
        let structure = match self.arena.edit_type(head, member.s_type)? {
            Some(structure) => structure,
            None => self.arena.prepend(head, member.s_type),
        };
        *member.within(structure) = vk::TRUE;
        Ok(true)
    }

    pub unsafe fn enable_for_lowering(&mut self) -> VkResult<Enabled> {
        for feature in &WHERE_SUPPORTED {
            self.enable(feature)?;
        }
        Ok(Enabled {
            device_address: self.enable_device_address()?,
            host_memory: self.physical.is_cpu()
                && self.physical.api_version >= vk::API_VERSION_1_1
                && self.enable_extension(vk::EXT_EXTERNAL_MEMORY_HOST_NAME),
            int8: self.enable(&INT8)? & self.enable(&STORAGE8)?,
            storage16: self.enable(&STORAGE16)?,
            core: self.enable_core()?,
        })
    }

    unsafe fn enable_device_address(&mut self) -> VkResult<Option<&'static CStr>> {
        // One status block cannot serve a group of devices.
        let group = chain::find::<vk::DeviceGroupDeviceCreateInfo>(self.info.p_next);
        if group.is_some_and(|group| group.physical_device_count > 1) {
            return Ok(None);
        }
        let (feature, command) = if self.has_extension(DEVICE_ADDRESS_EXT.extension) {
            (&DEVICE_ADDRESS_EXT, c"vkGetBufferDeviceAddressEXT")
        } else if self.physical.api_version < DEVICE_ADDRESS.core_version {
            (&DEVICE_ADDRESS, c"vkGetBufferDeviceAddressKHR")
        } else {
            (&DEVICE_ADDRESS, c"vkGetBufferDeviceAddress")
        };
        Ok(self.enable(feature)?.then_some(command))
    }

    unsafe fn enable_core(&mut self) -> VkResult<vk::PhysicalDeviceFeatures> {
        let supported = self.instance.below.get_physical_device_features(self.physical.handle);
        let features = match self.arena.edit::<vk::PhysicalDeviceFeatures2>(&mut self.info.p_next)? {
            Some(all) => &mut all.features,
            None => {
                let copy = self.arena.keep(vec![self.info.p_enabled_features.as_ref().copied().unwrap_or_default()]);
                self.info.p_enabled_features = copy;
                &mut *copy
            }
        };
        features.vertex_pipeline_stores_and_atomics |= supported.vertex_pipeline_stores_and_atomics;
        features.fragment_stores_and_atomics |= supported.fragment_stores_and_atomics;
        features.shader_int16 |= supported.shader_int16;
        features.shader_int64 |= supported.shader_int64;
        features.shader_float64 |= supported.shader_float64;
        Ok(*features)
    }
}
