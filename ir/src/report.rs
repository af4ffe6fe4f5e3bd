//! What the compiler decided, for the host's queries and for `vkfp explain`.

use crate::fault::FaultSite;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// Each function that has a pointer value, by its source name.
    pub pointers: Vec<(String, u32)>,
    /// Bytes of stack per invocation.
    pub stack_size: u32,
    pub frames: Vec<Frame>,
    pub calls: Vec<CallSite>,
    /// Empty if the shader cannot fault.
    pub faults: Vec<FaultSite>,
    /// The status block must name a pool of stacks before the shader runs.
    pub uses_stack_pool: bool,
    pub warnings: Vec<String>,
}

/// What one call keeps while it is in progress.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The caller.
    pub function: String,
    /// The call's function and source line.
    pub place: String,
    pub bytes: u32,
    /// A name or a type for each thing kept.
    pub contents: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallSite {
    pub caller: String,
    pub place: String,
    pub indirect: bool,
    pub targets: Vec<String>,
    /// The target is the same in all lanes.
    pub uniform: bool,
    /// How the call was lowered, in a few words.
    pub lowering: String,
}
