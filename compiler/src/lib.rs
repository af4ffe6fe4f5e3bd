//! The pass order and the driver profiles.
#![forbid(unsafe_code)]

pub mod native;
mod options;
mod plain;
mod prepare;
mod profile;

pub use options::{Device, Options};
pub use prepare::{Prepared, prepare};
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
pub fn needs_lowering(words: &[u32]) -> Result<bool> {
    vkfp_frontend::needs_lowering(words)
}

/// Reads the module and refuses it if no pipeline could be made from it.
pub fn check(words: &[u32]) -> Result<()> {
    guarded(|| prepare::read(Input::Spirv(words)).map(drop))
}

/// The pointer value of each function, by name, without lowering anything.
pub fn pointer_values(words: &[u32], libraries: &[std::sync::Arc<[u32]>]) -> Result<Vec<(String, u32)>> {
    guarded(|| {
        let mut module = prepare::read(Input::Spirv(words))?;
        prepare::link_all(&mut module, libraries)?;
        Ok(vkfp_ir::lower::numbering::values(&module))
    })
}

/// Lowers a module to plain SPIR-V. It does not panic, and needs little of the caller's stack.
pub fn compile(input: Input<'_>, options: &Options) -> Result<Output> {
    guarded(|| plain::compile(input, options).or_else(|error| with_default_constants(input, options, error)))
}

/// A frame needs a known size, so offline output cannot always leave specialization constants open.
fn with_default_constants(input: Input<'_>, options: &Options, error: Error) -> Result<Output> {
    if error.kind != ErrorKind::Unsupported || options.specialization.is_some() {
        return Err(error);
    }
    let mut output = plain::compile(input, &Options { specialization: Some(Vec::new()), ..options.clone() })?;
    let warning = format!("every specialization constant is now fixed at its default, since otherwise: {error}");
    output.report.warnings.push(warning);
    Ok(output)
}

/// Runs `job` on a stack that holds the deepest input, and turns a panic into an error.
pub fn guarded<T: Send>(job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("vkfp".to_owned()).stack_size(vkfp_ir::limits::THREAD_STACK);
        let thread = thread.spawn_scoped(scope, job);
        let thread = thread.map_err(|error| Error::limit(format!("cannot start the compiler's thread: {error}")))?;
        thread.join().unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Error::internal(text.unwrap_or("a pass panicked")))
        })
    })
}
