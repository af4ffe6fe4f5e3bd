//! Turns a call cycle into one function that calls only itself.
//!
//! Needs: complete target sets, and no pointer or image among the parameters. The members stay, as stubs.
//!
//! ```text
//! @f { call @g }; @g { call_indirect %p }    =>    @core(%which) { switch %which { f: call @core(g), g: call @core(%p) } }
//! ```

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::dispatch;
use super::registers::Registers;
use crate::analysis::CallGraph;
use crate::opt::inline;
use crate::{Builder, CallFlags, FuncId, Function, Jump, Module, Op, TargetSetId, Type};

/// Returns the new function. `callers` are the other functions that may hold indirect calls into the cycle.
pub fn run(module: &mut Module, members: &[FuncId], callers: &[FuncId], leaf_size: usize) -> FuncId {
    let is_member: FxHashSet<FuncId> = members.iter().copied().collect();
    // A call from outside joins in if it would otherwise bring a copy of the whole cycle for each target. It cannot
    // if another of its targets leads into the cycle, since that would close a new one.
    let leads_in = CallGraph::new(module).summarize(|id| is_member.contains(&id), |a, b| a | b);
    let mut sets: IndexMap<TargetSetId, bool> = IndexMap::new();
    for &id in members.iter().chain(callers) {
        module.functions[id].body.each_inst(|inst| {
            if let Op::CallIndirect { targets, .. } = inst.op {
                let inside = || module.callees(inst).iter().filter(|callee| is_member.contains(callee)).count();
                let closes_cycle = |callee: &FuncId| leads_in[callee.index()] && !is_member.contains(callee);
                sets.entry(targets).or_insert_with(|| {
                    inside() > usize::from(!is_member.contains(&id)) && !module.callees(inst).iter().any(closes_cycle)
                });
            }
        });
    }
    sets.retain(|_, joins| *joins);
    let mut keys: FxHashMap<FuncId, u32> = FxHashMap::default();
    for set in sets.keys().map(|&set| &module.globals[set]) {
        keys.extend(set.functions.iter().copied().zip(set.keys.iter().copied()));
    }
    let taken: FxHashSet<u32> = keys.values().copied().collect();
    let mut free = (0..).filter(|key| !taken.contains(key));
    for &id in members {
        keys.entry(id).or_insert_with(|| free.next().unwrap_or(0));
    }
    let mut cases: Vec<(u32, FuncId)> = keys.iter().map(|(&id, &key)| (key, id)).collect();
    cases.sort_unstable();

    let param_types = |module: &Module, id: FuncId| -> Vec<Type> {
        let function = &module.functions[id];
        function.params.iter().map(|&param| function.locals.type_of(&module.globals, param)).collect()
    };
    let (mut params, mut results) = (Registers::default(), Registers::default());
    for &(_, id) in &cases {
        params.places(param_types(module, id));
        results.places(module.functions[id].results.iter().copied());
    }
    let mut core = Function {
        name: module.functions[members[0]].name.clone(),
        results: results.types.clone(),
        ..Function::default()
    };
    core.params = [Type::U32].iter().chain(&params.types).map(|&ty| core.locals.value(ty)).collect();
    let types: FxHashMap<FuncId, Vec<Type>> = cases.iter().map(|&(_, id)| (id, param_types(module, id))).collect();
    let mut b = Builder::new(&mut module.globals, &mut core.locals);
    core.body = dispatch::tree(&mut b, core.params[0], &cases, leaf_size, &mut |b, callee| {
        let (function, arguments) =
            (&module.functions[callee], params.unpack(types[&callee].iter().copied(), &core.params[1..]));
        let call = b.call(callee, &function.results, &arguments);
        let node = if is_member.contains(&callee) {
            inline::expand(b, function, &call)
        } else {
            crate::Node::Inst(call.clone())
        };
        b.nodes.push(node);
        Jump::Return.with(results.pack(b, &call.results))
    });
    let id = module.functions.add(core);

    for &member in members {
        let function = &mut module.functions[member];
        let mut b = Builder::new(&mut module.globals, &mut function.locals);
        let call = b.call(member, &function.results, &function.params);
        let end = Jump::Return.with(call.results.iter().copied());
        b.push(call);
        function.body = b.finish(end);
        function.locals.variables.clear();
    }
    for &caller in members.iter().chain([&id]).chain(callers) {
        let is_inside = caller == id || is_member.contains(&caller);
        Builder::rewrite(&mut module.globals, &mut module.functions[caller], |b, inst| {
            let selector = match inst.op {
                Op::Call { callee, .. } if is_inside && is_member.contains(&callee) => b.u32(keys[&callee]),
                Op::CallIndirect { targets, .. } if sets.contains_key(&targets) => {
                    inst.values().next().unwrap_or(b.u32(0))
                }
                _ => return b.push(inst),
            };
            let arguments = params.pack(b, &inst.arguments().collect::<Vec<_>>());
            let mut call = b.call(id, &results.types, &[&[selector], &arguments[..]].concat());
            call.op.set_flag(CallFlags::COUNTED, inst.op.has_flag(CallFlags::COUNTED));
            let places = results.places(inst.results.iter().map(|&result| b.type_of(result)));
            places.into_iter().zip(inst.results).for_each(|(place, result)| call.results[place] = result);
            b.push(call);
        });
    }
    id
}
