//! The built-in functions, each of which is one instruction.

use rspirv::spirv::{Capability, Op};

use super::{Handle, Space, Type};

#[derive(Debug)]
pub struct Intrinsic {
    name: &'static str,
    pub op: Op,
    pub capability: Option<Capability>,
    /// The result's type, from the first argument's.
    pub result: fn(&Type) -> Type,
}

impl Intrinsic {
    pub fn named(name: &str) -> Option<&'static Self> {
        TABLE.iter().find(|intrinsic| intrinsic.name == name)
    }

    pub fn ends_block(&self) -> bool {
        matches!(self.op, Op::Kill | Op::TerminateInvocation | Op::EmitMeshTasksEXT)
    }
}

macro_rules! table {
    ($($name:ident: $op:ident $(needs $capability:ident)? => $result:expr,)*) => {
        &[$(Intrinsic {
            name: stringify!($name),
            op: Op::$op,
            capability: table!(@capability $($capability)?),
            result: $result,
        }),*]
    };
    (@capability) => { None };
    (@capability $capability:ident) => { Some(Capability::$capability) };
}

fn nothing(_: &Type) -> Type {
    Type::Void
}

fn four_words(_: &Type) -> Type {
    Type::U32.vector(4)
}

static TABLE: &[Intrinsic] = table! {
    ballot: GroupNonUniformBallot needs GroupNonUniformBallot => four_words,
    first: GroupNonUniformBroadcastFirst needs GroupNonUniformBallot => Type::clone,
    sum: GroupNonUniformIAdd needs GroupNonUniformArithmetic => Type::clone,
    largest: GroupNonUniformUMax needs GroupNonUniformArithmetic => Type::clone,
    elect: GroupNonUniformElect needs GroupNonUniform => |_| Type::Bool,
    all: GroupNonUniformAll needs GroupNonUniformVote => Type::clone,
    barrier: ControlBarrier => nothing,
    atomic_add: AtomicIAdd => |_| Type::U32,
    dpdx: DPdxFine needs DerivativeControl => Type::clone,
    dpdy: DPdyFine needs DerivativeControl => Type::clone,
    discard: Kill => nothing,
    terminate: TerminateInvocation => nothing,
    demote: DemoteToHelperInvocation needs DemoteToHelperInvocation => nothing,
    is_helper: IsHelperInvocationEXT needs DemoteToHelperInvocation => |_| Type::Bool,
    combine: SampledImage => |_| Type::Handle(Handle::Sampled),
    sample: ImageSampleExplicitLod => four_words,
    sample_implicit: ImageSampleImplicitLod => four_words,
    read: ImageRead => four_words,
    to_generic: PtrCastToGeneric => |pointer| pointer.pointee().1.clone().pointer(Space::Generic),
    offset: InBoundsPtrAccessChain => Type::clone,
    set_mesh_outputs: SetMeshOutputsEXT => nothing,
    emit_mesh_tasks: EmitMeshTasksEXT => nothing,
    scene_at: ConvertUToAccelerationStructureKHR => |_| Type::Handle(Handle::Scene),
    trace_ray: TraceRayKHR => nothing,
    execute_callable: ExecuteCallableKHR => nothing,
    report_intersection: ReportIntersectionKHR => |_| Type::Bool,
};
