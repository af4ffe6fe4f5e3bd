//! Finds the global variables that a program uses: what it needs of the driver, and where the others lie.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use vkfp_ir::analysis::read_only_variables;
use vkfp_ir::spv::{BuiltIn, Decoration, StorageClass};
use vkfp_ir::{EntryPoint, Error, FuncId, Global, GlobalId, Globals, Module, Result, Type, TypeKind, spv};

use crate::abi::{BufferNeed, Needs};
use crate::layout::{Placement, Types};

const MAX_LDS_BYTES: u32 = 64 * 1024;

pub fn entry_point(module: &Module) -> Result<&EntryPoint> {
    match &module.entry_points[..] {
        [entry] if entry.model == spv::ExecutionModel::GLCompute => Ok(entry),
        [entry] => Err(Error::unsupported(format!("native code is for compute shaders, not {:?}", entry.model))),
        _ => Err(Error::unsupported("native code needs exactly one entry point")),
    }
}

/// A global variable.
#[derive(Clone, Copy)]
pub struct Variable<'a> {
    pub id: GlobalId,
    pub global: &'a Global,
    pub class: StorageClass,
    pub pointee: Type,
}

impl<'a> Variable<'a> {
    pub fn of(globals: &'a Globals, id: GlobalId) -> Result<Self> {
        let global = &globals[id];
        match global.ty.map(|ty| globals.kind(ty)) {
            Some(TypeKind::Pointer { class, pointee }) => Ok(Self { id, global, class, pointee }),
            _ => Err(Error::unsupported("native code has no untyped pointers")),
        }
    }

    pub fn built_in(self) -> Option<BuiltIn> {
        self.global.meta.literal(Decoration::BuiltIn).and_then(BuiltIn::from_u32)
    }

    /// For a buffer or an array of them: what it needs, and the block's type.
    pub fn buffer(self, globals: &Globals) -> (BufferNeed, Type) {
        let (block, array) = match globals.kind(self.pointee) {
            TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } => {
                (element, Some(globals.part_count(self.pointee).unwrap_or(0)))
            }
            _ => (self.pointee, None),
        };
        let [set, binding] =
            [Decoration::DescriptorSet, Decoration::Binding].map(|kind| self.global.meta.literal(kind).unwrap_or(0));
        let uniform = self.class == StorageClass::Uniform && !globals[block].meta.has(Decoration::BufferBlock);
        (BufferNeed { set, binding, uniform, array }, block)
    }
}

/// The variables that the chosen functions name, in order.
pub fn used_variables(module: &Module, chosen: impl Fn(FuncId) -> bool) -> Result<Vec<Variable<'_>>> {
    let mut used = BTreeSet::new();
    for (_, function) in module.functions.iter().filter(|&(id, _)| chosen(id)) {
        function.body.each_use(&mut |value| used.extend(value.global().filter(|&id| module.globals[id].is_variable())));
    }
    used.into_iter().map(|id| Variable::of(&module.globals, id)).collect()
}

fn workgroup_size(module: &Module) -> Result<[u32; 3]> {
    let is_size = |global: &&Global| {
        !global.is_variable() && global.meta.literal(Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32)
    };
    let built_in = module.globals.iter().map(|(_, global)| global).find(is_size).map(|global| &global.operands);
    let modes = entry_point(module)?.modes.iter();
    let mut modes =
        modes.filter(|mode| matches!(mode.mode, spv::ExecutionMode::LocalSize | spv::ExecutionMode::LocalSizeId));
    let operands = built_in.or(modes.next().map(|mode| &mode.operands));
    let axis = |n: usize| {
        let operand = operands?.get(n)?;
        operand.literal().map(u64::from).or_else(|| module.globals.bits(operand.value()?)).filter(|&size| size > 0)
    };
    let (Some(x), Some(y), Some(z)) = (axis(0), axis(1), axis(2)) else {
        return Err(Error::invalid("the shader has no workgroup size"));
    };
    if x.saturating_mul(y).saturating_mul(z) > 1024 {
        return Err(Error::limit("a workgroup has more than 1024 invocations"));
    }
    Ok([x, y, z].map(|size| size as u32))
}

/// Also refuses the stages and resources that native code does not cover.
pub fn needs(module: &Module) -> Result<Needs> {
    Types(&module.globals).check_sizes()?;
    let mut needs = Needs { workgroup_size: workgroup_size(module)?, ..Needs::default() };
    for variable in used_variables(module, |_| true)? {
        match (variable.class, variable.built_in()) {
            (StorageClass::Uniform | StorageClass::StorageBuffer, _) => {
                needs.buffers.push(variable.buffer(&module.globals).0);
            }
            (StorageClass::PushConstant, _) => {
                let (members, (end, _)) =
                    Types(&module.globals).members(variable.pointee, Placement::of(variable.class))?;
                let start = members.iter().map(|member| member.0).min().unwrap_or(0);
                needs.push_constants = start / 4 * 4..end.next_multiple_of(4);
            }
            (StorageClass::Input, Some(BuiltIn::WorkgroupId | BuiltIn::GlobalInvocationId)) => {
                needs.workgroup_id = true
            }
            (StorageClass::Input, Some(BuiltIn::NumWorkgroups)) => needs.workgroup_count = true,
            (StorageClass::Input | StorageClass::Private | StorageClass::Workgroup, _) => {}
            (StorageClass::UniformConstant | StorageClass::Image, _) => {
                return Err(Error::unsupported("native code has no images, samplers or acceleration structures"));
            }
            (class, _) => return Err(Error::unsupported(format!("native code has no {class:?} memory"))),
        }
    }
    if needs.push_constants.end > 4096 {
        return Err(Error::limit("the push constants take more than 4096 bytes"));
    }
    needs.buffers.sort_unstable();
    needs.buffers.dedup_by_key(|buffer| (buffer.set, buffer.binding));
    Ok(needs)
}

/// The addresses of Private variables in scratch, of Workgroup variables in LDS, and of built-ins.
pub struct Statics<'a> {
    pub addresses: FxHashMap<GlobalId, u32>,
    /// Those that the entry point must initialize.
    pub initialized: Vec<Variable<'a>>,
    /// By global id: it lies in the constant data instead.
    pub read_only: Vec<bool>,
    /// In the order of their addresses.
    pub built_ins: Vec<BuiltIn>,
    pub scratch_end: u32,
    pub lds_end: u32,
}

impl<'a> Statics<'a> {
    pub fn place(module: &'a Module, scratch_start: u32) -> Result<Self> {
        let (addresses, initialized, built_ins) = Default::default();
        let read_only = read_only_variables(module);
        let mut statics = Self { addresses, initialized, built_ins, read_only, scratch_end: scratch_start, lds_end: 0 };
        for variable in used_variables(module, |_| true)? {
            let end = match variable.class {
                StorageClass::Private if !statics.read_only[variable.id.index()] => &mut statics.scratch_end,
                StorageClass::Workgroup => &mut statics.lds_end,
                StorageClass::Input => {
                    statics.addresses.insert(variable.id, 16 * statics.built_ins.len() as u32);
                    statics.built_ins.extend(variable.built_in());
                    continue;
                }
                _ => continue,
            };
            let (size, alignment) = Types(&module.globals).extent(variable.pointee, Placement::of(variable.class))?;
            // Workgroup blocks all start at one address.
            let is_block = variable.class == StorageClass::Workgroup
                && module.globals[variable.pointee].meta.has(Decoration::Block);
            let start = if is_block { 0 } else { end.next_multiple_of(alignment) };
            *end = (*end).max((start + size).next_multiple_of(4)).min(1 << 30);
            statics.addresses.insert(variable.id, start);
            statics.initialized.extend((variable.global.operands.len() > 1).then_some(variable));
        }
        if statics.lds_end > MAX_LDS_BYTES {
            return Err(Error::limit(format!("workgroup memory takes more than {MAX_LDS_BYTES} bytes")));
        }
        Ok(statics)
    }
}
