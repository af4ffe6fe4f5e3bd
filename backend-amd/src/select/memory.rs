//! Loads and stores.

use vkfp_ir::{Error, Inst, Result, Type, spv};

use super::pointers::{Base, Pointer};
use super::values::{Scalar, Scalars};
use super::{Selector, malformed};
use crate::emit::{Int, Truth, Word, Words, ZERO, constant, pair_of};
use crate::isa::{Access, Relation, Space};
use crate::layout::Leaf;
use crate::mir::{self, Arg, Coherence, Op};
use crate::registers::{Bank, DATA};

/// The operands of a vector memory instruction.
pub struct Address {
    pub space: Space,
    lanes: Arg,
    base: Arg,
    offset: u32,
    coherence: Coherence,
    /// The lanes that are within their buffer, where no descriptor checks that.
    guard: Option<Truth>,
}

/// Cuts scalars into accesses, each an offset and a size: runs of whole words, and single narrow scalars.
fn accesses(leaves: &[(u32, Leaf)], longest: impl Fn(Leaf) -> u32) -> Vec<(u32, u32)> {
    let mut accesses: Vec<(u32, u32)> = Vec::new();
    for &(offset, leaf) in leaves {
        match accesses.last_mut() {
            Some((start, size))
                if leaf.bytes() >= 4
                    && *size >= 4
                    && start.wrapping_add(*size) == offset
                    && *size + leaf.bytes() <= longest(leaf) =>
            {
                *size += leaf.bytes();
            }
            _ => accesses.push((offset, leaf.bytes())),
        }
    }
    accesses
}

/// LDS wants its accesses aligned to their size.
fn longest_access(pointer: &Pointer) -> impl Fn(Leaf) -> u32 {
    let is_lds = matches!(pointer.base, Base::Lds);
    move |_| if is_lds { 4 } else { 16 }
}

impl Selector<'_> {
    pub(super) fn memory(&mut self, op: spv::Op, inst: &Inst) -> Result<()> {
        let pointee = |this: &Self, n| {
            this.types.0.pointee(this.type_of(Self::value_operand(inst, n)?)).ok_or_else(|| malformed(inst))
        };
        let (pointer, ty) = (self.pointer(Self::value_operand(inst, 0)?)?, pointee(self, 0)?);
        match op {
            spv::Op::Load => {
                let volatile = inst.literal(1).is_some_and(|access| access & spv::MemoryAccess::VOLATILE.bits() != 0);
                let alignment = inst
                    .literal(2)
                    .filter(|_| inst.literal(1).is_some_and(|access| access & spv::MemoryAccess::ALIGNED.bits() != 0));
                let is_fresh =
                    !self.may_have_written && !self.plan.coherent && alignment.is_none_or(|bytes| bytes >= 4);
                let scalars = self.load(
                    &Pointer { read_only: (pointer.read_only || is_fresh) && !volatile, ..pointer },
                    ty,
                    volatile,
                )?;
                self.give(inst, scalars)
            }
            spv::Op::Store => {
                let scalars = self.operand(inst, 1)?;
                self.store(&pointer, ty, &scalars)
            }
            spv::Op::CopyMemory => {
                let source = self.pointer(Self::value_operand(inst, 1)?)?;
                let scalars = self.load(&source, pointee(self, 1)?, false)?;
                self.store(&pointer, ty, &scalars)
            }
            _ => {
                let (Base::Buffer(descriptor), Some(member)) = (pointer.base, inst.literal(1)) else {
                    return Err(malformed(inst));
                };
                let members = self.types.members(ty, pointer.placement)?.0;
                let &(start, placement) = members.get(member as usize).ok_or_else(|| malformed(inst))?;
                let (e, stride) = (self.e, self.types.stride(self.types.part(ty, member)?, placement)?);
                let bytes =
                    e.int(Int::Sub, e.int(Int::MaxUnsigned, self.descriptor_words(descriptor)?[2], start), start);
                self.give(inst, [e.divide(bytes.widen(), constant(stride.into()), 32, false)[0]])
            }
        }
    }

    /// Whether the instruction may change a buffer, or show this wave what others have changed.
    pub(super) fn may_write_buffers(&self, inst: &Inst) -> bool {
        use spv::StorageClass::{Function, Private, Workgroup};
        let class = inst.value(0).and_then(|pointer| self.types.0.storage_class(self.type_of(pointer)));
        let is_own = inst.is(spv::Op::Store) && matches!(class, Some(Function | Private | Workgroup));
        !is_own
            && !inst.is_lifetime_marker()
            && vkfp_ir::ops::effects(self.types.0, inst).contains(vkfp_ir::ops::Effects::WRITES)
    }

    pub(super) fn load(&mut self, pointer: &Pointer, ty: Type, volatile: bool) -> Result<Scalars> {
        let leaves = self.types.placed_leaves(ty, pointer.placement)?;
        let mut words = Vec::new();
        for (offset, size) in accesses(&leaves, longest_access(pointer)) {
            words.extend(self.load_words(pointer, offset, size, volatile)?);
        }
        let mut rest = &words[..];
        let scalars = leaves.into_iter().map(|(_, leaf)| {
            let pair = pair_of(&rest[..leaf.words()]);
            rest = &rest[leaf.words()..];
            if leaf.is_bool() { self.e.nonzero(pair[0]).into() } else { Scalar::from(pair) }
        });
        Ok(scalars.collect())
    }

    pub(super) fn load_words(&mut self, pointer: &Pointer, offset: u32, size: u32, volatile: bool) -> Result<Words> {
        let (e, count) = (self.e, size.div_ceil(4) as usize);
        let (dynamic, mut at) = (self.clamp_to_data(pointer), pointer.offset.wrapping_add(offset));
        let scalar_base: Option<(Space, Words)> = match pointer.base {
            Base::PushConstants | Base::Inputs => {
                return (at..)
                    .step_by(4)
                    .take(count)
                    .map(|at| self.input_word(pointer, e.add(pointer.dynamic, at), size.min(4)))
                    .collect();
            }
            _ if !pointer.read_only || !pointer.dynamic.is_scalar() || size < 4 => None,
            Base::Data => Some((Space::Constant, Self::in_window(Word::Fixed(DATA))[..].into())),
            Base::Buffer(descriptor) => Some((Space::ConstantBuffer, self.descriptor_words(descriptor)?)),
            Base::Global(address) => {
                let (base, rest, offset) = e.split_address(address, at, Space::Global.max_offset());
                // A scalar load drops the low bits of each part of its address, and only the sum is known aligned.
                let is_split = rest == ZERO && offset % 4 == 0;
                at = if is_split { offset } else { at };
                (at % 4 == 0).then(|| (Space::Constant, if is_split { base } else { address }[..].into()))
            }
            _ => None,
        };
        if let Some((space, base)) = scalar_base.filter(|(_, base)| base.iter().all(|word| word.is_scalar())) {
            let parts: &[(u32, usize)] = if count == 3 { &[(0, 2), (8, 1)] } else { &[(0, count)] };
            return Ok(parts
                .iter()
                .flat_map(|&(skip, count)| self.load_constant(space, &base, dynamic, at.wrapping_add(skip), count))
                .collect());
        }
        let address = self.address(pointer, offset, size, volatile)?;
        Ok(self.access(address, Access::Load(size as u8), &[], count))
    }

    pub(super) fn load_data_word(&self, dynamic: Word, offset: u32) -> Word {
        let base = Self::in_window(Word::Fixed(DATA));
        if dynamic.is_scalar() {
            return self.load_constant(Space::Constant, &base, dynamic, offset, 1)[0];
        }
        self.access(
            self.plain_address(Space::Global, self.e.tuple(Bank::Scalar, &base), dynamic, offset),
            Access::Load(4),
            &[],
            1,
        )[0]
    }

    /// An index past the end of a constant table must not leave the data.
    fn clamp_to_data(&self, pointer: &Pointer) -> Word {
        let room = (self.pool.data.bytes.len() as u32).saturating_sub(pointer.offset.saturating_add(1)) & !3;
        let is_open = matches!(pointer.base, Base::Data) && pointer.dynamic != ZERO;
        if is_open { self.e.int(Int::MinUnsigned, pointer.dynamic, room + 3) } else { pointer.dynamic }
    }

    fn input_word(&mut self, pointer: &Pointer, at: Word, size: u32) -> Result<Word> {
        let e = self.e;
        match (pointer.base, at) {
            (Base::Inputs, _) => {
                let words = self.plan.statics.built_ins.iter().flat_map(|&built_in| (0..4).map(move |n| (built_in, n)));
                words.zip((0..).step_by(4)).try_fold(ZERO, |found, ((built_in, n), address)| {
                    match e.equal(at, address) {
                        Truth::Const(false) => Ok(found),
                        matches => Ok(e.select(matches, self.built_in(built_in, n)?, found)),
                    }
                })
            }
            _ if size == 4 => self.push_constant(at),
            _ => {
                let word = self.push_constant(e.int(Int::And, at, !3))?;
                Ok(e.extract_bits(word.widen(), 32, e.mul(e.int(Int::And, at, 3), 8), (8 * size).into(), false)[0])
            }
        }
    }

    pub(super) fn store(&mut self, pointer: &Pointer, ty: Type, scalars: &[Scalar]) -> Result<()> {
        let leaves = self.types.placed_leaves(ty, pointer.placement)?;
        if leaves.len() != scalars.len() {
            return Err(Error::invalid("a stored value does not fit its pointer"));
        }
        let words = scalars
            .iter()
            .zip(&leaves)
            .flat_map(|(scalar, (_, leaf))| scalar.number(self.e).into_iter().take(leaf.words()));
        let mut words = words.collect::<Vec<_>>().into_iter();
        for (offset, size) in accesses(&leaves, longest_access(pointer)) {
            let data: Words = words.by_ref().take(size.div_ceil(4) as usize).collect();
            let address = self.address(pointer, offset, size, false)?;
            self.access(address, Access::Store(size as u8), &data, 0);
        }
        Ok(())
    }

    /// Moves what does not fit an instruction's offset into its register.
    pub(super) fn fit_offset(&self, space: Space, dynamic: Word, offset: u32) -> (Word, u32) {
        let kept = if offset < 1 << 31 { offset & space.max_offset() } else { 0 };
        (self.e.add(dynamic, offset - kept), kept)
    }

    fn plain_address(&self, space: Space, base: Arg, dynamic: Word, offset: u32) -> Address {
        let (dynamic, offset) = self.fit_offset(space, dynamic, offset);
        let (lanes, base) = match space {
            Space::Scratch | Space::Buffer if dynamic == ZERO => (Arg::OFF, base),
            Space::Scratch if dynamic.is_scalar() => (Arg::OFF, self.e.tuple(Bank::Scalar, &[dynamic])),
            _ => (self.e.tuple(Bank::Vector, &[dynamic]), base),
        };
        Address { space, lanes, base, offset, coherence: Coherence::Wave, guard: None }
    }

    pub(super) fn address(&mut self, pointer: &Pointer, offset: u32, size: u32, volatile: bool) -> Result<Address> {
        let (e, offset) = (self.e, pointer.offset.wrapping_add(offset));
        let global = |this: &Self, address: [Word; 2], dynamic: Word, offset: u32| {
            if address.iter().all(|word| word.is_scalar()) {
                return this.plain_address(Space::Global, e.tuple(Bank::Scalar, &address), dynamic, offset);
            }
            let (dynamic, offset) = this.fit_offset(Space::Global, dynamic, offset);
            let lanes = e.tuple(Bank::Vector, &e.long(Int::Add, address, dynamic.widen()));
            Address { space: Space::Global, lanes, base: Arg::OFF, offset, coherence: Coherence::Wave, guard: None }
        };
        let address = match pointer.base {
            Base::Scratch => return Ok(self.plain_address(Space::Scratch, Arg::OFF, pointer.dynamic, offset)),
            Base::Lds => return Ok(self.plain_address(Space::Lds, Arg::OFF, pointer.dynamic, offset)),
            Base::Data => global(self, Self::in_window(Word::Fixed(DATA)), self.clamp_to_data(pointer), offset),
            Base::Global(address) => {
                let (base, dynamic, offset) = e.split_address(address, offset, Space::Global.max_offset());
                global(self, base, dynamic, offset)
            }
            Base::Buffer(descriptor) => match self.descriptor_words(descriptor)? {
                words if words[0].is_scalar() => {
                    self.plain_address(Space::Buffer, e.tuple(Bank::Scalar, &words), pointer.dynamic, offset)
                }
                words => {
                    let start = e.add(pointer.dynamic, offset);
                    let room = e.int(Int::Sub, e.int(Int::MaxUnsigned, words[2], start), start);
                    let base = [words[0], e.field(words[1], 0, 16, true)];
                    Address { guard: Some(e.compare(Relation::GE, room, size)), ..global(self, base, start, 0) }
                }
            },
            _ => return Err(Error::invalid("this memory cannot be written")),
        };
        let coherent = volatile || (self.plan.coherent && !pointer.read_only);
        Ok(Address { coherence: if coherent { Coherence::Device } else { Coherence::Wave }, ..address })
    }

    /// For a compare-and-swap, `data` has the new value and then the expected one.
    pub(super) fn access(&self, address: Address, access: Access, data: &[Word], results: usize) -> Words {
        let e = self.e;
        let splits =
            address.space == Space::Lds && matches!(access, Access::Atomic(crate::isa::Atomic::CompareSwap, _));
        let (data, expected) = data.split_at(data.len() >> usize::from(splits));
        let data = match data {
            [] => Arg::OFF,
            // The result replaces the data in its registers.
            _ if address.space == Space::Buffer && results > 0 => {
                let copy = |&word: &Word| {
                    e.define(mir::Inst::new(crate::isa::Opcode::v_mov_b32, [], [word.into()]), Bank::Vector, 1)[0]
                };
                e.tuple(Bank::Vector, &data.iter().map(copy).collect::<Words>())
            }
            _ => e.tuple(Bank::Vector, data),
        };
        let fourth = splits
            .then(|| e.tuple(Bank::Vector, expected))
            .or(address.guard.map(|guard| e.mask_operand(e.ballot(guard))));
        let inst = mir::Inst::new(
            Op::Memory(address.space, access),
            [],
            [address.lanes, data, address.base].into_iter().chain(fourth),
        );
        let inst = mir::Inst { offset: address.offset, coherence: address.coherence, ..inst };
        if results == 0 {
            e.push(inst);
            return Words::new();
        }
        let words = e.define(inst, Bank::Vector, results);
        words.into_iter().map(|word| e.select(address.guard.unwrap_or(Truth::Const(true)), word, ZERO)).collect()
    }

    /// Reads the arguments or results that have no register.
    pub(super) fn load_scratch_words(&self, count: usize) -> Vec<Word> {
        let load = |first: usize| {
            let (address, words) =
                (self.plain_address(Space::Scratch, Arg::OFF, ZERO, 4 * first as u32), (count - first).min(4));
            self.access(address, Access::Load(4 * words as u8), &[], words)
        };
        (0..count).step_by(4).flat_map(load).collect()
    }

    pub(super) fn store_scratch_words(&self, words: &[Word]) {
        for (offset, data) in (0..).step_by(16).zip(words.chunks(4)) {
            self.access(
                self.plain_address(Space::Scratch, Arg::OFF, ZERO, offset),
                Access::Store(4 * data.len() as u8),
                data,
                0,
            );
        }
    }
}
