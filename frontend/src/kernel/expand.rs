//! Rewrites a function so that each value becomes a list of others: a struct its scalars, a long its two halves.
//!
//! Parameters, results, calls and jumps are handled here. An [`Expansion`] gives the types and the instructions.

use std::rc::Rc;

use smallvec::SmallVec;
use vkfp_ir::{Builder, Function, Globals, Head, Inst, Node, Operand, Region, Result, Type, Value, Values};

use super::expr::{self, Code, Expr};
use super::refusal::{self, Lowered};

pub type Parts<'e> = Vec<Expr<'e>>;

pub trait Expansion {
    /// The types of the parts of a value.
    fn types(&mut self, globals: &mut Globals, ty: Type) -> Result<Rc<[Type]>>;

    /// The parts of a constant or of a variable.
    fn constant<'e>(&mut self, code: Code<'e>, value: Value) -> Lowered<Parts<'e>>;

    /// The parts of an instruction's results, or `None` to keep it with the parts as its operands and results.
    /// `operands` has the parts of each operand that is a value. `inst` still has the old values, with the old types.
    fn inst<'e>(&mut self, code: Code<'e>, inst: &Inst, operands: &[Parts<'e>]) -> Lowered<Option<Parts<'e>>>;
}

pub fn run(globals: &mut Globals, function: &mut Function, expansion: &mut impl Expansion) -> Result<()> {
    let mut results = Vec::new();
    for &ty in &function.results {
        results.extend_from_slice(&expansion.types(globals, ty)?);
    }
    function.results = results;
    let mut expander = Expander { parts: vec![None; function.locals.len()], expansion };
    expr::write(&mut Builder::new(globals, &mut function.locals), |code| {
        function.params = expander.define(code, &function.params)?;
        expander.region(code, &mut function.body)
    })
}

struct Expander<'a, E> {
    parts: Vec<Option<Values>>,
    expansion: &'a mut E,
}

impl<E: Expansion> Expander<'_, E> {
    fn types(&mut self, code: Code<'_>, value: Value) -> Result<Rc<[Type]>> {
        let ty = code.of(value).ty();
        code.globals(|globals| self.expansion.types(globals, ty))
    }

    /// Makes the parts of values that are defined in place. A value whose type stays is its own part.
    fn define(&mut self, code: Code<'_>, old: &[Value]) -> Result<Vec<Value>> {
        let mut new = Vec::with_capacity(old.len());
        for &value in old {
            let (types, first) = (self.types(code, value)?, new.len());
            if *types == [code.of(value).ty()] {
                new.push(value);
            } else {
                code.builder(|b| {
                    let meta = b.locals.meta(value).cloned();
                    new.extend(types.iter().map(|&ty| b.locals.value_with(ty, meta.clone())));
                });
            }
            self.set(value, &new[first..]);
        }
        Ok(new)
    }

    fn set(&mut self, old: Value, new: &[Value]) {
        if let Some(slot) = old.local().and_then(|index| self.parts.get_mut(index)) {
            *slot = Some(Values::from_slice(new));
        }
    }

    fn undefined<'e>(&mut self, code: Code<'e>, value: Value) -> Result<Parts<'e>> {
        Ok(self.types(code, value)?.iter().map(|&ty| code.undef(ty)).collect())
    }

    fn get<'e>(&mut self, code: Code<'e>, value: Value) -> Result<Parts<'e>> {
        if let Some(Some(parts)) = value.local().and_then(|index| self.parts.get(index)) {
            return Ok(code.all(parts));
        }
        self.expansion.constant(code, value).or_else(|cause| {
            refusal::leave(code, &cause);
            self.undefined(code, value)
        })
    }

    fn get_all(&mut self, code: Code<'_>, values: &[Value]) -> Result<Vec<Value>> {
        let mut parts = Vec::with_capacity(values.len());
        for &value in values {
            parts.extend(self.get(code, value)?.iter().map(|part| part.value));
        }
        Ok(parts)
    }

    fn region(&mut self, code: Code<'_>, region: &mut Region) -> Result<()> {
        let outer = code.builder(|b| std::mem::take(&mut b.nodes));
        for node in std::mem::take(&mut region.nodes) {
            match node {
                Node::Inst(inst) => self.inst(code, inst)?,
                Node::Construct(mut construct) => {
                    self.head(code, &mut construct.head)?;
                    construct.regions.iter_mut().try_for_each(|inner| self.region(code, inner))?;
                    construct.results = self.define(code, &construct.results)?;
                    code.builder(|b| b.nodes.push(Node::Construct(construct)));
                }
            }
        }
        region.end.values = self.get_all(code, &region.end.values)?.into();
        region.nodes = code.builder(|b| std::mem::replace(&mut b.nodes, outer));
        Ok(())
    }

    fn head(&mut self, code: Code<'_>, head: &mut Head) -> Result<()> {
        match head {
            Head::Block => {}
            Head::If(condition) => *condition = self.get(code, *condition)?.first().map_or(*condition, |it| it.value),
            Head::Switch { selector, cases } => {
                let new = self.get(code, *selector)?.first().copied().unwrap_or(code.u32(0));
                *selector = if new.width() == 64 { short_selector(new, cases) } else { new }.value;
            }
            Head::Loop { params, inits } => {
                *inits = self.get_all(code, inits)?;
                *params = self.define(code, params)?;
            }
        }
        Ok(())
    }

    fn inst(&mut self, code: Code<'_>, mut inst: Inst) -> Result<()> {
        code.builder(|b| b.location = inst.location);
        let operands = inst.values().map(|value| self.get(code, value)).collect::<Result<Vec<_>>>()?;
        let cause = match self.expansion.inst(code, &inst, &operands) {
            Ok(None) => {
                let mut parts = operands.iter();
                let expanded =
                    inst.operands.iter().flat_map(|&operand| match operand.value().and_then(|_| parts.next()) {
                        Some(parts) => parts.iter().map(|part| Operand::Value(part.value)).collect(),
                        None => SmallVec::from_buf([operand]),
                    });
                inst.operands = expanded.collect();
                inst.results = self.define(code, &inst.results)?.into();
                code.builder(|b| b.push(inst));
                return Ok(());
            }
            Ok(Some(parts)) => {
                let Some(result) = inst.result() else { return Ok(()) };
                if self.types(code, result)?.iter().copied().eq(parts.iter().map(|part| part.ty())) {
                    self.set(result, &expr::values(&parts));
                    return Ok(());
                }
                refusal::malformed(&inst)
            }
            Err(cause) => cause,
        };
        refusal::leave(code, &cause);
        for &result in &inst.results {
            let parts = self.undefined(code, result)?;
            self.set(result, &expr::values(&parts));
        }
        Ok(())
    }
}

/// Makes a 64-bit switch a 32-bit one.
fn short_selector<'e>(selector: Expr<'e>, cases: &mut [SmallVec<[u64; 2]>]) -> Expr<'e> {
    let limit = u64::from(u32::MAX);
    if cases.iter().flatten().all(|&case| case < limit) {
        return selector.resize(32).unless(selector.gt(limit), limit);
    }
    let mut index = selector.code.u32(0);
    for (number, values) in (1..).zip(cases) {
        index = values.iter().fold(index, |index, &case| index.unless(selector.equals(case), number));
        *values = SmallVec::from_slice(&[number]);
    }
    index
}
