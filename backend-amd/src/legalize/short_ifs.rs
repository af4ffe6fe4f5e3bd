//! Runs the few plain instructions of a short `if` for all lanes, which costs less than an exec mask or a branch.
//!
//! If both arms stay, the `if` becomes selections. An arm that leaves becomes a bare jump.

use vkfp_ir::ops::effects;
use vkfp_ir::{Builder, Construct, Head, Inst, Jump, Module, Node, Op, Region, Value, spv};

use crate::layout::Types;

/// The most machine instructions, roughly, in both arms and their selections; and in an arm that leaves.
const BOTH_ARMS: usize = 7;
const LEAVING_ARM: usize = 2;

pub fn run(module: &mut Module) {
    module.each_function(|globals, function| {
        let mut b = Builder::new(globals, &mut function.locals);
        function.body.each_region_mut(&mut |region| {
            if region.nodes.iter().all(|node| node.inst().is_some()) {
                return;
            }
            for node in std::mem::take(&mut region.nodes) {
                match node {
                    Node::Construct(construct) => flatten(&mut b, *construct),
                    inst => b.nodes.push(inst),
                }
            }
            region.nodes = std::mem::take(&mut b.nodes);
        });
    });
}

/// The words of a value that a selection can take.
fn words(b: &Builder<'_>, value: Value) -> Option<usize> {
    let (types, ty) = (Types(b.globals), b.type_of(value));
    let is_plain = b.globals.width(b.globals.scalar_type(ty)).is_some();
    Some(types.leaf_count(ty).ok().filter(|_| is_plain)? * types.leaf(ty).ok()?.words())
}

/// `None` unless it is cheap, and safe with any operands.
fn cost(b: &Builder<'_>, inst: &Inst) -> Option<usize> {
    use spv::GlslStd450Op::*;
    use spv::Op::*;
    let by_constant = inst.value(1).and_then(|divisor| b.globals.bits(divisor));
    let weight = match inst.op {
        Op::Spv(CompositeExtract | CompositeConstruct | CompositeInsert | VectorShuffle | Bitcast | CopyObject) => 0,
        Op::Spv(UDiv | UMod) if by_constant.is_some_and(u64::is_power_of_two) => 1,
        Op::Spv(UDiv) if by_constant.is_some_and(|divisor| divisor > 0) => 3,
        Op::Spv(UDiv | UMod | SDiv | SRem | SMod | FDiv | FRem | FMod) => return None,
        Op::Spv(Dot | MatrixTimesVector | VectorTimesMatrix) => 4,
        Op::Spv(_) if effects(b.globals, inst).is_empty() => 1,
        Op::Glsl(FAbs | FMin | FMax | UMin | UMax | SMin | SMax | Floor | Fract | Fma) => 1,
        _ => return None,
    };
    Some(weight * words(b, inst.result()?)?)
}

fn arm_cost(b: &Builder<'_>, arm: &Region) -> Option<usize> {
    arm.nodes.iter().map(|node| cost(b, node.inst()?)).sum()
}

fn flatten(b: &mut Builder<'_>, mut construct: Construct) {
    let (Head::If(condition), [then, otherwise]) = (construct.head.clone(), &mut construct.regions[..]) else {
        return b.nodes.push(construct.into());
    };
    let stays = |arm: &Region| arm.end.jump == Jump::Exit(construct.label);
    let selections: Option<usize> = construct.results.iter().map(|&result| words(b, result)).sum();
    let total: Option<usize> = [arm_cost(b, then), arm_cost(b, otherwise), selections].into_iter().sum();
    if stays(then) && stays(otherwise) && total.is_some_and(|total| total <= BOTH_ARMS) {
        b.nodes.extend(then.nodes.drain(..).chain(otherwise.nodes.drain(..)));
        for (&result, (&a, &z)) in construct.results.iter().zip(then.end.values.iter().zip(&otherwise.end.values)) {
            let [a, z] = [(a, true), (z, false)]
                .map(|(value, truth)| if value == condition { b.globals.bool(truth) } else { value });
            b.define(&[result], spv::Op::Select, [condition, a, z].map(Into::into));
        }
        return;
    }
    for (arm, truth) in [(then, true), (otherwise, false)] {
        let known = b.globals.bool(truth);
        arm.end.values.iter_mut().filter(|value| **value == condition).for_each(|value| *value = known);
        let leaves = !stays(arm) && matches!(arm.end.jump, Jump::Exit(_) | Jump::Return);
        if leaves && arm_cost(b, arm).is_some_and(|cost| cost <= LEAVING_ARM) {
            b.nodes.append(&mut arm.nodes);
        }
    }
    b.nodes.push(construct.into());
}
