//! Memory instructions, whose opcodes follow from their address space and access.

use crate::abi::Chip;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Scalar loads from an address.
    Constant,
    /// Scalar loads through a descriptor.
    ConstantBuffer,
    Buffer,
    Global,
    Scratch,
    Lds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Swap,
    CompareSwap,
    Add,
    Sub,
    MinSigned,
    MinUnsigned,
    MaxSigned,
    MaxUnsigned,
    And,
    Or,
    Xor,
    AddFloat,
    MinFloat,
    MaxFloat,
}

/// Each holds its size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Load(u8),
    Store(u8),
    Atomic(Atomic, u8),
    /// `ds_bpermute_b32`, which reads other lanes and no memory.
    Permute,
}

impl Space {
    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Constant | Self::ConstantBuffer)
    }

    /// The greatest offset that the instruction can hold on both chips.
    pub fn max_offset(self) -> u32 {
        match self {
            Self::Constant | Self::ConstantBuffer => (1 << 20) - 1,
            Self::Lds => (1 << 16) - 1,
            Self::Buffer | Self::Global | Self::Scratch => 4095,
        }
    }
}

impl Atomic {
    /// The name without its width, the number of the 32-bit form, and the number of its LDS form without a result.
    fn row(self) -> (&'static str, u32, u32) {
        match self {
            Self::Swap => ("swap_b", 51, 13),
            Self::CompareSwap => ("cmpswap_b", 52, 16),
            Self::Add => ("add_u", 53, 0),
            Self::Sub => ("sub_u", 54, 1),
            Self::MinSigned => ("min_i", 56, 5),
            Self::MinUnsigned => ("min_u", 57, 7),
            Self::MaxSigned => ("max_i", 58, 6),
            Self::MaxUnsigned => ("max_u", 59, 8),
            Self::And => ("and_b", 60, 9),
            Self::Or => ("or_b", 61, 10),
            Self::Xor => ("xor_b", 62, 11),
            Self::AddFloat => ("add_f", 86, 21),
            Self::MinFloat => ("min_f", 81, 18),
            Self::MaxFloat => ("max_f", 82, 19),
        }
    }
}

impl Access {
    pub fn number(self, chip: Chip, space: Space, returns: bool) -> u32 {
        let class = |bytes: u8| if bytes < 4 { usize::from(bytes) - 1 } else { usize::from(bytes) / 4 + 1 };
        match (space, self) {
            (_, Self::Permute) => 179,
            (Space::Constant, Self::Load(bytes)) => bytes.ilog2() - 2,
            (Space::ConstantBuffer, Self::Load(bytes)) => (8 << chip as u32) + bytes.ilog2() - 2,
            (Space::Lds, Self::Load(bytes)) => [58, 60, 54, 118, 254, 255][class(bytes)],
            (Space::Lds, Self::Store(bytes)) => [30, 31, 13, 77, 222, 223][class(bytes)],
            (Space::Lds, Self::Atomic(Atomic::AddFloat, _)) if returns => 121,
            (Space::Lds, Self::Atomic(atomic, bytes)) => {
                atomic.row().2 + 32 * u32::from(returns) + 64 * u32::from(bytes == 8)
            }
            (_, Self::Load(bytes)) => [16, 18, 20, 21, 22, 23][class(bytes)],
            (_, Self::Store(bytes)) => 24 + class(bytes) as u32,
            (_, Self::Atomic(atomic, 8)) => atomic.row().1 + if atomic.row().1 < 56 { 14 } else { 13 },
            (_, Self::Atomic(atomic, _)) => atomic.row().1,
        }
    }

    pub fn name(self, space: Space, returns: bool) -> String {
        let prefix = ["s", "s_buffer", "buffer", "global", "scratch", "ds"][space as usize];
        let bits = |bytes: u8| 8 * u32::from(bytes);
        match self {
            Self::Permute => "ds_bpermute_b32".to_owned(),
            Self::Load(bytes) => format!("{prefix}_load_{}{}", if bytes < 4 { 'u' } else { 'b' }, bits(bytes)),
            Self::Store(bytes) => format!("{prefix}_store_b{}", bits(bytes)),
            Self::Atomic(atomic, bytes) if space == Space::Lds => {
                let name = atomic.row().0.replace("cmpswap", "cmpstore").replace("swap", "storexchg");
                format!("ds_{}{}", if returns { name.replace('_', "_rtn_") } else { name }, bits(bytes))
            }
            Self::Atomic(atomic, bytes) => format!("{prefix}_atomic_{}{}", atomic.row().0, bits(bytes)),
        }
    }
}
