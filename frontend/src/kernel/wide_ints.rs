//! Computes 64-bit integers as pairs of words, for devices without `shaderInt64`.
//!
//! Needs: scalar code with its memory lowered. A buffer address is then made from a vector of two words.
//!
//! ```text
//! %c: u64 = add %a, %b    =>    %c0 = add %a0, %b0; %c1 = %a1 + %b1 + (%c0 < %a0)
//! ```

use std::rc::Rc;

use vkfp_ir::spv::{self, GlslStd450Op as Glsl, Op::*};
use vkfp_ir::{Function, Globals, Inst, Meta, Op, Result, Type, TypeKind, Value};

use super::expand::{self, Expansion, Parts};
use super::expr::{Code, Expr};
use super::flat;
use super::flatten::exact;
use super::refusal::{self, Lowered};

pub fn run(module: &mut vkfp_ir::Module) -> Result<()> {
    let mut splitter = Splitter { product: module.globals.struct_type([Type::U32; 2], Meta::default()) };
    let split = |(_, function): (_, &mut Function)| expand::run(&mut module.globals, function, &mut splitter);
    module.functions.iter_mut().try_for_each(split)
}

struct Splitter {
    /// The result of `OpUMulExtended`.
    product: Type,
}

/// The low and the high word.
type Pair<'e> = [Expr<'e>; 2];

fn is_wide(globals: &Globals, ty: Type) -> bool {
    matches!(globals.kind(ty), TypeKind::Int { width: 64, .. })
}

impl Expansion for Splitter {
    fn types(&mut self, globals: &mut Globals, ty: Type) -> Result<Rc<[Type]>> {
        Ok(if is_wide(globals, ty) { Rc::new([Type::U32; 2]) } else { Rc::new([ty]) })
    }

    fn constant<'e>(&mut self, code: Code<'e>, value: Value) -> Lowered<Parts<'e>> {
        Ok(match code.of(value).known() {
            _ if !code.builder(|b| is_wide(b.globals, b.type_of(value))) => vec![code.of(value)],
            Some(bits) => vec![code.u32(bits as u32), code.u32((bits >> 32) as u32)],
            None if code.globals(|globals| globals.is_undef(value)) => vec![code.undef(Type::U32); 2],
            None => return Err("a 64-bit specialization constant needs a device with shaderInt64".to_owned()),
        })
    }

    fn inst<'e>(&mut self, code: Code<'e>, inst: &Inst, operands: &[Parts<'e>]) -> Lowered<Option<Parts<'e>>> {
        let ty = inst.result().map_or(Type::VOID, |result| code.of(result).ty());
        let to_wide = code.globals(|globals| is_wide(globals, ty));
        let Op::Spv(op) = inst.op else { return Ok(None) };
        if !to_wide && op != ConvertUToF && operands.iter().all(|parts| parts.len() == 1) {
            return Ok(None);
        }
        let operands: Vec<&[Expr<'e>]> = operands.iter().map(Vec::as_slice).collect();
        Ok(Some(match (op, &operands[..]) {
            _ if flat::is_atomic(inst.op) => return Err("64-bit atomics need a device with shaderInt64".to_owned()),
            (CopyObject, &[x]) => x.to_vec(),
            (UConvert | SConvert, &[&[low, _]]) => vec![low],
            (UConvert, &[&[x]]) => vec![x, x.with(0)],
            (SConvert, &[&[x]]) => vec![x, x.shift_signed(31)],
            (Bitcast, &[&[x]]) => x.halves().to_vec(),
            (Bitcast | ConvertUToPtr, &[x @ [_, _]]) => vec![code.words(x).bitcast(ty)],
            (Select, &[&[condition], &[x0, x1], &[y0, y1]]) => choose(condition, [x0, x1], [y0, y1]).to_vec(),
            (Not, &[&[low, high]]) => vec![!low, !high],
            (SNegate, &[&[low, high]]) => negate([low, high]).to_vec(),
            (ConvertUToF, &[&[x]]) => vec![word_to_float(x, ty)],
            (ConvertUToF, &[&[low, high]]) => vec![to_float([low, high], ty)],
            (ConvertSToF, &[&[low, high]]) => {
                let magnitude = to_float(abs([low, high]), ty);
                vec![magnitude.unless(high.is_negative(), -magnitude)]
            }
            (ConvertFToU, &[&[x]]) => from_float(x).to_vec(),
            (ConvertFToS, &[&[x]]) => negate_if(x.lt(0.0), from_float(x.glsl(Glsl::FAbs))).to_vec(),
            (ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic, &[&[low, high], &[amount, ..]]) => {
                shift(op, [low, high], amount).to_vec()
            }
            (_, &[&[x0, x1], &[y0, y1]]) => {
                self.binary(op, [x0, x1], [y0, y1]).ok_or_else(|| refusal::malformed(inst))?
            }
            _ => return Err(refusal::malformed(inst)),
        }))
    }
}

impl Splitter {
    fn binary<'e>(&self, op: spv::Op, x: Pair<'e>, y: Pair<'e>) -> Option<Parts<'e>> {
        let pair = match op {
            BitwiseAnd | BitwiseOr | BitwiseXor => [x[0].binary(op, y[0]), x[1].binary(op, y[1])],
            IAdd => {
                let low = x[0] + y[0];
                [low, x[1] + y[1] + bit(low.lt(x[0]))]
            }
            ISub => subtract(x, y),
            IMul => match exponent(y) {
                Some(power) => shift(ShiftLeftLogical, x, power),
                None => {
                    let product = x[0].code.op(UMulExtended, self.product, &[x[0], y[0]]);
                    [x[0] * y[0], product.extract(1) + x[0] * y[1] + x[1] * y[0]]
                }
            },
            UDiv => divide(x, y)[0],
            UMod => divide(x, y)[1],
            SDiv => negate_if((x[1] ^ y[1]).is_negative(), divide(abs(x), abs(y))[0]),
            _ => return Some(vec![compare(op, x, y)?]),
        };
        Some(pair.to_vec())
    }
}

fn compare<'e>(op: spv::Op, x: Pair<'e>, y: Pair<'e>) -> Option<Expr<'e>> {
    let signed = matches!(op, SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual);
    Some(match op {
        IEqual => x[0].equals(y[0]) & x[1].equals(y[1]),
        INotEqual => x[0].differs(y[0]) | x[1].differs(y[1]),
        ULessThan | SLessThan => less(x, y, signed),
        UGreaterThan | SGreaterThan => less(y, x, signed),
        ULessThanEqual | SLessThanEqual => !less(y, x, signed),
        UGreaterThanEqual | SGreaterThanEqual => !less(x, y, signed),
        _ => return None,
    })
}

fn less<'e>(x: Pair<'e>, y: Pair<'e>, signed: bool) -> Expr<'e> {
    (if signed { x[1].signed_lt(y[1]) } else { x[1].lt(y[1]) }) | (x[1].equals(y[1]) & x[0].lt(y[0]))
}

fn bit(truth: Expr<'_>) -> Expr<'_> {
    truth.select(truth.code.u32(1), 0)
}

fn choose<'e>(condition: Expr<'e>, then: Pair<'e>, otherwise: Pair<'e>) -> Pair<'e> {
    [0, 1].map(|n| condition.select(then[n], otherwise[n]))
}

fn subtract<'e>(x: Pair<'e>, y: Pair<'e>) -> Pair<'e> {
    [x[0] - y[0], x[1] - y[1] - bit(x[0].lt(y[0]))]
}

fn negate(x: Pair<'_>) -> Pair<'_> {
    subtract([x[0].with(0); 2], x)
}

fn negate_if<'e>(condition: Expr<'e>, x: Pair<'e>) -> Pair<'e> {
    choose(condition, negate(x), x)
}

fn abs(x: Pair<'_>) -> Pair<'_> {
    if x[1].known().is_some_and(|high| high >> 31 == 0) { x } else { negate_if(x[1].is_negative(), x) }
}

/// The logarithm of a constant power of two.
fn exponent(x: Pair<'_>) -> Option<Expr<'_>> {
    let number = x[0].known()? | x[1].known()? << 32;
    number.is_power_of_two().then(|| x[0].code.u32(number.trailing_zeros()))
}

fn shift<'e>(op: spv::Op, [low, high]: Pair<'e>, amount: Expr<'e>) -> Pair<'e> {
    let (within, zero) = (amount & 31, low.with(0));
    // In two steps, since a shift by 32 is undefined.
    let (rest, whole_word) = (within ^ 31, (amount & 32).differs(0));
    if op == ShiftLeftLogical {
        let moved = low << within;
        return choose(whole_word, [zero, moved], [moved, (high << within) | (low >> 1 >> rest)]);
    }
    let (moved, fill) = (high.binary(op, within), if op == ShiftRightLogical { zero } else { high.shift_signed(31) });
    choose(whole_word, [moved, fill], [(low >> within) | (high << 1 << rest), moved])
}

/// The quotient and the remainder. Operands of one word take one division, and the others a loop over bits.
fn divide<'e>(x: Pair<'e>, y: Pair<'e>) -> [Pair<'e>; 2] {
    let zero = x[0].with(0);
    if let Some(power) = exponent(y) {
        let mask = subtract(y, [x[0].with(1), zero]);
        return [shift(ShiftRightLogical, x, power), [x[0] & mask[0], x[1] & mask[1]]];
    }
    let short = (x[1] | y[1]).equals(0);
    let divisor = y[0].unless(y[0].equals(0), 1);
    let start = choose(short, [x[0] / divisor, x[0] % divisor], [x[0], zero]);
    let state = [start[0], x[1], start[1], zero, short.select(zero, 64)];
    let [q0, q1, r0, r1, _] = zero.code.repeat_while(
        state,
        |state| state[4].differs(0),
        |[q0, q1, r0, r1, left]| {
            let rest = [(r0 << 1) | (q1 >> 31), (r1 << 1) | (r0 >> 31)];
            let fits = r1.is_negative() | !less(rest, y, false);
            let [r0, r1] = choose(fits, subtract(rest, y), rest);
            [(q0 << 1) | bit(fits), (q1 << 1) | (q0 >> 31), r0, r1, left - 1]
        },
    );
    [[q0, q1], [r0, r1]]
}

/// SwiftShader, which has no `shaderInt64`, rounds twice where the top bit is set. Here only the sum is rounded.
fn word_to_float(x: Expr<'_>, ty: Type) -> Expr<'_> {
    exact(exact((x >> 16).convert(ConvertSToF, ty) * 65536.0) + (x & 0xffff).convert(ConvertSToF, ty))
}

fn to_float([low, high]: Pair<'_>, ty: Type) -> Expr<'_> {
    if low.code.width(ty) == 64 {
        return high.convert(ConvertUToF, ty) * 2f64.powi(32) + low.convert(ConvertUToF, ty);
    }
    // Keep the top 32 bits, and in the last of them whether any below is set, so that there is one rounding.
    let dropped = high.glsl(Glsl::FindUMsb) + 1;
    let top = shift(ShiftRightLogical, [low, high], dropped)[0];
    let back = shift(ShiftLeftLogical, [top, low.with(0)], dropped)[0];
    word_to_float(top | bit(back.differs(low)), ty) * ((dropped + 127) << 23).bitcast(ty)
}

fn from_float(x: Expr<'_>) -> Pair<'_> {
    let high = (x * 2f64.powi(-32)).glsl(Glsl::Trunc);
    [x - high * 2f64.powi(32), high].map(|word| word.convert(ConvertFToU, Type::U32))
}
