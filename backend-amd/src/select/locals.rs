//! Gives a function's variables their places.
//!
//! On a call cycle, only those that hold something across a call that uses the stack go in the frame. All
//! activations share one fixed place for each of the others.

use rustc_hash::FxHashSet;
use vkfp_ir::analysis::{chain_roots, live_variables};
use vkfp_ir::{Error, Inst, Node, Result, Value, spv};

use super::Selector;
use super::pointers::{Base, Pointer};
use super::values::Held;
use crate::layout::Placement;

impl Selector<'_> {
    pub(super) fn place_variables(&mut self) -> Result<()> {
        let variables = &self.function.locals.variables;
        if variables.is_empty() {
            return Ok(());
        }
        let mut used = FxHashSet::default();
        self.function.body.each_use(&mut |value| _ = used.insert(value));
        let stacked = if self.on_cycle { self.lasting_variables() } else { FxHashSet::default() };
        let (placement, mut frame_bytes) = (Placement::of(spv::StorageClass::Function), 0);
        for &variable in variables.iter().filter(|variable| used.contains(variable)) {
            let pointee = self.types.0.pointee(self.type_of(variable));
            let (size, _) =
                self.types.extent(pointee.ok_or_else(|| Error::internal("a variable is no pointer"))?, placement)?;
            let is_stacked = stacked.contains(&variable);
            let end = if is_stacked { &mut frame_bytes } else { &mut self.fixed_end };
            let start = std::mem::replace(end, (*end + size.next_multiple_of(4)).min(1 << 30));
            let held = if is_stacked {
                Held::InFrame(start)
            } else {
                Held::Pointer(Pointer::new(Base::Scratch, start.into(), placement))
            };
            self.hold(variable, held);
        }
        self.e.function.borrow_mut().variable_bytes = frame_bytes;
        Ok(())
    }

    /// Those that are live across a call that uses the stack, and those whose address goes out of sight.
    fn lasting_variables(&self) -> FxHashSet<Value> {
        let uses_stack = |inst: &Inst| inst.op.is_call() && self.summary_of(inst).uses_stack;
        let mut lasting: FxHashSet<Value> = live_variables(self.function, &uses_stack).into_iter().flatten().collect();
        let roots = chain_roots(self.function);
        let mut escape = |value: Value| _ = lasting.insert(*roots.get(&value).unwrap_or(&value));
        let gives_pointer =
            |inst: &Inst| inst.results.iter().any(|&result| self.types.0.is_handle(self.type_of(result)));
        self.function.body.each_region(&mut |region| {
            region.end.values.iter().copied().for_each(&mut escape);
            for node in &region.nodes {
                match node {
                    Node::Inst(inst) if inst.op.is_access_chain() || inst.is_lifetime_marker() => {}
                    Node::Inst(inst) if inst.is(spv::Op::Load) || inst.is(spv::Op::Store) => {
                        inst.values().skip(1).for_each(&mut escape)
                    }
                    Node::Inst(inst) if inst.op.is_call() && !uses_stack(inst) && !gives_pointer(inst) => {}
                    Node::Inst(inst) => inst.values().for_each(&mut escape),
                    Node::Construct(construct) => construct.head.uses().iter().copied().for_each(&mut escape),
                }
            }
        });
        lasting
    }
}
