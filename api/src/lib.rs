//! Rust bindings and headers of VK_VKFP_function_pointers, in the style of `ash`.
//!
//! The extension is not registered, so its numbers are provisional. `docs/host-api.md` shows it in use.

use std::ffi::CStr;

mod commands;
mod headers;
pub mod manifest;
mod structures;

pub use commands::*;
pub use headers::HEADERS;
pub use structures::*;

pub const LAYER_NAME: &CStr = c"VK_LAYER_VKFP_function_pointers";
pub const EXTENSION_NAME: &CStr = c"VK_VKFP_function_pointers";
pub const SPEC_VERSION: u32 = 1;
/// The C header, installed as `vulkan/vulkan_vkfp.h`.
pub const C_HEADER: &str = include_str!("../include/vulkan/vulkan_vkfp.h");
