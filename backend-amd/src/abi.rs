//! The contract with whoever launches the code.
//!
//! [`Needs`] says what a shader reads from outside, [`Interface`] says where the driver puts it, and [`Shader`] is
//! the code with the resources that it takes.
//!
//! The code and all memory that a [`Place`] names lie in one 4 GiB window, so pointers there are 32 bits and take
//! their high half from the program counter. `v0` holds the local invocation id, 10 bits for each axis. Lanes are
//! in the order of the local invocation index.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Chip {
    /// RDNA 3.
    Gfx1100,
    /// RDNA 4.
    Gfx1201,
}

impl Chip {
    pub const ALL: [Self; 2] = [Self::Gfx1100, Self::Gfx1201];

    /// As LLVM spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx1100 => "gfx1100",
            Self::Gfx1201 => "gfx1201",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaveSize {
    Wave32 = 32,
    Wave64 = 64,
}

impl WaveSize {
    pub const ALL: [Self; 2] = [Self::Wave32, Self::Wave64];

    pub fn lanes(self) -> u32 {
        self as u32
    }
}

/// The largest stack that this back end offers, in bytes per invocation.
pub const MAX_STACK_SIZE: u32 = 64 * 1024;
/// The bytes that a non-tail call with no live values takes.
pub const RETURN_ADDRESS_SIZE: u32 = 4;

/// What a shader reads from outside.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Needs {
    pub workgroup_size: [u32; 3],
    /// In order of set and binding.
    pub buffers: Vec<BufferNeed>,
    /// The bytes of push constants that the shader declares, in whole words. Empty if it reads none.
    pub push_constants: Range<u32>,
    pub workgroup_id: bool,
    pub workgroup_count: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BufferNeed {
    pub set: u32,
    pub binding: u32,
    /// A uniform buffer, or else a storage buffer.
    pub uniform: bool,
    /// `Some` for an array of descriptors: its length, or 0 if that is open.
    pub array: Option<u32>,
}

/// Where a wave finds something when it starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Sgpr(u8),
    /// Bits `shift..shift + width` of a trap register.
    Ttmp {
        index: u8,
        shift: u8,
        width: u8,
    },
    /// At a byte offset from the 32-bit pointer that is in another place.
    Memory {
        pointer: Box<Place>,
        offset: u32,
    },
}

impl Place {
    /// The memory at `offset` from the pointer in this place.
    #[must_use]
    pub fn at(self, offset: u32) -> Self {
        Self::Memory { pointer: Box::new(self), offset }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Buffer {
    pub set: u32,
    pub binding: u32,
    /// The first 16-byte descriptor. It must be in memory.
    pub descriptor: Place,
    /// Bytes from one descriptor of an array to the next.
    pub stride: u32,
}

/// Where the driver puts what a shader [`Needs`]. The code changes no SGPR that is named here.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Interface {
    pub chip: Chip,
    pub wave: WaveSize,
    pub buffers: Vec<Buffer>,
    /// The place of each word of the push constants, by its byte offset.
    pub push_constants: Vec<(u32, Place)>,
    pub workgroup_id: [Option<Place>; 3],
    pub workgroup_count: [Option<Place>; 3],
    /// The device address of the status block. With `None`, a faulting invocation only stops.
    pub status_block: Option<u64>,
}

impl Interface {
    /// A layout for code that no driver launches, such as the command line's.
    ///
    /// `s0` points to the descriptors, in the order of `needs`, with 16 for an array of open length. `s1` points to
    /// the push constants. `s2` to `s4` hold the workgroup count. The workgroup id is in `s5` to `s7` on gfx11, and
    /// in `ttmp9` and `ttmp7` on gfx12.
    pub fn standalone(chip: Chip, wave: WaveSize, needs: &Needs) -> Self {
        let mut next = 0u32;
        let buffers = needs.buffers.iter().map(|need| {
            let descriptor = Place::Sgpr(0).at(next);
            let count = need.array.map_or(1, |length| if length == 0 { 16 } else { length });
            next = next.saturating_add(count.saturating_mul(16));
            Buffer { set: need.set, binding: need.binding, descriptor, stride: 16 }
        });
        let workgroup_id = match chip {
            Chip::Gfx1100 => [5, 6, 7].map(Place::Sgpr),
            Chip::Gfx1201 => {
                [(9, 0, 32), (7, 0, 16), (7, 16, 16)].map(|(index, shift, width)| Place::Ttmp { index, shift, width })
            }
        };
        Self {
            chip,
            wave,
            buffers: buffers.collect(),
            push_constants: needs.push_constants.clone().step_by(4).map(|at| (at, Place::Sgpr(1).at(at))).collect(),
            workgroup_id: workgroup_id.map(Some),
            workgroup_count: [2, 3, 4].map(|index| Some(Place::Sgpr(index))),
            status_block: None,
        }
    }
}

/// Machine code and what it takes to run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shader {
    /// Starts at word 0 and runs at any address. Instructions, then `s_code_end` padding, then constant data.
    pub code: Vec<u32>,
    /// The bytes of instructions at the start of `code`.
    pub instruction_bytes: u32,
    /// One more than the highest VGPR in use, not rounded to a granule.
    pub vgprs: u32,
    /// One more than the highest SGPR in use, without VCC.
    pub sgprs: u32,
    /// Bytes of LDS for each workgroup.
    pub lds_bytes: u32,
    /// Bytes of scratch for each lane, a multiple of 4.
    pub scratch_bytes: u32,
    /// The `FLOAT_MODE` field of `COMPUTE_PGM_RSRC1`.
    pub float_mode: u8,
}
