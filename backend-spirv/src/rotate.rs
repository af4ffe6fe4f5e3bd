//! Moves the test at the top of a loop to its end, and repeats it before the loop. The rest of the body then needs
//! no guard, and a loop that is not entered costs one branch.
//!
//! ```text
//! loop { T; if %c { exit }; B }    =>    T; if %c { exit }; loop { B; T; if %c { exit } }
//! ```

use rustc_hash::FxHashMap;
use vkfp_ir::ops::{self, Effects};
use vkfp_ir::{Builder, Construct, Function, Globals, Head, Jump, Node, Region, Value};

/// The most instructions that are repeated.
const MOST_REPEATED: usize = 8;

pub fn run(globals: &mut Globals, function: &mut Function, is_wanted: impl Fn(&Region) -> bool) {
    let mut b = Builder::new(globals, &mut function.locals);
    function.body.each_region_mut(&mut |region| {
        for node in &mut region.nodes {
            if let Node::Construct(construct) = node
                && let Some(test) = test_length(&b, construct).filter(|_| is_wanted(&construct.regions[0]))
            {
                rotate(&mut b, construct, test);
            }
        }
    });
}

/// The nodes at the start of a loop, up to a branch that leaves it, if they are few and plain.
fn test_length(b: &Builder<'_>, construct: &Construct) -> Option<usize> {
    let (body, again) = (&construct.regions[0], Jump::Continue(construct.label));
    let at = body.nodes.iter().position(|node| node.inst().is_none()).filter(|_| construct.head.is_loop())?;
    let Node::Construct(branch) = &body.nodes[at] else { return None };
    let goes_on = |arm: &&Region| arm.end.jump == Jump::Exit(branch.label);
    let is_plain = |node: &Node| {
        let is_handle = |&result: &Value| b.globals.is_handle(b.type_of(result));
        node.inst().is_some_and(|inst| {
            ops::effects(b.globals, inst) == Effects::empty() && !inst.results.iter().any(is_handle)
        })
    };
    let repeated: Vec<&Node> =
        body.nodes[..at].iter().chain(branch.regions.iter().flat_map(|arm| &arm.nodes)).collect();
    let continues_early =
        || body.nodes.iter().flat_map(Node::regions).any(|inner| inner.any_jump(|jump| jump == again));
    let fits = matches!(branch.head, Head::If(_))
        && branch.results.is_empty()
        && branch.regions.iter().filter(goes_on).count() == 1
        && repeated.len() <= MOST_REPEATED
        && repeated.into_iter().all(is_plain)
        && body.end.jump == again
        && !continues_early();
    fits.then_some(at + 1)
}

fn rotate(b: &mut Builder<'_>, construct: &mut Construct, length: usize) {
    let Head::Loop { params, inits } = std::mem::replace(&mut construct.head, Head::Block) else { return };
    let mut body = construct.regions.remove(0);
    let test: Vec<Node> = body.nodes.drain(..length).collect();
    // What the test computes is carried round the new loop too.
    let carried: Vec<Value> = params.iter().chain(test.iter().flat_map(Node::results)).copied().collect();
    let repeat_test = |b: &mut Builder<'_>, given: &[Value]| -> Vec<Value> {
        let mut names: FxHashMap<Value, Value> = params.iter().copied().zip(given.iter().copied()).collect();
        let mut copy = Region { nodes: test.clone(), end: Jump::Unreachable.with(carried.iter().copied()) };
        copy.each_inst_mut(|inst| {
            for result in &mut inst.results {
                let fresh = b.like(*result);
                names.insert(std::mem::replace(result, fresh), fresh);
            }
        });
        copy.each_use_mut(&mut |value| *value = *names.get(value).unwrap_or(value));
        if let Some(Node::Construct(branch)) = copy.nodes.last_mut() {
            let old = std::mem::replace(&mut branch.label, b.locals.label());
            let own = branch.regions.iter_mut().filter(|arm| arm.end.jump == Jump::Exit(old));
            own.for_each(|arm| arm.end.jump = Jump::Exit(branch.label));
        }
        b.nodes.append(&mut copy.nodes);
        copy.end.values.to_vec()
    };
    let (label, hints) = (b.locals.label(), std::mem::take(&mut construct.hints));
    construct.regions.push(b.region(|b| {
        let inits = repeat_test(b, &inits);
        let body = b.region(|b| {
            b.nodes = body.nodes;
            Jump::Continue(label).with(repeat_test(b, &body.end.values))
        });
        let head = Head::Loop { params: carried.clone(), inits };
        b.nodes.push(Construct { hints, ..Construct::new(label, Vec::new(), head, vec![body]) }.into());
        Jump::Unreachable.into()
    }));
}
