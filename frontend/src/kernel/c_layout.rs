//! Sizes, alignments and offsets as OpenCL C has them on a 64-bit device, and the scalars that a type is made of.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use vkfp_ir::{Error, Globals, Result, Type, TypeKind, spv};

/// Bytes in one variable or type.
pub const OBJECT_SIZE: u64 = 1 << 24;
/// Scalars in one value. clang copies large structs through memory, so real values are far smaller.
const VALUE_SCALARS: usize = 4096;

#[derive(Clone, Debug)]
pub struct Shape {
    pub size: u32,
    pub align: u32,
    /// Of a struct's members.
    offsets: Vec<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Scalars {
    /// Pointers are 64-bit integers, and no integer is signed.
    pub types: Rc<[Type]>,
    pub offsets: Rc<[u32]>,
}

#[derive(Default)]
pub struct CLayout {
    shapes: FxHashMap<Type, Rc<Shape>>,
    scalars: FxHashMap<Type, Scalars>,
}

impl CLayout {
    pub fn shape(&mut self, globals: &Globals, ty: Type) -> Result<Rc<Shape>> {
        if let Some(shape) = self.shapes.get(&ty) {
            return Ok(shape.clone());
        }
        let mut offsets = Vec::new();
        let (size, align) = match globals.kind(ty) {
            TypeKind::Int { width, .. } | TypeKind::Float { width } if width <= 64 => {
                let size = width.div_ceil(8).next_power_of_two();
                (size.into(), size)
            }
            TypeKind::Int { width, .. } | TypeKind::Float { width } => {
                return Err(Error::unsupported(format!("{width}-bit numbers are not supported in kernels")));
            }
            TypeKind::Bool => (1, 1),
            TypeKind::Vector { element, count } => {
                let size = self.shape(globals, element)?.size.min(8) * count.clamp(1, 16).next_power_of_two();
                (size.into(), size.max(1))
            }
            TypeKind::Array { element, length } => {
                let length = globals.bits(length).ok_or_else(|| {
                    Error::unsupported("an array in a kernel cannot take its length from a specialization constant")
                })?;
                let element = self.shape(globals, element)?;
                (length.saturating_mul(element.size.into()), element.align)
            }
            TypeKind::Struct => {
                let packed = globals[ty].meta.has(spv::Decoration::CPacked);
                let (mut end, mut align) = (0u64, 1);
                for member in globals.members(ty) {
                    let member = self.shape(globals, member)?;
                    let member_align = if packed { 1 } else { member.align };
                    end = end.next_multiple_of(member_align.into());
                    offsets.push(end as u32);
                    (end, align) = (end + u64::from(member.size), align.max(member_align));
                }
                (end.next_multiple_of(align.into()), align)
            }
            TypeKind::Void => (0, 1),
            // Pointers, and handles such as events.
            _ => (8, 8),
        };
        if size > OBJECT_SIZE {
            return Err(Error::limit(format!("{} is larger than {OBJECT_SIZE} bytes", globals.type_name(ty))));
        }
        let shape = Rc::new(Shape { size: size as u32, align, offsets });
        self.shapes.insert(ty, shape.clone());
        Ok(shape)
    }

    /// The type and the offset of a part. Only a struct checks `index`.
    pub fn part(&mut self, globals: &Globals, ty: Type, index: u64) -> Result<(Type, u64)> {
        let missing = || Error::invalid(format!("{} has no part {index}", globals.type_name(ty)));
        let part = globals.part_type(ty, index.try_into().unwrap_or(u32::MAX)).ok_or_else(missing)?;
        let offset = match self.shape(globals, ty)?.offsets.get(index as usize) {
            Some(&offset) => offset.into(),
            None => index.wrapping_mul(self.shape(globals, part)?.size.into()),
        };
        Ok((part, offset))
    }

    pub fn scalars(&mut self, globals: &mut Globals, ty: Type) -> Result<Scalars> {
        if let Some(scalars) = self.scalars.get(&ty) {
            return Ok(scalars.clone());
        }
        let (mut types, mut offsets) = (Vec::new(), Vec::new());
        if self.shape(globals, ty)?.size == 0 {
            return Ok(Scalars::default());
        }
        if let Some(count) = globals.part_count(ty) {
            for index in 0..count {
                let (part, start) = self.part(globals, ty, index.into())?;
                let part = self.scalars(globals, part)?;
                types.extend_from_slice(&part.types);
                offsets.extend(part.offsets.iter().map(|offset| (start as u32).wrapping_add(*offset)));
                if types.len() > VALUE_SCALARS {
                    let name = globals.type_name(ty);
                    return Err(Error::limit(format!("a value of type {name} has more than {VALUE_SCALARS} scalars")));
                }
            }
        } else {
            offsets.push(0);
            types.push(match globals.kind(ty) {
                TypeKind::Bool | TypeKind::Float { width: 32 | 64 } => ty,
                // A half is kept as its bits.
                TypeKind::Int { width, .. } | TypeKind::Float { width } => globals.int_type(width, false),
                _ => globals.int_type(64, false),
            });
        }
        let scalars = Scalars { types: types.into(), offsets: offsets.into() };
        self.scalars.insert(ty, scalars.clone());
        Ok(scalars)
    }
}

/// The alignment of an address that lies `offset` bytes after one with alignment `align`.
pub fn align_at(align: u32, offset: u64) -> u32 {
    1 << (u64::from(align.max(1)) | offset).trailing_zeros()
}
