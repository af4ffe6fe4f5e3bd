//! Replaces each indirect call by a balanced tree of comparisons, with small switches of direct calls as leaves.
//!
//! Needs: complete target sets. Keeps: lanes that call one function call it together, and all rejoin after it.

use crate::report::Log;
use crate::{
    Builder, CallFlags, Construct, FuncId, Function, Globals, Head, Inst, Jump, Label, Module, Op, Region, Type, Value,
    spv,
};

/// `leaf_size` is the most cases in one switch.
pub fn run(module: &mut Module, leaf_size: usize, log: &mut Log) {
    for (id, function) in module.functions.iter().filter(|_| log.0.is_some()).collect::<Vec<_>>() {
        function.body.each_inst(|inst| match inst.op {
            Op::Call { .. } => log.remaining_call(module, id, inst, "direct call"),
            Op::CallIndirect { .. } => log.remaining_call(module, id, inst, "tree of direct calls"),
            _ => {}
        });
    }
    module.each_function(|globals, function| calls(globals, function, leaf_size, |_| true));
}

/// For the indirect calls of one function that `wanted` accepts.
pub fn calls(globals: &mut Globals, function: &mut Function, leaf_size: usize, wanted: impl Fn(&Inst) -> bool) {
    if !function.body.any_inst(|inst| inst.first_argument() == 1) {
        return;
    }
    Builder::rewrite(globals, function, |b, inst| {
        let (Op::CallIndirect { targets, flags }, Some(pointer), true) = (inst.op, inst.value(0), wanted(&inst)) else {
            return b.push(inst);
        };
        let set = &b.globals[targets];
        let targets: Vec<(u32, FuncId)> = set.keys.iter().copied().zip(set.functions.iter().copied()).collect();
        let types: Vec<Type> = inst.results.iter().map(|&result| b.type_of(result)).collect();
        let (label, arguments) = (b.locals.label(), inst.arguments().collect::<Vec<_>>());
        // Lanes that differ reach a smaller share of a large tree, so its leaves can be smaller.
        let leaf_size = if targets.len() > 128 { leaf_size - leaf_size / 6 } else { leaf_size };
        let body = tree(b, pointer, &targets, leaf_size, &mut |b, callee| {
            let call = Inst {
                op: Op::Call { callee, flags: flags & CallFlags::COUNTED },
                ..b.call(callee, &types, &arguments)
            };
            let end = Jump::Exit(label).with(call.results.iter().copied());
            b.push(call);
            end
        });
        b.nodes.push(Construct::new(label, inst.results.to_vec(), Head::Block, vec![body]).into());
    });
}

/// A region that runs `leaf` for the case whose key `selector` is. Keys ascend, and one of them matches.
pub fn tree<T: Copy>(
    b: &mut Builder<'_>,
    selector: Value,
    cases: &[(u32, T)],
    leaf_size: usize,
    leaf: &mut impl FnMut(&mut Builder<'_>, T) -> crate::End,
) -> Region {
    b.region(|b| {
        let (head, regions) = match cases {
            [] => return Jump::Unreachable.into(),
            &[(_, only)] => return leaf(b, only),
            [tested @ .., _] if cases.len() <= leaf_size && cases.len() > 2 => {
                let keys = tested.iter().map(|&(key, _)| smallvec::smallvec![key.into()]).collect();
                (
                    Head::Switch { selector, cases: keys },
                    cases.iter().map(|&(_, case)| b.region(|b| leaf(b, case))).collect(),
                )
            }
            _ => {
                // As few leaves as will do, all about as full.
                let leaves = cases.len().div_ceil(leaf_size).max(2);
                let (low, high) = cases.split_at(cases.len() * (leaves / 2) / leaves);
                let is_low = b.compare_with(spv::Op::ULessThan, selector, high[0].0.into());
                (Head::If(is_low), [low, high].map(|half| tree(b, selector, half, leaf_size, leaf)).into())
            }
        };
        let label: Label = b.locals.label();
        b.construct(label, &[], head, regions);
        Jump::Unreachable.into()
    })
}
