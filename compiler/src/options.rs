//! Everything beside the module that decides what `compile` gives.

use vkfp_ir::fault::FaultChannel;
use vkfp_ir::{Stack, spv};

use crate::Profile;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// The one entry point to keep, by stage and name. `None` keeps them all.
    pub entry_point: Option<(spv::ExecutionModel, String)>,
    /// Constant ids and their bits, zero-extended. `None` leaves the constants open for the driver.
    pub specialization: Option<Vec<(u32, u64)>>,
    /// SPIR-V modules to link.
    pub libraries: Vec<std::sync::Arc<[u32]>>,
    /// The pipeline's declaration, which beats the shader's.
    pub stack: Option<Stack>,
    /// The setting, for shaders and pipelines that declare nothing.
    pub default_stack: Option<Stack>,
    pub fault_channel: FaultChannel,
    pub device: Device,
    pub profile: Profile,
    /// Also give the IR's text after reading and after lowering.
    pub keep_ir: bool,
    /// Describe the arguments of kernels in the output, as `NonSemantic.ClspvReflection`.
    pub reflection: bool,
    /// Also fill `Report::calls`.
    pub explain: bool,
}

/// What the device can do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Device {
    pub max_stack_size: u32,
    pub non_uniform_calls: bool,
    /// Whether this stage has subgroup ballots and arithmetic.
    pub subgroup_operations: bool,
    /// Whether this stage has quad operations.
    pub quad_operations: bool,
    /// The newest SPIR-V that it takes, as in a module's header.
    pub spirv_version: u32,
    /// Whether it has integers of each width, in buffers too.
    pub int8: bool,
    pub int16: bool,
    pub int64: bool,
    pub float64: bool,
    pub max_push_constants_size: u32,
}

impl Device {
    /// The largest stack that the SPIR-V back end offers, in bytes per invocation.
    pub const MAX_STACK_SIZE: u32 = 64 * 1024;
    /// The bytes that a non-tail call with no live values takes, at most.
    pub const RETURN_ADDRESS_SIZE: u32 = 4;
}

impl Default for Device {
    fn default() -> Self {
        Self {
            max_stack_size: Self::MAX_STACK_SIZE,
            non_uniform_calls: true,
            subgroup_operations: true,
            quad_operations: true,
            spirv_version: 0x0001_0500,
            int8: false,
            int16: false,
            int64: false,
            float64: true,
            max_push_constants_size: 128,
        }
    }
}
