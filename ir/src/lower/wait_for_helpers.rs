//! Keeps each lane of a fragment shader in a loop until the other lanes of its quad are done with it.
//!
//! Lavapipe ends a loop that only helper lanes are left in, and a later derivative then reads their unfinished values.
//! Only loops that must not be unrolled are changed, which all those that stand for calls are.
//!
//! ```text
//! loop { body }    =>    loop { if %busy { body; %turns += 1 }; if !%busy && the quad's %turns are as before { exit } }
//! ```

use indexmap::IndexMap;

use super::registers::Homes;
use crate::analysis::{CallGraph, Summaries};
use crate::ops::Effects;
use crate::{Builder, Construct, End, Head, Jump, Label, Module, Node, Operand, Region, Type, Value, spv};

/// Whether anything reads what helper lanes compute.
pub fn is_needed(module: &Module) -> bool {
    let entry = &module.entry_points[0];
    entry.model == spv::ExecutionModel::Fragment
        && Summaries::new(module, &CallGraph::new(module)).effects(entry.function).contains(Effects::DERIVATIVE)
}

/// It cannot help a loop that only helper lanes enter.
pub fn run(module: &mut Module) {
    let mut has_changed = false;
    module.each_function(|globals, function| {
        let mut b = Builder::new(globals, &mut function.locals);
        function.body.each_region_mut(&mut |region| {
            for node in std::mem::take(&mut region.nodes) {
                match node {
                    Node::Construct(construct) if is_rolled(&construct) => {
                        has_changed = true;
                        rewrite(&mut b, *construct);
                    }
                    node => b.nodes.push(node),
                }
            }
            region.nodes = std::mem::take(&mut b.nodes);
        });
    });
    if has_changed {
        module.require_subgroup(spv::Capability::GroupNonUniformQuad);
    }
}

fn is_rolled(construct: &Construct) -> bool {
    construct.head.is_loop() && construct.hints[..] == [Operand::Literal(spv::LoopControl::DONT_UNROLL.bits())]
}

/// The loop becomes a block of the same label, whose jumps out all come after a new loop.
fn rewrite(b: &mut Builder<'_>, mut construct: Construct) {
    let Head::Loop { params, inits } = std::mem::replace(&mut construct.head, Head::Block) else { return };
    let (own, mut body, hints) = (construct.label, construct.regions.remove(0), std::mem::take(&mut construct.hints));
    let (mut carried, mut brought, turn) = (Homes::default(), Homes::default(), b.locals.label());
    // 0 while a lane is busy, and then the number of the jump by which it left.
    let (way_out, zero) = (b.variable(Type::U32), b.u32(0));
    let mut inner = vec![];
    body.each_node(&mut |node| inner.extend(if let Node::Construct(inner) = node { Some(inner.label) } else { None }));
    inner.sort_unstable();

    let outer = std::mem::take(&mut b.nodes);
    let mut ways: IndexMap<(bool, Option<Label>), End> = IndexMap::new();
    body.each_region_mut(&mut |region| {
        let End { jump, values } = &region.end;
        if *jump == Jump::Continue(own) {
            carried.store(b, values);
        } else if jump.label().map_or(*jump == Jump::Return, |label| inner.binary_search(&label).is_err()) {
            brought.store(b, values);
            let way = ways.entry((matches!(jump, Jump::Continue(_)), jump.label()));
            let number = b.u32(way.index() as u32 + 1);
            way.or_insert_with(|| jump.with(values.iter().map(|&value| b.locals.value(b.type_of(value)))));
            b.store(way_out, number);
        } else {
            return;
        }
        region.nodes.append(&mut b.nodes);
        region.end = Jump::Exit(turn).into();
    });
    carried.load(b, &params);
    body.nodes.splice(..0, std::mem::take(&mut b.nodes));

    carried.store(b, &inits);
    b.store(way_out, zero);
    b.repeat(&[zero, zero], &[], |b, label, state| wait(b, label, [state[0], state[1]], way_out, turn, body));
    if let Some(Node::Construct(waiting)) = b.nodes.last_mut() {
        waiting.hints = hints;
    }
    let (taken, count, mut last) = (b.load(way_out), ways.len() as u64, End::default());
    for (number, end) in (1..).zip(ways.into_values()) {
        let leave = |b: &mut Builder<'_>| {
            brought.load(b, &end.values);
            end
        };
        if number == count {
            last = leave(b);
        } else {
            let is_taken = b.compare_with(spv::Op::IEqual, taken, number);
            b.leave_if(is_taken, leave);
        }
    }
    construct.regions.push(b.finish(last));
    b.nodes = outer;
    b.nodes.push(construct.into());
}

/// The new loop's body. A lane of the quad that is not in the loop gives anything as its count, but always the same.
fn wait(
    b: &mut Builder<'_>,
    label: Label,
    [turns, seen]: [Value; 2],
    way_out: Value,
    turn: Label,
    body: Region,
) -> End {
    let is_busy = |b: &mut Builder<'_>| {
        let way = b.load(way_out);
        b.compare_with(spv::Op::IEqual, way, 0)
    };
    let was_busy = is_busy(b);
    b.construct(turn, &[], Head::If(was_busy), vec![body, Jump::Exit(turn).into()]);
    let (is_busy, next) = (is_busy(b), b.binary_with(spv::Op::IAdd, turns, 1));
    let turns = b.select(is_busy, next, turns);
    let in_quad = [0, 1].into_iter().fold(turns, |sum, direction| {
        let direction = b.u32(direction);
        let other = b.subgroup(spv::Op::GroupNonUniformQuadSwap, &[sum.into(), direction.into()], sum);
        b.binary(spv::Op::IAdd, sum, other)
    });
    let has_moved = b.op(spv::Op::INotEqual, Type::BOOL, &[in_quad, seen]);
    let goes_on = b.binary(spv::Op::LogicalOr, is_busy, has_moved);
    b.leave_if(goes_on, |_| Jump::Continue(label).with([turns, in_quad]));
    Jump::Exit(label).into()
}
