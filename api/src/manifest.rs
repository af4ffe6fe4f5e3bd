//! The manifests through which the loader finds the layer.

use serde_json::json;

use crate::{EXTENSION_NAME, LAYER_NAME, SPEC_VERSION};

pub const LIBRARY_FILE_NAME: &str = "libvkfp_layer.so";
pub const FILE_NAME: &str = "VkLayer_VKFP_function_pointers.json";

const COMMANDS: [&str; 4] =
    ["vkGetFunctionPointerVKFP", "vkGetShaderStackSizeVKFP", "vkGetShaderStackFramesVKFP", "vkGetShaderFaultVKFP"];

/// Both kinds are installed under one name, since old loaders do not turn an implicit layer on by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Turned on by `VKFP_ENABLE=1`.
    Implicit,
    /// Turned on by name.
    Explicit,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Implicit, Self::Explicit];

    /// Where the manifest goes, below an XDG data folder.
    pub fn folder(self) -> &'static str {
        match self {
            Self::Implicit => "vulkan/implicit_layer.d",
            Self::Explicit => "vulkan/explicit_layer.d",
        }
    }
}

/// The manifest's text. The loader takes a relative `library_path` from the manifest's folder.
pub fn json(kind: Kind, library_path: &str) -> String {
    let mut layer = json!({
        "name": LAYER_NAME.to_string_lossy(),
        "type": "GLOBAL",
        "library_path": library_path,
        "api_version": "1.4.341",
        "implementation_version": "1",
        "description": "Function pointers and recursion for shaders",
        "instance_extensions": [{ "name": "VK_EXT_layer_settings", "spec_version": "2" }],
        "device_extensions": [{
            "name": EXTENSION_NAME.to_string_lossy(),
            "spec_version": SPEC_VERSION.to_string(),
            "entrypoints": COMMANDS,
        }],
    });
    if kind == Kind::Implicit {
        layer["enable_environment"] = json!({ "VKFP_ENABLE": "1" });
        layer["disable_environment"] = json!({ "VKFP_DISABLE": "1" });
        layer["pre_instance_functions"] =
            json!({ "vkEnumerateInstanceExtensionProperties": "vkfpEnumerateInstanceExtensionProperties" });
    }
    format!("{:#}\n", json!({ "file_format_version": "1.2.0", "layer": layer }))
}
