//! Leaves a cycle fewer functions, and so fewer frames. Small go-betweens are inlined. The one indirect call of a cycle
//! becomes direct calls, and what then has one caller is inlined. A tracer whose materials call it back is then a
//! single function.
//!
//! Needs: complete target sets.

use rustc_hash::FxHashMap;

use super::dispatch;
use crate::analysis::CallGraph;
use crate::report::Log;
use crate::{CallFlags, FuncId, Module, opt};

/// The most nodes in a go-between, and the most that inlining those may add to one function.
const SMALL: usize = 100;
const MOST_ADDED: usize = 1000;

pub fn run(module: &mut Module, leaf_size: usize, log: &mut Log) {
    inline_go_betweens(module, log);
    let graph = CallGraph::new(module);
    let mut any = false;
    for members in graph.cycles() {
        let mut sites = Vec::new();
        for &id in members {
            module.functions[id].body.each_inst(|inst| {
                sites.extend((inst.first_argument() == 1 && graph.can_return_to(id, inst)).then(|| (id, inst.clone())))
            });
        }
        if let [(id, site)] = &sites[..]
            && !module.callees(site).contains(id)
        {
            log.call(module, *id, site, "tree of direct calls");
            dispatch::calls(&mut module.globals, &mut module.functions[*id], leaf_size, |inst| inst.op == site.op);
            any = true;
        }
    }
    if any {
        opt::find_targets::forget_unused_signatures(module);
        let on_cycle = |id: FuncId| graph.is_on_cycle(id);
        for id in opt::inline::only(module, &mut Log::default(), on_cycle) {
            opt::clean(&mut module.globals, &mut module.functions[id]);
        }
        opt::dead_code::functions(module, |_| false);
    }
}

/// A go-between makes no call on the cycle that counts towards the depth, so there is no cycle among go-betweens.
fn inline_go_betweens(module: &mut Module, log: &mut Log) {
    let graph = CallGraph::new(module);
    for members in graph.cycles() {
        let size = |&id: &FuncId| {
            let body = &module.functions[id].body;
            let counts = body.any_inst(|inst| graph.can_return_to(id, inst) && inst.op.has_flag(CallFlags::COUNTED));
            Some((id, body.size())).filter(|&(_, size)| !counts && size <= SMALL)
        };
        let mut sizes: FxHashMap<FuncId, usize> = members.iter().filter_map(size).collect();
        for &id in members {
            let mut added = 0;
            let mut wanted = |callee| {
                sizes.get(&callee).is_some_and(|size| {
                    added += size;
                    added <= MOST_ADDED
                })
            };
            if opt::inline::into(module, id, log, &mut wanted) {
                opt::clean(&mut module.globals, &mut module.functions[id]);
                sizes.entry(id).and_modify(|size| *size = module.functions[id].body.size());
            }
        }
    }
    opt::dead_code::functions(module, |_| false);
}
