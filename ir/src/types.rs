//! Makes types and looks into them.

use crate::{Global, Globals, Meta, Operand, Type, Value, spv};

/// A type, as far as passes need to understand it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Void,
    Bool,
    Int {
        width: u32,
        signed: bool,
    },
    /// IEEE 754 only. Other encodings are `Other`.
    Float {
        width: u32,
    },
    Vector {
        element: Type,
        count: u32,
    },
    Matrix {
        column: Type,
        count: u32,
    },
    /// The length may be a specialization constant.
    Array {
        element: Type,
        length: Value,
    },
    RuntimeArray {
        element: Type,
    },
    /// See [`Globals::members`].
    Struct,
    Pointer {
        class: spv::StorageClass,
        pointee: Type,
    },
    /// [`Globals::members`] gives the result type and then the parameter types.
    Function,
    /// An image, a sampler, a sampled image or an acceleration structure.
    Resource,
    Other,
}

impl Globals {
    pub fn kind(&self, ty: Type) -> TypeKind {
        use Operand::{Literal, Type as Of};
        use spv::Op::*;
        let global = &self[ty];
        match (global.op, &global.operands[..]) {
            (TypeVoid, _) => TypeKind::Void,
            (TypeBool, _) => TypeKind::Bool,
            (TypeInt, &[Literal(width), Literal(signed)]) => TypeKind::Int { width, signed: signed != 0 },
            (TypeFloat, &[Literal(width)]) => TypeKind::Float { width },
            (TypeVector, &[Of(element), Literal(count)]) => TypeKind::Vector { element, count },
            (TypeMatrix, &[Of(column), Literal(count)]) => TypeKind::Matrix { column, count },
            (TypeArray, &[Of(element), Operand::Value(length)]) => TypeKind::Array { element, length },
            (TypeRuntimeArray, &[Of(element)]) => TypeKind::RuntimeArray { element },
            (TypeStruct, _) => TypeKind::Struct,
            (TypePointer, &[Literal(class), Of(pointee)]) => {
                spv::StorageClass::from_u32(class).map_or(TypeKind::Other, |class| TypeKind::Pointer { class, pointee })
            }
            (TypeFunction, _) => TypeKind::Function,
            (TypeImage | TypeSampler | TypeSampledImage | TypeAccelerationStructureKHR, _) => TypeKind::Resource,
            _ => TypeKind::Other,
        }
    }

    fn add_type(&mut self, op: spv::Op, operands: impl IntoIterator<Item = Operand>) -> Type {
        Type(self.add(Global::new(op, None, operands)))
    }

    pub fn int_type(&mut self, width: u32, signed: bool) -> Type {
        self.add_type(spv::Op::TypeInt, [Operand::Literal(width), Operand::Literal(signed.into())])
    }

    pub fn float_type(&mut self, width: u32) -> Type {
        self.add_type(spv::Op::TypeFloat, [Operand::Literal(width)])
    }

    pub fn vector_type(&mut self, element: Type, count: u32) -> Type {
        self.add_type(spv::Op::TypeVector, [Operand::Type(element), Operand::Literal(count)])
    }

    pub fn array_type(&mut self, element: Type, length: u32) -> Type {
        let length = self.u32(length);
        self.add_type(spv::Op::TypeArray, [Operand::Type(element), Operand::Value(length)])
    }

    /// Always a new type.
    pub fn struct_type(&mut self, members: impl IntoIterator<Item = Type>, meta: Meta) -> Type {
        Type(
            self.add(Global { meta, ..Global::new(spv::Op::TypeStruct, None, members.into_iter().map(Operand::Type)) }),
        )
    }

    pub fn pointer_type(&mut self, class: spv::StorageClass, pointee: Type) -> Type {
        self.add_type(spv::Op::TypePointer, [Operand::Literal(class as u32), Operand::Type(pointee)])
    }

    pub fn function_type(&mut self, result: Type, params: impl IntoIterator<Item = Type>) -> Type {
        self.add_type(spv::Op::TypeFunction, std::iter::once(result).chain(params).map(Operand::Type))
    }

    /// The types that a type is made of: a struct's members, or a function type's result and parameters.
    pub fn members(&self, ty: Type) -> impl Iterator<Item = Type> + '_ {
        self[ty].operands.iter().filter_map(|operand| operand.ty())
    }

    /// The bits in a scalar; 1 for a Boolean.
    pub fn width(&self, ty: Type) -> Option<u32> {
        match self.kind(ty) {
            TypeKind::Bool => Some(1),
            TypeKind::Int { width, .. } | TypeKind::Float { width } => Some(width),
            _ => None,
        }
    }

    /// A one for each bit of a scalar.
    pub fn bit_mask(&self, ty: Type) -> u64 {
        u64::MAX >> (64 - self.width(ty).unwrap_or(64).clamp(1, 64))
    }

    /// A vector's element type; any other type itself.
    pub fn scalar_type(&self, ty: Type) -> Type {
        if let TypeKind::Vector { element, .. } = self.kind(ty) { element } else { ty }
    }

    pub fn pointee(&self, ty: Type) -> Option<Type> {
        if let TypeKind::Pointer { pointee, .. } = self.kind(ty) { Some(pointee) } else { None }
    }

    /// Of a typed or an untyped pointer.
    pub fn storage_class(&self, ty: Type) -> Option<spv::StorageClass> {
        let global = &self[ty];
        let is_pointer = matches!(global.op, spv::Op::TypePointer | spv::Op::TypeUntypedPointerKHR);
        spv::StorageClass::from_u32(global.operands.first().filter(|_| is_pointer)?.literal()?)
    }

    /// How many parts a composite has, if that is fixed.
    pub fn part_count(&self, ty: Type) -> Option<u32> {
        match self.kind(ty) {
            TypeKind::Vector { count, .. } | TypeKind::Matrix { count, .. } => Some(count),
            TypeKind::Array { length, .. } => self.bits(length)?.try_into().ok(),
            TypeKind::Struct => Some(self[ty].operands.len() as u32),
            _ => None,
        }
    }

    /// The type of a composite's part. Only a struct looks at `index`.
    pub fn part_type(&self, ty: Type, index: u32) -> Option<Type> {
        match self.kind(ty) {
            TypeKind::Vector { element, .. }
            | TypeKind::Matrix { column: element, .. }
            | TypeKind::Array { element, .. }
            | TypeKind::RuntimeArray { element } => Some(element),
            TypeKind::Struct => self[ty].operands.get(index as usize)?.ty(),
            _ => None,
        }
    }

    /// Whether values of this type name a place or a resource, and so cannot be stored or merged in plain SPIR-V.
    pub fn is_handle(&self, ty: Type) -> bool {
        match self.storage_class(ty) {
            Some(class) => class != spv::StorageClass::PhysicalStorageBuffer,
            None => self.kind(ty) == TypeKind::Resource,
        }
    }

    /// Such as `u32`, `f32x3` or `[Hit; 4]`, for messages.
    pub fn type_name(&self, ty: Type) -> String {
        match self.kind(ty) {
            TypeKind::Int { width, signed } => format!("{}{width}", if signed { 'i' } else { 'u' }),
            TypeKind::Float { width } => format!("f{width}"),
            TypeKind::Vector { element, count } | TypeKind::Matrix { column: element, count } => {
                format!("{}x{count}", self.type_name(element))
            }
            TypeKind::Array { element, length } => {
                let length = self.bits(length).map_or("_".to_owned(), |length| length.to_string());
                format!("[{}; {length}]", self.type_name(element))
            }
            TypeKind::Pointer { class, .. } => format!("pointer to {class:?} memory"),
            _ => self[ty]
                .meta
                .name
                .clone()
                .unwrap_or_else(|| format!("{:?}", self[ty].op).replace("Type", "").to_lowercase()),
        }
    }
}
