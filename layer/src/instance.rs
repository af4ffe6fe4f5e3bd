//! Instances.

use std::mem::transmute;
use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk;

use crate::chain::Arena;
use crate::hooks::{Allocator, InstanceCommands};
use crate::loader::{self, dispatch_key};
use crate::messages::Log;
use crate::settings::{self, Settings};
use crate::table::Table;

/// Lowered code uses subgroups and device addresses, so the driver is asked for this version at least.
const WANTED_VERSION: u32 = vk::API_VERSION_1_2;

pub static INSTANCES: Table<usize, Arc<Instance>> = Table::new();

pub struct Instance {
    /// The commands below the layer, for its own use.
    pub below: ash::Instance,
    pub next: InstanceCommands,
    pub get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    /// `VKFP_DISABLE=1`, which the loader does not heed for a layer that is asked for by name. Every call goes through.
    pub off: bool,
    pub api_version: u32,
    pub settings: Settings,
    pub log: Log,
}

pub unsafe fn create(info: vk::InstanceCreateInfo<'_>, allocator: Allocator, out: *mut vk::Instance) -> VkResult<()> {
    let failed = vk::Result::ERROR_INITIALIZATION_FAILED;
    let link = loader::take_link(info.p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO).ok_or(failed)?;
    let get_proc_addr = link.get_instance_proc_addr;
    let off = std::env::var_os("VKFP_DISABLE").is_some_and(|value| value == "1");
    let settings = if off { Ok(Settings::default()) } else { Settings::read(info.p_next) };
    let settings = settings.map_err(|message| {
        Log::of_chain(info.p_next).error(message);
        failed
    })?;

    let mut application = info.p_application_info.as_ref().copied().unwrap_or_default();
    application.api_version = application.api_version.max(WANTED_VERSION);
    let create = get_proc_addr(vk::Instance::null(), c"vkCreateInstance".as_ptr()).ok_or(failed)?;
    let create = transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateInstance>(create);
    let (mut info, mut arena) = (info, Arena::default());
    if !off {
        info.p_application_info = &application;
        settings::consume(&mut arena, &mut info.p_next)?;
    }
    create(&info, allocator, out).result()?;

    let handle = *out;
    let instance = Instance {
        below: ash::Instance::load(&ash::StaticFn { get_instance_proc_addr: get_proc_addr }, handle),
        next: InstanceCommands::load(|name| get_proc_addr(handle, name)),
        get_proc_addr,
        off,
        api_version: application.api_version,
        settings,
        log: Log::new(),
    };
    INSTANCES.insert(dispatch_key(handle), Arc::new(instance));
    Ok(())
}
