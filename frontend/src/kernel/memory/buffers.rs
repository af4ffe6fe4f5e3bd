//! Reaches global and constant memory through buffer device addresses.

use rustc_hash::FxHashMap;
use vkfp_ir::spv::{self, Op::*, Scope, StorageClass};
use vkfp_ir::{Decoration, Meta, Type};

use super::super::Target;
use super::super::expr::Expr;
use super::super::flat::Access;
use super::words::{self, Action, Spot};

pub struct Buffers {
    /// Whether there are loads and stores of 1, 2, 4 and 8 bytes.
    native: [bool; 4],
    /// Invocations pass data through buffers, so caches must not hide it.
    coherent: bool,
    /// For each type, a pointer to a block that holds one.
    blocks: FxHashMap<Type, Type>,
}

impl Buffers {
    pub fn new(target: &Target, coherent: bool) -> Self {
        Self { native: [target.int8, target.int16, true, target.int64], coherent, blocks: FxHashMap::default() }
    }

    pub fn perform<'e>(&mut self, action: Action<'_, 'e>, access: Access, address: Expr<'e>) -> Vec<Expr<'e>> {
        let code = address.code;
        let is_vector = |ty| code.globals(|globals| globals.scalar_type(ty) != ty);
        let aligned = Spot::options(false, Some(access.align));
        match action {
            Action::Load(ty) if is_vector(ty) => {
                return vec![code.inst(Load, ty, &[self.pointer(address, ty)], &aligned)];
            }
            Action::Store(value) if is_vector(value.ty()) => {
                code.effect(Store, &[self.pointer(address, value.ty()), value], &aligned);
                return Vec::new();
            }
            _ => {}
        }
        let widest = if self.native[3] || matches!(action, Action::Atomic(..)) { 8 } else { 4 };
        words::perform(code, action, access, widest, |offset, piece| {
            let address = if offset == 0 { address } else { address + u64::from(offset) };
            let (address, shift, size, align) = if piece.size == 8 || self.native[piece.size.ilog2() as usize] {
                (address, None, piece.size, piece.align)
            } else {
                (address & !3, Some((address.halves()[0] & 3) << 3), 4, 4)
            };
            let options = Spot::options(access.volatile, Some(align));
            Spot { pointer: self.pointer(address, code.int_type(8 * size)), shift, scope: Scope::Device, options }
        })
    }

    fn pointer<'e>(&mut self, address: Expr<'e>, member: Type) -> Expr<'e> {
        let code = address.code;
        let block = *self.blocks.entry(member).or_insert_with(|| {
            let mut decorations = vec![Decoration::new(spv::Decoration::Block, &[])];
            decorations.push(Decoration::new(spv::Decoration::Offset, &[0]).on_member(0));
            decorations.extend(self.coherent.then(|| Decoration::new(spv::Decoration::Coherent, &[]).on_member(0)));
            code.globals(|globals| {
                let block = globals.struct_type([member], Meta::decorated(decorations));
                globals.pointer_type(StorageClass::PhysicalStorageBuffer, block)
            })
        });
        address.convert(ConvertUToPtr, block).index(&[code.u32(0)])
    }
}
