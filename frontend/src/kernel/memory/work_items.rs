//! Computes OpenCL's work-item functions from Vulkan's built-in variables.

use rustc_hash::FxHashMap;
use vkfp_ir::spv::{self, BuiltIn, StorageClass};
use vkfp_ir::{Decoration, Meta, Type, Value};

use super::super::expr::{Code, Expr};
use super::super::refusal::Lowered;

pub struct WorkItems {
    /// The workgroup's size: constants, or variables that each entry point sets.
    size: [Value; 3],
    inputs: FxHashMap<BuiltIn, Value>,
}

impl WorkItems {
    pub fn new(size: [Value; 3]) -> Self {
        Self { size, inputs: FxHashMap::default() }
    }

    /// One component of a built-in, as a 32-bit integer.
    pub fn read<'e>(&mut self, code: Code<'e>, builtin: BuiltIn, axis: u32) -> Lowered<Expr<'e>> {
        use BuiltIn::*;
        let mut read = |builtin, axis| self.read(code, builtin, axis);
        Ok(match builtin {
            GlobalInvocationId | LocalInvocationId | WorkgroupId | NumWorkgroups => {
                self.input(code, builtin, 3).extract(axis)
            }
            LocalInvocationIndex | SubgroupLocalInvocationId | SubgroupId | NumSubgroups => {
                self.input(code, builtin, 1)
            }
            SubgroupMaxSize => self.input(code, SubgroupSize, 1),
            SubgroupSize => {
                // The last subgroup may be short.
                let lanes = read(WorkgroupSize, 0)? * read(WorkgroupSize, 1)? * read(WorkgroupSize, 2)?;
                let most = read(SubgroupMaxSize, 0)?;
                let left = lanes - read(SubgroupId, 0)? * most;
                most.unless(left.lt(most), left)
            }
            NumEnqueuedSubgroups => read(NumSubgroups, 0)?,
            WorkgroupSize | EnqueuedWorkgroupSize => {
                let size = code.of(self.size[axis as usize]);
                if size.ty() == Type::U32 { size } else { size.load() }
            }
            GlobalSize => read(NumWorkgroups, axis)? * read(WorkgroupSize, axis)?,
            GlobalOffset => code.u32(0),
            GlobalLinearId => {
                let row = read(GlobalInvocationId, 2)? * read(GlobalSize, 1)? + read(GlobalInvocationId, 1)?;
                row * read(GlobalSize, 0)? + read(GlobalInvocationId, 0)?
            }
            WorkDim => code.u32(1).unless(read(GlobalSize, 1)?.gt(1), 2).unless(read(GlobalSize, 2)?.gt(1), 3),
            _ => return Err(format!("the built-in variable {builtin:?} is not supported in kernels")),
        })
    }

    fn input<'e>(&mut self, code: Code<'e>, builtin: BuiltIn, count: u32) -> Expr<'e> {
        let variable = *self.inputs.entry(builtin).or_insert_with(|| {
            code.globals(|globals| {
                let ty = if count == 1 { Type::U32 } else { globals.vector_type(Type::U32, count) };
                let meta = Meta::decorated([Decoration::new(spv::Decoration::BuiltIn, &[builtin as u32])]);
                globals.variable(StorageClass::Input, ty, None, meta)
            })
        });
        code.of(variable).load()
    }
}
