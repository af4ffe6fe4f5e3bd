//! Instruction selection: one function of the IR to machine IR.
//!
//! Needs: no switches. Composites become lists of scalars.

mod arithmetic;
mod atomics;
mod calls;
mod composite;
mod control;
mod glsl;
mod inputs;
mod jumps;
mod locals;
mod memory;
mod packing;
mod pointers;
mod subgroup;
mod transcendental;
mod values;
mod waterfall;

use control::{Loss, Scope};
use inputs::Pins;
use values::Held;
use vkfp_ir::analysis::Divergence;
use vkfp_ir::fault::{FaultKind, FaultSite};
use vkfp_ir::{Error, FuncId, Function, Inst, Location, Module, Op, Result, spv};

use crate::abi::{Interface, Needs};
use crate::convention::{Convention, Summary};
use crate::data::Data;
use crate::emit::{Emitter, Word};
use crate::layout::Types;
use crate::mir;
use crate::registers::Allocatable;
use crate::variables::Statics;

/// What is known of the whole program before any function is selected.
pub struct Plan<'a> {
    pub module: &'a Module,
    pub entry: FuncId,
    pub interface: &'a Interface,
    pub needs: Needs,
    pub divergence: Divergence,
    pub allocatable: Allocatable,
    /// By function id.
    pub conventions: Vec<Convention>,
    /// Tail calls go through `Routine::TailCalls`, and each function returns this many VGPRs to it.
    pub trampolines: Option<usize>,
    /// The stack is declared as a depth.
    pub counts_depth: bool,
    pub statics: Statics<'a>,
    /// Some buffer access must be visible to other workgroups.
    pub coherent: bool,
}

/// What functions add to as they are selected, callees first.
#[derive(Default)]
pub struct Pool {
    /// By function id.
    pub summaries: Vec<Summary>,
    pub data: Data,
    pub faults: Vec<FaultSite>,
    pins: Pins,
}

struct Selector<'a> {
    plan: &'a Plan<'a>,
    pool: &'a mut Pool,
    id: FuncId,
    function: &'a Function,
    types: Types<'a>,
    e: &'a Emitter,
    /// By local value.
    held: Vec<Option<Held>>,
    on_cycle: bool,
    /// The end of the scratch that its callees and its variables so far take at fixed addresses.
    fixed_end: u32,
    local_id: Word,
    /// What the function hands back as it got it: the return address, and the lanes that wait for tail calls.
    linkage: Vec<mir::Arg>,
    scopes: Vec<Scope>,
    loss: Loss,
    loses_lanes: bool,
    /// Until then, the scalar cache is right for every buffer.
    may_have_written: bool,
}

pub struct Selected {
    pub code: mir::Function,
    pub loses_lanes: bool,
    pub fixed_end: u32,
}

/// Variables that need no place on the stack go at `fixed_end`.
pub fn select(plan: &Plan<'_>, pool: &mut Pool, id: FuncId, on_cycle: bool, fixed_end: u32) -> Result<Selected> {
    let (function, e) = (&plan.module.functions[id], Emitter::new(plan.interface.wave));
    let mut selector = Selector {
        plan,
        pool,
        id,
        function,
        types: Types(&plan.module.globals),
        e: &e,
        held: vec![None; function.locals.len()],
        on_cycle,
        fixed_end,
        local_id: Word::Fixed(crate::registers::Bank::Vector.reg(0)),
        linkage: Vec::new(),
        scopes: Vec::new(),
        loss: Loss::None,
        loses_lanes: false,
        may_have_written: id != plan.entry,
    };
    selector.function_body().map_err(|error| error.at(&function.name))?;
    let Selector { loses_lanes, fixed_end, .. } = selector;
    Ok(Selected { code: e.function.into_inner(), loses_lanes, fixed_end })
}

fn malformed(inst: &Inst) -> Error {
    Error::invalid(format!("{:?} has the wrong operands", inst.op))
}

fn uncovered(op: impl std::fmt::Debug) -> Error {
    Error::unsupported(format!("native code has no {op:?}"))
}

impl Selector<'_> {
    fn inst(&mut self, inst: &Inst) -> Result<()> {
        let exact =
            inst.result().is_some_and(|result| self.function.locals.has(result, spv::Decoration::NoContraction));
        self.e.exact.set(exact);
        self.may_have_written = self.may_have_written || self.may_write_buffers(inst);
        let selected = match inst.op {
            Op::Spv(op) => self.core(op, inst),
            Op::Glsl(op) => self.glsl(op, inst),
            Op::OpenCl(op) => Err(uncovered(op)),
            Op::Call { .. } | Op::CallIndirect { .. } => self.call(inst),
            Op::DeclareStack { .. } => Ok(()),
        };
        let place = |error: Error| error.at(self.plan.module.globals.place(inst.location));
        selected.map_err(|error| if inst.location == Location::default() { error } else { place(error) })
    }

    fn core(&mut self, op: spv::Op, inst: &Inst) -> Result<()> {
        use spv::Op::*;
        let within = |first: spv::Op, last: spv::Op| (first as u32..=last as u32).contains(&(op as u32));
        match op {
            Nop | LifetimeStart | LifetimeStop | AssumeTrueKHR => Ok(()),
            ExtInst if self.is_non_semantic(inst) => Ok(()),
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => self.access_chain(inst),
            Load | Store | CopyMemory | ArrayLength => self.memory(op, inst),
            ControlBarrier | MemoryBarrier => self.barrier(op, inst),
            AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => self.atomic(op, inst),
            _ if within(AtomicLoad, AtomicXor) => self.atomic(op, inst),
            GroupNonUniformRotateKHR => self.subgroup(op, inst),
            _ if within(GroupNonUniformElect, GroupNonUniformQuadSwap) => self.subgroup(op, inst),
            _ if within(VectorTimesScalar, Dot) || within(VectorExtractDynamic, Transpose) => self.composite(op, inst),
            CopyLogical | ExpectKHR | CompositeConstructReplicateEXT | Bitcast | Select | Any | All => {
                self.composite(op, inst)
            }
            _ if within(IAddCarry, SMulExtended) => self.composite(op, inst),
            _ => self.componentwise(op, inst),
        }
    }

    fn is_non_semantic(&self, inst: &Inst) -> bool {
        let set = inst.value(0).and_then(|set| self.plan.module.globals.get(set));
        let name = set.map(|set| vkfp_ir::grammar::operand_string(&set.operands)).unwrap_or_default();
        name.starts_with("NonSemantic.") && name != "NonSemantic.DebugPrintf"
    }

    /// Notes that the shader can fault here, and returns the code.
    fn fault_code(&mut self, kind: FaultKind, location: Location) -> u32 {
        let site = self.plan.module.globals.fault_site(kind, location);
        let code = site.code();
        self.pool.faults.push(site);
        code
    }
}
