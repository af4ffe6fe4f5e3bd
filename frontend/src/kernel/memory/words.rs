//! Loads, stores and atomics on memory that is made of 32-bit words.

use vkfp_ir::spv::{self, GlslStd450Op as Glsl, MemoryAccess, Op::*, Scope};
use vkfp_ir::{Op, Type};

use super::super::bits;
use super::super::expr::{Code, Expr};
use super::super::flat::Access;

/// What a flat instruction does at its address.
#[derive(Clone, Copy)]
pub enum Action<'a, 'e> {
    Load(Type),
    Store(Expr<'e>),
    Atomic(spv::Op, &'a [Expr<'e>]),
}

/// Where up to four bytes lie: in what `pointer` points to, from bit `shift` if they do not fill it.
pub struct Spot<'e> {
    pub pointer: Expr<'e>,
    pub shift: Option<Expr<'e>>,
    /// Who else can reach it.
    pub scope: Scope,
    /// The memory operands of a load or store.
    pub options: Vec<u32>,
}

impl<'e> Spot<'e> {
    pub fn options(volatile: bool, align: Option<u32>) -> Vec<u32> {
        let mut mask = MemoryAccess::NONE;
        mask.set(MemoryAccess::VOLATILE, volatile);
        mask.set(MemoryAccess::ALIGNED, align.is_some());
        (!mask.is_empty()).then_some(mask.bits()).into_iter().chain(align).collect()
    }

    fn pointee(&self) -> Type {
        let pointer = self.pointer.ty();
        self.pointer.code.globals(|globals| globals.pointee(pointer)).unwrap_or(Type::U32)
    }

    fn read(&self) -> Expr<'e> {
        self.pointer.code.inst(Load, self.pointee(), &[self.pointer], &self.options)
    }

    fn write(&self, value: Expr<'e>) {
        self.pointer.code.effect(Store, &[self.pointer, value.convert(UConvert, self.pointee())], &self.options);
    }

    fn load(&self, size: u32) -> Expr<'e> {
        self.shift
            .map_or_else(|| self.read().resize(8 * size.max(4)), |shift| bits::field(self.read() >> shift, 0, size))
    }

    fn store(&self, size: u32, value: Expr<'e>) {
        let Some(shift) = self.shift else { return self.write(value) };
        let (others, value) = (!(shift.with((1 << (8 * size)) - 1) << shift), value << shift);
        if self.scope == Scope::Invocation {
            self.write((self.read() & others) | value);
        } else {
            // Other invocations may be writing the bytes next to these.
            self.atomic(AtomicAnd, &[others]);
            self.atomic(AtomicOr, &[value]);
        }
    }

    fn atomic(&self, op: spv::Op, values: &[Expr<'e>]) -> Expr<'e> {
        let code = self.pointer.code;
        if self.scope != Scope::Invocation {
            let mut operands = vec![self.pointer, code.u32(self.scope as u32), code.u32(0)];
            operands.extend((op == AtomicCompareExchange).then(|| code.u32(0)));
            operands.extend(values);
            return code.op(op, self.pointee(), &operands);
        }
        let old = self.read();
        let Some((&value, rest)) = values.split_first() else { return old };
        self.write(match (op, rest) {
            (AtomicCompareExchange, &[expected]) => old.unless(old.equals(expected), value),
            (AtomicIAdd, _) => old + value,
            (AtomicISub, _) => old - value,
            (AtomicAnd, _) => old & value,
            (AtomicOr, _) => old | value,
            (AtomicXor, _) => old ^ value,
            (AtomicSMin, _) => old.binary(Op::Glsl(Glsl::SMin), value),
            (AtomicUMin, _) => old.binary(Op::Glsl(Glsl::UMin), value),
            (AtomicSMax, _) => old.binary(Op::Glsl(Glsl::SMax), value),
            (AtomicUMax, _) => old.binary(Op::Glsl(Glsl::UMax), value),
            _ => value,
        });
        old
    }
}

/// Does the action in pieces of at most `widest` bytes, each aligned. `spot` finds a piece by its offset and access.
pub fn perform<'e>(
    code: Code<'e>,
    action: Action<'_, 'e>,
    access: Access,
    widest: u32,
    mut spot: impl FnMut(u32, Access) -> Spot<'e>,
) -> Vec<Expr<'e>> {
    let size = access.size.min(access.align).min(widest);
    let pieces = (0..access.size).step_by(size as usize);
    let mut piece = |offset| spot(offset, access.part(offset, size));
    match action {
        Action::Load(ty) if size == access.size => vec![piece(0).load(size).bitcast(ty)],
        Action::Load(ty) => {
            vec![bits::join(
                code,
                ty,
                &pieces.map(|offset| (offset, size, piece(offset).load(size))).collect::<Vec<_>>(),
            )]
        }
        Action::Store(value) => {
            let part = |offset| if size == access.size { value.as_int() } else { bits::field(value, offset, size) };
            pieces.for_each(|offset| piece(offset).store(size, part(offset)));
            Vec::new()
        }
        Action::Atomic(op, values) => vec![piece(0).atomic(op, values)],
    }
}
