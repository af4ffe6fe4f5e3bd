//! The native path: a compute shader or a kernel to RDNA machine code.
//!
//! It has two steps, since the driver is asked where it puts things only once it is known what the shader reads.

pub use vkfp_backend_amd::abi::*;

use crate::{Error, Input, Options, Report, Result};

/// A shader that is ready for code generation.
#[derive(Clone, Debug)]
pub struct Program {
    pub needs: Needs,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub shader: Shader,
    pub report: Report,
    /// The IR after reading and after lowering, if `Options::keep_ir` asked for it.
    pub ir: Option<[String; 2]>,
}

impl Output {
    /// Assembly text, which LLVM's assembler turns into exactly `shader.code`.
    pub fn assembly(&self) -> String {
        String::new()
    }

    /// An ELF object with a symbol for each function, for disassemblers.
    pub fn elf(&self) -> Vec<u8> {
        Vec::new()
    }
}

/// Reads, links and optimizes one entry point. Open specialization constants take their defaults.
pub fn prepare(_input: Input<'_>, _options: &Options) -> Result<Program> {
    Err(Error::unsupported("there is no code generator"))
}

/// Generates code. It does not panic, and needs little of the caller's stack.
pub fn compile(_program: &Program, _interface: &Interface) -> Result<Output> {
    Err(Error::unsupported("there is no code generator"))
}
