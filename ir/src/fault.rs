//! Faults, and the memory through which a shader reports them.

use std::hash::BuildHasher;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    StackOverflow = 1,
    NullCall = 2,
    WrongSignature = 3,
    LoopCutShort = 4,
    /// The pointer differed between lanes on a device that has uniform calls only.
    NonUniformCall = 5,
}

impl FaultKind {
    pub const ALL: [Self; 5] =
        [Self::StackOverflow, Self::NullCall, Self::WrongSignature, Self::LoopCutShort, Self::NonUniformCall];

    /// The kind that a fault code holds in its low three bits.
    pub fn of_code(code: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|&kind| kind as u32 == code & 7)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::StackOverflow => "stack overflow",
            Self::NullCall => "call through a null function pointer",
            Self::WrongSignature => "call through a value that is no function of that signature",
            Self::LoopCutShort => "the driver cut a loop short at its iteration cap",
            Self::NonUniformCall => "non-uniform call on a device with uniform calls only",
        }
    }
}

/// A place where a shader can fault.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FaultSite {
    pub kind: FaultKind,
    /// The function and source line, where known.
    pub place: String,
}

impl FaultSite {
    /// What the shader stores. It is never 0 and depends on nothing but the site, so pipeline caches keep hitting.
    pub fn code(&self) -> u32 {
        (rustc_hash::FxBuildHasher.hash_one(&self.place) as u32) << 3 | self.kind as u32
    }

    pub fn message(&self) -> String {
        format!("{} in {}", self.kind.describe(), self.place)
    }
}

/// Byte offsets in the status block: host-visible memory, zero at first, that shaders reach by device address.
pub mod status_block {
    /// `u32`: 0, or the code of a fault.
    pub const FAULT: u32 = 0;
    /// `u32`: how many stacks the pool holds.
    pub const POOL_SLOTS: u32 = 4;
    /// `u64`: the address of the pool's locks, one `u32` for each stack, zero at first.
    pub const POOL_LOCKS: u32 = 8;
    /// `u64`: the address of the pool's stacks, `maxStackSize` bytes each.
    pub const POOL_STACKS: u32 = 16;
    /// `u32`: a counter from which shaders take the slots that they try.
    pub const POOL_TICKETS: u32 = 24;
    pub const SIZE: u32 = 32;
}

/// Where a shader finds the status block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FaultChannel {
    /// At this device address.
    Address(u64),
    /// At the address in two specialization constants, low half first. While they are 0, nothing is stored.
    #[default]
    SpecConstants,
    /// Nowhere: the invocation stops, and the shader needs no buffer device address.
    None,
}

impl FaultChannel {
    pub const SPEC_IDS: [u32; 2] = [1_009_000_000, 1_009_000_001];
}
