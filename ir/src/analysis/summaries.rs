//! What calling each function may do, and how large it is once a driver has inlined everything.

use super::CallGraph;
use crate::ops::{self, Effects};
use crate::{FuncId, Globals, Inst, Jump, Locals, Module, Op, TypeKind, spv};

pub struct Summaries {
    effects: Vec<Effects>,
    sizes: Vec<u64>,
    /// The sum over each target set, once it is known.
    set_sizes: Vec<Option<u64>>,
}

impl Summaries {
    /// Needs target sets.
    pub fn new(module: &Module, graph: &CallGraph) -> Self {
        let own = |id: FuncId| {
            let function = &module.functions[id];
            let mut effects = Effects::empty();
            function.body.each_inst(|inst| effects |= own_effects(&module.globals, &function.locals, inst));
            let stops = function.body.any_jump(|jump| matches!(jump, Jump::Stop(_) | Jump::Fault(..)));
            if stops || graph.is_on_cycle(id) { effects | Effects::STOPS } else { effects }
        };
        let effects = graph.summarize(own, Effects::union);
        let mut this = Self {
            effects,
            sizes: vec![0; module.functions.bound()],
            set_sizes: vec![None; module.globals.target_set_count()],
        };
        graph.callees_first().into_iter().for_each(|id| this.measure(module, graph, id));
        this
    }

    /// Takes a function's size again. Its callers must not have been measured since it changed.
    pub fn measure(&mut self, module: &Module, graph: &CallGraph, id: FuncId) {
        self.measure_without(module, id, |inst| graph.can_return_to(id, inst));
    }

    /// Takes in a new or rebuilt function, which is on no cycle with others.
    pub fn adopt(&mut self, module: &Module, id: FuncId, effects: Effects) {
        self.effects.resize(module.functions.bound(), Effects::all());
        self.sizes.resize(module.functions.bound(), 0);
        self.effects[id.index()] = effects;
        self.measure_without(module, id, |inst| inst.named_functions().any(|callee| callee == id));
    }

    fn measure_without(&mut self, module: &Module, id: FuncId, is_skipped: impl Fn(&Inst) -> bool) {
        let mut size = module.functions[id].body.size() as u64;
        module.functions[id].body.each_inst(|inst| {
            let callees =
                || module.callees(inst).iter().fold(0u64, |sum, callee| sum.saturating_add(self.sizes[callee.index()]));
            size = size.saturating_add(match inst.op {
                _ if is_skipped(inst) => 0,
                Op::CallIndirect { targets, .. } => *self.set_sizes[targets.index()].get_or_insert_with(callees),
                _ => callees(),
            });
        });
        self.sizes[id.index()] = size;
    }

    /// The effects of any instruction, a call's callees included.
    pub fn of(&self, globals: &Globals, locals: &Locals, inst: &Inst) -> Effects {
        globals.callees(inst).iter().fold(own_effects(globals, locals, inst), |all, &callee| all | self.effects(callee))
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

fn own_effects(globals: &Globals, locals: &Locals, inst: &Inst) -> Effects {
    match inst.op {
        Op::Call { .. } => Effects::empty(),
        Op::CallIndirect { targets, .. } if globals[targets].complete => Effects::empty(),
        Op::CallIndirect { .. } => Effects::STOPS,
        _ if needs_uniform_index(globals, locals, inst) => Effects::SUBGROUP,
        _ => ops::effects(globals, inst),
    }
}

/// Whether the instruction picks a descriptor by an index that the lanes which run it together must agree on.
pub fn needs_uniform_index(globals: &Globals, locals: &Locals, inst: &Inst) -> bool {
    let (true, Some(base), Some(index)) = (inst.op.is_access_chain(), inst.value(0), inst.value(1)) else {
        return false;
    };
    let is_array = |ty| matches!(globals.kind(ty), TypeKind::Array { .. } | TypeKind::RuntimeArray { .. });
    let is_descriptor_array = |variable: &crate::Global| {
        variable.meta.has(spv::Decoration::Binding)
            && variable.ty.and_then(|ty| globals.pointee(ty)).is_some_and(is_array)
    };
    let may_differ = |value| locals.has(value, spv::Decoration::NonUniform);
    globals.get(base).is_some_and(is_descriptor_array)
        && index.local().is_some()
        && !may_differ(index)
        && !inst.result().is_some_and(may_differ)
}
