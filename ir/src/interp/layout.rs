//! Where the parts of a type lie in memory: as decorated, or else packed.

use super::memory::{OBJECT_SPAN, within_size_limit};
use super::value::{Datum, MatrixLayout};
use crate::eval::Scalar;
use crate::{Globals, Result, Type, TypeKind, spv};

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub size: u64,
    /// The bits of a scalar, of a pointer, or of the scalars in a vector or a matrix.
    pub width: u32,
    /// How many scalars a value has.
    pub scalars: u64,
    pub shape: Shape,
}

#[derive(Clone, Debug, Default)]
pub enum Shape {
    #[default]
    Scalar,
    Vector(Type, u64),
    Matrix(Type, u64),
    /// The length is `u64::MAX` if only the memory bounds it.
    Array {
        element: Type,
        length: u64,
        stride: u64,
    },
    Struct(Vec<Part>),
}

#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub ty: Type,
    pub offset: u64,
    pub matrix: MatrixLayout,
}

/// A layout for each global, of which those of types mean something.
#[derive(Default)]
pub struct Layouts(Vec<Layout>);

impl std::ops::Index<Type> for Layouts {
    type Output = Layout;

    fn index(&self, ty: Type) -> &Layout {
        &self.0[ty.0.index()]
    }
}

impl Layouts {
    /// Adds the next global. `constants` has the values of the earlier ones.
    pub fn push(&mut self, globals: &Globals, ty: Type, constants: &[Datum]) {
        let decorated = globals[ty].meta.literal(spv::Decoration::ArrayStride).map(u64::from);
        let array = |element: Type, length: u64| {
            let is_block = [spv::Decoration::Block, spv::Decoration::BufferBlock].map(|d| globals[element].meta.has(d));
            // An array of descriptors steps from buffer to buffer.
            let packed = if is_block.contains(&true) { OBJECT_SPAN } else { self[element].size };
            let stride = decorated.unwrap_or(packed);
            self.repeated(element, length, stride, Shape::Array { element, length, stride })
        };
        let layout = match globals.kind(ty) {
            TypeKind::Vector { element, count } => {
                self.repeated(element, count.into(), self[element].size, Shape::Vector(element, count.into()))
            }
            TypeKind::Matrix { column, count } => {
                self.repeated(column, count.into(), self[column].size, Shape::Matrix(column, count.into()))
            }
            TypeKind::Array { element, length } => {
                array(element, length.global().map_or(0, |id| constants[id.index()].bits()))
            }
            TypeKind::RuntimeArray { element } => Layout { size: 0, scalars: 0, ..array(element, u64::MAX) },
            TypeKind::Struct => self.structure(globals, ty),
            _ => {
                let width = globals.width(ty).unwrap_or(64);
                Layout { size: width.div_ceil(8).into(), width, scalars: 1, shape: Shape::Scalar }
            }
        };
        self.0.push(layout);
    }

    fn repeated(&self, part: Type, count: u64, stride: u64, shape: Shape) -> Layout {
        let scalars = self[part].scalars.max(1).saturating_mul(count);
        Layout { size: stride.saturating_mul(count), width: self[part].width, scalars, shape }
    }

    fn structure(&self, globals: &Globals, ty: Type) -> Layout {
        let (meta, mut layout, mut parts) = (&globals[ty].meta, Layout::default(), Vec::new());
        for (member, ty) in (0..).zip(globals.members(ty)) {
            let offset = meta.member_literal(member, spv::Decoration::Offset).map_or(layout.size, u64::from);
            let stride = meta.member_literal(member, spv::Decoration::MatrixStride).unwrap_or(0) as u16;
            let matrix =
                MatrixLayout { stride, row_major: meta.find(Some(member), spv::Decoration::RowMajor).is_some() };
            layout.size = layout.size.max(offset.saturating_add(self[ty].size.max(4 * u64::from(stride))));
            layout.scalars = layout.scalars.saturating_add(self[ty].scalars.max(1));
            parts.push(Part { ty, offset, matrix });
        }
        Layout { shape: Shape::Struct(parts), ..layout }
    }

    /// `None` if the index is out of bounds. `matrix` is the layout that holds for `ty`.
    pub fn part(&self, ty: Type, index: u64, matrix: MatrixLayout) -> Option<Part> {
        let (across, stride) = (u64::from(self[ty].width.div_ceil(8)), u64::from(matrix.stride));
        let (ty, count, stride) = match self[ty].shape {
            Shape::Scalar => return None,
            Shape::Struct(ref parts) => return parts.get(index as usize).copied(),
            Shape::Vector(element, count) => (element, count, if matrix.row_major { stride } else { across }),
            Shape::Matrix(column, count) if matrix.row_major => (column, count, across),
            Shape::Matrix(column, count) => (column, count, if stride == 0 { self[column].size } else { stride }),
            Shape::Array { element, length, stride } => (element, length, stride),
        };
        Some(Part { ty, offset: stride.checked_mul(index).filter(|_| index < count)?, matrix })
    }

    /// The parts that a value of the type has.
    pub fn parts(&self, ty: Type, matrix: MatrixLayout) -> impl Iterator<Item = Part> {
        (0..self[ty].scalars).map_while(move |index| self.part(ty, index, matrix))
    }

    /// A value with these bits in each scalar.
    pub fn filled(&self, ty: Type, bits: u64) -> Result<Datum> {
        within_size_limit(self[ty].scalars)?;
        match self[ty].shape {
            Shape::Scalar => Ok(Scalar::new(bits, self[ty].width).bits.into()),
            _ => self.parts(ty, MatrixLayout::default()).map(|part| self.filled(part.ty, bits)).collect(),
        }
    }
}
