//! Runs a launch on the reference interpreter, with no Vulkan driver.

use anyhow::{Result, bail};
use vkfp_compiler::{Device, Options, spv};
use vkfp_frontend::kernel;
use vkfp_ir::interp::{self, Dispatch};

use super::Launch;
use crate::input::Program;
use crate::numbers;

/// As on a device, push constants past those given are zero.
const PUSH_CONSTANT_BYTES: usize = 256;

#[derive(clap::Args)]
#[group(id = "on_interpreter", conflicts_with = "on_device")]
pub struct Arguments {
    /// Run on the reference interpreter, which needs no driver and stops at undefined behaviour
    #[arg(long)]
    pub interpret: bool,
    /// The lanes in each of the interpreter's subgroups [default: 8]
    #[arg(long, value_name = "N", requires = "interpret", value_parser = numbers::count)]
    subgroup_size: Option<u32>,
}

/// Gives each buffer's contents after the run.
pub fn run(launch: &Launch, arguments: &Arguments) -> Result<Vec<Vec<u8>>> {
    let usual = Dispatch::default();
    let [push, _] = launch.blocks(u32::MAX)?;
    let mut dispatch = Dispatch {
        entry_point: Some(launch.entry.clone()),
        groups: launch.groups,
        subgroup_size: arguments.subgroup_size.unwrap_or(usual.subgroup_size),
        specialization: launch.constants.iter().map(|constant| (constant.id, constant.bits)).collect(),
        push_constants: push.resolve(|index| Ok(interp::address(index)))?,
        stack: launch.stack,
        ..usual
    };
    dispatch.push_constants.resize(dispatch.push_constants.len().max(PUSH_CONSTANT_BYTES), 0);
    let buffers = launch.buffers.iter().map(|(buffer, descriptor)| interp::Buffer {
        binding: descriptor.map(|_| buffer.place),
        bytes: buffer.bytes.clone(),
    });
    let mut buffers: Vec<_> = buffers.collect();
    let mut module = launch.program.read()?;
    // The interpreter has no physical addressing, and does not link.
    if kernel::is_kernel(&module) || !launch.libraries.is_empty() {
        let options = Options {
            libraries: launch.libraries.iter().map(Program::shared_words).collect::<Result<_>>()?,
            entry_point: Some((spv::ExecutionModel::GLCompute, launch.entry.clone())),
            specialization: Some(dispatch.specialization.clone()),
            stack: launch.stack,
            device: Device {
                int8: true,
                int16: true,
                int64: true,
                max_push_constants_size: u32::MAX,
                ..Device::default()
            },
            ..Options::default()
        };
        let prepared = vkfp_compiler::guarded(|| vkfp_compiler::prepare(launch.program.input(), &options))?;
        (module, dispatch.stack) = (prepared.module, Some(prepared.stack));
    }
    if let Some(fault) = interp::run(&module, &dispatch, &mut buffers)?.fault {
        bail!(fault.message());
    }
    Ok(buffers.into_iter().map(|buffer| buffer.bytes).collect())
}
