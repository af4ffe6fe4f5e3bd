//! Runs RDNA 3 and RDNA 4 compute code, and fails on code that would only work by luck.
//!
//! Registers, scratch and workgroup memory start as noise. A register or an address past what the kernel declares,
//! a use of a load that was not waited for, a hardware hazard and an unknown instruction are each a [`Fault`].
//! It shares no code and no tables with `backend-amd`, whose output it judges. It models neither time nor caches.
#![forbid(unsafe_code)]

mod counts;
mod decode;
mod dispatch;
mod execute;
mod hazards;
mod inst;
mod memory;
mod ops;
mod waits;
mod wave;

pub use counts::Counts;
pub use dispatch::{Fault, Grid, run};
pub use memory::{ADDRESS_MASK, Buffers, Memory};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generation {
    Gfx11,
    Gfx12,
}

/// What a dispatch tells the hardware about its code.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub generation: Generation,
    /// 32 or 64.
    pub wave_size: u32,
    /// The address of the first instruction.
    pub entry: u64,
    /// Invocations get their position in `v0`, as `x | y << 10 | z << 20`.
    pub workgroup_size: [u32; 3],
    /// How many of x, y and z in `v0` are valid.
    pub local_id_components: u32,
    /// The values of `s0` and up.
    pub user_sgprs: Vec<u32>,
    /// The workgroup ids to give: after the user SGPRs on gfx11, in `ttmp9` and `ttmp7` on gfx12.
    pub workgroup_ids: [bool; 3],
    /// Whether one more SGPR holds the number of waves (bits 0 to 5) and this wave's index (bits 20 to 24).
    /// gfx12 always has the index in bits 25 to 29 of `ttmp8`.
    pub wave_info: bool,
    pub vgprs: u32,
    pub sgprs: u32,
    pub scratch_bytes_per_lane: u32,
    pub lds_bytes: u32,
    /// Rounding in bits 0 to 3, denormals in bits 4 to 7.
    pub float_mode: u32,
    /// Whether a workgroup may span two compute units, which makes only a full wait publish a store.
    pub wgp_mode: bool,
    /// Whether to check the forms of the lane-mask hazard that Mesa 25.0 does not yet avoid.
    pub recent_hazards: bool,
    /// A dispatch that executes more instructions than this counts as hung.
    pub instruction_limit: u64,
    /// Print each instruction and its results to stderr.
    pub trace: bool,
}

impl Kernel {
    /// One full wave with every register, and with no scratch, workgroup memory or inputs but `v0`.
    pub fn new(generation: Generation, wave_size: u32, entry: u64) -> Self {
        Self {
            generation,
            wave_size,
            entry,
            workgroup_size: [wave_size, 1, 1],
            local_id_components: 3,
            user_sgprs: Vec::new(),
            workgroup_ids: [false; 3],
            wave_info: false,
            vgprs: 256,
            sgprs: 106,
            scratch_bytes_per_lane: 0,
            lds_bytes: 0,
            float_mode: 0xf0,
            wgp_mode: false,
            recent_hazards: true,
            instruction_limit: 200_000_000,
            trace: false,
        }
    }

    fn is_gfx12(&self) -> bool {
        self.generation == Generation::Gfx12
    }
}

/// Why an instruction could not run.
type Result<T> = std::result::Result<T, String>;
