//! Gives specialization constants their values, and folds what is computed from them.

use rustc_hash::FxHashMap;

use super::fold::{constant_part, evaluate_exactly};
use crate::{Global, GlobalId, Globals, Op, Value, spv};

/// `values` holds constant ids and their bits. A constant that it does not name keeps its default.
pub fn run(globals: &mut Globals, values: &[(u32, u64)]) {
    let values: FxHashMap<u32, u64> = values.iter().copied().collect();
    for id in (0..globals.len()).map(GlobalId::new) {
        if let Some(mut fixed) = fixed(globals, id, &values) {
            fixed.meta = globals[id].meta.clone();
            fixed.meta.remove(spv::Decoration::SpecId);
            globals.replace(id, fixed);
        }
    }
}

fn fixed(globals: &mut Globals, id: GlobalId, values: &FxHashMap<u32, u64>) -> Option<Global> {
    use spv::Op::*;
    if !matches!(
        globals[id].op,
        SpecConstant | SpecConstantTrue | SpecConstantFalse | SpecConstantComposite | SpecConstantOp
    ) {
        return None;
    }
    let global = globals[id].clone();
    let (ty, given) = (global.ty?, global.meta.literal(spv::Decoration::SpecId).and_then(|id| values.get(&id)));
    let operands: Vec<Value> = global.operands.iter().filter_map(|operand| operand.value()).collect();
    let same = match (global.op, given) {
        (SpecConstant, None) => return Some(Global { op: Constant, ..global }),
        (SpecConstant, Some(&bits)) => globals.constant(ty, bits),
        (SpecConstantComposite, _) => {
            let is_fixed = operands.iter().all(|&part| globals.is_constant(part));
            return is_fixed.then_some(Global { op: ConstantComposite, ..global });
        }
        (SpecConstantOp, _) => match spv::Op::from_u32(global.operands.first()?.literal()?)? {
            CompositeExtract => {
                let mut path = global.operands.iter().skip(2).filter_map(|index| index.literal());
                path.try_fold(*operands.first()?, |whole, index| constant_part(globals, whole, index))?
            }
            op => evaluate_exactly(globals, Op::Spv(op), ty, &operands)?,
        },
        (op, given) => globals.bool(given.map_or(op == SpecConstantTrue, |&bits| bits != 0)),
    };
    globals.get(same).filter(|_| globals.is_constant(same)).cloned()
}
