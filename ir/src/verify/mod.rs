//! Checks the invariants on which passes rely.
//!
//! Globals:
//! - A global names only earlier ones, but for a pointer type's pointee. Types are named as types, values as values.
//! - Scalars, vectors, matrices, arrays, structs and pointers are well formed, and within [`limits`](crate::limits).
//! - A constant fits its type. A variable is a pointer of its own storage class, and its initializer fits it.
//! - A function whose address is taken has a signature. Addresses are distinct and not 0.
//! - An entry point has a body and no results, and only a kernel has parameters.
//!
//! Functions:
//! - A local value is defined once, has a type other than void, and is used only where it is visible.
//! - A variable is a pointer to Function storage.
//! - A label names one construct. A jump names a construct round it, and only a loop can be continued.
//! - A construct has the regions that its head needs. A condition is a Boolean, a selector an integer, and no case repeats.
//! - Exits, continues, returns and calls carry as many values as their targets take, of the same types.
//! - A tail call is last in its region, which returns exactly its results.
//! - The functions and calls of one signature or one target set agree in their parameters and results. Keys are distinct.
//!
//! Instructions:
//! - Operands and results follow SPIR-V's grammar, and the opcode is not one that the tree replaces.
//! - Loads, stores, access chains, composites, conversions and arithmetic have operands of the right types.
//!
//! Under physical addressing all pointer types count as one, as do aggregates of one length, since LLVM infers them.
//! Elsewhere pointer types that differ only in their decorations do.

mod arithmetic;
mod composite;
mod function;
mod globals;
mod memory;
mod syntax;

use crate::{Error, Globals, Inst, Locals, Module, Result, Type, TypeKind, Value, limits, spv};

/// Refuses a module that breaks an invariant, with the first cause found.
pub fn verify(module: &Module) -> Result<()> {
    let physical = matches!(module.addressing, spv::AddressingModel::Physical32 | spv::AddressingModel::Physical64);
    let types = Types { globals: &module.globals, physical };
    globals::check(module, types)?;
    function::check_all(module, types)
}

/// Returns an `Invalid` error unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::Error::invalid(format!($($message)*)));
        }
    };
}
use require;

#[derive(Clone, Copy)]
struct Types<'a> {
    globals: &'a Globals,
    physical: bool,
}

impl Types<'_> {
    fn same(self, mut left: Type, mut right: Type) -> bool {
        // Pointer types can form a cycle.
        for _ in 0..limits::TYPE_NESTING {
            if left == right {
                return true;
            }
            match (self.globals.kind(left), self.globals.kind(right)) {
                (TypeKind::Pointer { .. }, TypeKind::Pointer { .. } | TypeKind::Int { width: 64, .. })
                | (TypeKind::Int { width: 64, .. }, TypeKind::Pointer { .. })
                    if self.physical =>
                {
                    return true;
                }
                (TypeKind::Struct, TypeKind::Struct) | (TypeKind::Array { .. }, TypeKind::Array { .. })
                    if self.physical =>
                {
                    return self.globals.part_count(left) == self.globals.part_count(right);
                }
                (TypeKind::Pointer { class, pointee }, TypeKind::Pointer { class: other, pointee: to })
                    if class == other =>
                {
                    (left, right) = (pointee, to);
                }
                _ => return false,
            }
        }
        false
    }

    fn expect(self, what: &str, found: Type, wanted: Type) -> Result<()> {
        if self.same(found, wanted) {
            return Ok(());
        }
        let (found, wanted) = (self.globals.type_name(found), self.globals.type_name(wanted));
        let another = if found == wanted { "another " } else { "" };
        Err(Error::invalid(format!("{what} is {found}, where {another}{wanted} is needed")))
    }

    fn expect_all(self, what: &str, found: impl Iterator<Item = Type>, wanted: &[Type]) -> Result<()> {
        let mut count = 0;
        for ty in found {
            wanted.get(count).map_or(Ok(()), |&wanted| self.expect(what, ty, wanted))?;
            count += 1;
        }
        require!(count == wanted.len(), "{what} is missing or extra: {count} given for {}", wanted.len());
        Ok(())
    }

    fn is_int(self, ty: Type) -> bool {
        matches!(self.globals.kind(ty), TypeKind::Int { .. })
    }

    /// A pointer, or the integer that a function pointer has become.
    fn is_address(self, ty: Type) -> bool {
        let width = if self.physical { 64 } else { 32 };
        self.globals.storage_class(ty).is_some() || self.is_int(ty) && self.globals.width(ty) == Some(width)
    }

    /// A type that only the driver understands, such as a cooperative matrix.
    fn is_foreign(self, ty: Type) -> bool {
        self.globals.kind(self.globals.scalar_type(ty)) == TypeKind::Other
    }
}

/// An instruction that follows the grammar and whose values are visible.
#[derive(Clone, Copy)]
struct Typed<'a> {
    types: Types<'a>,
    locals: &'a Locals,
    inst: &'a Inst,
}

impl Typed<'_> {
    fn type_of(self, value: Value) -> Type {
        self.locals.type_of(self.types.globals, value)
    }

    /// The type of operand `n`; void if it is no value.
    fn operand(self, n: usize) -> Type {
        self.inst.value(n).map_or(Type::VOID, |value| self.type_of(value))
    }

    fn result(self) -> Type {
        self.inst.result().map_or(Type::VOID, |value| self.type_of(value))
    }

    fn operands(self) -> impl Iterator<Item = Type> {
        (0..self.inst.operands.len()).map(move |n| self.operand(n))
    }
}

impl Error {
    pub(crate) fn too_deep() -> Self {
        Self::limit(format!("control flow nests deeper than the limit of {}", limits::NESTING))
    }
}
