//! An instruction after decoding.

use crate::ops::{Compute, Type};

/// A register, numbered as in an operand field: scalar ones below 128, vector ones from 256.
pub type Register = u16;

pub const VCC: Register = 106;
pub const TTMP0: Register = 108;
pub const NULL: Register = 124;
pub const M0: Register = 125;
pub const EXEC: Register = 126;
pub const V0: Register = 256;

pub fn register_name(register: Register) -> String {
    match register {
        V0.. => format!("v{}", register - V0),
        ..VCC => format!("s{register}"),
        VCC..TTMP0 => ["vcc_lo", "vcc_hi"][usize::from(register - VCC)].into(),
        TTMP0..NULL => format!("ttmp{}", register - TTMP0),
        _ => ["null", "m0", "exec_lo", "exec_hi"][usize::from(register - NULL) % 4].into(),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Scalar,
    Vector,
    Control,
    Wait,
    Hint,
    ScalarMemory,
    VectorMemory,
    Scratch,
    Lds,
}

#[derive(Debug)]
pub struct Inst {
    pub name: &'static str,
    pub bytes: u64,
    pub unit: Unit,
    pub action: Action,
    /// The registers that it names, one entry for each 32 bits. The implicit use of `exec` is left out.
    pub reads: Vec<Register>,
    pub writes: Vec<Register>,
    /// The register that a vector instruction reads as a lane mask.
    pub lane_mask: Option<Register>,
    /// Whether it touches lanes that `exec` does not select.
    pub crosses_lanes: bool,
    pub transcendental: bool,
    pub has_literal: bool,
}

#[derive(Debug)]
pub enum Action {
    Scalar(Alu, ExecWrite),
    /// One operation, or two that both read before either writes.
    Vector(Vec<Alu>),
    /// Reads the first active lane, if no lane is named.
    ReadLane {
        to: Register,
        from: Source,
        lane: Option<Source>,
    },
    WriteLane {
        to: Register,
        from: Source,
        lane: Source,
    },
    Control(Control),
    Wait(Wait),
    ScalarLoad(ScalarLoad),
    Access(Access),
    LdsShuffle {
        to: Register,
        from: Register,
        pattern: LdsPattern,
    },
    /// Adds `step` for each active lane to a word of LDS, and gives every lane the old value.
    LdsCount {
        to: Register,
        offset: u32,
        step: i32,
    },
    CacheControl {
        invalidates: bool,
    },
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Register),
    /// The register that lies `m0` further on.
    Relative(Register),
    Constant(u64),
    Scc,
    LaneIndex,
}

#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub place: Place,
    pub ty: Type,
    /// A 16-bit operand in the upper half of its register.
    pub high: bool,
    pub abs: bool,
    pub neg: bool,
    /// A 16-bit float that the operation takes as a 32-bit one.
    pub widen: bool,
}

impl Source {
    pub fn new(place: Place, ty: Type) -> Self {
        Self { place, ty, high: false, abs: false, neg: false, widen: false }
    }
}

#[derive(Clone, Debug)]
pub struct Alu {
    pub compute: Compute,
    pub sources: Vec<Source>,
    pub target: Option<Source>,
    /// Where a carry or a comparison goes: SCC, or a lane mask.
    pub flag: Option<Place>,
    pub clamp: bool,
    /// The output modifier's factor.
    pub scale: f64,
    /// Which lane's first source each lane takes.
    pub shuffle: Option<Shuffle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExecWrite {
    None,
    /// `exec` takes the result, and the target takes the old `exec`.
    Save,
    /// Both take the result.
    Copy,
}

#[derive(Clone, Copy, Debug)]
pub struct Shuffle {
    pub pattern: Pattern,
    pub fetch_inactive: bool,
    /// Whether a lane with no valid source reads 0. Otherwise it writes nothing.
    pub zero_invalid: bool,
    /// The lanes that may write.
    pub enabled: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    Dpp16(u32),
    Dpp8(u32),
    /// Four bits for each lane of a row, from the second and third sources.
    Rows {
        across: bool,
    },
    /// A position in a row, from each lane's second source.
    RowsByLane {
        across: bool,
    },
    Halves,
}

#[derive(Clone, Copy, Debug)]
pub enum LdsPattern {
    Swizzle(u32),
    Gather { address: Register, offset: u32 },
    Scatter { address: Register, offset: u32 },
}

#[derive(Clone, Copy, Debug)]
pub enum Control {
    /// Goes `distance` bytes on from the next instruction, if `tested` being zero equals `if_zero`.
    Branch {
        distance: i64,
        tested: Source,
        if_zero: bool,
    },
    /// Saves the next instruction's address, if `link` is a register, and goes to `target`, or else `distance` on.
    Jump {
        link: Register,
        target: Option<Register>,
        distance: i64,
    },
    BarrierSignal,
    BarrierWait,
    Barrier,
    SetMode {
        mask: u32,
        shift: u32,
        value: Source,
    },
    GetMode {
        to: Register,
        mask: u32,
        shift: u32,
    },
    FreeVgprs,
    End,
}

/// How many operations of each kind may still be in flight afterwards.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wait {
    pub loads: Option<u32>,
    pub stores: Option<u32>,
    pub lds: Option<u32>,
    pub scalar_loads: Option<u32>,
    pub alu: AluWait,
}

/// The dependency counters that an instruction waits to reach zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct AluWait {
    pub vector_writes_vgpr: bool,
    pub vector_writes_sgpr: bool,
    pub vector_writes_vcc: bool,
    pub scalar_writes_sgpr: bool,
    pub memory_reads_vgpr: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct ScalarLoad {
    pub to: Register,
    pub bytes: u32,
    pub signed: bool,
    pub base: Register,
    pub is_buffer: bool,
    pub offset_register: Register,
    pub offset: i64,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub space: Space,
    /// The register with each lane's address or offset.
    pub address: Option<Register>,
    /// One transfer, or two for the LDS instructions with two addresses.
    pub transfers: Vec<Transfer>,
}

#[derive(Clone, Copy, Debug)]
pub enum Space {
    Global { base: Option<Register> },
    Scratch { base: Register },
    Buffer { descriptor: Register, offset: Source },
    Lds,
}

#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub offset: i64,
    pub bytes: u32,
    pub kind: TransferKind,
}

#[derive(Clone, Copy, Debug)]
pub enum TransferKind {
    /// `half` names the half of the register to fill, if the other is kept.
    Load {
        to: Register,
        signed: bool,
        half: Option<u32>,
    },
    Store {
        from: Register,
        half: u32,
    },
    /// `update` takes the old value, the operand and the value to compare with.
    Atomic {
        to: Option<Register>,
        operand: Register,
        compared: Option<Register>,
        update: Compute,
    },
}

impl Inst {
    /// Whether it is a load that fills half a register.
    pub fn loads_half(&self) -> bool {
        let Action::Access(access) = &self.action else { return false };
        matches!(access.transfers[0].kind, TransferKind::Load { half: Some(_), .. })
    }
}
