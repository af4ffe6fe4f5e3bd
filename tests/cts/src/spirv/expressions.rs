//! Expressions, memory accesses and calls.

use rspirv::spirv::{Capability, Decoration, GroupOperation, ImageOperands, MemoryAccess, MemorySemantics, Op, Scope};

use super::body::Body;
use super::words::Id;
use super::{Spelling, Writer};
use crate::language::{Constant, Expression, Intrinsic, Operation, Operator, Promise, Space, Type};
use crate::model::Edge;

impl Body<'_, '_> {
    pub fn expression(&mut self, expression: &Expression) -> Id {
        let Expression { ty, operation, operands } = expression;
        if let Operation::Choose = operation {
            return self.choose(ty, operands);
        }
        let ids: Vec<Id> = operands.iter().map(|operand| self.expression(operand)).collect();
        match *operation {
            Operation::Constant(ref constant) => self.constant(ty, constant),
            Operation::Spec(id) => self.writer.spec(id),
            Operation::Slot(slot) => self.slots[slot],
            Operation::Global(index) => self.global(index),
            Operation::Load => self.load(&operands[0].ty, ids[0]),
            Operation::Element if self.writer.is_kernel() => {
                let zero = self.writer.number(0);
                self.value(Op::InBoundsPtrAccessChain, ty, &[ids[0], zero, ids[1]])
            }
            Operation::Element => self.value(Op::AccessChain, ty, &ids),
            Operation::Extract(index) => self.value(Op::CompositeExtract, ty, &[ids[0], index]),
            Operation::Construct => self.value(Op::CompositeConstruct, ty, &ids),
            Operation::Binary(operator) => self.binary(operator, &operands[0].ty, ty, ids),
            Operation::Select => self.value(Op::Select, ty, &ids),
            Operation::Convert => self.convert(&operands[0].ty, ty, ids[0]),
            Operation::Bitcast => self.value(Op::Bitcast, ty, &ids),
            Operation::Call(callee) => self.call(callee, ty, &ids),
            Operation::CallIndirect(_) if self.writer.request.control.is_some() => {
                self.call_by_switch(&operands[0].ty, ty, &ids)
            }
            Operation::CallIndirect(promise) => self.call_indirect(promise, ty, &ids),
            Operation::Intrinsic(intrinsic) => self.intrinsic(intrinsic, ty, ids),
            Operation::Choose => unreachable!("handled above"),
        }
    }

    fn constant(&mut self, ty: &Type, constant: &Constant) -> Id {
        let request = self.writer.request;
        let is_in_function = request.style.spelling == Spelling::IntegerInFunction && request.control.is_none();
        match (ty, constant) {
            (Type::Function(_), &Constant::Bits(bits @ 1..)) if is_in_function => {
                self.writer.words.capabilities.insert(Capability::FunctionPointersINTEL);
                let function = self.writer.function_id((request.program.target(bits).expect("a function"), 0));
                self.value(Op::ConstantFunctionPointerINTEL, ty, &[function])
            }
            (_, Constant::Parts(parts)) if is_in_function && ty.is_aggregate() => {
                let parts: Vec<Id> =
                    (0..).zip(parts).map(|(index, part)| self.constant(ty.part(index), part)).collect();
                self.value(Op::CompositeConstruct, ty, &parts)
            }
            _ => self.writer.constant(ty, constant),
        }
    }

    fn global(&mut self, index: usize) -> Id {
        if let Some(&pointer) = self.arguments.get(&index) {
            return self.recast(index, pointer, &self.writer.global_pointer_type(index));
        }
        let (global, variable) = (&self.writer.request.program.globals[index], self.writer.variable(index));
        if !global.space.is_filled_by_host() {
            return variable;
        }
        let ((space, member), zero) = (Writer::block_member(global), self.writer.number(0));
        let ty = member.pointer(space);
        let pointer = self.value(Op::AccessChain, &ty, &[variable, zero]);
        if global.space == Space::Device { self.load(&ty, pointer) } else { pointer }
    }

    fn alignment(&self, pointer: &Type) -> Vec<u32> {
        match pointer.pointee() {
            (Space::Device, ty) => vec![MemoryAccess::ALIGNED.bits(), self.writer.layout().alignment(ty)],
            _ => vec![],
        }
    }

    fn load(&mut self, pointer_type: &Type, pointer: Id) -> Id {
        let (space, ty) = pointer_type.pointee();
        let stored = self.writer.stored_type(ty, self.writer.has_offsets(space));
        let value = self.value_by_id(Op::Load, stored, &[vec![pointer], self.alignment(pointer_type)].concat());
        if stored == self.writer.ty(ty) { value } else { self.value(Op::CopyLogical, ty, &[value]) }
    }

    pub fn store(&mut self, pointer: &Expression, value: &Expression) {
        let mut operands = vec![self.expression(pointer), self.expression(value)];
        let stored = self.writer.stored_type(&value.ty, self.writer.has_offsets(pointer.ty.pointee().0));
        if stored != self.writer.ty(&value.ty) {
            operands[1] = self.value_by_id(Op::CopyLogical, stored, &operands[1..]);
        }
        operands.extend(self.alignment(&pointer.ty));
        self.push(Op::Store, &operands);
    }

    /// Branches to `merge`, and gives the operands of a phi there.
    fn leave(&mut self, value: Id, merge: Id) -> [Id; 2] {
        let from = self.label.expect("an open block");
        self.branch(merge);
        [value, from]
    }

    fn choose(&mut self, ty: &Type, operands: &[Expression]) -> Id {
        let (condition, [first, second, early, merge]) = (self.expression(&operands[0]), self.labels());
        let meeting = if self.writer.request.style.paths_meet_early { early } else { merge };
        self.diverge(merge, Op::BranchConditional, &[condition, first, second]);
        let incoming = [(first, &operands[1]), (second, &operands[2])].map(|(label, operand)| {
            self.start(label);
            let value = self.expression(operand);
            self.leave(value, meeting)
        });
        self.start(meeting);
        let value = self.value(Op::Phi, ty, incoming.as_flattened());
        if meeting != merge {
            self.branch(merge);
            self.start(merge);
        }
        value
    }

    fn is_pointer(&self, ty: &Type) -> bool {
        matches!(ty, Type::Pointer(..)) || matches!(ty, Type::Function(_)) && self.writer.code_class().is_some()
    }

    fn binary(&mut self, operator: Operator, operand_type: &Type, ty: &Type, ids: Vec<Id>) -> Id {
        let (integer, other) = match operator {
            Operator::Add => (Op::IAdd, Op::FAdd),
            Operator::Subtract => (Op::ISub, Op::FSub),
            Operator::Multiply => (Op::IMul, Op::FMul),
            Operator::Divide => (Op::UDiv, Op::FDiv),
            Operator::Remainder => (Op::UMod, Op::FMod),
            Operator::And => (Op::BitwiseAnd, Op::LogicalAnd),
            Operator::Or => (Op::BitwiseOr, Op::LogicalOr),
            Operator::Xor => (Op::BitwiseXor, Op::LogicalNotEqual),
            Operator::ShiftLeft => (Op::ShiftLeftLogical, Op::ShiftLeftLogical),
            Operator::ShiftRight => (Op::ShiftRightLogical, Op::ShiftRightLogical),
            Operator::Equal => (Op::IEqual, Op::PtrEqual),
            Operator::NotEqual => (Op::INotEqual, Op::PtrNotEqual),
            Operator::Less => (Op::ULessThan, Op::FOrdLessThan),
            Operator::Greater => (Op::UGreaterThan, Op::FOrdGreaterThan),
        };
        let compares_pointers = self.is_pointer(operand_type) && operator.compares();
        if compares_pointers && self.writer.request.style.minor_version < 4 {
            let word = Type::Unsigned(self.writer.layout().function_pointer_size * 8);
            let words: Vec<Id> = ids.iter().map(|&id| self.convert(operand_type, &word, id)).collect();
            return self.value(integer, ty, &words);
        }
        let is_other = compares_pointers || matches!(operand_type.element(), Type::Float(_) | Type::Bool);
        self.value(if is_other { other } else { integer }, ty, &ids)
    }

    fn convert(&mut self, from: &Type, to: &Type, value: Id) -> Id {
        let op = match (from, to) {
            _ if self.writer.ty(from) == self.writer.ty(to) => return value,
            _ if self.is_pointer(from) => Op::ConvertPtrToU,
            _ if self.is_pointer(to) => Op::ConvertUToPtr,
            (Type::Float(_), Type::Float(_)) => Op::FConvert,
            (Type::Float(_), Type::Signed(_)) => Op::ConvertFToS,
            (Type::Float(_), _) => Op::ConvertFToU,
            (Type::Signed(_), Type::Float(_)) => Op::ConvertSToF,
            (_, Type::Float(_)) => Op::ConvertUToF,
            _ if from.bits() == to.bits() => Op::Bitcast,
            (Type::Signed(_), _) => Op::SConvert,
            (_, &Type::Signed(bits)) => {
                let resized = self.convert(from, &Type::Unsigned(bits), value);
                return self.convert(&Type::Unsigned(bits), to, resized);
            }
            _ => Op::UConvert,
        };
        self.value(op, to, &[value])
    }

    fn with_kernel_arguments(&self, operands: &[Id]) -> Vec<Id> {
        operands
            .iter()
            .copied()
            .chain(self.writer.kernel_arguments().iter().map(|global| self.arguments[global]))
            .collect()
    }

    /// In a control, the level of this copy and whether the model made this call from it.
    fn control_edge(&self, callee: usize) -> Option<(u32, bool)> {
        let (caller, level) = self.writer.instances[self.instance].0;
        self.writer.request.control.map(|edges| (level, edges.contains(&Edge { level, caller, callee })))
    }

    fn nothing(&mut self, ty: &Type) -> Id {
        if *ty == Type::Void { 0 } else { self.value(Op::Undef, ty, &[]) }
    }

    fn call(&mut self, callee: usize, ty: &Type, arguments: &[Id]) -> Id {
        let level = match self.control_edge(callee) {
            Some((_, false)) => return self.nothing(ty),
            Some((level, true)) => level + 1,
            None => 0,
        };
        let index = self.writer.instance_index((callee, level));
        self.writer.instances[self.instance].2.push(index);
        let operands = self.with_kernel_arguments(&[&[self.writer.instances[index].1], arguments].concat());
        self.value(Op::FunctionCall, ty, &operands)
    }

    fn call_indirect(&mut self, promise: Promise, ty: &Type, operands: &[Id]) -> Id {
        let words = &mut self.writer.words;
        words.capabilities.insert(Capability::FunctionPointersINTEL);
        match promise {
            Promise::None => {}
            Promise::Uniform => words.decorate(operands[0], Decoration::Uniform, &[]),
            Promise::NonUniform => {
                words.capabilities.insert(Capability::ShaderNonUniform);
                words.decorate(operands[0], Decoration::NonUniform, &[]);
            }
        }
        self.value(Op::FunctionPointerCallINTEL, ty, &self.with_kernel_arguments(operands))
    }

    fn call_by_switch(&mut self, pointer_type: &Type, ty: &Type, operands: &[Id]) -> Id {
        let mut targets = Vec::new();
        for (index, function) in self.writer.request.program.functions.iter().enumerate() {
            let is_called = self.control_edge(index).is_some_and(|(_, was_made)| was_made);
            if is_called && *pointer_type == Type::Function(function.signature.clone()) {
                targets.push((index, [function.pointer, self.writer.words.id()]));
            }
        }
        let ([merge], nothing) = (self.labels(), self.nothing(ty));
        let mut incoming = vec![nothing, self.label.expect("an open block")];
        let cases = targets.iter().flat_map(|target| target.1);
        self.diverge(merge, Op::Switch, &[operands[0], merge].into_iter().chain(cases).collect::<Vec<_>>());
        for (callee, [_, label]) in targets {
            self.start(label);
            let result = self.call(callee, ty, &operands[1..]);
            incoming.extend(self.leave(result, merge));
        }
        self.start(merge);
        if *ty == Type::Void { 0 } else { self.value(Op::Phi, ty, &incoming) }
    }

    fn intrinsic(&mut self, intrinsic: &Intrinsic, ty: &Type, mut operands: Vec<Id>) -> Id {
        let (op, writer) = (intrinsic.op, &mut *self.writer);
        writer.words.capabilities.extend(intrinsic.capability);
        match op {
            Op::GroupNonUniformIAdd | Op::GroupNonUniformUMax => {
                operands = vec![writer.number(Scope::Subgroup as u32), GroupOperation::Reduce as u32, operands[0]];
            }
            Op::GroupNonUniformBallot
            | Op::GroupNonUniformBroadcastFirst
            | Op::GroupNonUniformElect
            | Op::GroupNonUniformAll => operands.insert(0, writer.number(Scope::Subgroup as u32)),
            Op::ControlBarrier => {
                let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
                operands = [Scope::Workgroup as u32, Scope::Workgroup as u32, semantics.bits()]
                    .map(|n| writer.number(n))
                    .into();
            }
            Op::AtomicIAdd => {
                operands = vec![operands[0], writer.number(Scope::Device as u32), writer.number(0), operands[1]];
            }
            Op::ImageSampleExplicitLod => {
                operands.extend([ImageOperands::LOD.bits(), writer.constant(&Type::F32, &Constant::Bits(0))]);
            }
            Op::TerminateInvocation => drop(writer.words.extensions.insert("SPV_KHR_terminate_invocation")),
            _ => {}
        }
        match ty {
            _ if intrinsic.ends_block() => self.end(op, &operands),
            Type::Void => self.push(op, &operands),
            _ => return self.value(op, ty, &operands),
        }
        0
    }
}
