//! The op table: what each instruction does besides giving its result, and which other lanes it depends on.
//!
//! An instruction that the table does not name counts as effectful and convergent.

use crate::{Globals, Inst, Op, grammar, spv};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Effects: u8 {
        /// The result depends on memory or on other state.
        const READS = 1;
        /// It must run even if its result is unused.
        const WRITES = 2;
        /// It looks at the other lanes of its quad.
        const DERIVATIVE = 4;
        /// It depends on which lanes of the subgroup run it together.
        const SUBGROUP = 8;
        /// The whole workgroup must run it together.
        const BARRIER = 16;
        /// It may fault, or end the invocation otherwise.
        const STOPS = 32;
        const CONVERGENT = Self::DERIVATIVE.bits() | Self::SUBGROUP.bits() | Self::BARRIER.bits();
    }
}

/// A call has every effect here; `analysis::Summaries` knows better.
pub fn effects(globals: &Globals, inst: &Inst) -> Effects {
    use spv::GlslStd450Op as Glsl;
    use spv::OpenclStd100Op as Cl;
    match inst.op {
        Op::Spv(op) => core_effects(globals, op, inst),
        Op::Glsl(Glsl::Modf | Glsl::Frexp) => Effects::WRITES,
        Op::Glsl(Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset) => {
            Effects::READS | Effects::DERIVATIVE
        }
        Op::OpenCl(Cl::fract | Cl::frexp | Cl::lgamma_r | Cl::modf | Cl::remquo | Cl::sincos | Cl::printf) => MEMORY,
        Op::OpenCl(op) if (Cl::vloadn as u32..=Cl::vstorea_halfn_r as u32).contains(&(op as u32)) => MEMORY,
        Op::Glsl(_) | Op::OpenCl(_) => Effects::empty(),
        Op::DeclareStack { .. } => Effects::WRITES,
        Op::Call { .. } | Op::CallIndirect { .. } => Effects::all(),
    }
}

const MEMORY: Effects = Effects::READS.union(Effects::WRITES);

fn core_effects(globals: &Globals, op: spv::Op, inst: &Inst) -> Effects {
    use spv::Op::*;
    let within = |first: spv::Op, last: spv::Op| (first as u32..=last as u32).contains(&(op as u32));
    let workgroup_scope = || inst.value(0).and_then(|scope| globals.bits(scope)) != Some(spv::Scope::Subgroup as u64);
    match op {
        // Conversions, arithmetic, comparisons, bit operations and composites.
        _ if within(ConvertFToU, BitCount) || within(VectorExtractDynamic, Transpose) => Effects::empty(),
        _ if within(SDot, SUDotAccSat) || within(PtrEqual, PtrDiff) => Effects::empty(),
        Nop
        | AccessChain
        | InBoundsAccessChain
        | PtrAccessChain
        | InBoundsPtrAccessChain
        | UntypedAccessChainKHR
        | UntypedInBoundsAccessChainKHR
        | UntypedPtrAccessChainKHR
        | UntypedInBoundsPtrAccessChainKHR
        | ArrayLength
        | UntypedArrayLengthKHR
        | ImageTexelPointer
        | SampledImage
        | Image
        | CopyLogical
        | SizeOf
        | ExpectKHR
        | FmaKHR
        | CompositeConstructReplicateEXT
        | ConvertUToAccelerationStructureKHR
        | ImageSparseTexelsResident
        | CooperativeMatrixLengthKHR
        | ImageQueryFormat
        | ImageQueryOrder
        | ImageQuerySizeLod
        | ImageQuerySize
        | ImageQueryLevels
        | ImageQuerySamples => Effects::empty(),
        Load if inst.literal(1).is_some_and(|access| access & spv::MemoryAccess::VOLATILE.bits() != 0) => MEMORY,
        Load
        | ImageFetch
        | ImageRead
        | ImageGather
        | ImageDrefGather
        | ImageSampleExplicitLod
        | ImageSampleDrefExplicitLod
        | ImageSampleProjExplicitLod
        | ImageSampleProjDrefExplicitLod
        | ImageSparseFetch
        | ImageSparseRead
        | ImageSparseGather
        | ImageSparseDrefGather
        | ImageSparseSampleExplicitLod
        | ImageSparseSampleDrefExplicitLod
        | IsHelperInvocationEXT
        | ColorAttachmentReadEXT
        | DepthAttachmentReadEXT
        | StencilAttachmentReadEXT => Effects::READS,
        _ if within(RayQueryGetRayTMinKHR, RayQueryGetIntersectionWorldToObjectKHR) => Effects::READS,
        _ if within(DPdx, FwidthCoarse) => Effects::DERIVATIVE,
        ImageSampleImplicitLod
        | ImageSampleDrefImplicitLod
        | ImageSampleProjImplicitLod
        | ImageSampleProjDrefImplicitLod
        | ImageSparseSampleImplicitLod
        | ImageSparseSampleDrefImplicitLod
        | ImageQueryLod => Effects::READS | Effects::DERIVATIVE,
        _ if within(AtomicLoad, AtomicXor) || within(RayQueryInitializeKHR, RayQueryGetIntersectionTypeKHR) => MEMORY,
        _ if within(EmitVertex, EndStreamPrimitive) => MEMORY,
        Store
        | CopyMemory
        | CopyMemorySized
        | ImageWrite
        | MemoryBarrier
        | AtomicFAddEXT
        | AtomicFMinEXT
        | AtomicFMaxEXT
        | AtomicFlagTestAndSet
        | AtomicFlagClear
        | LifetimeStart
        | LifetimeStop
        | DemoteToHelperInvocation
        | ReadClockKHR
        | AssumeTrueKHR
        | TraceRayKHR
        | ExecuteCallableKHR
        | ReportIntersectionKHR
        | RayQueryGetIntersectionTriangleVertexPositionsKHR => MEMORY,
        _ if within(GroupNonUniformElect, GroupNonUniformQuadSwap) => Effects::SUBGROUP,
        ControlBarrier if workgroup_scope() => MEMORY | Effects::BARRIER,
        SetMeshOutputsEXT => MEMORY | Effects::BARRIER,
        ExtInst
            if inst.value(0).and_then(|set| globals.get(set)).is_some_and(|set| {
                let name = grammar::operand_string(&set.operands);
                name.starts_with("NonSemantic.") || name == "SPV_AMD_shader_trinary_minmax"
            }) =>
        {
            MEMORY
        }
        _ => MEMORY | Effects::SUBGROUP,
    }
}
