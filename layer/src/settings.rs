//! The settings, from `VK_EXT_layer_settings` and then from the environment. See `docs/settings.md`.

use std::ffi::{OsStr, OsString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use ash::prelude::VkResult;
use ash::vk::{self, LayerSettingTypeEXT as Type};
use vkfp_compiler::{Device, Dispatch, Driver, Recursion, Stack};

use crate::chain::{self, Arena};
use crate::raw;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Backend {
    #[default]
    Spirv,
    Native,
    Auto,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub code: CodeSettings,
    pub dump: Option<PathBuf>,
}

/// The settings that change what a shader compiles to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CodeSettings {
    pub default_stack: Option<Stack>,
    pub backend: Backend,
    pub force: bool,
    pub max_stack_size: Option<u32>,
    pub uniform_calls_only: bool,
    pub driver: Option<Driver>,
    pub recursion: Option<Recursion>,
    pub dispatch: Option<Dispatch>,
}

const NAMES: [&str; 10] = [
    "max_depth",
    "stack_size",
    "backend",
    "force",
    "dump",
    "max_stack_size",
    "uniform_calls_only",
    "profile",
    "recursion",
    "dispatch",
];

struct Entry {
    name: String,
    /// The name as the user wrote it.
    label: String,
    value: OsString,
}

impl Settings {
    /// Reads an instance's chain and the environment. An error names the setting.
    pub unsafe fn read(head: *const c_void) -> Result<Self, String> {
        let mut settings = Self::default();
        settings.apply(chained(head)?)?;
        settings.apply(NAMES.into_iter().filter_map(|name| {
            let label = format!("VKFP_{}", name.to_uppercase());
            Some(Entry { name: name.into(), value: std::env::var_os(&label)?, label })
        }))?;
        Ok(settings)
    }

    fn apply(&mut self, entries: impl IntoIterator<Item = Entry>) -> Result<(), String> {
        let mut stack: Option<Entry> = None;
        for entry in entries.into_iter().filter(|entry| !entry.value.as_bytes().trim_ascii().is_empty()) {
            self.set(&entry.name, &entry.value).map_err(|cause| format!("{}: {cause}", entry.label))?;
            if matches!(entry.name.as_str(), "max_depth" | "stack_size") {
                if let Some(other) = stack.filter(|other| other.name != entry.name) {
                    return Err(format!("{} and {} both declare the stack; set only one", other.label, entry.label));
                }
                stack = Some(entry);
            }
        }
        Ok(())
    }

    fn set(&mut self, name: &str, value: &OsStr) -> Result<(), String> {
        let text = value.to_string_lossy();
        let text = text.trim();
        let code = &mut self.code;
        match name {
            "max_depth" => code.default_stack = Some(Stack::Depth(number(text, u32::MAX)?)),
            "stack_size" => code.default_stack = Some(Stack::Bytes(number(text, u32::MAX)?)),
            "backend" => code.backend = backend(text)?,
            "force" => code.force = switch(text)?,
            "dump" => self.dump = Some(value.into()),
            "max_stack_size" => code.max_stack_size = Some(number(text, Device::MAX_STACK_SIZE)?),
            "uniform_calls_only" => code.uniform_calls_only = switch(text)?,
            "profile" => code.driver = Some(text.parse()?),
            "recursion" => code.recursion = Some(text.parse()?),
            "dispatch" => code.dispatch = Some(text.parse()?),
            _ => return Err(format!("there is no such setting; the names are: {}", NAMES.join(", "))),
        }
        Ok(())
    }
}

fn number(text: &str, most: u32) -> Result<u32, String> {
    let number = text.parse().ok().filter(|&number| number <= most);
    number.ok_or_else(|| format!("`{text}` is not a whole number from 0 to {most}"))
}

fn switch(text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "1" | "true" | "on" | "yes" => Ok(true),
        "0" | "false" | "off" | "no" => Ok(false),
        _ => Err(format!("`{text}` is not one of: 1, 0, true, false")),
    }
}

fn backend(text: &str) -> Result<Backend, String> {
    match text.to_lowercase().as_str() {
        "spirv" => Ok(Backend::Spirv),
        "native" => Ok(Backend::Native),
        "auto" => Ok(Backend::Auto),
        _ => Err(format!("`{text}` is not one of: spirv, native, auto")),
    }
}

unsafe fn of_all_layers<'a>(head: *const c_void) -> impl Iterator<Item = &'a vk::LayerSettingEXT<'a>> {
    let infos = chain::nodes(head)
        .filter(|&node| (*node).s_type == vk::StructureType::LAYER_SETTINGS_CREATE_INFO_EXT)
        .map(|node| &*node.cast::<vk::LayerSettingsCreateInfoEXT>());
    infos.flat_map(|info| raw::slice(info.p_settings, info.setting_count))
}

unsafe fn is_ours(setting: &vk::LayerSettingEXT<'_>) -> bool {
    raw::c_str(setting.p_layer_name) == vkfp_api::LAYER_NAME
}

/// Takes the settings out of the chain unless another layer has some. Old validation layers object to the structure.
pub unsafe fn consume(arena: &mut Arena, head: &mut *const c_void) -> VkResult<()> {
    let only_ours = of_all_layers(*head).all(|setting| is_ours(setting));
    while only_ours && chain::find::<vk::LayerSettingsCreateInfoEXT>(*head).is_some() {
        arena.remove::<vk::LayerSettingsCreateInfoEXT>(head)?;
    }
    Ok(())
}

unsafe fn chained(head: *const c_void) -> Result<Vec<Entry>, String> {
    let ours = of_all_layers(head).filter(|setting| is_ours(setting));
    ours.map(|setting| {
        let name = raw::c_str(setting.p_setting_name).to_string_lossy().into_owned();
        let label = format!("the layer setting `{name}`");
        let value = as_text(setting).ok_or_else(|| format!("{label}: it takes one integer, boolean or string"))?;
        Ok(Entry { name, label, value })
    })
    .collect()
}

unsafe fn as_text(setting: &vk::LayerSettingEXT<'_>) -> Option<OsString> {
    let value = setting.p_values;
    if setting.value_count != 1 || value.is_null() {
        return None;
    }
    Some(match setting.ty {
        Type::BOOL32 | Type::UINT32 => value.cast::<u32>().read_unaligned().to_string().into(),
        Type::INT32 => value.cast::<i32>().read_unaligned().to_string().into(),
        Type::UINT64 => value.cast::<u64>().read_unaligned().to_string().into(),
        Type::INT64 => value.cast::<i64>().read_unaligned().to_string().into(),
        Type::STRING => OsStr::from_bytes(raw::c_str(value.cast::<*const c_char>().read_unaligned()).to_bytes()).into(),
        _ => return None,
    })
}
