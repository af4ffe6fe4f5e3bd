//! The arguments that `compile`, `explain` and `run` share: what a pipeline would say about a shader.

use std::path::PathBuf;

use anyhow::{Context, Result};
use vkfp_compiler::{Device, Dispatch, Driver, Options, Profile, Recursion, Stack};
use vkfp_ir::{Module, TypeKind, spv};

use crate::input::{self, Program, SourceArguments};
use crate::numbers;

/// A shader, and what a pipeline would say about it.
#[derive(clap::Args)]
pub struct ShaderArguments {
    /// Binary SPIR-V, IR text, or source: .comp and GLSL's other stages, .slang, .cl, .clcpp or .spvasm
    #[arg(value_name = "IN")]
    pub input: PathBuf,
    /// The entry point
    #[arg(short, long, value_name = "NAME")]
    pub entry: Option<String>,
    /// Link a library module
    #[arg(short, long, value_name = "FILE")]
    pub library: Vec<PathBuf>,
    /// Set a specialization constant
    #[arg(short, long, value_name = "ID=VALUE")]
    pub constant: Vec<String>,
    /// Declare the stack as a depth of calls, over the shader's own word
    #[arg(long, value_name = "N", conflicts_with = "stack_size", value_parser = numbers::count)]
    max_depth: Option<u32>,
    /// Declare the stack in bytes per invocation
    #[arg(long, value_name = "BYTES", value_parser = numbers::count)]
    stack_size: Option<u32>,
    #[command(flatten)]
    source: SourceArguments,
}

/// The device that offline output is for.
#[derive(clap::Args)]
#[command(next_help_heading = "Lowering")]
pub struct DeviceArguments {
    /// The drivers to tune for: portable, gpu, lavapipe, lavapipe-22 or swiftshader
    #[arg(long, value_name = "DRIVER", default_value = "portable")]
    profile: Driver,
    /// Features that the output may use
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = ["int8", "int16", "int64"])]
    features: Vec<String>,
    /// The bytes of push constants. A kernel's further arguments go in a uniform buffer
    #[arg(long, value_name = "BYTES", value_parser = numbers::count, default_value = "128")]
    max_push_constants_size: u32,
    /// Force one scheme for call cycles: stack or levels
    #[arg(long, value_name = "SCHEME")]
    recursion: Option<Recursion>,
    /// Force one scheme for indirect calls: tree, shared or waterfall
    #[arg(long, value_name = "SCHEME")]
    dispatch: Option<Dispatch>,
}

/// The value of a specialization constant.
#[derive(Clone, Copy, Debug)]
pub struct Constant {
    pub id: u32,
    pub bits: u64,
    /// The bytes that Vulkan takes it in.
    pub size: usize,
}

impl ShaderArguments {
    pub fn load(&self) -> Result<Program> {
        Program::load(&self.input, &self.source)
    }

    pub fn load_libraries(&self) -> Result<Vec<Program>> {
        self.library.iter().map(|path| Program::load(path, &self.source)).collect()
    }

    pub fn stack(&self) -> Option<Stack> {
        self.max_depth.map(Stack::Depth).or(self.stack_size.map(Stack::Bytes))
    }

    /// Reads each `--constant` as the type that the module or one of its libraries declares for it.
    pub fn constants(&self, program: &Program, libraries: &[Program]) -> Result<Vec<Constant>> {
        if self.constant.is_empty() {
            return Ok(Vec::new());
        }
        let modules = std::iter::once(program).chain(libraries).map(Program::read).collect::<Result<Vec<_>>>()?;
        let parse = |text: &String| constant(text, &modules).with_context(|| format!("--constant {text}"));
        program.named(self.constant.iter().map(parse).collect::<Result<_>>())
    }

    /// The compiler's options, for a portable device.
    pub fn options(&self, program: &Program) -> Result<Options> {
        let libraries = self.load_libraries()?;
        let constants = self.constants(program, &libraries)?;
        let mut options = Options { stack: self.stack(), ..Options::default() };
        options.libraries = libraries.iter().map(Program::shared_words).collect::<Result<_>>()?;
        if !constants.is_empty() {
            options.specialization = Some(constants.iter().map(|constant| (constant.id, constant.bits)).collect());
        }
        if let Some(name) = &self.entry {
            let model = program.named(input::entry_point(&program.read()?, Some(name)))?.model;
            let model = if model == spv::ExecutionModel::Kernel { spv::ExecutionModel::GLCompute } else { model };
            options.entry_point = Some((model, name.clone()));
        }
        Ok(options)
    }
}

impl DeviceArguments {
    pub fn apply(&self, options: Options) -> Options {
        let [int8, int16, int64] = ["int8", "int16", "int64"].map(|name| self.features.iter().any(|on| on == name));
        let profile = Profile { driver: self.profile, recursion: self.recursion, dispatch: self.dispatch };
        Options {
            profile,
            device: Device {
                int8,
                int16,
                int64,
                max_push_constants_size: self.max_push_constants_size,
                ..options.device
            },
            ..options
        }
    }
}

fn constant(text: &str, modules: &[Module]) -> Result<Constant> {
    let (id, value) = text.split_once('=').context("the form is ID=VALUE")?;
    let id = numbers::count(id)?;
    let declared = modules.iter().find_map(|module| {
        let mut globals = module.globals.iter().map(|(_, global)| global);
        Some(module.globals.kind(globals.find(|global| global.meta.literal(spv::Decoration::SpecId) == Some(id))?.ty?))
    });
    let kind = declared.with_context(|| format!("the module has no specialization constant with id {id}"))?;
    let size = if let TypeKind::Int { width, .. } | TypeKind::Float { width } = kind { width as usize / 8 } else { 4 };
    Ok(Constant { id, bits: numbers::bits(value, kind)?, size })
}
