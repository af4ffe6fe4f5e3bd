//! The stored format: a marker is a call through the constant `0xF9F9_VVKK`, for version `VV` and kind `KK`.
//!
//! docs/shaders.md specifies it.

use vkfp_ir::limits::RESERVED_POINTERS;
use vkfp_ir::{Error, Globals, Inst, Result, spv};

pub const VERSION: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    Name,
    Forward,
    Define,
    Value,
    Export,
    Import,
    Cast,
    Call,
    CallUniform,
    Depth,
    Bytes,
    Choose,
    ExportAddress,
    ImportAddress,
}

impl Marker {
    /// By kind, each with the number of its operands.
    const KINDS: [(Self, usize); 14] = [
        (Self::Name, 0),
        (Self::Forward, 0),
        (Self::Define, 0),
        (Self::Value, 1),
        (Self::Export, 1),
        (Self::Import, 1),
        (Self::Cast, 0),
        (Self::Call, 0),
        (Self::CallUniform, 0),
        (Self::Depth, 1),
        (Self::Bytes, 1),
        (Self::Choose, 2),
        (Self::ExportAddress, 2),
        (Self::ImportAddress, 1),
    ];

    /// `None` for every other instruction, a call through an ordinary constant included.
    pub fn of(globals: &Globals, inst: &Inst) -> Result<Option<Self>> {
        if !inst.is(spv::Op::FunctionPointerCallINTEL) {
            return Ok(None);
        }
        let callee = inst.value(0).and_then(|callee| u32::try_from(globals.bits(callee)?).ok());
        let Some(callee) = callee.filter(|callee| RESERVED_POINTERS.contains(callee)) else { return Ok(None) };
        let [kind, version, ..] = callee.to_le_bytes();
        let cause = match Self::KINDS.get(usize::from(kind)) {
            _ if version != VERSION => format!(
                "the module has markers of version {version}, and this vkfp reads version {VERSION}: \
                 compile it with the headers that came with this vkfp"
            ),
            Some(&(marker, operands)) if inst.values().count() == 1 + operands => return Ok(Some(marker)),
            Some(&(marker, operands)) => format!("a {marker:?} marker takes {operands} operands"),
            None => format!("marker {callee:#x} is unknown"),
        };
        Err(Error::invalid(cause).at(globals.place(inst.location)))
    }

    /// Whether it says what the function around it is, and so must stay in that function.
    pub fn marks_helper(self) -> bool {
        !matches!(self, Self::Depth | Self::Bytes | Self::Choose | Self::ExportAddress | Self::ImportAddress)
    }
}
