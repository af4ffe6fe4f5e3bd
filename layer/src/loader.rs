//! The loader's interface to layers, from `vk_layer.h`.

use std::ffi::c_void;

use ash::vk;

use crate::{chain, hooks};

const INTERFACE_VERSION: u32 = 2;
const LINK_INFO: i32 = 0;

#[repr(C)]
pub struct Negotiation {
    s_type: i32,
    p_next: *mut c_void,
    version: u32,
    get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
    get_physical_device_proc_addr: vk::PFN_vkVoidFunction,
}

/// The way to the next layer, for an instance or for a device.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Link {
    next: *mut Link,
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    /// An instance's link holds another command here.
    pub get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
}

#[repr(C)]
struct CreateInfo {
    base: vk::BaseOutStructure<'static>,
    function: i32,
    link: *mut Link,
}

/// Takes this layer's link out of the loader's structure, leaving the next layer's.
pub unsafe fn take_link(head: *const c_void, s_type: vk::StructureType) -> Option<Link> {
    let infos = chain::nodes(head).filter(|&node| (*node).s_type == s_type);
    let info = infos.map(|node| node.cast::<CreateInfo>()).find(|&info| (*info).function == LINK_INFO)?;
    let link = *(*info).link.as_ref()?;
    (*info).link = link.next;
    Some(link)
}

/// The loader's table, which an instance shares with its physical devices, and a device with its queues.
pub unsafe fn dispatch_key(handle: impl vk::Handle) -> usize {
    (handle.as_raw() as *const usize).as_ref().copied().unwrap_or(0)
}

/// The one symbol that the library exports.
#[unsafe(no_mangle)]
unsafe extern "system" fn vkNegotiateLoaderLayerInterfaceVersion(negotiation: *mut Negotiation) -> vk::Result {
    let Some(negotiation) = negotiation.as_mut().filter(|negotiation| negotiation.version >= INTERFACE_VERSION) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    // The loader heeds this variable only for an implicit layer, but it leaves out any layer that declines here.
    if std::env::var_os("VKFP_DISABLE").is_some_and(|value| value == "1") {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    }
    negotiation.version = INTERFACE_VERSION;
    negotiation.get_instance_proc_addr = Some(hooks::get_instance_proc_addr);
    negotiation.get_device_proc_addr = Some(hooks::get_device_proc_addr);
    negotiation.get_physical_device_proc_addr = None;
    vk::Result::SUCCESS
}
