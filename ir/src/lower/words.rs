//! Takes values and variables apart into 32-bit words, and puts them together again.

use crate::{Builder, Error, Globals, Jump, Result, Type, TypeKind, Value, spv};

/// The words that hold a value of this type.
pub fn size(globals: &Globals, ty: Type) -> Result<u32> {
    match (globals.kind(ty), globals.part_count(ty)) {
        (TypeKind::Bool | TypeKind::Int { .. } | TypeKind::Float { .. }, _) => {
            Ok(globals.width(ty).unwrap_or(32).div_ceil(32))
        }
        (TypeKind::Pointer { .. }, _) if !globals.is_handle(ty) => Ok(2),
        (TypeKind::Struct, _) => {
            globals.members(ty).try_fold(0u32, |sum, member| Ok(sum.saturating_add(size(globals, member)?)))
        }
        (_, Some(count)) => Ok(count.saturating_mul(size(globals, globals.part_type(ty, 0).unwrap_or(Type::VOID))?)),
        _ => Err(Error::unsupported(format!("a {} cannot be kept across a recursive call", globals.type_name(ty)))),
    }
}

/// For 8- and 16-bit scalars and vectors: the 32-bit type, and the conversions to it and back. A module may allow
/// nothing else on such types.
fn widened(globals: &mut Globals, ty: Type) -> Option<(Type, spv::Op, spv::Op)> {
    use spv::Op::{FConvert, SConvert, UConvert};
    let (scalar, widen, narrow) = match globals.kind(globals.scalar_type(ty)) {
        TypeKind::Int { width: ..32, signed } => (Type::U32, UConvert, if signed { SConvert } else { UConvert }),
        TypeKind::Float { width: ..32 } => (globals.float_type(32), FConvert, FConvert),
        _ => return None,
    };
    Some((globals.part_count(ty).map_or(scalar, |count| globals.vector_type(scalar, count)), widen, narrow))
}

/// Appends the words of a value whose type has a [`size`].
pub fn split(b: &mut Builder<'_>, value: Value, words: &mut Vec<Value>) {
    use spv::Op::*;
    let ty = b.type_of(value);
    if let Some((wide, widen, _)) = widened(b.globals, ty) {
        let wide = b.op(widen, wide, &[value]);
        return split(b, wide, words);
    }
    let word = match b.globals.kind(ty) {
        TypeKind::Bool => {
            let [zero, one] = [0, 1].map(|bit| b.u32(bit));
            b.select(value, one, zero)
        }
        TypeKind::Int { width: 32, .. } | TypeKind::Float { width: 32 } => b.op(Bitcast, Type::U32, &[value]),
        TypeKind::Int { .. } | TypeKind::Float { .. } | TypeKind::Pointer { .. } => {
            let pair = b.globals.vector_type(Type::U32, 2);
            let pair = b.op(Bitcast, pair, &[value]);
            return split(b, pair, words);
        }
        _ => {
            for index in 0..b.globals.part_count(ty).unwrap_or(0) {
                let part = b.extract(value, index);
                split(b, part, words);
            }
            return;
        }
    };
    words.push(word);
}

/// The value whose words `next` gives in order.
pub fn join(b: &mut Builder<'_>, ty: Type, next: &mut dyn FnMut(&mut Builder<'_>) -> Value) -> Value {
    use spv::Op::*;
    let mut convert = |b: &mut Builder<'_>, op, to, from| {
        let word = if from == Type::U32 { next(b) } else { join(b, from, next) };
        b.op(op, to, &[word])
    };
    if let Some((wide, _, narrow)) = widened(b.globals, ty) {
        return convert(b, narrow, ty, wide);
    }
    match b.globals.kind(ty) {
        TypeKind::Bool => {
            let word = next(b);
            b.compare_with(INotEqual, word, 0)
        }
        TypeKind::Int { width: 32, .. } | TypeKind::Float { width: 32 } => convert(b, Bitcast, ty, Type::U32),
        TypeKind::Int { .. } | TypeKind::Float { .. } | TypeKind::Pointer { .. } => {
            let pair = b.globals.vector_type(Type::U32, 2);
            convert(b, Bitcast, ty, pair)
        }
        _ => {
            let indices = 0..b.globals.part_count(ty).unwrap_or(0);
            let parts: Vec<Value> =
                indices.map(|index| join(b, b.globals.part_type(ty, index).unwrap_or(Type::VOID), next)).collect();
            b.op(CompositeConstruct, ty, &parts)
        }
    }
}

/// Calls `visit` with a pointer to each small part of what `pointer` points to, and the index of its first word.
/// Arrays are walked by loops, so the code does not grow with them.
pub fn each_part(
    b: &mut Builder<'_>,
    pointer: Value,
    first: Value,
    visit: &mut dyn FnMut(&mut Builder<'_>, Value, Value),
) {
    let ty = b.globals.pointee(b.type_of(pointer)).unwrap_or(Type::VOID);
    let words = |b: &Builder<'_>, ty| u64::from(size(b.globals, ty).unwrap_or(0));
    match b.globals.kind(ty) {
        _ if words(b, ty) <= 16 => visit(b, pointer, first),
        TypeKind::Array { element, .. } => {
            let zero = b.u32(0);
            b.repeat(&[zero, first], &[], |b, label, at| {
                let is_done =
                    b.compare_with(spv::Op::UGreaterThanEqual, at[0], b.globals.part_count(ty).unwrap_or(0).into());
                b.leave_if(is_done, |_| Jump::Exit(label).into());
                let part = b.access(pointer, &at[..1]);
                each_part(b, part, at[1], visit);
                Jump::Continue(label).with([
                    b.binary_with(spv::Op::IAdd, at[0], 1),
                    b.binary_with(spv::Op::IAdd, at[1], words(b, element)),
                ])
            });
        }
        _ => {
            let mut offset = 0;
            for index in 0..b.globals.part_count(ty).unwrap_or(0) {
                let (member, at) = (b.u32(index), b.binary_with(spv::Op::IAdd, first, offset));
                let part = b.access(pointer, &[member]);
                each_part(b, part, at, visit);
                offset += words(b, b.globals.part_type(ty, index).unwrap_or(Type::VOID));
            }
        }
    }
}

/// Words side by side in some memory. `word` gives a pointer to the one at an index.
pub struct Memory<F>(pub F);

impl<F: Fn(&mut Builder<'_>, Value) -> Value> Memory<F> {
    pub fn store(&self, b: &mut Builder<'_>, first: Value, values: &[Value]) {
        let mut words = Vec::new();
        values.iter().for_each(|&value| split(b, value, &mut words));
        for (offset, word) in words.into_iter().enumerate() {
            let index = b.binary_with(spv::Op::IAdd, first, offset as u64);
            let pointer = self.0(b, index);
            super::status::store_word(b, pointer, word);
        }
    }

    pub fn load(&self, b: &mut Builder<'_>, first: Value, types: &[Type]) -> Vec<Value> {
        let mut offsets = 0..;
        let mut next = |b: &mut Builder<'_>| {
            let index = b.binary_with(spv::Op::IAdd, first, offsets.next().unwrap_or(0));
            let pointer = self.0(b, index);
            super::status::load_word(b, pointer)
        };
        types.iter().map(|&ty| join(b, ty, &mut next)).collect()
    }
}
