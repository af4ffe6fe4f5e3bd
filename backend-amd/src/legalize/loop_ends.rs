//! Makes the way out of a loop the other arm of the `if` that continues it, so that no lanes wait for the next turn.
//!
//! ```text
//! if %c { continue }; exit    =>    if %c { continue } else { exit }
//! ```

use vkfp_ir::{Head, Jump, Module, Node, Region};

pub fn run(module: &mut Module) {
    module.each_function(|_, function| function.body.each_region_mut(&mut sink_rest));
}

fn sink_rest(region: &mut Region) {
    let Some(last) = region.nodes.iter().rposition(|node| node.inst().is_none()) else { return };
    let Node::Construct(construct) = &region.nodes[last] else { return };
    let own = Jump::Exit(construct.label);
    let continues = |arm: &Region| matches!(arm.end.jump, Jump::Continue(_)) && !arm.any_jump(|jump| jump == own);
    let is_empty = |arm: &Region| arm.nodes.is_empty() && arm.end.jump == own;
    let (Head::If(_), [], [then, otherwise]) = (&construct.head, &construct.results[..], &construct.regions[..]) else {
        return;
    };
    let empty = usize::from(is_empty(otherwise));
    if is_empty(&construct.regions[empty])
        && continues([otherwise, then][empty])
        && !matches!(region.end.jump, Jump::Continue(_))
    {
        let rest = Region { nodes: region.nodes.split_off(last + 1), end: std::mem::take(&mut region.end) };
        region.nodes[last].regions_mut()[empty] = rest;
    }
}
