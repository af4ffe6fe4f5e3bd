//! Writes scalar code as expressions: `x * 2.0 + y` appends a multiplication and an addition.
//!
//! Operators and comparisons pick the float or the unsigned instruction by the type of their left side, and a number
//! on the right takes that type.

use std::cell::RefCell;

use vkfp_ir::spv::{self, GlslStd450Op as Glsl, Op::*};
use vkfp_ir::{Builder, End, Globals, Head, Jump, Op, Operand, Region, Type, TypeKind, Value};

/// Hides the builder's lifetimes, so that an expression has only one.
trait Sink {
    fn lend(&self, borrower: &mut dyn FnMut(&mut Builder<'_>));
}

impl Sink for RefCell<&mut Builder<'_>> {
    fn lend(&self, borrower: &mut dyn FnMut(&mut Builder<'_>)) {
        borrower(&mut self.borrow_mut());
    }
}

/// A shared handle on a builder.
#[derive(Clone, Copy)]
pub struct Code<'e>(&'e dyn Sink);

/// A value, with the code that it belongs to.
#[derive(Clone, Copy)]
pub struct Expr<'e> {
    pub code: Code<'e>,
    pub value: Value,
}

pub fn write<R>(builder: &mut Builder<'_>, body: impl FnOnce(Code<'_>) -> R) -> R {
    body(Code(&RefCell::new(builder)))
}

pub fn values(exprs: &[Expr<'_>]) -> Vec<Value> {
    exprs.iter().map(|expr| expr.value).collect()
}

impl<'e> Code<'e> {
    /// `borrower` must not use an expression.
    pub fn builder<R>(self, borrower: impl FnOnce(&mut Builder<'_>) -> R) -> R {
        let (mut borrower, mut result) = (Some(borrower), None);
        self.0.lend(&mut |builder| result = borrower.take().map(|borrower| borrower(builder)));
        result.expect("the builder is lent once")
    }

    pub fn globals<R>(self, borrower: impl FnOnce(&mut Globals) -> R) -> R {
        self.builder(|b| borrower(b.globals))
    }

    pub fn of(self, value: Value) -> Expr<'e> {
        Expr { code: self, value }
    }

    pub fn all(self, values: &[Value]) -> Vec<Expr<'e>> {
        values.iter().map(|&value| self.of(value)).collect()
    }

    pub fn int_type(self, width: u32) -> Type {
        self.globals(|globals| globals.int_type(width, false))
    }

    pub fn float_type(self, width: u32) -> Type {
        self.globals(|globals| globals.float_type(width))
    }

    pub fn width(self, ty: Type) -> u32 {
        self.globals(|globals| globals.width(ty).unwrap_or(32).clamp(1, 64))
    }

    pub fn constant(self, ty: Type, bits: u64) -> Expr<'e> {
        self.of(self.globals(|globals| globals.constant(ty, bits)))
    }

    pub fn u32(self, number: u32) -> Expr<'e> {
        self.constant(Type::U32, number.into())
    }

    pub fn u64(self, number: u64) -> Expr<'e> {
        self.constant(self.int_type(64), number)
    }

    pub fn undef(self, ty: Type) -> Expr<'e> {
        self.of(self.globals(|globals| globals.undef(ty)))
    }

    pub fn op(self, op: impl Into<Op>, ty: Type, operands: &[Expr<'e>]) -> Expr<'e> {
        self.inst(op, ty, operands, &[])
    }

    pub fn inst(self, op: impl Into<Op>, ty: Type, operands: &[Expr<'e>], literals: &[u32]) -> Expr<'e> {
        self.of(self.builder(|b| b.inst(op, ty, joined(operands, literals))))
    }

    pub fn effect(self, op: impl Into<Op>, operands: &[Expr<'e>], literals: &[u32]) {
        self.builder(|b| b.define(&[], op, joined(operands, literals)));
    }

    /// A vector of 32-bit words.
    pub fn words(self, words: &[Expr<'e>]) -> Expr<'e> {
        let ty = self.globals(|globals| globals.vector_type(Type::U32, words.len() as u32));
        self.op(CompositeConstruct, ty, words)
    }

    /// A 64-bit integer from its halves.
    pub fn pack(self, low: Expr<'e>, high: Expr<'e>) -> Expr<'e> {
        self.words(&[low, high]).bitcast(self.int_type(64))
    }

    pub fn region(self, body: impl FnOnce() -> End) -> Region {
        let outer = self.builder(|b| std::mem::take(&mut b.nodes));
        let end = body();
        Region { nodes: self.builder(|b| std::mem::replace(&mut b.nodes, outer)), end }
    }

    /// A loop that tests at its head, which is the one form that every driver runs right. Gives the last state.
    pub fn repeat_while<const N: usize>(
        self,
        state: [Expr<'e>; N],
        test: impl FnOnce([Expr<'e>; N]) -> Expr<'e>,
        step: impl FnOnce([Expr<'e>; N]) -> [Expr<'e>; N],
    ) -> [Expr<'e>; N] {
        let types = state.map(Expr::ty);
        let (label, params) = self.builder(|b| (b.locals.label(), types.map(|ty| b.locals.value(ty))));
        let now = params.map(|param| self.of(param));
        let body = self.region(|| {
            (!test(now)).leave_if(Jump::Exit(label).with(params));
            Jump::Continue(label).with(values(&step(now)))
        });
        let head = Head::Loop { params: params.to_vec(), inits: values(&state) };
        let results = self.builder(|b| b.construct(label, &types, head, vec![body]));
        std::array::from_fn(|n| self.of(results[n]))
    }
}

fn joined<'a>(operands: &'a [Expr<'_>], literals: &'a [u32]) -> impl Iterator<Item = Operand> + 'a {
    operands.iter().map(|expr| expr.value.into()).chain(literals.iter().map(|&word| Operand::Literal(word)))
}

/// An expression, or a number that takes the type of another.
pub trait Term<'e>: Copy {
    fn like(self, other: Expr<'e>) -> Expr<'e>;
}

impl<'e> Term<'e> for Expr<'e> {
    fn like(self, _: Expr<'e>) -> Expr<'e> {
        self
    }
}

impl<'e> Term<'e> for u64 {
    fn like(self, other: Expr<'e>) -> Expr<'e> {
        other.code.constant(other.ty(), self)
    }
}

impl<'e> Term<'e> for f64 {
    fn like(self, other: Expr<'e>) -> Expr<'e> {
        let bits = if other.width() == 64 { self.to_bits() } else { (self as f32).to_bits().into() };
        other.code.constant(other.ty(), bits)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $int:ident $float:ident $bool:ident;)*) => {$(
        impl<'e, T: Term<'e>> std::ops::$trait<T> for Expr<'e> {
            type Output = Self;

            fn $method(self, right: T) -> Self {
                self.binary(self.pick($int, $float, $bool), right)
            }
        }
    )*};
}

operators! {
    Add add IAdd FAdd LogicalNotEqual;
    Sub sub ISub FSub LogicalNotEqual;
    Mul mul IMul FMul LogicalAnd;
    Div div UDiv FDiv UDiv;
    Rem rem UMod FRem UMod;
    BitAnd bitand BitwiseAnd BitwiseAnd LogicalAnd;
    BitOr bitor BitwiseOr BitwiseOr LogicalOr;
    BitXor bitxor BitwiseXor BitwiseXor LogicalNotEqual;
    Shl shl ShiftLeftLogical ShiftLeftLogical ShiftLeftLogical;
    Shr shr ShiftRightLogical ShiftRightLogical ShiftRightLogical;
}

impl std::ops::Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(self.pick(SNegate, FNegate, CopyObject))
    }
}

impl std::ops::Not for Expr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(self.pick(Not, Not, LogicalNot))
    }
}

macro_rules! comparisons {
    ($($method:ident $int:ident $float:ident;)*) => {$(
        pub fn $method(self, right: impl Term<'e>) -> Self {
            self.code.op(self.pick($int, $float, $int), Type::BOOL, &[self, right.like(self)])
        }
    )*};
}

impl<'e> Expr<'e> {
    comparisons! {
        equals IEqual FOrdEqual;
        differs INotEqual FUnordNotEqual;
        lt ULessThan FOrdLessThan;
        le ULessThanEqual FOrdLessThanEqual;
        gt UGreaterThan FOrdGreaterThan;
        ge UGreaterThanEqual FOrdGreaterThanEqual;
        signed_lt SLessThan FOrdLessThan;
    }

    pub fn ty(self) -> Type {
        self.code.builder(|b| b.type_of(self.value))
    }

    pub fn width(self) -> u32 {
        self.code.width(self.ty())
    }

    pub fn is_float(self) -> bool {
        self.code.builder(|b| matches!(b.globals.kind(b.type_of(self.value)), TypeKind::Float { .. }))
    }

    /// The bits of a constant.
    pub fn known(self) -> Option<u64> {
        self.code.globals(|globals| globals.bits(self.value))
    }

    fn pick(self, int: spv::Op, float: spv::Op, bool: spv::Op) -> spv::Op {
        match self.ty() {
            Type::BOOL => bool,
            _ if self.is_float() => float,
            _ => int,
        }
    }

    /// A constant of the same type.
    pub fn with(self, number: impl Term<'e>) -> Self {
        number.like(self)
    }

    pub fn unary(self, op: impl Into<Op>) -> Self {
        self.code.op(op, self.ty(), &[self])
    }

    pub fn binary(self, op: impl Into<Op>, right: impl Term<'e>) -> Self {
        self.code.op(op, self.ty(), &[self, right.like(self)])
    }

    pub fn glsl(self, op: Glsl) -> Self {
        self.unary(Op::Glsl(op))
    }

    pub fn test(self, op: spv::Op) -> Self {
        self.code.op(op, Type::BOOL, &[self])
    }

    pub fn is_negative(self) -> Self {
        self.as_int().signed_lt(0)
    }

    pub fn shift_signed(self, amount: impl Term<'e>) -> Self {
        self.binary(ShiftRightArithmetic, amount)
    }

    pub fn select(self, then: Self, otherwise: impl Term<'e>) -> Self {
        self.code.op(Select, then.ty(), &[self, then, otherwise.like(then)])
    }

    /// `instead` where `condition` holds.
    pub fn unless(self, condition: Self, instead: impl Term<'e>) -> Self {
        condition.select(instead.like(self), self)
    }

    pub fn convert(self, op: spv::Op, ty: Type) -> Self {
        if self.ty() == ty { self } else { self.code.op(op, ty, &[self]) }
    }

    pub fn bitcast(self, ty: Type) -> Self {
        self.convert(Bitcast, ty)
    }

    /// The same bits as an integer.
    pub fn as_int(self) -> Self {
        self.bitcast(self.code.int_type(self.width()))
    }

    /// Truncates or zero-extends.
    pub fn resize(self, width: u32) -> Self {
        self.convert(UConvert, self.code.int_type(width))
    }

    pub fn resize_signed(self, width: u32) -> Self {
        self.convert(SConvert, self.code.int_type(width))
    }

    pub fn extract(self, index: u32) -> Self {
        self.code.of(self.code.builder(|b| b.extract(self.value, index)))
    }

    /// The low and the high word of 64 bits.
    pub fn halves(self) -> [Self; 2] {
        let words = self.bitcast(self.code.globals(|globals| globals.vector_type(Type::U32, 2)));
        [words.extract(0), words.extract(1)]
    }

    pub fn load(self) -> Self {
        self.code.of(self.code.builder(|b| b.load(self.value)))
    }

    pub fn store(self, value: Self) {
        self.code.effect(Store, &[self, value], &[]);
    }

    pub fn index(self, indices: &[Self]) -> Self {
        self.code.of(self.code.builder(|b| b.access(self.value, &values(indices))))
    }

    /// An `if` whose arms give values of the same types.
    pub fn branch(self, then: impl FnOnce() -> Vec<Self>, otherwise: impl FnOnce() -> Vec<Self>) -> Vec<Self> {
        let code = self.code;
        let label = code.builder(|b| b.locals.label());
        let then = code.region(|| Jump::Exit(label).with(values(&then())));
        let otherwise = code.region(|| Jump::Exit(label).with(values(&otherwise())));
        let types: Vec<Type> = then.end.values.iter().map(|&value| code.of(value).ty()).collect();
        code.all(&code.builder(|b| b.construct(label, &types, Head::If(self.value), vec![then, otherwise])))
    }

    pub fn leave_if(self, end: End) {
        self.code.builder(|b| b.leave_if(self.value, |_| end));
    }
}
