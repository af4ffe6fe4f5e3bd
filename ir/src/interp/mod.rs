//! A SIMT reference interpreter for compute shaders. It uses no pass and no analysis.
//!
//! Calls are real calls: lanes that call the same function together run it together, and all rejoin after the call.
//! Workgroups run one after another, and their subgroups take turns from barrier to barrier.
//!
//! What SPIR-V leaves undefined shows: an undefined value is a fixed pattern of bits, and an access out of bounds or a
//! barrier that only some lanes reach is an error.

mod control;
mod depth;
mod geometry;
mod instructions;
mod layout;
mod memory;
mod program;
mod pure;
mod subgroup;
mod value;
mod workgroup;

use crate::fault::FaultSite;
use crate::{Error, Module, Result, Stack};

/// What to run.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// `None` picks the first compute entry point.
    pub entry_point: Option<String>,
    pub groups: [u32; 3],
    /// A power of two, up to 64.
    pub subgroup_size: u32,
    /// Constant ids and their bits, zero-extended.
    pub specialization: Vec<(u32, u64)>,
    pub push_constants: Vec<u8>,
    /// The pipeline's declaration, which beats the shader's.
    pub stack: Option<Stack>,
    /// For shaders and pipelines that declare nothing.
    pub default_stack: Option<Stack>,
    /// The run ends with a `Limit` error after this many steps.
    pub step_limit: u64,
}

impl Default for Dispatch {
    fn default() -> Self {
        Self {
            entry_point: None,
            groups: [1; 3],
            subgroup_size: 8,
            specialization: Vec::new(),
            push_constants: Vec::new(),
            stack: None,
            default_stack: None,
            step_limit: u64::MAX,
        }
    }
}

/// A uniform or storage buffer. Neighbours with the same binding make an array of descriptors.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Buffer {
    /// The set and the binding; `None` if the shader reaches it only by its [`address`].
    pub binding: Option<(u32, u32)>,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// The first fault. Its invocation stopped there, and the others went on.
    pub fault: Option<FaultSite>,
    /// The greatest depth reached, as a declaration counts it.
    pub depth: u32,
    /// Instructions and jumps run, once for each subgroup.
    pub steps: u64,
}

/// The device address of the buffer at this index.
pub fn address(index: usize) -> u64 {
    (index as u64 + 1) << 32
}

/// Runs a verified module, and leaves the results in `buffers`.
pub fn run(module: &Module, dispatch: &Dispatch, buffers: &mut [Buffer]) -> Result<Outcome> {
    if !dispatch.subgroup_size.is_power_of_two() || dispatch.subgroup_size > 64 {
        return Err(Error::invalid(format!("{} is not a subgroup size from 1 to 64", dispatch.subgroup_size)));
    }
    let mut memory = memory::Memory::new(buffers);
    let program = program::Program::new(module, dispatch, buffers, &mut memory)?;
    let mut machine = Machine { program: &program, memory, outcome: Outcome::default() };
    let [width, height, depth] = dispatch.groups;
    for z in 0..depth {
        for y in 0..height {
            (0..width).try_for_each(|x| workgroup::run(&mut machine, [x, y, z]))?;
        }
    }
    machine.memory.copy_out(buffers);
    Ok(machine.outcome)
}

/// What all invocations share.
struct Machine<'a> {
    program: &'a program::Program<'a>,
    memory: memory::Memory,
    outcome: Outcome,
}

/// A bit for each lane of a subgroup.
type Lanes = u64;

fn each(mut lanes: Lanes) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

fn unsupported(op: impl std::fmt::Debug) -> Error {
    Error::unsupported(format!("the interpreter cannot run {op:?}"))
}
