//! What calling each function may do, and how large it is once a driver has inlined everything.

use super::CallGraph;
use crate::ops::{self, Effects};
use crate::{FuncId, Function, Globals, Inst, Jump, Module, Op, TypeKind, spv};

pub struct Summaries {
    effects: Vec<Effects>,
    sizes: Vec<u64>,
}

impl Summaries {
    /// Needs target sets.
    pub fn new(module: &Module, graph: &CallGraph) -> Self {
        let own = |id: FuncId| {
            let stops = if graph.is_on_cycle(id) { Effects::STOPS } else { Effects::empty() };
            own_effects(&module.globals, &module.functions[id]) | stops
        };
        let mut this = Self { effects: graph.summarize(own, Effects::union), sizes: vec![0; module.functions.bound()] };
        let mut set_sizes = vec![None; module.globals.target_set_count()];
        for id in graph.callees_first() {
            let mut size = module.functions[id].body.size() as u64;
            module.functions[id].body.each_inst(|inst| {
                let callees = || this.size_of_all(module.callees(inst));
                size = size.saturating_add(match inst.op {
                    _ if graph.can_return_to(id, inst) => 0,
                    Op::CallIndirect { targets, .. } => *set_sizes[targets.index()].get_or_insert_with(callees),
                    _ => callees(),
                });
            });
            this.sizes[id.index()] = size;
        }
        this
    }

    pub fn effects(&self, function: FuncId) -> Effects {
        self.effects[function.index()]
    }

    /// In nodes. A call that can lead back to its caller counts as one.
    pub fn size(&self, function: FuncId) -> u64 {
        self.sizes[function.index()]
    }

    pub fn size_of_all(&self, functions: &[FuncId]) -> u64 {
        functions.iter().fold(0, |sum, &function| sum.saturating_add(self.size(function)))
    }
}

fn own_effects(globals: &Globals, function: &Function) -> Effects {
    let mut effects = Effects::empty();
    function.body.each_inst(|inst| match inst.op {
        Op::Call { .. } => {}
        Op::CallIndirect { targets, .. } if globals[targets].complete => {}
        Op::CallIndirect { .. } => effects |= Effects::STOPS,
        _ if needs_uniform_index(globals, function, inst) => effects |= Effects::SUBGROUP,
        _ => effects |= ops::effects(globals, inst),
    });
    if function.body.any_jump(|jump| matches!(jump, Jump::Stop(_) | Jump::Fault(..))) {
        effects |= Effects::STOPS;
    }
    effects
}

/// Whether the instruction picks a descriptor by an index that the lanes which run it together must agree on.
fn needs_uniform_index(globals: &Globals, function: &Function, inst: &Inst) -> bool {
    let (true, Some(base), Some(index)) = (inst.op.is_access_chain(), inst.value(0), inst.value(1)) else {
        return false;
    };
    let is_array = |ty| matches!(globals.kind(ty), TypeKind::Array { .. } | TypeKind::RuntimeArray { .. });
    let is_descriptor_array = |variable: &crate::Global| {
        variable.meta.has(spv::Decoration::Binding)
            && variable.ty.and_then(|ty| globals.pointee(ty)).is_some_and(is_array)
    };
    let may_differ = |value| function.locals.has(value, spv::Decoration::NonUniform);
    globals.get(base).is_some_and(is_descriptor_array)
        && index.local().is_some()
        && !may_differ(index)
        && !inst.result().is_some_and(may_differ)
}
