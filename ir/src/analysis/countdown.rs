//! Proves that a run of calls ends, because each passes a smaller number and none passes one below a floor.

use rustc_hash::FxHashMap;

use crate::{Function, Globals, Head, Inst, Jump, Node, Op, Region, Value, spv};

/// Whether some parameter falls in every call that `is_site` accepts. Those are calls of the function to itself.
pub fn counts_down(globals: &Globals, function: &Function, is_site: &dyn Fn(&Inst) -> bool) -> bool {
    let definitions: FxHashMap<Value, &Inst> =
        function.definitions().into_iter().flatten().filter_map(|inst| Some((inst.result()?, inst))).collect();
    let falls = |(index, &param): (usize, &Value)| {
        let proof = |is_signed| Proof { globals, definitions: &definitions, is_site, index, param, is_signed };
        globals.width(function.locals.type_of(globals, param)) == Some(32)
            && [false, true]
                .into_iter()
                .any(|is_signed| proof(is_signed).region(&function.body, if is_signed { i32::MIN.into() } else { 0 }))
    };
    function.params.iter().enumerate().any(falls)
}

struct Proof<'a> {
    globals: &'a Globals,
    definitions: &'a FxHashMap<Value, &'a Inst>,
    is_site: &'a dyn Fn(&Inst) -> bool,
    index: usize,
    param: Value,
    is_signed: bool,
}

impl Proof<'_> {
    /// `floor` is the least that the parameter can be in the region.
    fn region(&self, region: &Region, mut floor: i64) -> bool {
        region.nodes.iter().all(|node| match node {
            Node::Inst(inst) => !(self.is_site)(inst) || self.is_smaller(inst.value(self.index), floor).is_some(),
            Node::Construct(construct) => {
                let Head::If(condition) = construct.head else {
                    return construct.regions.iter().all(|inner| self.region(inner, floor));
                };
                let floors =
                    [true, false].map(|truth| self.floor_if(condition, truth).map_or(floor, |known| known.max(floor)));
                let comes_back = |arm: &Region| arm.any_jump(|jump| jump == Jump::Exit(construct.label));
                floor = construct
                    .regions
                    .iter()
                    .zip(floors)
                    .filter(|(arm, _)| comes_back(arm))
                    .map(|(_, floor)| floor)
                    .min()
                    .unwrap_or(floor);
                construct.regions.iter().zip(floors).all(|(arm, floor)| self.region(arm, floor))
            }
        })
    }

    /// The operation and the constant of an instruction that has the parameter on its left.
    fn with_constant(&self, value: Value) -> Option<(spv::Op, i64)> {
        let inst = self.definitions.get(&value).filter(|inst| inst.value(0) == Some(self.param))?;
        let (Op::Spv(op), bits) = (inst.op, self.globals.bits(inst.value(1)?)?) else { return None };
        Some((op, if self.is_signed { (bits as i32).into() } else { bits as i64 }))
    }

    fn floor_if(&self, condition: Value, truth: bool) -> Option<i64> {
        use spv::Op::*;
        match (self.with_constant(condition)?, truth, self.is_signed) {
            ((ULessThan, k), false, false) | ((UGreaterThanEqual, k), true, false) => Some(k),
            ((SLessThan, k), false, true) | ((SGreaterThanEqual, k), true, true) => Some(k),
            ((ULessThanEqual, k), false, false) | ((UGreaterThan, k), true, false) => Some(k + 1),
            ((SLessThanEqual, k), false, true) | ((SGreaterThan, k), true, true) => Some(k + 1),
            ((IEqual, 0), false, false) | ((INotEqual, 0), true, false) => Some(1),
            _ => None,
        }
    }

    fn is_smaller(&self, argument: Option<Value>, floor: i64) -> Option<()> {
        let least = if self.is_signed { i32::MIN.into() } else { 0 };
        matches!(self.with_constant(argument?)?, (spv::Op::ISub, step) if step > 0 && floor - step >= least)
            .then_some(())
    }
}
