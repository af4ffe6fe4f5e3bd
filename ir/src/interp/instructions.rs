//! Runs one instruction for the active lanes, and those that touch memory.

use smallvec::SmallVec;

use super::control::Subgroup;
use super::layout::Shape;
use super::memory::{Memory, NOWHERE, OBJECT_SPAN};
use super::pure::{self, Arguments};
use super::value::{Datum, MatrixLayout};
use super::{Lanes, each, subgroup, unsupported};
use crate::eval::{self, Scalar};
use crate::{Globals, Inst, Op, Result, Type, grammar, spv};

impl Subgroup<'_> {
    pub fn execute(&mut self, memory: &mut Memory, inst: &Inst, active: Lanes) -> Result<()> {
        let (layouts, globals) = (&self.program.layouts, &self.program.module.globals);
        let result = inst.result().map_or(Type::VOID, |result| self.type_of(result));
        if let Op::Spv(op) = inst.op
            && subgroup::is_subgroup_operation(op)
        {
            return self.subgroup_operation(op, inst, active);
        }
        let mut values: SmallVec<[(Datum, Type); 4]> =
            inst.values().map(|value| (0.into(), self.type_of(value))).collect();
        for lane in each(active) {
            values.iter_mut().zip(inst.values()).for_each(|(slot, value)| slot.0 = self.get(value, lane));
            let arguments = Arguments { layouts, result, values: &values, operands: &inst.operands };
            let datum = Access { memory, globals, arguments }.execute(inst)?;
            inst.result().into_iter().for_each(|result| self.set(result, lane, datum.clone()));
        }
        Ok(())
    }
}

/// One lane's instruction, with the memory that it may touch.
struct Access<'a> {
    memory: &'a mut Memory,
    globals: &'a Globals,
    arguments: Arguments<'a>,
}

impl Access<'_> {
    fn pointee(&self, n: usize) -> Result<Type> {
        self.globals.pointee(self.arguments.ty(n)).ok_or_else(|| unsupported(spv::Op::TypeUntypedPointerKHR))
    }

    fn load(&mut self, n: usize) -> Result<Datum> {
        let pointer = self.arguments.datum(n);
        self.memory.load(self.arguments.layouts, self.pointee(n)?, pointer.bits(), pointer.matrix_layout())
    }

    fn store(&mut self, n: usize, datum: &Datum) -> Result<()> {
        let pointer = self.arguments.datum(n);
        self.memory.store(self.arguments.layouts, self.pointee(n)?, pointer.bits(), pointer.matrix_layout(), datum)
    }

    fn execute(&mut self, inst: &Inst) -> Result<Datum> {
        use spv::GlslStd450Op as Glsl;
        use spv::Op::*;
        let arguments = self.arguments;
        let op = match inst.op {
            Op::Spv(op) => op,
            Op::Glsl(op @ (Glsl::Modf | Glsl::Frexp)) => {
                let both = pure::evaluate(
                    Op::Glsl(if op == Glsl::Modf { Glsl::ModfStruct } else { Glsl::FrexpStruct }),
                    &arguments,
                )?;
                return self.store(1, both.part(1)).map(|()| both.part(0).clone());
            }
            Op::DeclareStack { .. } => Nop,
            op => return pure::evaluate(op, &arguments),
        };
        match op {
            Load | AtomicLoad => return self.load(0),
            AccessChain | InBoundsAccessChain => return self.access_chain(arguments.datum(0).bits(), 1),
            PtrAccessChain | InBoundsPtrAccessChain => {
                let decorated = self.globals[arguments.ty(0)].meta.literal(spv::Decoration::ArrayStride);
                let stride = decorated.map_or(arguments.layouts[self.pointee(0)?].size, u64::from);
                let step = (arguments.scalar(1, 0).signed() as u64).wrapping_mul(stride);
                return self.access_chain(arguments.datum(0).bits().wrapping_add(step), 2);
            }
            ArrayLength => return self.array_length(inst.literal(1).unwrap_or(0)),
            Store => self.store(0, arguments.datum(1))?,
            AtomicStore => self.store(0, arguments.datum(3))?,
            CopyMemory => self.load(1).and_then(|datum| self.store(0, &datum))?,
            CopyMemorySized => {
                let size = arguments.datum(2).bits();
                let bytes = self.memory.bytes(arguments.datum(1).bits(), size)?.to_vec();
                self.memory.bytes(arguments.datum(0).bits(), size)?.copy_from_slice(&bytes);
            }
            Nop | MemoryBarrier | ControlBarrier | LifetimeStart | LifetimeStop | AssumeTrueKHR => {}
            ExtInst if self.is_non_semantic(inst) => {}
            _ if (AtomicExchange as u32..=AtomicXor as u32).contains(&(op as u32)) => return self.atomic(op),
            AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => return self.atomic(op),
            _ => return pure::evaluate(inst.op, &arguments),
        }
        Ok(0.into())
    }

    fn is_non_semantic(&self, inst: &Inst) -> bool {
        let set = inst.value(0).and_then(|set| self.globals.get(set));
        set.is_some_and(|set| grammar::operand_string(&set.operands).starts_with("NonSemantic."))
    }

    fn access_chain(&self, mut address: u64, first_index: usize) -> Result<Datum> {
        let (arguments, layouts) = (self.arguments, self.arguments.layouts);
        let (mut ty, mut matrix) = (self.pointee(0)?, arguments.datum(0).matrix_layout());
        for (index, _) in &arguments.values[first_index..] {
            let between_buffers = matches!(layouts[ty].shape, Shape::Array { stride: OBJECT_SPAN, .. });
            let part =
                layouts.part(ty, index.bits(), matrix).filter(|part| between_buffers || part.offset < OBJECT_SPAN);
            let Some(part) = part else { return Ok(NOWHERE.into()) };
            (ty, matrix, address) = (part.ty, part.matrix, address.saturating_add(part.offset));
        }
        Ok(if matrix == MatrixLayout::default() { address.into() } else { Datum::Strided(address, matrix) })
    }

    fn array_length(&mut self, member: u32) -> Result<Datum> {
        let layouts = self.arguments.layouts;
        let part = layouts.part(self.pointee(0)?, member.into(), MatrixLayout::default());
        let length = part.and_then(|part| {
            let Shape::Array { stride, .. } = layouts[part.ty].shape else { return None };
            (self.memory.rest(self.arguments.datum(0).bits().saturating_add(part.offset)).len() as u64)
                .checked_div(stride)
        });
        Ok(length.unwrap_or(0).into())
    }

    fn atomic(&mut self, op: spv::Op) -> Result<Datum> {
        use spv::GlslStd450Op as Glsl;
        use spv::Op::*;
        let (old, arguments) = (self.load(0)?, self.arguments);
        let combine = |op: Op, operand: &Datum| {
            let width = arguments.width();
            let element =
                |(a, b): (&Datum, &Datum)| eval::scalar(op, width, &[a, b].map(|x| Scalar::new(x.bits(), width)));
            Datum::vector(old.parts().iter().zip(operand.parts()).map(|pair| element(pair).unwrap_or(0)))
        };
        let operand = arguments.datum(3);
        let new = match op {
            AtomicExchange => operand.clone(),
            AtomicCompareExchange | AtomicCompareExchangeWeak if old == *arguments.datum(5) => {
                arguments.datum(4).clone()
            }
            AtomicIIncrement => combine(IAdd.into(), &1.into()),
            AtomicIDecrement => combine(ISub.into(), &1.into()),
            AtomicIAdd => combine(IAdd.into(), operand),
            AtomicISub => combine(ISub.into(), operand),
            AtomicAnd => combine(BitwiseAnd.into(), operand),
            AtomicOr => combine(BitwiseOr.into(), operand),
            AtomicXor => combine(BitwiseXor.into(), operand),
            AtomicFAddEXT => combine(FAdd.into(), operand),
            AtomicSMin => combine(Op::Glsl(Glsl::SMin), operand),
            AtomicUMin => combine(Op::Glsl(Glsl::UMin), operand),
            AtomicFMinEXT => combine(Op::Glsl(Glsl::FMin), operand),
            AtomicSMax => combine(Op::Glsl(Glsl::SMax), operand),
            AtomicUMax => combine(Op::Glsl(Glsl::UMax), operand),
            AtomicFMaxEXT => combine(Op::Glsl(Glsl::FMax), operand),
            _ => old.clone(),
        };
        self.store(0, &new).map(|()| old)
    }
}
