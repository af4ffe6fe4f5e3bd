//! What a physical device offers.

use std::ffi::{CStr, CString, FromBytesUntilNulError};
use std::ptr::null_mut;

use ash::vk;
use vkfp_api::{EXTENSION_NAME, PhysicalDeviceFunctionPointersFeatures, PhysicalDeviceFunctionPointersProperties};

use crate::{Instance, Result};

#[derive(Clone, Debug)]
pub struct DeviceInfo {
    pub handle: vk::PhysicalDevice,
    pub name: String,
    /// The driver's name and version, in its own words.
    pub driver: String,
    pub driver_id: vk::DriverId,
    pub properties: vk::PhysicalDeviceProperties,
    pub subgroup: vk::PhysicalDeviceSubgroupProperties<'static>,
    pub features: Features,
    pub extensions: Vec<CString>,
    /// `None` where the device lacks the extension.
    pub function_pointers: Option<FunctionPointers>,
}

/// The core features. Those of a version that the device lacks are all off.
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    pub v1_0: vk::PhysicalDeviceFeatures,
    pub v1_1: vk::PhysicalDeviceVulkan11Features<'static>,
    pub v1_2: vk::PhysicalDeviceVulkan12Features<'static>,
    pub v1_3: vk::PhysicalDeviceVulkan13Features<'static>,
}

/// The features and properties of `VK_VKFP_function_pointers`.
#[derive(Clone, Copy, Debug, Default)]
pub struct FunctionPointers {
    pub features: PhysicalDeviceFunctionPointersFeatures<'static>,
    pub properties: PhysicalDeviceFunctionPointersProperties<'static>,
}

impl Features {
    /// Links the structures that a device of this version knows.
    pub(crate) fn chain(&mut self, api_version: u32) -> vk::PhysicalDeviceFeatures2<'_> {
        let mut chain = vk::PhysicalDeviceFeatures2::default().features(self.v1_0);
        if api_version >= vk::API_VERSION_1_2 {
            chain = chain.push_next(&mut self.v1_1).push_next(&mut self.v1_2);
        }
        if api_version >= vk::API_VERSION_1_3 {
            chain = chain.push_next(&mut self.v1_3);
        }
        chain
    }

    pub(crate) fn unlink(&mut self) {
        (self.v1_1.p_next, self.v1_2.p_next, self.v1_3.p_next) = (null_mut(), null_mut(), null_mut());
    }
}

impl DeviceInfo {
    pub(crate) fn query(instance: &Instance, handle: vk::PhysicalDevice) -> Result<Self> {
        let raw = instance.raw();
        // SAFETY: the handle is the instance's, and each chain holds only structures that the device knows.
        unsafe {
            let properties = raw.get_physical_device_properties(handle);
            let extensions = raw.enumerate_device_extension_properties(handle);
            let extensions = instance.check("vkEnumerateDeviceExtensionProperties", extensions)?;
            let extensions: Vec<_> =
                extensions.iter().flat_map(|found| found.extension_name_as_c_str()).map(CStr::to_owned).collect();
            let has_extension = extensions.iter().any(|name| name.as_c_str() == EXTENSION_NAME);
            let mut function_pointers = has_extension.then(FunctionPointers::default);

            let mut features = Features::default();
            let mut subgroup = vk::PhysicalDeviceSubgroupProperties::default();
            let mut driver = vk::PhysicalDeviceDriverProperties::default();
            let mut feature_chain = features.chain(instance.usable_version(properties.api_version));
            let mut property_chain = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroup);
            if properties.api_version >= vk::API_VERSION_1_2 {
                property_chain = property_chain.push_next(&mut driver);
            }
            if let Some(ours) = &mut function_pointers {
                feature_chain = feature_chain.push_next(&mut ours.features);
                property_chain = property_chain.push_next(&mut ours.properties);
            }
            raw.get_physical_device_features2(handle, &mut feature_chain);
            raw.get_physical_device_properties2(handle, &mut property_chain);
            features.v1_0 = feature_chain.features;
            features.unlink();
            subgroup.p_next = null_mut();
            if let Some(ours) = &mut function_pointers {
                (ours.features.p_next, ours.properties.p_next) = (null_mut(), null_mut());
            }

            let [driver_name, version] = [driver.driver_name_as_c_str(), driver.driver_info_as_c_str()].map(text);
            Ok(Self {
                handle,
                name: text(properties.device_name_as_c_str()),
                driver: format!("{driver_name} {version}").trim().to_owned(),
                driver_id: driver.driver_id,
                properties,
                subgroup,
                features,
                extensions,
                function_pointers,
            })
        }
    }

    pub fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.iter().any(|found| found.as_c_str() == name)
    }

    pub fn is_cpu(&self) -> bool {
        self.properties.device_type == vk::PhysicalDeviceType::CPU
    }

    /// Lower is likely to be faster.
    pub(crate) fn rank(&self) -> usize {
        use vk::PhysicalDeviceType as Type;
        let order = [Type::DISCRETE_GPU, Type::INTEGRATED_GPU, Type::VIRTUAL_GPU];
        order.iter().position(|&kind| kind == self.properties.device_type).unwrap_or(order.len())
    }
}

fn text(field: Result<&CStr, FromBytesUntilNulError>) -> String {
    field.unwrap_or_default().to_string_lossy().into_owned()
}
