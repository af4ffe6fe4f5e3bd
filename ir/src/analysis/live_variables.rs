//! Which of a function's variables hold something across some of its instructions.

use rustc_hash::FxHashMap;

use super::chain_roots;
use crate::{Function, Inst, Jump, Node, Region, Value, spv};

/// For each instruction that `is_point` accepts, in program order: the variables that were touched before it and
/// may be read after it.
pub fn live_variables(function: &Function, is_point: &dyn Fn(&Inst) -> bool) -> Vec<Vec<Value>> {
    let variables = &function.locals.variables;
    let mut walk = Walk {
        is_point,
        roots: chain_roots(function),
        bits: variables.iter().enumerate().map(|(bit, &variable)| (variable, bit)).collect(),
        at_jump: FxHashMap::default(),
        points: Vec::new(),
        changed: true,
    };
    while std::mem::take(&mut walk.changed) {
        walk.points.clear();
        walk.backward(&function.body);
    }
    walk.points.reverse();
    walk.forward(&function.body, &mut vec![false; variables.len()], &mut 0);
    walk.points
        .iter()
        .map(|live| variables.iter().zip(live).filter(|(_, live)| **live).map(|(&each, _)| each).collect())
        .collect()
}

struct Walk<'a> {
    is_point: &'a dyn Fn(&Inst) -> bool,
    roots: FxHashMap<Value, Value>,
    bits: FxHashMap<Value, usize>,
    /// What is live where a jump goes, by its label and whether it is a continue.
    at_jump: FxHashMap<(crate::Label, bool), Vec<bool>>,
    points: Vec<Vec<bool>>,
    changed: bool,
}

impl Walk<'_> {
    /// Each variable that the instruction reaches into, and whether it forgets all that the variable held.
    fn accesses(&self, inst: &Inst, mut visit: impl FnMut(usize, bool)) {
        let overwrites =
            inst.is(spv::Op::Store) || inst.is(spv::Op::RayQueryInitializeKHR) || inst.is_lifetime_marker();
        for pointer in inst.values().filter(|_| !inst.op.is_access_chain()) {
            if let Some(&bit) = self.bits.get(self.roots.get(&pointer).unwrap_or(&pointer)) {
                visit(bit, overwrites && self.bits.contains_key(&pointer));
            }
        }
    }

    fn backward(&mut self, region: &Region) -> Vec<bool> {
        let target = region.end.jump.label().map(|label| (label, region.end.jump == Jump::Continue(label)));
        let mut live =
            target.and_then(|target| self.at_jump.get(&target).cloned()).unwrap_or(vec![false; self.bits.len()]);
        for node in region.nodes.iter().rev() {
            match node {
                Node::Inst(inst) => {
                    self.points.extend((self.is_point)(inst).then(|| live.clone()));
                    let only_writes = inst.is(spv::Op::Store) || inst.is_lifetime_marker();
                    self.accesses(inst, |bit, forgets| live[bit] = !forgets && (live[bit] || !only_writes));
                }
                Node::Construct(construct) => {
                    self.at_jump
                        .insert((construct.label, false), std::mem::replace(&mut live, vec![false; self.bits.len()]));
                    for inner in construct.regions.iter().rev() {
                        live.iter_mut().zip(self.backward(inner)).for_each(|(all, arm)| *all |= arm);
                    }
                    self.at_jump.remove(&(construct.label, false));
                    if construct.head.is_loop() {
                        let before = self.at_jump.insert((construct.label, true), live.clone());
                        self.changed |= before.map_or(live.contains(&true), |before| before != live);
                    }
                }
            }
        }
        live
    }

    fn forward(&mut self, region: &Region, touched: &mut Vec<bool>, point: &mut usize) {
        let touch = |this: &Self, inst: &Inst, touched: &mut [bool]| {
            this.accesses(inst, |bit, _| touched[bit] |= !inst.is_lifetime_marker())
        };
        for node in &region.nodes {
            match node {
                Node::Inst(inst) => {
                    touch(self, inst, touched);
                    if (self.is_point)(inst) {
                        self.points[*point].iter_mut().zip(&*touched).for_each(|(live, touched)| *live &= touched);
                        *point += 1;
                    }
                }
                Node::Construct(construct) => {
                    if construct.head.is_loop() {
                        construct.regions[0].each_inst(|inst| touch(self, inst, touched));
                    }
                    construct.regions.iter().for_each(|inner| self.forward(inner, touched, point));
                }
            }
        }
    }
}
