//! Turns each switch into a balanced tree of `if`s.
//!
//! A case with several values is tested first and as a whole, so that its lanes stay together. Every case leaves by
//! its own jump, and what matches none falls out of the tree into the default.

use vkfp_ir::{Builder, Construct, Head, Jump, Module, Node, Region, Type, Value, spv};

/// Up to this many cases are tested one after another.
const CHAIN: usize = 3;

pub fn run(module: &mut Module) {
    module.each_function(|globals, function| {
        let mut b = Builder::new(globals, &mut function.locals);
        function.body.each_region_mut(&mut |region| {
            for node in &mut region.nodes {
                if let Node::Construct(construct) = node {
                    lower(&mut b, construct);
                }
            }
        });
    });
}

fn lower(b: &mut Builder<'_>, construct: &mut Construct) {
    let Head::Switch { selector, ref cases } = construct.head else { return };
    let default = construct.regions.pop().unwrap_or_default();
    let mut single = Vec::new();
    for (values, region) in cases.iter().zip(construct.regions.drain(..)) {
        if let [value] = values[..] {
            single.push((value, region));
        } else {
            let matches: Vec<_> =
                values.iter().map(|&value| b.compare_with(spv::Op::IEqual, selector, value)).collect();
            let any = matches.into_iter().reduce(|any, next| b.op(spv::Op::LogicalOr, Type::BOOL, &[any, next]));
            any.into_iter().zip([region]).for_each(|(any, region)| run_if(b, any, region));
        }
    }
    single.sort_by_key(|case| case.0);
    search(b, selector, single);
    b.nodes.extend(default.nodes);
    construct.regions = vec![b.finish(default.end)];
    construct.head = Head::Block;
}

fn run_if(b: &mut Builder<'_>, condition: Value, region: Region) {
    let label = b.locals.label();
    b.construct(label, &[], Head::If(condition), vec![region, Jump::Exit(label).into()]);
}

fn search(b: &mut Builder<'_>, selector: Value, mut cases: Vec<(u64, Region)>) {
    if cases.len() <= CHAIN {
        for (value, region) in cases {
            let matches = b.compare_with(spv::Op::IEqual, selector, value);
            run_if(b, matches, region);
        }
        return;
    }
    let upper = cases.split_off(cases.len() / 2);
    let is_lower = b.compare_with(spv::Op::ULessThan, selector, upper[0].0);
    let half = |cases| {
        move |b: &mut Builder<'_>| {
            search(b, selector, cases);
            Vec::new()
        }
    };
    b.if_else(is_lower, &[], half(cases), half(upper));
}
