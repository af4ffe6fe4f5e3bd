//! Runs a launch on the reference interpreter, with no Vulkan driver.

use anyhow::{Result, bail};
use vkfp_ir::interp::{self, Dispatch};

use super::Launch;
use crate::numbers;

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
    let dispatch = Dispatch {
        entry_point: Some(launch.entry.clone()),
        groups: launch.groups,
        subgroup_size: arguments.subgroup_size.unwrap_or(usual.subgroup_size),
        specialization: launch.constants.iter().map(|constant| (constant.id, constant.bits)).collect(),
        push_constants: launch.push.resolve(|index| Ok(interp::address(index)))?,
        stack: launch.stack,
        ..usual
    };
    let buffers = launch.buffers.iter().map(|(buffer, descriptor)| interp::Buffer {
        binding: descriptor.map(|_| buffer.place),
        bytes: buffer.bytes.clone(),
    });
    let mut buffers: Vec<_> = buffers.collect();
    if let Some(fault) = interp::run(&launch.program.read()?, &dispatch, &mut buffers)?.fault {
        bail!(fault.message());
    }
    Ok(buffers.into_iter().map(|buffer| buffer.bytes).collect())
}
