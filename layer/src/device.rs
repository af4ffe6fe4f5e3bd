//! Devices.

use std::ffi::{CStr, CString};
use std::fmt::Display;
use std::mem::transmute;
use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk;
use vkfp_api::PhysicalDeviceFunctionPointersFeatures;

use crate::digest::{Digest, digest};
use crate::facts::Objects;
use crate::faults::Faults;
use crate::features::{Enabled, Request};
use crate::hooks::{Allocator, DeviceCommands};
use crate::instance::Instance;
use crate::loader::{self, dispatch_key};
use crate::lowering::Cache;
use crate::memory::Memory;
use crate::modules::Source;
use crate::physical::{self, Physical};
use crate::status::StatusBlock;
use crate::table::Table;
use crate::{chain, radv, raw};

pub static DEVICES: Table<usize, Arc<Device>> = Table::new();
/// The way down, for the devices of an instance in which the layer is off.
pub static BYPASSES: Table<usize, vk::PFN_vkGetDeviceProcAddr> = Table::new();

pub struct Device {
    pub instance: Arc<Instance>,
    pub physical: Physical,
    /// The commands below the layer, for its own use.
    pub below: ash::Device,
    pub next: DeviceCommands,
    pub get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    /// The extensions that the application enabled.
    extensions: Vec<CString>,
    pub enabled: Enabled,
    /// `None` without buffer device addresses.
    pub status: Option<StatusBlock>,
    pub faults: Faults,
    /// See `physical::native_backend`.
    pub native: Option<Result<radv::Native, String>>,
    /// The modules that need lowering. The driver holds a placeholder for each.
    pub modules: Table<vk::ShaderModule, Arc<Source>>,
    pub cache: Cache,
    pub objects: Objects,
}

pub unsafe fn create(
    instance: &Arc<Instance>,
    handle: vk::PhysicalDevice,
    info: vk::DeviceCreateInfo<'_>,
    allocator: Allocator,
    out: *mut vk::Device,
) -> VkResult<()> {
    let failed = vk::Result::ERROR_INITIALIZATION_FAILED;
    let link = loader::take_link(info.p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO).ok_or(failed)?;
    let get_proc_addr = link.get_device_proc_addr.ok_or(failed)?;
    let create = (link.get_instance_proc_addr)(instance.below.handle(), c"vkCreateDevice".as_ptr()).ok_or(failed)?;
    let create = transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateDevice>(create);

    let extensions = raw::slice(info.pp_enabled_extension_names, info.enabled_extension_count);
    let extensions: Vec<CString> = extensions.iter().map(|&name| raw::c_str(name).into()).collect();
    if instance.off {
        if extensions.contains(&vkfp_api::EXTENSION_NAME.into()) {
            return Err(vk::Result::ERROR_EXTENSION_NOT_PRESENT);
        }
        create(handle, &info, allocator, out).result()?;
        BYPASSES.insert(dispatch_key(*out), get_proc_addr);
        return Ok(());
    }

    let physical = Physical::query(instance, handle)?;
    let mut request = Request::new(instance, &physical, info)?;
    let enabled = request.enable_for_lowering()?;
    let native = physical::native_backend(instance, &physical);
    if let Some(Ok(native)) = &native {
        native.enable_features(&mut request)?;
    }
    let wanted = chain::find::<PhysicalDeviceFunctionPointersFeatures>(info.p_next).copied().unwrap_or_default();
    if (wanted.non_uniform_function_pointer_calls != 0 && instance.settings.code.uniform_calls_only)
        || (wanted.fault_query != 0 && enabled.device_address.is_none())
    {
        return Err(vk::Result::ERROR_FEATURE_NOT_PRESENT);
    }
    create(handle, &request.info(), allocator, out).result()?;
    drop(request);

    let handle = *out;
    let below = ash::Device::load_with(|name| transmute(get_proc_addr(handle, name.as_ptr())), handle);
    // Made before anything of the application's, so that its address is the same from run to run.
    let status = Memory::new(&below, &physical, get_proc_addr, enabled).map(StatusBlock::new).transpose();
    let status = status.inspect_err(|_| below.destroy_device(allocator.as_ref()))?;
    let device = Device {
        instance: instance.clone(),
        physical,
        below,
        next: DeviceCommands::load(|name| get_proc_addr(handle, name)),
        get_proc_addr,
        extensions,
        enabled,
        status,
        faults: Faults::new(wanted.fault_query != 0),
        native,
        modules: Table::new(),
        cache: Cache::default(),
        objects: Objects::new(),
    };
    DEVICES.insert(dispatch_key(handle), Arc::new(device));
    Ok(())
}

impl Device {
    pub fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.iter().any(|enabled| enabled.as_c_str() == name)
    }

    /// Says why a shader is refused, and gives the code to return.
    pub fn refuse(&self, cause: impl Display) -> vk::Result {
        self.instance.log.error(cause);
        vk::Result::ERROR_INVALID_SHADER_NV
    }

    /// Everything but the driver that compiled code depends on. It goes into identifiers, keys and binaries.
    pub fn fingerprint(&self) -> Digest {
        let address = self.status.as_ref().map(StatusBlock::address);
        digest(&(env!("CARGO_PKG_VERSION"), self.instance.settings.code, address))
    }

    /// Frees the layer's own objects, just before the device goes.
    pub unsafe fn release(&self) {
        self.report_unseen_fault();
        if let Some(status) = &self.status {
            status.release();
        }
    }
}
