//! Gives a lowered module the version, capabilities and globals of a Vulkan shader.

use indexmap::IndexSet;
use vkfp_ir::spv::{self, Capability, Op::*, StorageClass};
use vkfp_ir::{Global, GlobalId, Inst, Module, Op, Type, TypeKind};

use super::flat;

/// The oldest SPIR-V with subgroup operations and 16-bit storage.
const VERSION: u32 = 0x0001_0300;

/// `inherited` is the number of globals that the input had.
pub fn rewrite(module: &mut Module, inherited: usize) {
    (module.version, module.memory_model) = (VERSION, spv::MemoryModel::GLSL450);
    module.addressing = spv::AddressingModel::PhysicalStorageBuffer64;
    module.capabilities = capabilities(module);
    module.extensions = IndexSet::from(["SPV_KHR_physical_storage_buffer".to_owned()]);
    if module.capabilities.contains(&Capability::StorageBuffer8BitAccess) {
        module.extensions.insert("SPV_KHR_8bit_storage".to_owned());
    }
    // No code names the input's variables and composites any more, and few of them are valid in a shader.
    for id in (0..inherited).map(GlobalId::new) {
        let (globals, global) = (&module.globals, &module.globals[id]);
        // Lowering makes vectors and arrays of words, and gets the input's own where they are equal.
        let is_words =
            global.ty.is_some_and(|ty| globals[ty].op != TypeStruct && globals.part_type(ty, 0) == Some(Type::U32))
                && global.operands.iter().all(|part| part.value().and_then(|part| globals.bits(part)).is_some());
        if matches!(global.op, Variable | SpecConstantOp | ConstantComposite | SpecConstantComposite) && !is_words {
            module.globals.replace(id, Global::new(Undef, Some(Type::U32), []));
        }
    }
}

fn subgroup_capabilities(inst: &Inst) -> Option<[Capability; 2]> {
    let Op::Spv(op) = inst.op else { return None };
    let within = |first: spv::Op, last: spv::Op| (first as u32..=last as u32).contains(&(op as u32));
    let own = match op {
        GroupNonUniformElect => Capability::GroupNonUniform,
        GroupNonUniformShuffle | GroupNonUniformShuffleXor => Capability::GroupNonUniformShuffle,
        GroupNonUniformShuffleUp | GroupNonUniformShuffleDown => Capability::GroupNonUniformShuffleRelative,
        _ if within(GroupNonUniformAll, GroupNonUniformAllEqual) => Capability::GroupNonUniformVote,
        _ if within(GroupNonUniformBroadcast, GroupNonUniformBallotFindMSB) => Capability::GroupNonUniformBallot,
        _ if !within(GroupNonUniformIAdd, GroupNonUniformLogicalXor) => return None,
        _ if inst.literal(1) == Some(spv::GroupOperation::ClusteredReduce as u32) => {
            Capability::GroupNonUniformClustered
        }
        _ => Capability::GroupNonUniformArithmetic,
    };
    Some([Capability::GroupNonUniform, own])
}

fn capabilities(module: &Module) -> IndexSet<Capability> {
    let globals = &module.globals;
    let mut needed = IndexSet::from([Capability::Shader, Capability::PhysicalStorageBufferAddresses]);
    for (_, function) in module.functions.iter() {
        let kind = |value| globals.kind(function.locals.type_of(globals, value));
        let mut note = |value| {
            needed.extend(match kind(value) {
                TypeKind::Int { width: 8, .. } => &[Capability::Int8, Capability::StorageBuffer8BitAccess][..],
                TypeKind::Int { width: 16, .. } => &[Capability::Int16, Capability::StorageBuffer16BitAccess],
                TypeKind::Int { width: 64, .. } => &[Capability::Int64],
                TypeKind::Float { width: 64 } => &[Capability::Float64],
                TypeKind::Pointer { class: StorageClass::Input, pointee: Type::U32 } => {
                    let builtin = globals.get(value).and_then(|it| it.meta.literal(spv::Decoration::BuiltIn));
                    if builtin == Some(spv::BuiltIn::LocalInvocationIndex as u32) {
                        &[][..]
                    } else {
                        &[Capability::GroupNonUniform]
                    }
                }
                _ => &[],
            });
        };
        function.params.iter().copied().for_each(&mut note);
        function.body.each_use(&mut note);
        function.body.each_node(&mut |node| node.results().iter().copied().for_each(&mut note));
        function.body.each_inst(|inst| needed.extend(subgroup_capabilities(inst).into_iter().flatten()));
        let is_wide = |value| matches!(kind(value), TypeKind::Int { width: 64, .. });
        if function.body.any_inst(|inst| flat::is_atomic(inst.op) && inst.result().is_some_and(is_wide)) {
            needed.insert(Capability::Int64Atomics);
        }
    }
    needed
}
