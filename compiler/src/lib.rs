//! The pass order and the driver profiles.
#![forbid(unsafe_code)]

pub mod native;
mod options;
mod profile;

pub use options::{Device, Options};
pub use profile::{Dispatch, Driver, Profile, Recursion};
pub use vkfp_ir::fault::{self, FaultChannel, FaultKind, FaultSite};
pub use vkfp_ir::report::{self, Report};
pub use vkfp_ir::{Error, ErrorKind, Result, Stack, spv};

/// A module to compile.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    /// SPIR-V in either byte order.
    Spirv(&'a [u32]),
    /// The IR's text form.
    Text(&'a str),
}

#[derive(Clone, Debug)]
pub struct Output {
    /// Plain Vulkan SPIR-V.
    pub words: Vec<u32>,
    pub report: Report,
    /// The IR after reading and after lowering, if `Options::keep_ir` asked for it.
    pub ir: Option<[String; 2]>,
}

/// Whether the module has function pointers, markers, call cycles or kernels. Refuses what is not SPIR-V.
pub fn needs_lowering(_words: &[u32]) -> Result<bool> {
    Err(Error::unsupported("there is no front end"))
}

/// Reads the module and refuses it if no pipeline could be made from it.
pub fn check(_words: &[u32]) -> Result<()> {
    Err(Error::unsupported("there is no front end"))
}

/// The pointer value of each function, by name, without lowering anything.
pub fn pointer_values(_words: &[u32], _libraries: &[std::sync::Arc<[u32]>]) -> Result<Vec<(String, u32)>> {
    Err(Error::unsupported("there is no front end"))
}

/// Lowers a module to plain SPIR-V. It does not panic, and needs little of the caller's stack.
pub fn compile(_input: Input<'_>, _options: &Options) -> Result<Output> {
    Err(Error::unsupported("there is no front end"))
}
