//! Replaces each pointer or image that plain SPIR-V cannot pass, return or merge by a tag and indices.
//!
//! The tag says which *shape* the handle has: its variable and its path, with the indices left open. Each use builds
//! the handle again, under a switch if it can have several shapes. Nothing is copied, so aliasing is kept.
//!
//! ```text
//! call @f(access %a[%i]); call @f(%b)    =>    call @f(0, %i); call @f(1, undefined)
//! ```

mod choose;
mod rewrite;
mod roots;
mod shapes;

use crate::analysis::{CallGraph, Flow};
use crate::{Builder, Construct, Head, Jump, Module, Result, Stack, spv};

pub use roots::Lent;

/// Returns the variables that functions on cycles lend to their callees.
pub fn run(module: &mut Module, stack: Stack) -> Result<Vec<Lent>> {
    let graph = CallGraph::new(module);
    branch_for_selects(module);
    let flow = Flow::new(module);
    let chosen = choose::handles(module, &graph, &flow);
    if chosen.iter().all(Vec::is_empty) {
        return Ok(Vec::new());
    }
    let mut lent = Vec::new();
    for component in &graph.components {
        let calls = match stack {
            Stack::Depth(depth) if component.is_cycle => {
                super::recursion::most_calls(module, &graph, &component.functions, depth)
            }
            _ => 0,
        };
        let activations =
            |words: u32| if let Stack::Bytes(bytes) = stack { bytes / 4 / words + 1 } else { calls.saturating_add(1) };
        for &id in &component.functions {
            lent.extend(roots::make_global(
                module,
                id,
                &chosen[id.index()],
                component.is_cycle.then_some(activations),
            )?);
        }
    }
    let flow = Flow::new(module);
    let mut shapes = shapes::Shapes::find(module, &flow, &chosen)?;
    for (id, function) in module.functions.iter_mut() {
        rewrite::function(&mut module.globals, function, id, &flow, &mut shapes);
        crate::opt::clean(&mut module.globals, function);
    }
    Ok(lent)
}

/// Then every merge of handles is a construct's result.
fn branch_for_selects(module: &mut Module) {
    module.each_function(|globals, function| {
        let is_handle = |inst: &crate::Inst| {
            inst.result().is_some_and(|result| globals.is_handle(function.locals.type_of(globals, result)))
        };
        if !function.body.any_inst(|inst| inst.is(spv::Op::Select) && is_handle(inst)) {
            return;
        }
        Builder::rewrite(globals, function, |b, inst| {
            match (inst.values().collect::<Vec<_>>().as_slice(), inst.result()) {
                (&[condition, then, otherwise], Some(result))
                    if inst.is(spv::Op::Select) && b.globals.is_handle(b.type_of(result)) =>
                {
                    let label = b.locals.label();
                    let arms = [then, otherwise].map(|value| Jump::Exit(label).with([value]).into());
                    b.nodes.push(Construct::new(label, vec![result], Head::If(condition), arms.into()).into());
                }
                _ => b.push(inst),
            }
        });
    });
}
