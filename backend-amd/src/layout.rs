//! Takes types apart into scalars, and places those in memory.

use vkfp_ir::{Error, Globals, Result, Type, TypeKind, spv};

/// The most scalars in one value.
const MAX_LEAVES: u64 = 1 << 16;

/// A scalar, or a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    /// 1 for a Boolean.
    pub bits: u32,
    pub float: bool,
}

impl Leaf {
    pub fn is_bool(self) -> bool {
        self.bits == 1
    }

    pub fn words(self) -> usize {
        if self.bits == 64 { 2 } else { 1 }
    }

    pub fn bytes(self) -> u32 {
        if self.is_bool() { 4 } else { self.bits / 8 }
    }
}

/// What decides the layout of a type beside the type itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// Offsets and strides come from decorations, where there are any.
    pub explicit: bool,
    /// From the member that holds a matrix: the bytes between its columns, and between the components of a column.
    pub matrix: Option<(u32, u32)>,
}

impl Placement {
    pub fn of(class: spv::StorageClass) -> Self {
        use spv::StorageClass::*;
        Self { explicit: !matches!(class, Function | Private | Input), matrix: None }
    }
}

#[derive(Clone, Copy)]
pub struct Types<'a>(pub &'a Globals);

impl Types<'_> {
    /// Refuses the types that the walks here would take too long over, since they visit a part each time it occurs.
    pub fn check_sizes(self) -> Result<()> {
        let mut sizes = vec![1u64; self.0.len()];
        for (id, global) in self.0.iter() {
            if matches!(global.op, spv::Op::TypeStruct | spv::Op::TypeArray | spv::Op::TypeRuntimeArray) {
                sizes[id.index()] += self.0.members(Type(id)).map(|member| sizes[member.0.index()]).sum::<u64>();
            }
            if sizes[id.index()] > MAX_LEAVES {
                return Err(Error::limit(format!(
                    "a type has more than {MAX_LEAVES} members, with those of its members"
                )));
            }
        }
        Ok(())
    }

    /// `None` for a composite.
    fn as_leaf(self, ty: Type) -> Option<Leaf> {
        use spv::StorageClass::*;
        match self.0.kind(ty) {
            TypeKind::Bool => Some(Leaf { bits: 1, float: false }),
            TypeKind::Int { width, .. } => Some(Leaf { bits: width, float: false }),
            TypeKind::Float { width } => Some(Leaf { bits: width, float: true }),
            TypeKind::Pointer { class, .. } => {
                let wide = matches!(class, PhysicalStorageBuffer | StorageBuffer | Uniform);
                Some(Leaf { bits: if wide { 64 } else { 32 }, float: false })
            }
            _ => None,
        }
        .filter(|leaf| [1, 8, 16, 32, 64].contains(&leaf.bits))
    }

    fn refuse(self, ty: Type) -> Error {
        Error::unsupported(format!("native code has no values of type {}", self.0.type_name(ty)))
    }

    fn parts(self, ty: Type) -> Result<u32> {
        self.0.part_count(ty).ok_or_else(|| self.refuse(ty))
    }

    pub fn part(self, ty: Type, index: u32) -> Result<Type> {
        self.0.part_type(ty, index).ok_or_else(|| Error::invalid("an index does not fit its composite"))
    }

    /// The scalars in the first `count` parts of a composite.
    pub fn leaves_before(self, ty: Type, count: u32) -> Result<usize> {
        let total = if self.0.kind(ty) == TypeKind::Struct {
            self.0
                .members(ty)
                .take(count as usize)
                .map(|member| Ok(self.leaf_count(member)? as u64))
                .sum::<Result<_>>()?
        } else {
            self.leaf_count(self.part(ty, 0)?)? as u64 * u64::from(count)
        };
        if total > MAX_LEAVES {
            return Err(Error::limit(format!("a value has more than {MAX_LEAVES} scalars")));
        }
        Ok(total as usize)
    }

    pub fn leaf_count(self, ty: Type) -> Result<usize> {
        if self.as_leaf(ty).is_some() { Ok(1) } else { self.leaves_before(ty, self.parts(ty)?) }
    }

    /// The first scalar, which in a vector or a matrix stands for all.
    pub fn leaf(self, ty: Type) -> Result<Leaf> {
        self.as_leaf(ty).map_or_else(|| self.leaf(self.0.part_type(ty, 0).ok_or_else(|| self.refuse(ty))?), Ok)
    }

    pub fn leaves(self, ty: Type) -> Result<Vec<Leaf>> {
        Ok(self.placed_leaves(ty, Placement::default())?.into_iter().map(|(_, leaf)| leaf).collect())
    }

    /// Each scalar with its byte offset.
    pub fn placed_leaves(self, ty: Type, placement: Placement) -> Result<Vec<(u32, Leaf)>> {
        let mut leaves = Vec::with_capacity(self.leaf_count(ty)?);
        self.collect(ty, placement, 0, &mut leaves)?;
        Ok(leaves)
    }

    fn collect(self, ty: Type, placement: Placement, at: u32, leaves: &mut Vec<(u32, Leaf)>) -> Result<()> {
        if let Some(leaf) = self.as_leaf(ty) {
            leaves.push((at, leaf));
        } else if self.0.kind(ty) == TypeKind::Struct {
            for (member, (offset, inner)) in self.0.members(ty).zip(self.members(ty, placement)?.0) {
                self.collect(member, inner, at.wrapping_add(offset), leaves)?;
            }
        } else {
            let (stride, element) = (self.stride(ty, placement)?, self.part(ty, 0)?);
            let count = if self.leaf_count(element)? == 0 { 0 } else { self.parts(ty)? };
            for n in 0..count {
                self.collect(element, placement, at.wrapping_add(stride.wrapping_mul(n)), leaves)?;
            }
        }
        Ok(())
    }

    /// The offset and placement of each member of a struct, and the struct's size and alignment.
    #[expect(clippy::type_complexity, reason = "one walk gives both")]
    pub fn members(self, ty: Type, placement: Placement) -> Result<(Vec<(u32, Placement)>, (u32, u32))> {
        let meta = &self.0[ty].meta;
        let (mut members, mut end, mut alignment) = (Vec::new(), 0u32, 1);
        for (n, member) in (0..).zip(self.0.members(ty)) {
            let stated = |kind| meta.member_literal(n, kind).filter(|_| placement.explicit);
            let matrix = stated(spv::Decoration::MatrixStride).map(|stride| {
                let scalar = self.leaf(member).map_or(4, Leaf::bytes);
                if meta.find(Some(n), spv::Decoration::RowMajor).is_some() {
                    (scalar, stride)
                } else {
                    (stride, scalar)
                }
            });
            let inner = Placement { matrix, ..placement };
            let (size, align) = self.extent(member, inner)?;
            let offset = stated(spv::Decoration::Offset).unwrap_or(end.next_multiple_of(align));
            members.push((offset, inner));
            (end, alignment) = (end.max(bounded(u64::from(offset) + u64::from(size))?), alignment.max(align));
        }
        Ok((members, (end, alignment)))
    }

    /// The bytes from one part of a vector, a matrix or an array to the next.
    pub fn stride(self, ty: Type, placement: Placement) -> Result<u32> {
        let natural = || self.extent(self.part(ty, 0)?, placement).map(|(size, align)| size.next_multiple_of(align));
        self.stated_stride(ty, placement).map_or_else(natural, Ok)
    }

    fn stated_stride(self, ty: Type, placement: Placement) -> Option<u32> {
        match self.0.kind(ty) {
            TypeKind::Matrix { .. } => placement.matrix.map(|strides| strides.0),
            TypeKind::Vector { .. } => placement.matrix.map(|strides| strides.1),
            _ => self.0[ty].meta.literal(spv::Decoration::ArrayStride).filter(|_| placement.explicit),
        }
    }

    /// The size and alignment. An array of open length takes no room.
    pub fn extent(self, ty: Type, placement: Placement) -> Result<(u32, u32)> {
        match (self.as_leaf(ty), self.0.kind(ty)) {
            (Some(leaf), _) => Ok((leaf.bytes(), leaf.bytes())),
            (_, TypeKind::Struct) => Ok(self.members(ty, placement)?.1),
            (_, TypeKind::RuntimeArray { .. }) => Ok((0, 4)),
            _ => {
                let count = self.parts(ty)?;
                let (size, align) = self.extent(self.part(ty, 0)?, placement)?;
                let stride = self.stated_stride(ty, placement).unwrap_or(size.next_multiple_of(align));
                Ok((bounded(u64::from(stride) * u64::from(count.saturating_sub(1)) + u64::from(size))?, align))
            }
        }
    }
}

fn bounded(bytes: u64) -> Result<u32> {
    if bytes < 1 << 31 { Ok(bytes as u32) } else { Err(Error::limit("a type takes more than 2 GiB")) }
}
