//! Pointers and access chains.
//!
//! As a number, a pointer to a buffer is its offset and the address of its descriptor. Others are their address.

use vkfp_ir::spv::{Decoration, StorageClass};
use vkfp_ir::{Error, GlobalId, Inst, Result, TypeKind, Value, spv};

use super::values::{Held, Scalars};
use super::{Selector, malformed, uncovered};
use crate::abi::Place;
use crate::emit::{Int, Pair, Word, Words, ZERO, constant, constant_of};
use crate::isa::Space;
use crate::layout::Placement;
use crate::mir::{self, Op};
use crate::registers::Bank;
use crate::variables::Variable;

#[derive(Clone, Copy, Debug)]
pub enum Descriptor {
    /// By its index in the interface, and the bytes from the first of an array.
    Bound(usize, Word),
    Address(Word),
}

#[derive(Clone, Copy, Debug)]
pub enum Base {
    Scratch,
    Lds,
    /// The constant data.
    Data,
    PushConstants,
    /// Each built-in has 16 bytes, at its index among those that the program reads.
    Inputs,
    /// An array of buffers, by its index in the interface.
    Buffers(usize),
    Buffer(Descriptor),
    Global(Pair),
}

#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    pub base: Base,
    /// The bytes from the base are the sum of these two. `Global` has no dynamic part.
    pub dynamic: Word,
    pub offset: u32,
    pub placement: Placement,
    /// Nothing writes the memory while the shader runs.
    pub read_only: bool,
}

impl Pointer {
    pub fn new(base: Base, dynamic: Word, placement: Placement) -> Self {
        let (dynamic, offset) = if let Word::Const(offset) = dynamic { (ZERO, offset) } else { (dynamic, 0) };
        Self { base, dynamic, offset, placement, read_only: matches!(base, Base::Data) }
    }
}

impl Selector<'_> {
    pub(super) fn global_pointer(&mut self, id: GlobalId) -> Result<Pointer> {
        let variable = Variable::of(self.types.0, id)?;
        let at = |base, offset: u32| Pointer::new(base, offset.into(), Placement::of(variable.class));
        let address = self.plan.statics.addresses.get(&id).copied();
        Ok(match (variable.class, address, variable.built_in()) {
            (StorageClass::Workgroup, Some(address), _) => at(Base::Lds, address),
            (StorageClass::Private, Some(address), _) => at(Base::Scratch, address),
            (StorageClass::Private, ..) => at(Base::Data, self.place_in_data(variable)?),
            (StorageClass::PushConstant, ..) => at(Base::PushConstants, 0),
            (StorageClass::Input, Some(address), Some(_)) => at(Base::Inputs, address),
            (StorageClass::Uniform | StorageClass::StorageBuffer, ..) => {
                let (need, block) = variable.buffer(self.types.0);
                let index = self.descriptor_place(need.set, need.binding)?;
                let base = if need.array.is_some() {
                    Base::Buffers(index)
                } else {
                    Base::Buffer(Descriptor::Bound(index, ZERO))
                };
                let members = 0..self.types.0.part_count(block).unwrap_or(0);
                let on_member = |n, kind| self.types.0[block].meta.find(Some(n), kind).is_some();
                let says = |kind| variable.global.meta.has(kind) || members.clone().any(|n| on_member(n, kind));
                let unwritten = variable.global.meta.has(Decoration::NonWritable)
                    || members.clone().all(|n| on_member(n, Decoration::NonWritable));
                let shared = [Decoration::Coherent, Decoration::Volatile, Decoration::Aliased].into_iter().any(says);
                Pointer { read_only: need.uniform || (unwritten && !shared), ..at(base, 0) }
            }
            (class, ..) => return Err(uncovered(format_args!("{class:?} variables"))),
        })
    }

    fn place_in_data(&mut self, variable: Variable<'_>) -> Result<u32> {
        if let Some(&start) = self.pool.data.variables.get(&variable.id) {
            return Ok(start);
        }
        let mut scalars = Scalars::new();
        variable.global.operands[1].value().map(|initial| self.constant(initial, &mut scalars)).transpose()?;
        let start = self.pool.data.reserve(self.types.extent(variable.pointee, Placement::default())?.0);
        for ((offset, leaf), scalar) in
            self.types.placed_leaves(variable.pointee, Placement::default())?.into_iter().zip(scalars)
        {
            let (bytes, size) = (constant_of(scalar.number(self.e)).unwrap_or(0).to_le_bytes(), leaf.bytes() as usize);
            self.pool.data.bytes[(start + offset) as usize..][..size].copy_from_slice(&bytes[..size]);
        }
        self.pool.data.variables.insert(variable.id, start);
        Ok(start)
    }

    pub(super) fn pointer(&mut self, value: Value) -> Result<Pointer> {
        let class = self
            .types
            .0
            .storage_class(self.type_of(value))
            .ok_or_else(|| Error::invalid("a value is used as a pointer"))?;
        let at = |base, dynamic| Pointer::new(base, dynamic, Placement::of(class));
        let bits = match self.held(value)? {
            Held::Pointer(pointer) => return Ok(pointer),

            Held::InFrame(offset) => {
                let frame = self.e.compute(mir::Inst::plain(Op::FrameAddress, 0), Bank::Scalar, 1)[0];
                return Ok(Pointer { offset, ..at(Base::Scratch, frame) });
            }
            Held::Scalars(scalars) => scalars[0].number(self.e),
        };
        Ok(match class {
            StorageClass::Function | StorageClass::Private => at(Base::Scratch, bits[0]),
            StorageClass::Workgroup => at(Base::Lds, bits[0]),
            StorageClass::PushConstant => at(Base::PushConstants, bits[0]),
            StorageClass::Input => at(Base::Inputs, bits[0]),
            StorageClass::Uniform | StorageClass::StorageBuffer => {
                at(Base::Buffer(Descriptor::Address(bits[1])), bits[0])
            }
            StorageClass::PhysicalStorageBuffer => at(Base::Global(bits), ZERO),
            class => return Err(uncovered(format_args!("way to pass on a pointer to {class:?} memory"))),
        })
    }

    pub(super) fn pointer_bits(&mut self, pointer: &Pointer) -> Result<Pair> {
        let offset = self.e.add(pointer.dynamic, pointer.offset);
        match pointer.base {
            _ if pointer.placement.matrix.is_some() => {
                Err(uncovered(format_args!("way to pass on a pointer to a matrix in a block")))
            }
            Base::Scratch | Base::Lds | Base::PushConstants | Base::Inputs => Ok(offset.widen()),
            Base::Buffer(descriptor) => Ok([offset, self.descriptor_address(descriptor)?]),
            Base::Global(address) => Ok(self.e.long(Int::Add, address, offset.widen())),
            _ => Err(uncovered(format_args!("way to pass on a pointer to an array of buffers"))),
        }
    }

    fn descriptor_address(&mut self, descriptor: Descriptor) -> Result<Word> {
        match descriptor {
            Descriptor::Address(address) => Ok(address),
            Descriptor::Bound(index, element) => match &self.plan.interface.buffers[index].descriptor {
                Place::Memory { pointer, offset } => {
                    Ok(self.e.add(self.e.add(self.read_place(pointer, 1)[0], *offset), element))
                }
                _ => Err(Error::unsupported("a descriptor is not in memory")),
            },
        }
    }

    /// In SGPRs, unless it differs between lanes.
    pub(super) fn descriptor_words(&mut self, descriptor: Descriptor) -> Result<Words> {
        if let Descriptor::Bound(index, Word::Const(element)) = descriptor
            && let Place::Memory { pointer, offset } = &self.plan.interface.buffers[index].descriptor
        {
            return Ok(self.read_place(&Place::clone(pointer).at(offset.wrapping_add(element)), 4));
        }
        let address = Self::in_window(self.descriptor_address(descriptor)?);
        Ok(match address[0].is_scalar() {
            true => self.load_constant(Space::Constant, &address, ZERO, 0, 4),
            false => self.load_words(&Pointer::new(Base::Global(address), ZERO, Placement::default()), 0, 16, false)?,
        })
    }

    pub(super) fn access_chain(&mut self, inst: &Inst) -> Result<()> {
        let (globals, base) = (self.types.0, Self::value_operand(inst, 0)?);
        let mut pointer = self.pointer(base)?;
        let mut ty = globals.pointee(self.type_of(base)).ok_or_else(|| malformed(inst))?;
        let steps_over_base = inst.is(spv::Op::PtrAccessChain) || inst.is(spv::Op::InBoundsPtrAccessChain);
        for n in 1..inst.operands.len() {
            if n == 1 && steps_over_base {
                let (size, alignment) = self.types.extent(ty, pointer.placement)?;
                let stated = globals[self.type_of(base)]
                    .meta
                    .literal(Decoration::ArrayStride)
                    .filter(|_| pointer.placement.explicit);
                self.step(&mut pointer, inst, n, stated.unwrap_or(size.next_multiple_of(alignment)))?;
                // The step may be backwards, and an instruction's own offset is added without wrapping.
                let total = self.e.add(pointer.dynamic, pointer.offset);
                if !matches!(pointer.base, Base::Global(_)) {
                    pointer = Pointer {
                        read_only: pointer.read_only,
                        ..Pointer::new(pointer.base, total, pointer.placement)
                    };
                }
            } else if globals.kind(ty) == TypeKind::Struct {
                let member = self.fixed(inst, n)?;
                let members = self.types.members(ty, pointer.placement)?.0;
                let &(offset, placement) = members.get(member as usize).ok_or_else(|| malformed(inst))?;
                (pointer.offset, pointer.placement) = (pointer.offset.wrapping_add(offset), placement);
                ty = self.types.part(ty, member)?;
            } else if let Base::Buffers(buffer) = pointer.base {
                let mut index = self.number(inst, n)?[0];
                if !self.is_divergent(Self::value_operand(inst, n)?) {
                    index = self.e.uniform(index);
                }
                let element = self.e.mul(index, self.plan.interface.buffers[buffer].stride);
                (pointer.base, ty) = (Base::Buffer(Descriptor::Bound(buffer, element)), self.types.part(ty, 0)?);
            } else {
                let stride = self.types.stride(ty, pointer.placement)?;
                self.step(&mut pointer, inst, n, stride)?;
                ty = self.types.part(ty, 0)?;
            }
        }
        if !matches!(
            globals.kind(ty),
            TypeKind::Matrix { .. } | TypeKind::Vector { .. } | TypeKind::Array { .. } | TypeKind::RuntimeArray { .. }
        ) {
            pointer.placement.matrix = None;
        }
        self.hold(inst.result().ok_or_else(|| malformed(inst))?, Held::Pointer(pointer));
        Ok(())
    }

    /// Adds operand `n`, a signed index, times a stride.
    fn step(&mut self, pointer: &mut Pointer, inst: &Inst, n: usize, stride: u32) -> Result<()> {
        let (e, bits) = (self.e, self.bits_of(inst, n)?);
        let index = self.number(inst, n)?;
        if let Base::Global(address) = &mut pointer.base {
            let bytes = match bits {
                64 => e.long(Int::Mul, index, constant(stride.into())),
                _ => e.widening_mul(e.signed_word(index, bits), stride.into(), true),
            };
            match constant_of(bytes).and_then(|bytes| u32::try_from(bytes.checked_add(pointer.offset.into())?).ok()) {
                Some(offset @ ..0x4000_0000) => pointer.offset = offset,
                _ => *address = e.long(Int::Add, *address, bytes),
            }
        } else {
            match e.mul(e.signed_word(index, bits), stride) {
                Word::Const(bytes) => pointer.offset = pointer.offset.wrapping_add(bytes),
                bytes => pointer.dynamic = e.add(pointer.dynamic, bytes),
            }
        }
        Ok(())
    }
}
