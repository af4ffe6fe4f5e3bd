//! What a case must compute: its program, run with real calls by a workgroup of lanes in lockstep.
//!
//! Every branch splits the mask of active lanes and every construct, calls included, joins it again. That is the
//! extension's definition of a call, so the model needs no notion of a lowering.

mod intrinsics;
mod machine;
mod value;

use std::collections::BTreeSet;

use vkfp_api::ShaderFaultKind;

use crate::language::{Constant, Program, Space};
use machine::Machine;
use value::Value;

/// Invocations in a workgroup, a draw or a launch.
pub const LANES: usize = 64;
/// For a thread that runs the model, which recurses as deeply as a case does. Only the pages in use cost memory.
pub const STACK_SIZE: usize = 256 << 20;

/// Where the device put an invocation.
#[derive(Clone, Copy, Debug)]
pub struct Seat {
    /// The same for the invocations of one subgroup, and for no others.
    pub subgroup: u32,
    pub lane: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Conditions<'a> {
    pub workgroups: usize,
    pub helpers_at_edge: bool,
    /// By invocation. Without them, a workgroup is one subgroup.
    pub seats: Option<&'a [Seat]>,
    /// A lane overflows in the call that would go deeper.
    pub depth_limit: Option<u32>,
}

/// A call as the unrolled control sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    /// How many calls of any kind are in progress, not counting this one.
    pub level: u32,
    pub caller: usize,
    pub callee: usize,
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// What each writable buffer holds at the end, by global.
    pub buffers: Vec<(usize, Constant)>,
    /// Each invocation's `colour` output, unless it has none or was discarded.
    pub colours: Vec<Option<u32>>,
    pub faults: Vec<ShaderFaultKind>,
    /// The greatest depth, as the extension counts it.
    pub depth: u32,
    pub has_non_uniform_call: bool,
    pub edges: BTreeSet<Edge>,
}

/// The buffers as the host fills them.
pub fn untouched(program: &Program) -> Outcome {
    run(program, Conditions { workgroups: 0, helpers_at_edge: false, seats: None, depth_limit: None })
}

/// Runs the function `run` in every invocation.
pub fn run(program: &Program, conditions: Conditions<'_>) -> Outcome {
    let allocate = |index: usize| {
        let global = &program.globals[index];
        global.initial.as_ref().map_or_else(|| Value::undefined(&global.ty), Value::from).allocate()
    };
    let indices = 0..program.globals.len();
    let memory: Vec<Value> = indices.clone().map(allocate).collect();
    let mut outcome = Outcome::default();
    for workgroup in 0..conditions.workgroups {
        let pointers = |index: usize| match program.globals[index].space {
            Space::Workgroup => vec![allocate(index); LANES],
            Space::Input if program.globals[index].name == "invocation" => {
                let id = |lane| [(workgroup * LANES + lane) as u64, 0, 0].into_iter().map(Value::Bits).collect();
                (0..LANES).map(id).map(Value::allocate).collect()
            }
            space if space.is_per_invocation() => (0..LANES).map(|_| allocate(index)).collect(),
            _ => vec![memory[index].clone(); LANES],
        };
        Machine::new(program, conditions, workgroup, indices.clone().map(pointers).collect(), &mut outcome).run();
    }
    let writable = indices.filter(|&index| matches!(program.globals[index].space, Space::Storage | Space::Device));
    outcome.buffers = writable.map(|index| (index, memory[index].load().to_constant())).collect();
    outcome
}
