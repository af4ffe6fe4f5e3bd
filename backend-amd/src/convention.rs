//! Where a function takes its arguments and leaves its results, and what else its callers must know.
//!
//! A word that is the same in all lanes travels in an SGPR, and others in VGPRs. The first word that does not fit, and
//! all after it, go through the first bytes of scratch, which nothing else uses between a caller's stores and the
//! callee's loads.

use vkfp_ir::analysis::Divergence;
use vkfp_ir::{FuncId, Module, Result, Type};

use crate::layout::{Leaf, Types};
use crate::registers::{Allocatable, Bank, Clobbers, Reg};

/// The place of one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    Reg(Reg),
    Scratch(u32),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Convention {
    pub params: Vec<Port>,
    pub results: Vec<Port>,
}

/// The bank that keeps a value. There is no scalar float arithmetic, so floats stay in VGPRs.
pub fn bank_for(leaf: Leaf, divergent: bool) -> Bank {
    if divergent || leaf.float { Bank::Vector } else { Bank::Scalar }
}

impl Convention {
    /// With `trampolines`, the first VGPR carries the function that a lane wants to call next, and the first two
    /// SGPRs the lanes that wait for their turn.
    pub fn of(
        module: &Module,
        id: FuncId,
        divergence: &Divergence,
        allocatable: &Allocatable,
        trampolines: bool,
    ) -> Result<Self> {
        let function = &module.functions[id];
        let assign = |values: &mut dyn Iterator<Item = (Type, bool)>| {
            let (mut ports, mut taken, mut bytes) = (Vec::new(), if trampolines { [2, 1] } else { [0, 0] }, 0);
            for (ty, divergent) in values {
                for leaf in Types(&module.globals).leaves(ty)? {
                    for _ in 0..leaf.words() {
                        let open = |bank: Bank| allocatable.port(bank, taken[bank as usize]);
                        let reg = open(bank_for(leaf, divergent)).or(open(Bank::Vector)).filter(|_| bytes == 0);
                        reg.inspect(|reg| taken[reg.bank() as usize] += 1);
                        ports.push(reg.map_or(Port::Scratch(bytes), Port::Reg));
                        bytes += if reg.is_none() { 4 } else { 0 };
                    }
                }
            }
            Ok(ports)
        };
        let param = |&value| (function.locals.type_of(&module.globals, value), divergence.is_divergent(id, value));
        let result = |(n, &ty)| (ty, divergence.result_is_divergent(id, n));
        Ok(Self {
            params: assign(&mut function.params.iter().map(param))?,
            results: assign(&mut function.results.iter().enumerate().map(result))?,
        })
    }

    pub fn ports(&self) -> impl Iterator<Item = Port> + '_ {
        self.params.iter().chain(&self.results).copied()
    }

    pub fn scratch_bytes(&self) -> u32 {
        self.ports().map(|port| if let Port::Scratch(at) = port { at + 4 } else { 0 }).max().unwrap_or(0)
    }
}

/// What a function and everything that it calls may do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    pub clobbers: Clobbers,
    /// Fewer lanes may come back than went in.
    pub loses_lanes: bool,
    /// A function on a call cycle may run, and so use the stack.
    pub uses_stack: bool,
    /// Functions off the cycles have frames at fixed addresses, which end here.
    pub fixed_frames_end: u32,
}

impl Summary {
    /// What the functions of a cycle assume of each other.
    pub const RECURSIVE: Self =
        Self { clobbers: Clobbers::ALL, loses_lanes: true, uses_stack: true, fixed_frames_end: 0 };

    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self {
            clobbers: self.clobbers.union(other.clobbers),
            loses_lanes: self.loses_lanes || other.loses_lanes,
            uses_stack: self.uses_stack || other.uses_stack,
            fixed_frames_end: self.fixed_frames_end.max(other.fixed_frames_end),
        }
    }
}
