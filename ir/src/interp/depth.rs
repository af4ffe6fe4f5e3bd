//! When a call overflows the stack.
//!
//! Only a call to a function that is already in progress can, since a program without a cycle needs no declaration.
//! Against a size in bytes, each call that is not a tail call counts as a return address alone.

use rustc_hash::FxHashSet;

use super::program::Program;
use crate::{CallFlags, FuncId, Inst, Module, Op, Stack};

const RETURN_ADDRESS_SIZE: u32 = 4;

#[derive(Default)]
pub struct StackRules {
    declared: Option<Stack>,
    /// For each function, a number that it shares with those on its cycles of direct calls.
    /// Empty if the calls carry the `COUNTED` flag.
    cycles: Vec<usize>,
}

/// The calls in progress.
#[derive(Clone, Copy, Default)]
pub struct Depth {
    pub counted: u32,
    /// Those that are not tail calls.
    pub held: u32,
}

impl StackRules {
    pub fn new(program: &Program<'_>) -> Self {
        let (mut in_shader, mut flagged) = (None, false);
        for (_, function) in program.module.functions.iter() {
            function.body.each_inst(|inst| {
                flagged |= inst.op.has_flag(CallFlags::COUNTED);
                if let (Op::DeclareStack { in_bytes }, Some(size)) = (inst.op, inst.value(0)) {
                    let size = program.datum(size).bits() as u32;
                    in_shader = in_shader.or(Some(if in_bytes { Stack::Bytes(size) } else { Stack::Depth(size) }));
                }
            });
        }
        let declared = program.dispatch.stack.or(in_shader).or(program.dispatch.default_stack);
        Self { declared, cycles: if flagged { Vec::new() } else { direct_cycles(program.module) } }
    }

    /// The depth inside a call that `caller` makes at `depth`.
    pub fn enter(&self, depth: Depth, caller: FuncId, call: &Inst, is_tail: bool) -> Depth {
        let counts = match call.op {
            _ if self.cycles.is_empty() => call.op.has_flag(CallFlags::COUNTED),
            Op::Call { callee, .. } => self.cycles[caller.index()] == self.cycles[callee.index()],
            _ => true,
        };
        Depth { counted: depth.counted + u32::from(counts), held: depth.held + u32::from(!is_tail) }
    }

    /// Whether a function that was first entered at `outermost` overflows when it is entered again at `depth`.
    pub fn overflows(&self, outermost: Depth, depth: Depth) -> bool {
        match self.declared.unwrap_or(Stack::Depth(1)) {
            Stack::Depth(most) => depth.counted > most,
            Stack::Bytes(most) => depth.held - outermost.held > most / RETURN_ADDRESS_SIZE,
        }
    }
}

/// Kosaraju's algorithm.
fn direct_cycles(module: &Module) -> Vec<usize> {
    let count = module.functions.bound();
    let (mut callees, mut callers) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    for (id, function) in module.functions.iter() {
        function.body.each_inst(|inst| {
            if let Op::Call { callee, .. } = inst.op {
                callees[id.index()].push(callee.index());
                callers[callee.index()].push(id.index());
            }
        });
    }
    let mut seen = FxHashSet::default();
    let order: Vec<usize> = (0..count).flat_map(|root| post_order(root, &mut callees, &mut seen)).collect();
    let mut cycles = vec![0; count];
    seen.clear();
    for root in order.into_iter().rev() {
        post_order(root, &mut callers, &mut seen).into_iter().for_each(|member| cycles[member] = root);
    }
    cycles
}

/// Uses up the edges that it follows.
fn post_order(root: usize, edges: &mut [Vec<usize>], seen: &mut FxHashSet<usize>) -> Vec<usize> {
    let (mut path, mut order) = (Vec::from_iter(seen.insert(root).then_some(root)), Vec::new());
    while let Some(&node) = path.last() {
        match edges[node].pop() {
            Some(next) => path.extend(seen.insert(next).then_some(next)),
            None => order.extend(path.pop()),
        }
    }
    order
}
