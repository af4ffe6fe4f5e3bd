//! Runs the cheap instructions of an `if` in all lanes, and picks their results with selects.
//!
//! Needs: legal jumps. What is not cheap stays under the condition, which joins that of an `if` that is all of it.
//!
//! ```text
//! %r = if %a { %x = add; if %b { call }; exit %x } else { exit %y }    =>    %x = add; if %a && %b { call }; %r = select
//! ```

use rustc_hash::FxHashSet;
use vkfp_ir::{
    Builder, Construct, Function, Globals, Head, Inst, Jump, Node, Op, Region, Substitution, TypeKind, Value, ops, spv,
};

pub fn run(globals: &mut Globals, function: &mut Function, budget: u32) {
    let (mut b, mut replaced) = (Builder::new(globals, &mut function.locals), Substitution::default());
    function.body.each_region_mut(&mut |region| {
        if region.nodes.iter().all(|node| node.inst().is_some()) {
            return;
        }
        for node in region.nodes.drain(..) {
            match node {
                Node::Construct(branch) if is_worthwhile(&b, &branch, budget) => {
                    convert(&mut b, *branch, &mut replaced)
                }
                node => b.nodes.push(node),
            }
        }
        region.nodes = std::mem::take(&mut b.nodes);
        // The `if` round this region must see which values its cheap instructions and its end really use.
        let insts =
            region.nodes.iter_mut().filter_map(|node| if let Node::Inst(inst) = node { Some(inst) } else { None });
        insts.flat_map(Inst::values_mut).chain(&mut region.end.values).for_each(|value| *value = replaced.get(*value));
    });
    replaced.apply(&mut function.body);
}

/// What running a node in lanes that do not need it costs, if that is harmless.
fn cost(b: &Builder<'_>, node: &Node) -> Option<u32> {
    use spv::GlslStd450Op::{FAbs, FMax, FMin, SAbs, SMax, SMin, UMax, UMin};
    use spv::Op::*;
    let inst = node.inst()?;
    let lanes = || Some(inst.result()?).and_then(|result| selectable_lanes(b, result));
    match inst.op {
        Op::Spv(Load | Store) => is_private_word(b, inst).then_some(1),
        Op::Spv(CompositeExtract | CompositeInsert | CompositeConstruct | VectorShuffle | LogicalNot) => Some(0),
        Op::Spv(UDiv | SDiv | UMod | SRem | SMod | FDiv | FRem | FMod | VectorExtractDynamic | VectorInsertDynamic) => {
            None
        }
        Op::Spv(op) if (ConvertFToU as u32..=BitCount as u32).contains(&(op as u32)) => {
            lanes().filter(|_| ops::effects(b.globals, inst).is_empty())
        }
        Op::Glsl(FAbs | FMax | FMin | SAbs | SMax | SMin | UMax | UMin) => lanes(),
        _ => None,
    }
}

/// Whether a load or a store is of a whole scalar that only this invocation sees.
fn is_private_word(b: &Builder<'_>, access: &Inst) -> bool {
    let ty =
        access.value(0).filter(|pointer| pointer.global().is_some()).map(|pointer| b.globals.kind(b.type_of(pointer)));
    matches!(ty, Some(TypeKind::Pointer { class: spv::StorageClass::Private, pointee }) if b.globals.width(pointee) == Some(32))
}

fn selectable_lanes(b: &Builder<'_>, value: Value) -> Option<u32> {
    let ty = b.type_of(value);
    // Narrow types may be for storage only.
    b.globals.width(b.globals.scalar_type(ty)).filter(|&width| width == 1 || width >= 32)?;
    Some(b.globals.part_count(ty).unwrap_or(1))
}

/// From an arm's first node that is not cheap to its last.
fn heavy_span(b: &Builder<'_>, arm: &Region) -> Option<std::ops::Range<usize>> {
    let is_heavy = |node: &Node| cost(b, node).is_none();
    Some(arm.nodes.iter().position(is_heavy)?..arm.nodes.iter().rposition(is_heavy)? + 1)
}

fn is_worthwhile(b: &Builder<'_>, branch: &Construct, budget: u32) -> bool {
    let comes_back = |arm: &Region| arm.end.jump == Jump::Exit(branch.label);
    if !matches!(branch.head, Head::If(_)) || !branch.hints.is_empty() || !branch.regions.iter().all(comes_back) {
        return false;
    }
    let (mut total, mut spans) = (0, 0);
    for arm in &branch.regions {
        let span = heavy_span(b, arm).inspect(|_| spans += 1).unwrap_or(0..0);
        total +=
            arm.nodes[..span.start].iter().chain(&arm.nodes[span.end..]).filter_map(|node| cost(b, node)).sum::<u32>();
        let leaving = arm.nodes[span].iter().flat_map(Node::results);
        if used_after(arm, heavy_span(b, arm), leaving).iter().any(|&value| selectable_lanes(b, value).is_none()) {
            return false;
        }
    }
    spans <= 1 && total <= budget && branch.results.iter().all(|&result| selectable_lanes(b, result).is_some())
}

/// Those of `values` that the arm uses after `span`.
fn used_after<'a>(
    arm: &Region,
    span: Option<std::ops::Range<usize>>,
    values: impl Iterator<Item = &'a Value>,
) -> Vec<Value> {
    let Some(span) = span else { return Vec::new() };
    let later = arm.nodes[span.end..].iter().filter_map(Node::inst).flat_map(Inst::values);
    let used: FxHashSet<Value> = later.chain(arm.end.values.iter().copied()).collect();
    values.copied().filter(|value| used.contains(value)).collect()
}

fn convert(b: &mut Builder<'_>, branch: Construct, replaced: &mut Substitution) {
    let Head::If(condition) = branch.head else { return };
    let conditions = [condition, b.op(spv::Op::LogicalNot, b.type_of(condition), &[condition])];
    let mut ends = Vec::new();
    for (mut arm, is_taken) in branch.regions.into_iter().zip(conditions) {
        if let Some(span) = heavy_span(b, &arm) {
            let outputs = used_after(&arm, Some(span.clone()), arm.nodes[span.clone()].iter().flat_map(Node::results));
            let (mut after, heavy) = (arm.nodes.split_off(span.end), arm.nodes.split_off(span.start));
            speculate(b, std::mem::take(&mut arm.nodes), is_taken);
            let results = guard(b, heavy, is_taken, &outputs);
            let rename = |value: &mut Value| {
                *value = outputs.iter().position(|output| output == value).map_or(*value, |at| results[at])
            };
            arm.nodes.append(&mut after);
            arm.each_use_mut(&mut { rename });
        }
        speculate(b, arm.nodes, is_taken);
        ends.push(arm.end.values);
    }
    for ((result, &then), &otherwise) in branch.results.into_iter().zip(&ends[0]).zip(&ends[1]) {
        let picked = pick(b, condition, replaced.get(then), replaced.get(otherwise));
        replaced.set(result, picked);
    }
}

fn speculate(b: &mut Builder<'_>, nodes: Vec<Node>, is_taken: Value) {
    for mut node in nodes {
        if let Node::Inst(store) = &mut node
            && let (true, Some(pointer), Some(new)) = (store.is(spv::Op::Store), store.value(0), store.value(1))
        {
            let old = b.load(pointer);
            store.operands[1] = b.select(is_taken, new, old).into();
        }
        b.nodes.push(node);
    }
}

/// Runs `nodes` if `is_taken`, and gives what stands for `outputs` afterwards.
fn guard(b: &mut Builder<'_>, mut nodes: Vec<Node>, is_taken: Value, outputs: &[Value]) -> Vec<Value> {
    if let [Node::Construct(inner)] = &mut nodes[..]
        && let Head::If(condition) = &mut inner.head
        && let Some(idle) =
            inner.regions.iter().position(|arm| arm.nodes.is_empty() && arm.end.jump == Jump::Exit(inner.label))
    {
        *condition = if idle == 1 {
            b.binary(spv::Op::LogicalAnd, is_taken, *condition)
        } else {
            let is_passed = b.op(spv::Op::LogicalNot, b.type_of(is_taken), &[is_taken]);
            b.binary(spv::Op::LogicalOr, is_passed, *condition)
        };
        b.nodes.append(&mut nodes);
        return outputs.to_vec();
    }
    let types: Vec<_> = outputs.iter().map(|&output| b.type_of(output)).collect();
    let run = |b: &mut Builder<'_>| {
        b.nodes.append(&mut nodes);
        outputs.to_vec()
    };
    b.if_else(is_taken, &types, run, |b| types.iter().map(|&ty| b.globals.undef(ty)).collect())
}

fn pick(b: &mut Builder<'_>, mut condition: Value, then: Value, otherwise: Value) -> Value {
    if b.globals.is_undef(otherwise) || then == otherwise {
        return then;
    } else if b.globals.is_undef(then) {
        return otherwise;
    }
    // Before 1.4, a select of vectors takes a condition for each component.
    if let Some(count) = b.globals.part_count(b.type_of(then)) {
        let ty = b.globals.vector_type(b.type_of(condition), count);
        condition = b.op(spv::Op::CompositeConstruct, ty, &vec![condition; count as usize]);
    }
    b.select(condition, then, otherwise)
}
