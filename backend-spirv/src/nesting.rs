//! How deep control flow nests once the driver has inlined every call.

use vkfp_ir::{Head, Label, Node, Op, Region};

/// Lavapipe tracks 80 conditions and 80 loops, and adds a few of its own round memory accesses.
pub const DRIVER_LIMIT: u32 = 74;

#[derive(Clone, Copy, Default)]
pub struct Depth {
    pub conditions: u32,
    pub loops: u32,
}

/// `callees` is indexed by function. `visit` gets the depth of each construct.
pub fn measure(region: &Region, callees: &[Depth], visit: &mut impl FnMut(Label, Depth)) -> Depth {
    let deepest =
        |a: Depth, b: Depth| Depth { conditions: a.conditions.max(b.conditions), loops: a.loops.max(b.loops) };
    let of_node = |node: &Node| match node {
        Node::Inst(inst) => match inst.op {
            Op::Call { callee, .. } => callees[callee.index()],
            _ => Depth::default(),
        },
        Node::Construct(construct) => {
            let inner = construct.regions.iter().map(|region| measure(region, callees, visit));
            let mut depth = inner.fold(Depth::default(), deepest);
            // Mesa turns a switch into conditions inside a loop.
            depth.conditions += u32::from(matches!(construct.head, Head::If(_) | Head::Switch { .. }));
            depth.loops += u32::from(matches!(construct.head, Head::Loop { .. } | Head::Switch { .. }));
            visit(construct.label, depth);
            depth
        }
    };
    region.nodes.iter().map(of_node).fold(Depth::default(), deepest)
}
