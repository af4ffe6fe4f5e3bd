//! `vkfp compile`: lowers a module offline.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;
use vkfp_compiler::native::{self, Chip, Interface, WaveSize};
use vkfp_compiler::{FaultChannel, Input, Options, Report};

use crate::input::Program;
use crate::lowering::{DeviceArguments, ShaderArguments};
use crate::output::{self, Draft};
use crate::{layout, tool};

#[derive(clap::Args)]
pub struct Arguments {
    /// The file to write; `-` is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[arg(long, value_enum, ignore_case = true, default_value_t = Target::Spirv)]
    target: Target,
    /// What to write [default: asm for .s and .spvasm, ir for .vkir, else obj]
    #[arg(long, value_enum, ignore_case = true)]
    emit: Option<Emit>,
    /// Send a module through the IR even if it needs no lowering
    #[arg(long)]
    force: bool,
    /// The lanes in a wave of an AMD target
    #[arg(long, value_parser = ["32", "64"], default_value = "64")]
    wave: String,
    /// Let a faulting invocation only stop, so that the output needs no buffer device address
    #[arg(long)]
    no_fault_reports: bool,
    /// Also write where each argument of a kernel goes, as JSON
    #[arg(long, value_name = "FILE")]
    layout: Option<PathBuf>,
    /// Leave out NonSemantic.ClspvReflection, which needs Vulkan 1.3 or VK_KHR_shader_non_semantic_info
    #[arg(long)]
    no_reflection: bool,
    #[command(flatten)]
    shader: ShaderArguments,
    #[command(flatten)]
    device: DeviceArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    Spirv,
    Gfx1100,
    Gfx1201,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Emit {
    /// Assembly text; for SPIR-V, from `spirv-dis`
    Asm,
    /// Binary SPIR-V, or an ELF object
    Obj,
    /// The IR after lowering
    Ir,
    /// The IR as it was read
    InputIr,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let program = arguments.shader.load()?;
    let emit = arguments.emit.unwrap_or(match arguments.output.extension().and_then(|end| end.to_str()) {
        Some("s" | "spvasm") => Emit::Asm,
        Some("vkir") => Emit::Ir,
        _ => Emit::Obj,
    });
    if emit == Emit::InputIr {
        return output::write(&arguments.output, vkfp_ir::text::print(&program.read()?));
    }
    let mut options = arguments.device.apply(arguments.shader.options(&program)?);
    (options.keep_ir, options.reflection) = (emit == Emit::Ir, !arguments.no_reflection);
    if arguments.no_fault_reports {
        options.fault_channel = FaultChannel::None;
    }
    let wave = if arguments.wave == "32" { WaveSize::Wave32 } else { WaveSize::Wave64 };
    let bytes = match arguments.target {
        Target::Spirv => to_spirv(&program, &options, emit, arguments.force),
        Target::Gfx1100 => to_machine_code(&program, &options, emit, Chip::Gfx1100, wave),
        Target::Gfx1201 => to_machine_code(&program, &options, emit, Chip::Gfx1201, wave),
    };
    let mut drafts = vec![Draft::new(&arguments.output, &program.named(bytes)?)?];
    if let Some(path) = &arguments.layout {
        let kernels: Vec<_> = layout::of(&program, &options)?.iter().map(layout::json).collect();
        drafts.push(Draft::new(path, format!("{:#}\n", serde_json::json!({ "kernels": kernels })).as_bytes())?);
    }
    drafts.into_iter().try_for_each(Draft::commit)
}

fn to_spirv(program: &Program, options: &Options, emit: Emit, force: bool) -> Result<Vec<u8>> {
    let edits = options.entry_point.is_some() || options.specialization.is_some() || !options.libraries.is_empty();
    let words = match program.input() {
        Input::Spirv(words) if !(force || edits || options.keep_ir || vkfp_compiler::needs_lowering(words)?) => {
            words.to_vec()
        }
        input => {
            let lowered = vkfp_compiler::compile(input, options)?;
            warn(program, &lowered.report);
            if emit == Emit::Ir {
                return lowered_ir(lowered.ir);
            }
            lowered.words
        }
    };
    let bytes = bytemuck::cast_slice(&words);
    if emit == Emit::Obj {
        return Ok(bytes.to_vec());
    }
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, bytes)?;
    tool::call("spirv-dis", &[file.path()])
}

fn to_machine_code(program: &Program, options: &Options, emit: Emit, chip: Chip, wave: WaveSize) -> Result<Vec<u8>> {
    let prepared = native::prepare(program.input(), options)?;
    let lowered = native::compile(&prepared, &Interface::standalone(chip, wave, &prepared.needs))?;
    warn(program, &lowered.report);
    match emit {
        Emit::Asm => Ok(lowered.assembly().into_bytes()),
        Emit::Obj => Ok(lowered.elf()),
        Emit::Ir | Emit::InputIr => lowered_ir(lowered.ir),
    }
}

fn lowered_ir(texts: Option<[String; 2]>) -> Result<Vec<u8>> {
    texts.map(|[_, lowered]| lowered.into_bytes()).context("the compiler kept no IR")
}

fn warn(program: &Program, report: &Report) {
    for warning in &report.warnings {
        eprintln!("vkfp: {}: warning: {warning}", program.path.display());
    }
}
