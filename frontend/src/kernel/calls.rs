//! Gives each indirect call the targets that its pointer can hold, and answers questions about the call graph.

use rustc_hash::{FxHashMap, FxHashSet};
use vkfp_ir::analysis::CallGraph;
use vkfp_ir::{FuncId, Module, Op, Stack, TargetSet, spv};

use super::points_to::PointsTo;
use super::{Target, constructors};

pub struct Calls {
    all: CallGraph,
    /// Callees first: each function, and those that it calls without adding to the depth.
    uncounted: Vec<(FuncId, Vec<FuncId>)>,
    live: Vec<bool>,
    /// The live functions that run after the program-scope objects are made.
    after_constructors: FxHashSet<FuncId>,
}

impl Calls {
    /// The functions that the module's entry points reach are live.
    pub fn new(module: &mut Module, points_to: &PointsTo) -> Self {
        let direct = CallGraph::direct(module);
        let uncounted = |id: FuncId| {
            let mut callees = Vec::new();
            module.functions[id].body.each_inst(|inst| {
                callees.extend(inst.named_functions().filter(|&callee| !direct.are_together(id, callee)))
            });
            (id, callees)
        };
        let uncounted = direct.callees_first().into_iter().map(uncounted).collect();
        let addresses: FxHashMap<FuncId, u32> =
            module.functions.iter().filter_map(|(id, it)| Some((id, it.address?))).collect();
        for (id, function) in module.functions.iter_mut() {
            function.body.each_inst_mut(|inst| {
                // The test of a pointer's high half, which a function's value always passes.
                if inst.is(spv::Op::UGreaterThan)
                    && let (Some(pointer), Some(most)) = (inst.value(0), inst.value(1))
                    && module.globals.bits(most) == Some(u32::MAX.into())
                    && points_to.is_function(id, pointer)
                {
                    inst.operands[0] = most.into();
                }
                if let (Some(pointer), Op::CallIndirect { targets, .. }) = (inst.value(0), &mut inst.op) {
                    let signature = module.globals[*targets].signature;
                    let functions = points_to.targets(id, pointer, signature);
                    let keys = functions.iter().filter_map(|function| addresses.get(function).copied()).collect();
                    *targets =
                        module.globals.target_set(TargetSet { functions, keys, ..TargetSet::unresolved(signature) });
                }
            });
        }
        let all = CallGraph::new(module);
        let mut pending: Vec<FuncId> = module.entry_points.iter().map(|entry| entry.function).collect();
        let mut after_constructors = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if !constructors::is_initializer(&module.functions[id]) && after_constructors.insert(id) {
                module.functions[id].body.each_inst(|inst| pending.extend(module.callees(inst)));
            }
        }
        Self {
            after_constructors,
            live: all.reachable(module.entry_points.iter().map(|entry| entry.function)),
            all,
            uncounted,
        }
    }

    pub fn is_live(&self, function: FuncId) -> bool {
        self.live[function.index()]
    }

    pub fn only_constructs(&self, function: FuncId) -> bool {
        !self.after_constructors.contains(&function)
    }

    pub fn is_recursive(&self, function: FuncId) -> bool {
        self.all.is_on_cycle(function)
    }

    /// The greatest weight of the activations between one call that counts towards the depth and the next.
    pub fn heaviest_level(&self, weight: impl Fn(FuncId) -> u64) -> u64 {
        let mut totals = vec![0; self.live.len()];
        for (function, callees) in &self.uncounted {
            totals[function.index()] =
                weight(*function) + callees.iter().map(|callee| totals[callee.index()]).max().unwrap_or(0);
        }
        totals.into_iter().max().unwrap_or(0)
    }

    pub fn declared_stack(&self, module: &Module, target: &Target) -> Stack {
        let mut declared = None;
        for (_, function) in module.functions.iter().filter(|&(id, _)| self.is_live(id)) {
            function.body.each_inst(|inst| {
                if let Op::DeclareStack { in_bytes } = inst.op {
                    let amount = inst.value(0).and_then(|amount| module.globals.bits(amount));
                    declared = declared.max(amount.map(|amount| (in_bytes, amount as u32)));
                }
            });
        }
        let declared =
            declared.map(|(in_bytes, amount)| if in_bytes { Stack::Bytes(amount) } else { Stack::Depth(amount) });
        target.stack.or(declared).or(target.default_stack).unwrap_or(Stack::Depth(1))
    }
}
