//! Turns the one indirect call of a cycle into direct calls, and inlines what then has one caller. A tracer whose
//! materials call it back is then a single function.
//!
//! Needs: complete target sets.

use super::dispatch;
use crate::analysis::CallGraph;
use crate::report::Log;
use crate::{FuncId, Module, opt};

pub fn run(module: &mut Module, leaf_size: usize, log: &mut Log) {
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
