//! Functions and their control flow.

use std::collections::HashMap;

use rspirv::spirv::{Capability, Decoration, FunctionParameterAttribute, Op, StorageClass};

use super::words::{Id, Section};
use super::{Stack, Writer};
use crate::language::{Action, Function, Space, Statement, Type};

/// The markers of version 1 that the proposal specifies.
const DEPTH_MARKER: u32 = 0xf9f9_0109;
const BYTES_MARKER: u32 = 0xf9f9_010a;
const CHOOSE_MARKER: u32 = 0xf9f9_010b;

pub(super) struct Body<'w, 'a> {
    pub writer: &'w mut Writer<'a>,
    /// Its place in `Writer::instances`.
    pub instance: usize,
    pub slots: Vec<Id>,
    /// A kernel's pointers to its arguments, by global.
    pub arguments: HashMap<usize, Id>,
    variables: Section,
    blocks: Vec<Section>,
    /// The block being written, unless it has ended.
    pub label: Option<Id>,
    reached: Vec<Id>,
    /// The merge and continue targets of each enclosing loop.
    loops: Vec<[Id; 2]>,
}

impl Writer<'_> {
    pub(super) fn function(&mut self, instance: usize, is_exported: bool) {
        let ((index, _), id, _) = self.instances[instance];
        let function = &self.request.program.functions[index];
        let is_kernel_entry = self.is_kernel() && function.name == "main";
        let types = if is_kernel_entry { self.kernel_parameters() } else { self.parameter_types(&function.signature) };
        let (result, ty) =
            (self.ty(&function.signature.result), self.function_type_of(&function.signature.result, &types));
        let mut code = Section::default();
        code.push(Op::Function, &[result, id, 0, ty]);
        let parameters: Vec<Id> = types.iter().map(|_| self.words.id()).collect();
        for (ty, &parameter) in types.iter().zip(&parameters) {
            code.push(Op::FunctionParameter, &[self.ty(ty), parameter]);
            self.allow_aliasing(parameter, ty);
        }
        self.words.name(id, &function.name);
        let is_defined = self.defines(index);
        if is_exported || !is_defined {
            self.link(id, &function.name, is_defined);
        }
        if is_defined {
            code.0.extend(Body::new(self, instance).write(function, index, &parameters, is_kernel_entry));
        }
        code.push(Op::FunctionEnd, &[]);
        if is_defined { &mut self.words.functions } else { &mut self.words.imports }.0.extend(code.0);
    }

    fn is_passed_as_value(&self, global: usize) -> bool {
        let global = &self.request.program.globals[global];
        global.space == Space::Push && !(self.request.style.by_val && global.ty.is_aggregate())
    }

    fn kernel_parameters(&self) -> Vec<Type> {
        let ty = |index| {
            let pointer = self.global_pointer_type(index);
            if self.is_passed_as_value(index) { pointer.pointee().1.clone() } else { pointer }
        };
        self.kernel_arguments().into_iter().map(ty).collect()
    }

    /// SPIR-V asks for one of two decorations on whatever holds a device address.
    fn allow_aliasing(&mut self, id: Id, ty: &Type) {
        match ty {
            Type::Pointer(Space::Device, _) => self.words.decorate(id, Decoration::Aliased, &[]),
            Type::Pointer(_, pointee) if matches!(pointee.element(), Type::Pointer(Space::Device, _)) => {
                self.words.decorate(id, Decoration::AliasedPointer, &[]);
            }
            _ => {}
        }
    }
}

impl<'w, 'a> Body<'w, 'a> {
    fn new(writer: &'w mut Writer<'a>, instance: usize) -> Self {
        let (slots, arguments, variables, blocks, reached, loops) = Default::default();
        Self { writer, instance, slots, arguments, variables, blocks, label: None, reached, loops }
    }

    fn write(mut self, function: &Function, index: usize, parameters: &[Id], is_kernel_entry: bool) -> Vec<u32> {
        let (own, arguments) = parameters.split_at(function.signature.parameters.len());
        self.slots = own.to_vec();
        self.slots.resize(function.slots, 0);
        let [start] = self.labels();
        self.start(start);
        for (global, &argument) in self.writer.kernel_arguments().into_iter().zip(arguments) {
            let mut pointer = argument;
            if is_kernel_entry {
                pointer = self.receive_argument(global, argument);
                pointer = self.recast(global, pointer, &self.writer.passed_pointer_type(global));
            }
            self.arguments.insert(global, pointer);
        }
        if self.writer.request.control.is_none() {
            self.markers(function, index);
        }
        self.statements(&function.body);
        if self.label.is_some() {
            self.end(if function.signature.result == Type::Void { Op::Return } else { Op::Unreachable }, &[]);
        }
        if self.writer.request.style.reversed_blocks {
            self.blocks[1..].reverse();
        }
        self.blocks[0].0.splice(2..2, self.variables.0);
        self.blocks.into_iter().flat_map(|block| block.0).collect()
    }

    fn receive_argument(&mut self, index: usize, argument: Id) -> Id {
        let global = &self.writer.request.program.globals[index];
        if self.writer.is_passed_as_value(index) {
            let variable = self.variable(&global.ty);
            self.push(Op::Store, &[variable, argument]);
            return variable;
        }
        if global.space == Space::Push {
            self.writer.words.decorate(
                argument,
                Decoration::FuncParamAttr,
                &[FunctionParameterAttribute::ByVal as u32],
            );
        }
        argument
    }

    /// Between the two types that the pointer to a kernel's argument can have.
    pub fn recast(&mut self, global: usize, pointer: Id, ty: &Type) -> Id {
        let types_differ = self.writer.request.program.globals[global].ty.holds_function_pointer();
        if types_differ { self.value(Op::Bitcast, ty, &[pointer]) } else { pointer }
    }

    fn markers(&mut self, function: &Function, index: usize) {
        match self.writer.request.stack.filter(|_| function.name == "main") {
            Some(Stack::Depth(depth)) => self.marker(DEPTH_MARKER, depth, None),
            Some(Stack::Bytes(bytes)) => self.marker(BYTES_MARKER, bytes, None),
            None => {}
        }
        if function.pointer_is_chosen {
            let address = self.writer.address(index);
            self.marker(CHOOSE_MARKER, function.pointer, Some(address));
        }
    }

    fn marker(&mut self, marker: u32, number: u32, address: Option<Id>) {
        self.writer.words.capabilities.insert(Capability::FunctionPointersINTEL);
        let operands = [self.writer.number(marker), self.writer.number(number)];
        self.value(Op::FunctionPointerCallINTEL, &Type::U32, &[&operands, address.as_slice()].concat());
    }

    fn variable(&mut self, ty: &Type) -> Id {
        let (pointer, id) = (ty.clone().pointer(Space::Function), self.writer.words.id());
        self.variables.push(Op::Variable, &[self.writer.ty(&pointer), id, StorageClass::Function as u32]);
        self.writer.allow_aliasing(id, &pointer);
        id
    }

    pub fn push(&mut self, op: Op, operands: &[u32]) {
        self.blocks.last_mut().expect("a block").push(op, operands);
    }

    pub fn value(&mut self, op: Op, ty: &Type, operands: &[u32]) -> Id {
        let ty = self.writer.ty(ty);
        self.value_by_id(op, ty, operands)
    }

    pub fn value_by_id(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.writer.words.id();
        self.push(op, &[&[ty, id], operands].concat());
        id
    }

    pub fn labels<const COUNT: usize>(&mut self) -> [Id; COUNT] {
        std::array::from_fn(|_| self.writer.words.id())
    }

    pub fn start(&mut self, label: Id) {
        self.blocks.push(Section::default());
        self.push(Op::Label, &[label]);
        self.label = Some(label);
    }

    pub fn end(&mut self, op: Op, operands: &[u32]) {
        self.push(op, operands);
        self.label = None;
    }

    /// Does nothing if the block has ended.
    pub fn branch(&mut self, target: Id) {
        if self.label.is_some() {
            self.reached.push(target);
            self.end(Op::Branch, &[target]);
        }
    }

    /// Ends the block with a branch that rejoins at `merge`. Kernel modules do not say where.
    pub fn diverge(&mut self, merge: Id, op: Op, operands: &[u32]) {
        if !self.writer.is_kernel() {
            self.push(Op::SelectionMerge, &[merge, 0]);
        }
        self.end(op, operands);
    }

    fn arms(&mut self, arms: &[(Id, &[Statement])], merge: Id) {
        for &(label, statements) in arms {
            self.start(label);
            self.statements(statements);
            self.branch(merge);
        }
        self.start(merge);
        if !self.reached.contains(&merge) {
            self.end(Op::Unreachable, &[]);
        }
    }

    fn statements(&mut self, statements: &[Statement]) {
        for Statement { line, action } in statements {
            if self.writer.request.style.source_lines {
                self.push(Op::Line, &[self.writer.file, *line, 1]);
            }
            self.action(action);
        }
    }

    fn action(&mut self, action: &Action) {
        match action {
            Action::Let(slot, value) => self.slots[*slot] = self.expression(value),
            Action::Variable(slot, ty) => self.slots[*slot] = self.variable(ty),
            Action::Lifetime { .. } if self.writer.request.control.is_some() => {}
            Action::Lifetime { slot, starts } => {
                self.push(if *starts { Op::LifetimeStart } else { Op::LifetimeStop }, &[self.slots[*slot], 0]);
            }
            Action::Store(pointer, value) => self.store(pointer, value),
            Action::Evaluate(value) => drop(self.expression(value)),
            Action::If(condition, then, otherwise) => {
                let (condition, [first, second, merge]) = (self.expression(condition), self.labels());
                let second = if otherwise.is_empty() { merge } else { second };
                self.reached.push(second);
                self.diverge(merge, Op::BranchConditional, &[condition, first, second]);
                let arms = [(first, &then[..]), (second, otherwise)];
                self.arms(&arms[..if otherwise.is_empty() { 1 } else { 2 }], merge);
            }
            Action::Switch(selector, arms) => {
                let (selector, [merge]) = (self.expression(selector), self.labels());
                let arms: Vec<_> = arms.iter().map(|arm| (self.writer.words.id(), &arm[..])).collect();
                let (default, cases) = arms.split_last().expect("an arm");
                let cases = (0..).zip(cases).flat_map(|(value, arm)| [value, arm.0]);
                self.diverge(merge, Op::Switch, &[selector, default.0].into_iter().chain(cases).collect::<Vec<_>>());
                self.arms(&arms, merge);
            }
            Action::While { condition, body, step } => {
                let [header, test, inside, next, merge] = self.labels();
                self.branch(header);
                self.start(header);
                if !self.writer.is_kernel() {
                    self.push(Op::LoopMerge, &[merge, next, 0]);
                }
                self.branch(test);
                self.start(test);
                let condition = self.expression(condition);
                self.end(Op::BranchConditional, &[condition, inside, merge]);
                self.loops.push([merge, next]);
                for (label, statements, after) in [(inside, body, next), (next, step, header)] {
                    self.start(label);
                    self.statements(statements);
                    self.branch(after);
                }
                self.loops.pop();
                self.start(merge);
            }
            Action::Break | Action::Continue => {
                self.branch(self.loops.last().expect("a loop")[usize::from(matches!(action, Action::Continue))]);
            }
            Action::Return(None) => self.end(Op::Return, &[]),
            Action::Return(Some(value)) => {
                let value = self.expression(value);
                self.end(Op::ReturnValue, &[value]);
            }
        }
    }
}
