//! The native path: a compute shader or a kernel to RDNA machine code.
//!
//! It has two steps, since the driver is asked where it puts things only once it is known what the shader reads.

pub use vkfp_backend_amd::abi::*;
pub use vkfp_backend_amd::{Budget, Settings};
use vkfp_backend_amd::{Compiled, Listing};
use vkfp_ir::{Module, text};

use crate::{Input, Options, Prepared, Report, Result, guarded};

/// A shader that is ready for code generation.
#[derive(Clone, Debug)]
pub struct Program {
    pub needs: Needs,
    pub settings: Settings,
    module: Module,
    report: Report,
    ir: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub shader: Shader,
    pub report: Report,
    /// The IR after reading and after lowering, if `Options::keep_ir` asked for it.
    pub ir: Option<[String; 2]>,
    listing: Listing,
}

impl Output {
    /// Assembly text, which LLVM's assembler turns into exactly `shader.code`.
    pub fn assembly(&self) -> String {
        self.listing.assembly()
    }

    /// An ELF object with a symbol for each function, for disassemblers.
    pub fn elf(&self) -> Vec<u8> {
        self.listing.elf()
    }
}

/// Reads, links and optimizes one entry point. Open specialization constants take their defaults.
pub fn prepare(input: Input<'_>, options: &Options) -> Result<Program> {
    let mut options = options.clone();
    options.specialization.get_or_insert_default();
    (options.device.int8, options.device.int16, options.device.int64) = (true, true, true);
    options.profile.driver = crate::Driver::Gpu;
    guarded(|| {
        let Prepared { module, stack, report, ir, .. } = crate::prepare(input, &options)?;
        let max_stack_size = options.device.max_stack_size.min(MAX_STACK_SIZE);
        let settings = Settings { stack, max_stack_size, explain: options.explain, ..Settings::default() };
        Ok(Program { needs: vkfp_backend_amd::needs(&module)?, settings, module, report, ir })
    })
}

/// Generates code. It does not panic, and needs little of the caller's stack.
pub fn compile(program: &Program, interface: &Interface) -> Result<Output> {
    guarded(|| {
        let mut module = program.module.clone();
        let Compiled { shader, report, listing } =
            vkfp_backend_amd::compile(&mut module, interface, &program.settings)?;
        let Report { pointers, warnings, .. } = program.report.clone();
        let ir = program.ir.clone().map(|read| [read, text::print(&module)]);
        Ok(Output { shader, report: Report { pointers, warnings, ..report }, ir, listing })
    })
}
