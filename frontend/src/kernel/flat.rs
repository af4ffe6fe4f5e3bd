//! Flat code, the form between `flatten` and `memory`: every value is a scalar, and a pointer is a 64-bit integer.
//!
//! ```text
//! %a = OpConvertPtrToU %variable           the address of a variable
//! %b = OpPtrAccessChain %a %bytes          an address within the same object as %a
//! %x = OpLoad %b mask access               also OpStore and the atomics; see `Access`
//! OpCopyMemorySized %to %from %bytes access access
//! ```

use std::string::String;

use smallvec::SmallVec;
use vkfp_ir::spv::{self, Op::*, StorageClass};
use vkfp_ir::{Decoration, Function, Globals, Inst, Meta, Op, Type, Value};

use super::c_layout::align_at;
use super::expr::{Code, Expr, Term};

/// What a flat instruction knows about the memory that it touches. It is the instruction's last operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub class: StorageClass,
    /// 1, 2, 4 or 8 bytes. A load zero-extends.
    pub size: u32,
    pub align: u32,
    pub volatile: bool,
    /// Part of a copy, so its size says nothing about the data.
    pub copied: bool,
}

impl Access {
    const FLAT: u32 = 1 << 31;

    pub fn new(class: StorageClass, size: u32, align: u32) -> Self {
        Self { class, size, align: align_at(align, 16), volatile: false, copied: false }
    }

    /// The access of `size` bytes that lies `offset` bytes further.
    pub fn part(self, offset: u32, size: u32) -> Self {
        Self { size, align: align_at(self.align, offset.into()), ..self }
    }

    pub fn word(self) -> u32 {
        let flags = u32::from(self.volatile) << 1 | u32::from(self.copied);
        Self::FLAT | (self.class as u32 & 0xffff) << 12 | self.align << 6 | self.size << 2 | flags
    }

    pub fn from_word(word: u32) -> Option<Self> {
        let class = StorageClass::from_u32(word >> 12 & 0xffff).unwrap_or(StorageClass::Generic);
        let (size, align) = (word >> 2 & 15, word >> 6 & 63);
        (word & Self::FLAT != 0).then_some(Self { class, size, align, volatile: word & 2 != 0, copied: word & 1 != 0 })
    }

    /// `Some` for a flat load, store or atomic operation, whose first operand is the address.
    pub fn of(inst: &Inst) -> Option<Self> {
        let accesses = inst.is(Load) || inst.is(Store) || is_atomic(inst.op);
        Self::from_word(inst.operands.last().filter(|_| accesses)?.literal()?)
    }

    /// The mask comes first so that the shared passes keep a volatile load.
    fn literals(self) -> [u32; 2] {
        [if self.volatile { spv::MemoryAccess::VOLATILE.bits() } else { 0 }, self.word()]
    }

    pub fn load<'e>(self, ty: Type, address: Expr<'e>) -> Expr<'e> {
        address.code.inst(Load, ty, &[address], &self.literals())
    }

    pub fn store<'e>(self, address: Expr<'e>, value: Expr<'e>) {
        address.code.effect(Store, &[address, value], &self.literals());
    }
}

pub fn is_atomic(op: Op) -> bool {
    matches!(op, Op::Spv(op) if (AtomicLoad as u32..=AtomicXor as u32).contains(&(op as u32)))
}

pub fn address_of(variable: Expr<'_>) -> Expr<'_> {
    variable.convert(ConvertPtrToU, variable.code.int_type(64))
}

pub fn offset<'e>(address: Expr<'e>, bytes: impl Term<'e>) -> Expr<'e> {
    let bytes = bytes.like(address);
    match (address.known(), bytes.known()) {
        (_, Some(0)) => address,
        // An offset from NULL is how LLVM spells an integer made a pointer.
        (Some(_), _) => address + bytes,
        _ => address.binary(PtrAccessChain, bytes),
    }
}

/// A variable of `size` bytes: an array of words.
pub fn variable<'e>(code: Code<'e>, size: u32, align: u32, name: Option<String>) -> Expr<'e> {
    code.of(code.builder(|b| {
        let words = b.globals.array_type(Type::U32, size.div_ceil(4).max(1));
        let variable = b.variable(words);
        let meta = Meta { name, ..Meta::decorated([Decoration::new(spv::Decoration::Alignment, &[align])]) };
        b.locals.set_meta(variable, Some(meta.into()));
        variable
    }))
}

/// The bytes in a variable that [`variable`] made.
pub fn variable_size(globals: &Globals, function: &Function, variable: Value) -> u32 {
    let words = globals.pointee(function.locals.type_of(globals, variable));
    4 * words.and_then(|words| globals.part_count(words)).unwrap_or(1)
}

/// An address as `root + offset + Σ scale · term`.
#[derive(Clone, Debug)]
pub struct Linear {
    /// A variable, or else an address of which no more is known.
    pub root: Value,
    pub in_variable: bool,
    pub offset: u64,
    pub terms: SmallVec<[(Value, u64); 2]>,
}

impl Linear {
    /// The variable and the offset in it, if both are known.
    pub fn exact(&self) -> Option<(Value, u64)> {
        (self.in_variable && self.terms.is_empty()).then_some((self.root, self.offset))
    }

    /// The alignment that follows from variables starting on a word.
    pub fn align(&self) -> u32 {
        let bits = self.terms.iter().fold(self.offset, |bits, &(_, scale)| bits | scale);
        align_at(if self.in_variable { 4 } else { 1 }, bits)
    }
}

/// The arithmetic behind the addresses of one function.
pub struct Addresses {
    /// The operation and the first two operands that define each value.
    definitions: Vec<Option<(spv::Op, Value, Value)>>,
    linear: Vec<Option<Linear>>,
}

impl Addresses {
    /// Bounds on the work for one address.
    const TERMS: usize = 8;
    const DEPTH: u32 = 4;

    pub fn new(globals: &Globals, function: &Function) -> Self {
        let mut this =
            Self { definitions: vec![None; function.locals.len()], linear: vec![None; function.locals.len()] };
        function.body.each_inst(|inst| {
            let (Op::Spv(op), Some(first)) = (inst.op, inst.value(0)) else { return };
            let Some(result) = inst.result().and_then(Value::local) else { return };
            let second = inst.value(1).unwrap_or(first);
            this.definitions[result] = Some((op, first, second));
            if op == ConvertPtrToU {
                this.linear[result] = Some(Linear { in_variable: true, ..this.of(first) });
            } else if op == PtrAccessChain {
                let mut linear = this.of(first);
                this.add(globals, &mut linear, second, 1, Self::DEPTH);
                this.linear[result] = (linear.terms.len() <= Self::TERMS).then_some(linear);
            }
        });
        this
    }

    pub fn of(&self, address: Value) -> Linear {
        let known = address.local().and_then(|index| self.linear.get(index)?.clone());
        known.unwrap_or(Linear { root: address, in_variable: false, offset: 0, terms: SmallVec::new() })
    }

    /// The variable in which an address plainly lies.
    pub fn variable(&self, address: Value) -> Option<Value> {
        self.linear.get(address.local()?)?.as_ref().filter(|linear| linear.in_variable).map(|linear| linear.root)
    }

    fn definition(&self, value: Value) -> Option<(spv::Op, Value, Value)> {
        *self.definitions.get(value.local()?)?
    }

    /// A number of bytes as `offset + Σ scale · term`. The root means nothing.
    pub fn sum(&self, globals: &Globals, bytes: Value) -> Linear {
        let mut linear = Linear { root: bytes, in_variable: false, offset: 0, terms: SmallVec::new() };
        self.add(globals, &mut linear, bytes, 1, Self::DEPTH);
        linear
    }

    /// Adds `scale · value` to an address.
    fn add(&self, globals: &Globals, linear: &mut Linear, value: Value, scale: u64, depth: u32) {
        if let Some(bytes) = globals.bits(value) {
            linear.offset = linear.offset.wrapping_add(bytes.wrapping_mul(scale));
            return;
        }
        let definition = self.definition(value).filter(|_| depth > 0);
        match definition.map(|(op, left, right)| (op, left, right, globals.bits(right))) {
            Some((IAdd, left, right, _)) => {
                self.add(globals, linear, left, scale, depth - 1);
                self.add(globals, linear, right, scale, depth - 1);
            }
            Some((IMul, left, _, Some(factor))) => {
                self.add(globals, linear, left, scale.wrapping_mul(factor), depth - 1)
            }
            Some((ShiftLeftLogical, left, _, Some(shift @ 0..64))) => {
                self.add(globals, linear, left, scale << shift, depth - 1)
            }
            _ => linear.terms.push((value, scale)),
        }
    }

    /// The low word of a 64-bit integer, computed in 32 bits where that is plain.
    pub fn low<'e>(&self, value: Expr<'e>) -> Expr<'e> {
        self.low_within(value, Self::DEPTH)
    }

    fn low_within<'e>(&self, value: Expr<'e>, depth: u32) -> Expr<'e> {
        let code = value.code;
        match self.definition(value.value).filter(|_| depth > 0) {
            Some((UConvert | SConvert, short, _)) => code.of(short),
            Some((op @ (IAdd | ISub | IMul | BitwiseAnd | BitwiseOr | BitwiseXor), left, right)) => {
                self.low_within(code.of(left), depth - 1).binary(op, self.low_within(code.of(right), depth - 1))
            }
            _ => value.halves()[0],
        }
    }

    /// The function's variables whose addresses are used for more than to access them, by their index.
    pub fn escapes(&self, function: &Function) -> Vec<bool> {
        let mut other_uses = vec![0i64; function.locals.len()];
        let mut count = |address: Value, step: i64| {
            if let Some(index) = self.variable(address).and_then(Value::local) {
                other_uses[index] += step;
            }
        };
        function.body.each_use(&mut |value| count(value, 1));
        function.body.each_inst(|inst| {
            let stays = inst.is(PtrAccessChain) && inst.result().and_then(|result| self.variable(result)).is_some();
            let addresses = if inst.is(CopyMemorySized) { 2 } else { usize::from(stays || Access::of(inst).is_some()) };
            inst.values().take(addresses).for_each(|address| count(address, -1));
        });
        other_uses.into_iter().map(|uses| uses != 0).collect()
    }
}
