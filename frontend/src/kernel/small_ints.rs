//! Computes 8- and 16-bit integers in 32 bits, on every device.
//!
//! Needs: flat code. Keeps: each such value zero-extended.
//!
//! ```text
//! %c: u8 = add %a, %b    =>    %t: u32 = add %a, %b; %c = and %t, 255
//! ```

use std::rc::Rc;

use vkfp_ir::spv::Op::*;
use vkfp_ir::{Function, Globals, Inst, Op, Result, Type, TypeKind, Value};

use super::expand::{self, Expansion, Parts};
use super::expr::{Code, Expr};
use super::refusal::Lowered;

pub fn run(globals: &mut Globals, function: &mut Function) -> Result<()> {
    expand::run(globals, function, &mut Widener)
}

struct Widener;

fn small_width(globals: &Globals, ty: Type) -> Option<u32> {
    if let TypeKind::Int { width: width @ ..32, .. } = globals.kind(ty) { Some(width) } else { None }
}

fn width_of(code: Code<'_>, value: Value) -> Option<u32> {
    code.builder(|b| small_width(b.globals, b.type_of(value)))
}

impl Expansion for Widener {
    fn types(&mut self, globals: &mut Globals, ty: Type) -> Result<Rc<[Type]>> {
        Ok(Rc::new([if small_width(globals, ty).is_some() { Type::U32 } else { ty }]))
    }

    fn constant<'e>(&mut self, code: Code<'e>, value: Value) -> Lowered<Parts<'e>> {
        let old = code.of(value);
        Ok(vec![match (width_of(code, value), old.known()) {
            (None, _) => old,
            (_, Some(bits)) => code.u32(bits as u32),
            // Other bits than its own could spill into the bytes next to it.
            _ if code.globals(|globals| globals.is_undef(value)) => code.u32(0),
            _ => return Err("specialization constants of 8 and 16 bits are not supported in kernels".to_owned()),
        }])
    }

    fn inst<'e>(&mut self, code: Code<'e>, inst: &Inst, operands: &[Parts<'e>]) -> Lowered<Option<Parts<'e>>> {
        let (Op::Spv(op), Some(result), Some(first)) = (inst.op, inst.result(), inst.value(0)) else { return Ok(None) };
        let (from, to) = (width_of(code, first), width_of(code, result));
        if from.is_none() && to.is_none() || matches!(op, Load | Select | BitwiseAnd | BitwiseOr | BitwiseXor) {
            return Ok(None);
        }
        let mut operands = operands.concat();
        let signed = match op {
            SDiv | SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual => 2,
            SConvert | ConvertSToF | ShiftRightArithmetic => 1,
            _ => 0,
        };
        if let Some(spare) = from.map(|width| u64::from(32 - width)) {
            operands.iter_mut().take(signed).for_each(|operand| *operand = (*operand << spare).shift_signed(spare));
        }
        let ty = if to.is_some() { Type::U32 } else { code.of(result).ty() };
        let wide: Expr<'e> = match op {
            UConvert | SConvert => operands[0].convert(op, ty),
            _ => code.op(op, ty, &operands),
        };
        let stays_small =
            matches!(op, UDiv | UMod | ShiftRightLogical) || op == UConvert && from.is_some() && from < to;
        Ok(Some(vec![to.filter(|_| !stays_small).map_or(wide, |width| wide & ((1 << width) - 1))]))
    }
}
