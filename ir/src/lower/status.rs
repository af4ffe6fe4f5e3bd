//! Reaches the status block, and other memory, by device address. An address is a pair of words, low half first.

use crate::fault::FaultChannel;
use crate::{Builder, Decoration, Global, Meta, Module, Operand, Type, Value, spv};

#[derive(Clone, Copy)]
pub struct DeviceMemory {
    /// A constant. It may be a specialization constant that is still 0.
    pub status_block: Value,
    /// A pointer to a block that holds an array of words.
    pub words: Type,
}

impl DeviceMemory {
    /// Declares what device addresses need. `None` if there is no status block.
    pub fn new(module: &mut Module, channel: FaultChannel) -> Option<Self> {
        let globals = &mut module.globals;
        let halves = match channel {
            FaultChannel::None => return None,
            FaultChannel::Address(address) => [address as u32, (address >> 32) as u32].map(|half| globals.u32(half)),
            FaultChannel::SpecConstants => FaultChannel::SPEC_IDS.map(|id| {
                let meta = Meta::decorated([Decoration::new(spv::Decoration::SpecId, &[id])]);
                let constant =
                    Global { meta, ..Global::new(spv::Op::SpecConstant, Some(Type::U32), [Operand::Literal(0)]) };
                let existing = globals.iter().find(|(_, global)| **global == constant).map(|(id, _)| id);
                existing.unwrap_or_else(|| globals.add(constant)).into()
            }),
        };
        let pair = globals.vector_type(Type::U32, 2);
        let op =
            if globals.is_constant(halves[0]) { spv::Op::ConstantComposite } else { spv::Op::SpecConstantComposite };
        let status_block = globals.add_value(op, pair, halves.map(Operand::Value));

        let meta = Meta::decorated([Decoration::new(spv::Decoration::ArrayStride, &[4])]);
        let array =
            globals.add(Global { meta, ..Global::new(spv::Op::TypeRuntimeArray, None, [Operand::Type(Type::U32)]) });
        let layout =
            [Decoration::new(spv::Decoration::Block, &[]), Decoration::new(spv::Decoration::Offset, &[0]).on_member(0)];
        let block = globals.struct_type([Type(array)], Meta::decorated(layout));
        let words = globals.pointer_type(spv::StorageClass::PhysicalStorageBuffer, block);

        module.addressing = spv::AddressingModel::PhysicalStorageBuffer64;
        module.capabilities.insert(spv::Capability::PhysicalStorageBufferAddresses);
        module.require_extension("SPV_KHR_physical_storage_buffer", 0x0001_0500);
        Some(Self { status_block, words })
    }

    /// A pointer to the word at `index` from `address`.
    pub fn word(self, b: &mut Builder<'_>, address: Value, index: Value) -> Value {
        let (block, member) = (b.op(spv::Op::Bitcast, self.words, &[address]), b.u32(0));
        b.access(block, &[member, index])
    }

    /// A pointer to a word of the status block, by its byte offset.
    pub fn status(self, b: &mut Builder<'_>, offset: u32) -> Value {
        let index = b.u32(offset / 4);
        self.word(b, self.status_block, index)
    }

    /// Whether there is a status block, which specialization may decide.
    pub fn is_present(self, b: &mut Builder<'_>) -> Value {
        let [low, high] = [0, 1].map(|half| b.extract(self.status_block, half));
        let any = b.binary(spv::Op::BitwiseOr, low, high);
        b.compare_with(spv::Op::INotEqual, any, 0)
    }
}

/// The memory operands that an access to a word needs.
fn alignment(b: &Builder<'_>, pointer: Value) -> impl Iterator<Item = Operand> + use<> {
    let is_address = !b.globals.is_handle(b.type_of(pointer));
    [spv::MemoryAccess::ALIGNED.bits(), 4].into_iter().filter(move |_| is_address).map(Operand::Literal)
}

pub fn load_word(b: &mut Builder<'_>, pointer: Value) -> Value {
    b.inst(spv::Op::Load, Type::U32, std::iter::once(pointer.into()).chain(alignment(b, pointer)))
}

pub fn store_word(b: &mut Builder<'_>, pointer: Value, word: Value) {
    b.define(&[], spv::Op::Store, [pointer.into(), word.into()].into_iter().chain(alignment(b, pointer)));
}
