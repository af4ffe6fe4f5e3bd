//! The `vkfp` command.

mod compile;
mod explain;
mod info;
mod input;
mod install;
mod layout;
mod lowering;
mod numbers;
mod output;
mod run;
mod tool;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Function pointers and recursion for Vulkan shaders.
#[derive(Parser)]
#[command(name = "vkfp", version)]
enum Command {
    /// Lower a module to plain SPIR-V or to AMD machine code
    Compile(compile::Arguments),
    /// Run a compute shader or a kernel
    Run(run::Arguments),
    /// Show each call's targets and lowering, each frame, and the call graph
    Explain(explain::Arguments),
    /// Install the layer, its manifests and the headers
    Install(install::Arguments),
    /// Remove what `install` put in place
    Uninstall(install::Arguments),
    /// List the devices and the extension's properties, and say why the layer is not found, if it is not
    Info,
}

fn execute(command: Command) -> Result<()> {
    match command {
        Command::Compile(arguments) => compile::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Install(arguments) => install::install(&arguments),
        Command::Uninstall(arguments) => install::uninstall(&arguments),
        Command::Info => info::run(),
    }
}

/// As in `sysexits.h`.
const INTERNAL_ERROR: u8 = 70;

fn main() -> ExitCode {
    let command = Command::parse();
    // Reading and interpreting the IR recurse over its nesting.
    let worker = std::thread::Builder::new().name("vkfp".into()).stack_size(vkfp_ir::limits::THREAD_STACK);
    let error = match worker.spawn(|| execute(command)).map(|thread| thread.join()) {
        Ok(Ok(Ok(()))) => return ExitCode::SUCCESS,
        Ok(Ok(Err(error))) => error,
        Ok(Err(_panic)) => return ExitCode::from(INTERNAL_ERROR),
        Err(error) => anyhow::Error::new(error).context("cannot start a thread"),
    };
    eprintln!("vkfp: {error:#}");
    ExitCode::FAILURE
}
