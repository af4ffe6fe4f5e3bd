//! Instructions.

use smallvec::SmallVec;

use crate::{FuncId, GlobalId, Location, TargetSetId, Type, Value, spv};

pub type Values = SmallVec<[Value; 4]>;
pub type Operands = SmallVec<[Operand; 3]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Value(Value),
    Type(Type),
    Function(FuncId),
    /// One word of a number, a string, an enumerant or a mask.
    Literal(u32),
}

impl Operand {
    pub fn value(self) -> Option<Value> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    pub fn ty(self) -> Option<Type> {
        if let Self::Type(ty) = self { Some(ty) } else { None }
    }

    pub fn literal(self) -> Option<u32> {
        if let Self::Literal(word) = self { Some(word) } else { None }
    }

    pub fn function(self) -> Option<FuncId> {
        if let Self::Function(function) = self { Some(function) } else { None }
    }

    /// The type, constant or global variable that this names.
    pub fn global(self) -> Option<GlobalId> {
        self.ty().map(|ty| ty.0).or_else(|| self.value()?.global())
    }
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct CallFlags: u8 {
        /// The call counts towards the declared depth. Set once, before any pass changes the call graph.
        const COUNTED = 1;
        /// The call is last in its region, which returns exactly its results, and needs nothing of the caller's frame.
        const TAIL = 2;
        /// The pointer is the same in all lanes.
        const UNIFORM = 4;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Any SPIR-V instruction, with the operands that follow its result type and id.
    /// Never a phi, a variable, a call, a merge, a line or a terminator.
    Spv(spv::Op),
    /// An instruction of GLSL.std.450, with its own operands only.
    Glsl(spv::GlslStd450Op),
    /// An instruction of OpenCL.std, with its own operands only.
    OpenCl(spv::OpenclStd100Op),
    /// The operands are the arguments.
    Call { callee: FuncId, flags: CallFlags },
    /// The operands are a 32-bit unsigned pointer and the arguments. Faults unless the pointer is in `targets`.
    CallIndirect { targets: TargetSetId, flags: CallFlags },
    /// Declares the shader's stack. The operand is a constant: bytes, or else a depth.
    DeclareStack { in_bytes: bool },
}

impl From<spv::Op> for Op {
    fn from(op: spv::Op) -> Self {
        Self::Spv(op)
    }
}

impl Op {
    /// `Some` exactly for calls.
    pub fn call_flags(self) -> Option<CallFlags> {
        match self {
            Self::Call { flags, .. } | Self::CallIndirect { flags, .. } => Some(flags),
            _ => None,
        }
    }

    pub fn is_call(self) -> bool {
        self.call_flags().is_some()
    }

    pub fn has_flag(self, flag: CallFlags) -> bool {
        self.call_flags().is_some_and(|flags| flags.contains(flag))
    }

    pub fn set_flag(&mut self, flag: CallFlags, on: bool) {
        if let Self::Call { flags, .. } | Self::CallIndirect { flags, .. } = self {
            flags.set(flag, on);
        }
    }

    /// A chain of indices into a logical pointer: the operands are the base and the indices.
    pub fn is_access_chain(self) -> bool {
        matches!(self, Self::Spv(spv::Op::AccessChain | spv::Op::InBoundsAccessChain))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub op: Op,
    /// Only a call can have several. Nothing has a result of type void.
    pub results: Values,
    pub operands: Operands,
    pub location: Location,
}

impl Inst {
    pub fn is(&self, op: spv::Op) -> bool {
        self.op == Op::Spv(op)
    }

    /// Whether it is a direct call of `function`.
    pub fn calls(&self, function: FuncId) -> bool {
        matches!(self.op, Op::Call { callee, .. } if callee == function)
    }

    pub fn is_lifetime_marker(&self) -> bool {
        self.is(spv::Op::LifetimeStart) || self.is(spv::Op::LifetimeStop)
    }

    /// A direct call's callee, or the functions that another instruction takes as operands.
    pub fn named_functions(&self) -> impl Iterator<Item = FuncId> + '_ {
        let callee = if let Op::Call { callee, .. } = self.op { Some(callee) } else { None };
        callee.into_iter().chain(self.operands.iter().filter_map(|operand| operand.function()))
    }

    pub fn result(&self) -> Option<Value> {
        self.results.first().copied()
    }

    /// Operand `n`, if it is a value.
    pub fn value(&self, n: usize) -> Option<Value> {
        self.operands.get(n)?.value()
    }

    /// Operand `n`, if it is a literal.
    pub fn literal(&self, n: usize) -> Option<u32> {
        self.operands.get(n)?.literal()
    }

    /// The operands that are values.
    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        self.operands.iter().filter_map(|operand| operand.value())
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.operands
            .iter_mut()
            .filter_map(|operand| if let Operand::Value(value) = operand { Some(value) } else { None })
    }

    /// The index of a call's first argument among its operands.
    pub fn first_argument(&self) -> usize {
        usize::from(matches!(self.op, Op::CallIndirect { .. }))
    }

    /// A call's arguments.
    pub fn arguments(&self) -> impl Iterator<Item = Value> + '_ {
        self.values().skip(self.first_argument())
    }
}
