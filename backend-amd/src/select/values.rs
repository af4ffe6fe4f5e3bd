//! What stands for each value of the IR.

use smallvec::{SmallVec, smallvec};
use vkfp_ir::{Error, Inst, Operand, Result, Type, Value, spv};

use super::pointers::Pointer;
use super::{Selector, malformed, uncovered};
use crate::emit::{Emitter, Pair, Real, Truth, Word, ZERO, constant, pair_of};

#[derive(Clone, Copy, Debug)]
pub enum Scalar {
    Number(Pair),
    Truth(Truth),
}

pub type Scalars = SmallVec<[Scalar; 1]>;

#[derive(Clone, Debug)]
pub enum Held {
    Scalars(Scalars),
    /// A pointer whose origin is known. It turns into a number when it is passed on.
    Pointer(Pointer),
    /// The variable at this offset in the function's frame.
    InFrame(u32),
}

impl Scalar {
    pub fn number(self, e: &Emitter) -> Pair {
        match self {
            Self::Number(pair) => pair,
            Self::Truth(truth) => e.truth_word(truth).widen(),
        }
    }

    pub fn truth(self, e: &Emitter) -> Truth {
        match self {
            Self::Number(pair) => e.nonzero(pair[0]),
            Self::Truth(truth) => truth,
        }
    }

    pub fn select(e: &Emitter, condition: Truth, then: Self, otherwise: Self) -> Self {
        match (then, otherwise) {
            (Self::Number(then), Self::Number(otherwise)) => e.select_pair(condition, then, otherwise).into(),
            _ => e.select_truth(condition, then.truth(e), otherwise.truth(e)).into(),
        }
    }
}

impl From<Pair> for Scalar {
    fn from(pair: Pair) -> Self {
        Self::Number(pair)
    }
}

impl From<Word> for Scalar {
    fn from(word: Word) -> Self {
        Self::Number(word.widen())
    }
}

impl From<Truth> for Scalar {
    fn from(truth: Truth) -> Self {
        Self::Truth(truth)
    }
}

impl<'a> Selector<'a> {
    pub(super) fn type_of(&self, value: Value) -> Type {
        self.function.locals.type_of(self.types.0, value)
    }

    pub(super) fn result_type(&self, inst: &Inst) -> Result<Type> {
        inst.result().map(|result| self.type_of(result)).ok_or_else(|| malformed(inst))
    }

    pub(super) fn hold(&mut self, value: Value, held: Held) {
        if let Some(index) = value.local() {
            self.held[index] = Some(held);
        }
    }

    /// Gives the instruction its result.
    pub(super) fn give<T: Into<Scalar>>(&mut self, inst: &Inst, scalars: impl IntoIterator<Item = T>) -> Result<()> {
        let scalars: Scalars = scalars.into_iter().map(Into::into).collect();
        let result = inst.result().filter(|&result| self.types.leaf_count(self.type_of(result)) == Ok(scalars.len()));
        self.types.leaf_count(self.result_type(inst)?)?;
        self.hold(result.ok_or_else(|| malformed(inst))?, Held::Scalars(scalars));
        Ok(())
    }

    /// The result is all floats of one width.
    pub(super) fn give_reals(&mut self, inst: &Inst, reals: impl IntoIterator<Item = Real<'a>>) -> Result<()> {
        let bits = self.types.leaf(self.result_type(inst)?)?.bits;
        self.give(inst, reals.into_iter().map(|real| real.stored(bits)))
    }

    pub(super) fn held(&mut self, value: Value) -> Result<Held> {
        let Some(id) = value.global() else {
            let held = value.local().and_then(|index| self.held[index].clone());
            return held.ok_or_else(|| Error::internal("a value is used before its definition"));
        };
        if self.types.0[id].is_variable() {
            return self.global_pointer(id).map(Held::Pointer);
        }
        let mut scalars = Scalars::new();
        self.constant(value, &mut scalars)?;
        Ok(Held::Scalars(scalars))
    }

    pub(super) fn constant(&self, value: Value, scalars: &mut Scalars) -> Result<()> {
        let (globals, ty) = (self.types.0, self.type_of(value));
        let global = globals.get(value).ok_or_else(|| Error::invalid("a constant has a part that is not constant"))?;
        let scalar =
            |bits: u64, is_bool| if is_bool { Truth::Const(bits != 0).into() } else { Scalar::from(constant(bits)) };
        match (global.op, globals.bits(value), global.operands.first()) {
            (_, Some(bits), _) => scalars.push(scalar(bits, ty == Type::BOOL)),
            (spv::Op::ConstantNull | spv::Op::Undef, ..) => {
                scalars.extend(self.types.leaves(ty)?.into_iter().map(|leaf| scalar(0, leaf.is_bool())));
            }
            (spv::Op::ConstantFunctionPointerINTEL, _, Some(&Operand::Function(id))) => {
                let address = self.plan.module.functions.get(id).and_then(|function| function.address);
                scalars.push(scalar(
                    address.ok_or_else(|| Error::internal("a function has no pointer value"))?.into(),
                    false,
                ));
            }
            (
                spv::Op::ConstantComposite | spv::Op::SpecConstantComposite | spv::Op::ConstantCompositeReplicateEXT,
                ..,
            ) => {
                self.types.leaf_count(ty)?;
                let parts = global.operands.iter().filter_map(|operand| operand.value()).cycle();
                for part in parts.take(globals.part_count(ty).unwrap_or(0) as usize) {
                    self.constant(part, scalars)?;
                }
            }
            (op, ..) => return Err(uncovered(op)),
        }
        Ok(())
    }

    pub(super) fn scalars(&mut self, value: Value) -> Result<Scalars> {
        if let Held::Scalars(scalars) = self.held(value)? {
            return Ok(scalars);
        }
        let pointer = self.pointer(value)?;
        Ok(smallvec![self.pointer_bits(&pointer)?.into()])
    }

    pub(super) fn value_operand(inst: &Inst, n: usize) -> Result<Value> {
        inst.value(n).ok_or_else(|| malformed(inst))
    }

    pub(super) fn operand(&mut self, inst: &Inst, n: usize) -> Result<Scalars> {
        self.scalars(Self::value_operand(inst, n)?)
    }

    /// The width of the scalars in an operand.
    pub(super) fn bits_of(&self, inst: &Inst, n: usize) -> Result<u32> {
        Ok(self.types.leaf(self.type_of(Self::value_operand(inst, n)?))?.bits)
    }

    pub(super) fn numbers(&mut self, inst: &Inst, n: usize) -> Result<SmallVec<[Pair; 4]>> {
        Ok(self.operand(inst, n)?.into_iter().map(|scalar| scalar.number(self.e)).collect())
    }

    pub(super) fn number(&mut self, inst: &Inst, n: usize) -> Result<Pair> {
        self.numbers(inst, n)?.first().copied().ok_or_else(|| malformed(inst))
    }

    pub(super) fn reals(&mut self, inst: &Inst, n: usize) -> Result<Vec<Real<'a>>> {
        let (bits, e) = (self.bits_of(inst, n)?, self.e);
        Ok(self.numbers(inst, n)?.into_iter().map(|pair| e.real(pair, bits)).collect())
    }

    /// An operand that must be a constant integer.
    pub(super) fn fixed(&self, inst: &Inst, n: usize) -> Result<u32> {
        inst.value(n).and_then(|value| self.types.0.bits(value)).map(|bits| bits as u32).ok_or_else(|| malformed(inst))
    }

    /// The scalars of a value, by word: each 64-bit number comes as two. `None` stands for an undefined word.
    pub(super) fn pieces(&mut self, values: impl IntoIterator<Item = Value>) -> Result<Vec<Option<Scalar>>> {
        let mut pieces = Vec::new();
        for value in values {
            let is_defined = !self.types.0.is_undef(value);
            for (scalar, leaf) in self.scalars(value)?.into_iter().zip(self.types.leaves(self.type_of(value))?) {
                match scalar {
                    Scalar::Number(pair) => {
                        pieces.extend(pair[..leaf.words()].iter().map(|&word| is_defined.then_some(word.into())))
                    }
                    truth => pieces.push(Some(truth)),
                }
            }
        }
        Ok(pieces)
    }

    /// The inverse of `pieces`.
    pub(super) fn hold_pieces(&mut self, values: &[Value], pieces: impl IntoIterator<Item = Scalar>) -> Result<()> {
        let (e, mut pieces) = (self.e, pieces.into_iter());
        for &value in values {
            let scalars = self.types.leaves(self.type_of(value))?.into_iter().map(|leaf| {
                let mut next = || pieces.next().unwrap_or(ZERO.into());
                if leaf.is_bool() {
                    return next().truth(e).into();
                }
                pair_of(&(0..leaf.words()).map(|_| next().number(e)[0]).collect::<SmallVec<[Word; 2]>>()).into()
            });
            let scalars = scalars.collect();
            self.hold(value, Held::Scalars(scalars));
        }
        Ok(())
    }
}
