//! Groups the functions and calls whose parameters and results can only change together.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::{FuncId, Globals, Inst, Module, Op, Type};

/// The functions and indirect calls with one signature are a family. Any other function is a family of its own.
///
/// Every parameter and result of a family has a *port*, a number that is unique in the module.
pub struct Families {
    of_function: Vec<Family>,
    of_signature: FxHashMap<Type, Family>,
    pub port_count: usize,
    /// Ports that something other than a call depends on.
    pub fixed: Vec<usize>,
}

#[derive(Clone, Default)]
pub struct Family {
    pub params: Range<usize>,
    pub results: Range<usize>,
}

impl Families {
    pub fn new(module: &Module) -> Self {
        let mut port_count = 0;
        let mut fresh = |params: usize, results: usize| {
            let start = port_count;
            port_count += params + results;
            Family { params: start..start + params, results: start + params..port_count }
        };
        let (mut of_function, mut of_signature) =
            (vec![Family::default(); module.functions.bound()], FxHashMap::default());
        for (id, function) in module.functions.iter() {
            let mut own = || fresh(function.params.len(), function.results.len());
            of_function[id.index()] = match function.signature {
                Some(signature) => of_signature.entry(signature).or_insert_with(own).clone(),
                None => own(),
            };
        }
        let mut fixed = Vec::new();
        for (_, function) in module.functions.iter() {
            function.body.each_inst(|inst| {
                if let Op::CallIndirect { targets, .. } = inst.op {
                    let family = of_signature.entry(module.globals[targets].signature);
                    family.or_insert_with(|| fresh(inst.arguments().count(), inst.results.len()));
                }
                for named in inst.operands.iter().filter_map(|operand| operand.function()) {
                    let family = &of_function[named.index()];
                    fixed.extend(family.params.start..family.results.end);
                }
            });
        }
        Self { of_function, of_signature, port_count, fixed }
    }

    pub fn of(&self, function: FuncId) -> Family {
        self.of_function[function.index()].clone()
    }

    /// `None` unless the instruction is a call.
    pub fn called(&self, globals: &Globals, inst: &Inst) -> Option<Family> {
        match inst.op {
            Op::Call { callee, .. } => Some(self.of(callee)),
            Op::CallIndirect { targets, .. } => self.of_signature.get(&globals[targets].signature).cloned(),
            _ => None,
        }
    }
}
