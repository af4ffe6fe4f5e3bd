//! The Vulkan layer. `hooks` lists every command that it takes; no `vkCmd` command is among them.
//!
//! An `unsafe fn` here relies on the valid usage of the Vulkan command that it serves, unless it says more.
#![allow(unsafe_op_in_unsafe_fn, reason = "nearly every line of a hook follows the application's pointers")]

mod binaries;
mod chain;
mod device;
mod digest;
mod envelope;
mod facts;
mod faults;
mod features;
mod hooks;
mod instance;
mod loader;
mod lowering;
mod memory;
mod messages;
mod modules;
mod physical;
mod pipelines;
mod queries;
mod radv;
mod raw;
mod settings;
mod shader_objects;
mod stages;
mod status;
mod table;
