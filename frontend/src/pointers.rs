//! Turns both spellings of a function pointer into integers, and holds typed pointers to their rules.

use vkfp_ir::{CallFlags, Error, Op, Result, TargetSet, Type, Value, spv};

use crate::reader::Reader;
use crate::words::RawInst;

impl Reader<'_> {
    /// The id of the function type that a type points to.
    pub fn pointed_signature(&self, type_id: u32) -> Option<u32> {
        let pointer = self.defining(type_id).filter(|inst| inst.is(spv::Op::TypePointer))?;
        let &pointee = pointer.words.get(2)?;
        self.defining(pointee)?.is(spv::Op::TypeFunction).then_some(pointee)
    }

    /// What a typed function pointer becomes: an integer as wide as the module's other pointers.
    pub fn pointer_integer(&mut self) -> Type {
        let wide = self.module.addressing == spv::AddressingModel::Physical64;
        self.module.globals.int_type(if wide { 64 } else { 32 }, false)
    }

    pub fn function_address(&mut self, inst: RawInst<'_>) -> Result<Value> {
        let (type_id, target) = (inst.word(0)?, inst.word(2)?);
        let (ty, function) = (self.ty(type_id)?, self.function_id(target)?);
        let signature = self.ty(self.defining(target).map_or(Ok(0), |header| header.word(3))?)?;
        match self.pointed_signature(type_id) {
            Some(pointee) if !self.is_kernel && self.ty(pointee)? != signature => {
                return Err(Error::invalid("the function's signature is not that of the pointer type"));
            }
            None if !self.is_kernel && ty != Type::U32 => {
                return Err(Error::invalid("an address is a function pointer or a 32-bit unsigned integer"));
            }
            _ => {}
        }
        self.module.functions[function].signature = Some(signature);
        let ty = if self.module.globals.width(ty).is_some() { ty } else { self.pointer_integer() };
        let address = self.module.globals.address_of(ty, function);
        let declared = self.ty(type_id)?;
        // LLVM may give an address the type of a pointer to data.
        let cast = [vkfp_ir::Operand::Literal(spv::Op::ConvertUToPtr as u32), address.into()];
        Ok(if ty == declared {
            address
        } else {
            self.module.globals.add_value(spv::Op::SpecConstantOp, declared, cast)
        })
    }

    /// The call through `pointer`, whose arguments and result make up `signature`.
    pub fn indirect_call(&mut self, pointer: u32, signature: Type) -> Result<Op> {
        match self.pointed_signature(self.slot(pointer).type_id) {
            Some(pointee) if !self.is_kernel && self.ty(pointee)? != signature => {
                return Err(Error::invalid("the call does not have the signature of its pointer"));
            }
            None if !self.is_kernel && self.ty(self.slot(pointer).type_id)? != Type::U32 => {
                return Err(Error::invalid("the callee is neither a function pointer nor a 32-bit unsigned integer"));
            }
            _ => {}
        }
        let promises = [spv::Decoration::Uniform, spv::Decoration::UniformId];
        let mut flags = CallFlags::empty();
        flags.set(CallFlags::UNIFORM, promises.iter().any(|&kind| self.annotations.has(pointer, kind)));
        Ok(Op::CallIndirect { targets: self.module.globals.target_set(TargetSet::unresolved(signature)), flags })
    }

    /// The opcode that does the same to integers, where the result or an operand is a typed function pointer.
    pub fn on_function_pointers(&mut self, op: spv::Op, type_id: u32, operands: &[u32]) -> Result<spv::Op> {
        use spv::Op::*;
        let operand_type = |n: usize| operands.get(n).map_or(0, |&id| self.slot(id).type_id);
        let (from_id, second_id) = (operand_type(0), operand_type(1));
        let is_cast = matches!(op, Bitcast | ConvertPtrToU | ConvertUToPtr | PtrCastToGeneric | GenericCastToPtr);
        let computes = (ConvertFToU as u32..=BitCount as u32).contains(&(op as u32)) && op != Select;
        let addresses = matches!(op, AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain)
            || matches!(op, PtrEqual | PtrNotEqual | PtrDiff | Load);
        if !computes && !addresses {
            return Ok(op);
        }
        let (from, to) = (self.pointed_signature(from_id), self.pointed_signature(type_id));
        match op {
            _ if from.is_none() && (addresses || to.is_none() && self.pointed_signature(second_id).is_none()) => Ok(op),
            PtrEqual | IEqual => Ok(IEqual),
            PtrNotEqual | INotEqual => Ok(INotEqual),
            _ if is_cast => {
                if let (Some(from), Some(to), false) = (from, to, self.is_kernel)
                    && self.ty(from)? != self.ty(to)?
                {
                    return Err(Error::invalid("a function pointer is cast to another signature"));
                }
                let (from, to) = (self.ty(from_id)?, self.ty(type_id)?);
                let globals = &self.module.globals;
                Ok(match (globals.width(from), globals.width(to)) {
                    _ if from == to => CopyObject,
                    _ if globals.storage_class(from).is_some() => ConvertPtrToU,
                    _ if globals.storage_class(to).is_some() => ConvertUToPtr,
                    (Some(from), Some(to)) if from != to => UConvert,
                    _ => Bitcast,
                })
            }
            Load => Err(Error::invalid("code cannot be read through a function pointer")),
            _ => Err(Error::invalid("arithmetic on a function pointer")),
        }
    }
}
