//! The loader's interface to layers, from `vk_layer.h`.

use std::ffi::{c_char, c_void};

use ash::vk;

use crate::{chain, hooks, raw};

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

#[unsafe(no_mangle)]
unsafe extern "system" fn vkNegotiateLoaderLayerInterfaceVersion(negotiation: *mut Negotiation) -> vk::Result {
    let Some(negotiation) = negotiation.as_mut().filter(|negotiation| negotiation.version >= INTERFACE_VERSION) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    negotiation.version = INTERFACE_VERSION;
    negotiation.get_instance_proc_addr = Some(hooks::get_instance_proc_addr);
    negotiation.get_device_proc_addr = Some(hooks::get_device_proc_addr);
    negotiation.get_physical_device_proc_addr = None;
    vk::Result::SUCCESS
}

#[repr(C)]
struct EnumerationChain {
    header: [u32; 3],
    next: unsafe extern "system" fn(*const Self, *const c_char, *mut u32, *mut vk::ExtensionProperties) -> vk::Result,
    link: *const Self,
}

/// Keeps `VK_EXT_layer_settings` out of the list that names no layer. Loader 1.3.239 puts an implicit layer's
/// extensions there but refuses to enable this one, which fails a program that enables all that it finds.
#[unsafe(no_mangle)]
unsafe extern "system" fn vkfpEnumerateInstanceExtensionProperties(
    chain: &EnumerationChain,
    layer: *const c_char,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    let below = |count: &mut u32, out| (chain.next)(chain.link, layer, count, out);
    if !raw::c_str(layer).is_empty() {
        return below(count, out);
    }
    let mut total = 0;
    raw::code(below(&mut total, std::ptr::null_mut()).result().and_then(|()| {
        let mut all = vec![vk::ExtensionProperties::default(); total as usize];
        below(&mut total, all.as_mut_ptr()).result()?;
        all.truncate(total as usize);
        all.retain(|extension| extension.extension_name_as_c_str() != Ok(vk::EXT_LAYER_SETTINGS_NAME));
        raw::enumerate(&all, count, out, |&extension, out| out.write(extension))
    }))
}
