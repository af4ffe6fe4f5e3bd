//! Replaces an instruction by a value that is already known, or by a simpler instruction.
//!
//! Floating-point arithmetic is never folded, since rounding and denormals are the device's.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Builder, Decoration, Globals, Inst, Op, Operand, Operands, Type, TypeKind, Value, eval, spv};

/// Remembers the definitions that rules look through.
#[derive(Default)]
pub struct Folder {
    definitions: FxHashMap<Value, (spv::Op, Operands)>,
}

impl Folder {
    /// The value that the result equals. Otherwise the instruction stays, perhaps changed.
    pub fn fold(&mut self, b: &mut Builder<'_>, inst: &mut Inst) -> Option<Value> {
        use spv::Op::*;
        let result = inst.result()?;
        let ty = b.type_of(result);
        let found = evaluate(b.globals, inst, ty).or_else(|| self.rule(b, inst, result, ty));
        // The decoration must stay on some instruction, for the driver to see.
        let hides_mark = |value: Value| {
            let marked = |value| b.locals.has(value, spv::Decoration::NonUniform);
            marked(result) && !marked(value) && value.local().is_some()
        };
        match (found.filter(|&value| b.type_of(value) == ty), inst.op) {
            (Some(value), _) if !hides_mark(value) => return Some(value),
            (Some(value), _) => (inst.op, inst.operands) = (CopyObject.into(), [value.into()].into_iter().collect()),
            (
                None,
                Op::Spv(
                    op @ (CompositeConstruct | CompositeExtract | CompositeInsert | UConvert | Bitcast | AccessChain),
                ),
            ) => {
                self.definitions.insert(result, (op, inst.operands.clone()));
            }
            _ => {}
        }
        None
    }

    fn made_by(&self, value: Value, op: spv::Op) -> Option<&Operands> {
        self.definitions.get(&value).filter(|definition| definition.0 == op).map(|definition| &definition.1)
    }

    fn rule(&self, b: &mut Builder<'_>, inst: &mut Inst, result: Value, ty: Type) -> Option<Value> {
        use spv::Op::*;
        let Op::Spv(op) = inst.op else { return None };
        let (first, second) = (inst.value(0)?, inst.value(1));
        let bits = [Some(first), second].map(|value| b.globals.bits(value?));
        match (op, bits) {
            (CopyObject | CopyLogical | Bitcast, _) if b.type_of(first) == ty => Some(first),
            (Bitcast, _) => self.bitcast(b, inst, ty),
            (IMul | BitwiseAnd, [_, Some(0)]) => second,
            (IMul | BitwiseAnd | ShiftLeftLogical | ShiftRightLogical, [Some(0), _]) => Some(first),
            (ULessThan, [_, right]) if right == Some(0) || second == Some(first) => Some(b.globals.bool(false)),
            (Select, [Some(truth), _]) => inst.value(if truth != 0 { 1 } else { 2 }),
            (Select, _) => second.filter(|_| second == inst.value(2)),
            (IAdd | ISub | BitwiseOr | BitwiseXor | ShiftLeftLogical | ShiftRightLogical | LogicalOr, [_, Some(0)])
            | (IMul | UDiv | LogicalAnd, [_, Some(1)])
            | (LogicalAnd, [Some(0), _])
            | (LogicalOr, [Some(1), _]) => Some(first),
            (IAdd | BitwiseOr | BitwiseXor | LogicalOr, [Some(0), _])
            | (IMul | LogicalAnd, [Some(1), _])
            | (LogicalAnd, [_, Some(0)])
            | (LogicalOr, [_, Some(1)]) => second,
            (UConvert, _) => {
                let widened = b.globals.width(b.type_of(first))? > b.globals.width(ty)?;
                let low_word = || self.made_by(self.made_by(first, Bitcast)?[0].value()?, CompositeConstruct);
                self.made_by(first, UConvert).or_else(low_word)?[0].value().filter(|_| widened)
            }
            (VectorExtractDynamic | VectorInsertDynamic, _) => {
                let count = b.globals.part_count(b.type_of(first))?;
                let index = b.globals.bits(inst.values().last()?).filter(|&index| index < count.into())?;
                inst.operands.pop();
                inst.operands.reverse();
                inst.operands.push(Operand::Literal(index as u32));
                inst.op = if op == VectorExtractDynamic { CompositeExtract } else { CompositeInsert }.into();
                self.rule(b, inst, result, ty)
            }
            (CompositeExtract, _) => self.extract(b, inst),
            (CompositeConstruct, _) => self.construct(b.globals, inst, ty),
            (AccessChain, _) if second.is_none() => Some(first),
            (AccessChain, _) => {
                inst.operands = self.made_by(first, AccessChain)?.iter().chain(&inst.operands[1..]).copied().collect();
                if b.locals.has(first, spv::Decoration::NonUniform) {
                    b.locals.decorate(result, Decoration::new(spv::Decoration::NonUniform, &[]));
                }
                None
            }
            (Load, _) => {
                let chain = self.made_by(first, AccessChain).map_or(&inst.operands[..1], |chain| chain);
                let contents = b.globals.constant_contents(chain[0].value()?)?;
                chain[1..].iter().try_fold(contents, |whole, index| {
                    let index = b.globals.bits(index.value()?)?.try_into().ok()?;
                    constant_part(b.globals, whole, index)
                })
            }
            _ => None,
        }
    }

    /// Looks through another bitcast, and cuts or joins the words of a 64-bit constant.
    fn bitcast(&self, b: &mut Builder<'_>, inst: &Inst, ty: Type) -> Option<Value> {
        let first = inst.value(0)?;
        if let Some(origin) = self.made_by(first, spv::Op::Bitcast) {
            return origin[0].value();
        }
        let is_pair = |ty| b.globals.kind(ty) == TypeKind::Vector { element: Type::U32, count: 2 };
        match b.globals.bits(first) {
            Some(bits) if is_pair(ty) => {
                let words = [bits as u32, (bits >> 32) as u32].map(|word| b.globals.u32(word));
                Some(b.globals.composite(ty, words))
            }
            Some(bits) => b.globals.width(ty).map(|_| b.globals.constant(ty, bits)),
            None if is_pair(b.type_of(first)) && b.globals.width(ty) == Some(64) => {
                let mut word = |n| constant_part(b.globals, first, n).and_then(|word| b.globals.bits(word));
                let bits = word(0)? | word(1)? << 32;
                Some(b.globals.constant(ty, bits))
            }
            None => None,
        }
    }

    fn extract(&self, b: &mut Builder<'_>, inst: &mut Inst) -> Option<Value> {
        // A bound, since a long run of inserts would be searched once for each extract.
        for _ in 0..64 {
            let whole = inst.value(0)?;
            let Some(index) = inst.literal(1) else { return Some(whole) };
            let path = &inst.operands[1..];
            let is_whole_part = |parts: &&Operands| b.globals.part_count(b.type_of(whole)) == Some(parts.len() as u32);
            let (from, used) =
                if let Some(parts) = self.made_by(whole, spv::Op::CompositeConstruct).filter(is_whole_part) {
                    (*parts.get(index as usize)?, 1)
                } else if let Some([part, rest, at @ ..]) =
                    self.made_by(whole, spv::Op::CompositeInsert).map(|all| &all[..])
                {
                    match at.iter().zip(path).any(|(a, b)| a != b) {
                        true => (*rest, 0),
                        false if at.len() <= path.len() => (*part, at.len()),
                        false => return None,
                    }
                } else {
                    (constant_part(b.globals, whole, index)?.into(), 1)
                };
            inst.operands.drain(..used);
            inst.operands[0] = from;
        }
        inst.value(0).filter(|_| inst.operands.len() == 1)
    }

    fn construct(&self, globals: &mut Globals, inst: &Inst, ty: Type) -> Option<Value> {
        if globals.part_count(ty)? as usize != inst.operands.len() {
            return None;
        }
        if inst.values().all(|part| globals.is_undef(part)) {
            return Some(globals.undef(ty));
        }
        if inst.values().all(|part| globals.is_constant(part)) {
            return Some(globals.composite(ty, inst.values()));
        }
        let whole = self.made_by(inst.value(0)?, spv::Op::CompositeExtract)?[0];
        let comes_back = |(index, part): (usize, Value)| {
            self.made_by(part, spv::Op::CompositeExtract)
                .is_some_and(|from| from[..] == [whole, Operand::Literal(index as u32)])
        };
        whole.value().filter(|_| inst.values().enumerate().all(comes_back))
    }
}

/// The result of integer or Boolean arithmetic on constants.
fn evaluate(globals: &mut Globals, inst: &Inst, ty: Type) -> Option<Value> {
    if inst.operands.iter().any(|operand| operand.value().and_then(Value::global).is_none()) {
        return None;
    }
    // A module that may only store 8- or 16-bit integers may not have constants of them.
    let converts = matches!(inst.op, Op::Spv(spv::Op::UConvert | spv::Op::SConvert));
    if converts && globals.width(ty).is_some_and(|width| width < 32) {
        return None;
    }
    let operands: SmallVec<[Value; 4]> = inst.values().collect();
    evaluate_exactly(globals, inst.op, ty, &operands)
}

pub(crate) fn evaluate_exactly(globals: &mut Globals, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
    let is_exact = |ty: Type| matches!(globals.kind(ty), TypeKind::Bool | TypeKind::Int { .. });
    let exact_operands =
        operands.iter().all(|&value| globals.get(value).and_then(|global| global.ty).is_some_and(is_exact));
    let bits = eval::constants(globals, op, ty, operands.iter().copied()).filter(|_| exact_operands && is_exact(ty))?;
    Some(globals.constant(ty, bits))
}

/// A part of a composite that is a constant or undefined.
pub(crate) fn constant_part(globals: &mut Globals, whole: Value, index: u32) -> Option<Value> {
    let global = globals.get(whole)?;
    let ty = globals.part_type(global.ty?, index)?;
    match global.op {
        spv::Op::ConstantComposite | spv::Op::SpecConstantComposite => global.operands.get(index as usize)?.value(),
        spv::Op::ConstantNull => Some(globals.null(ty)),
        spv::Op::Undef => Some(globals.undef(ty)),
        _ => None,
    }
}
