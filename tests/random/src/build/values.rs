//! Expressions. A value of any kind turns into any other through a word, exactly.

use vkfp_ir::spv::{self, Op::*};
use vkfp_ir::{Meta, Operand, Type, Value};

use super::Code;
use super::places::{Global, INOUT_SLOT, SUM_SLOT};
use crate::interface;
use crate::recipe::{Form, Kind, Node};

/// Something that holds a value from one statement to another.
#[derive(Clone, Copy)]
pub enum Holder {
    Param(Value),
    Inout(Value),
    Local(usize),
    Private(usize),
    /// A cell of a buffer, for a pointer of this signature.
    Kept(usize),
}

impl Code<'_, '_> {
    pub fn ty(&mut self, kind: Kind) -> Type {
        match kind {
            Kind::Word | Kind::Function(_) => Type::U32,
            Kind::Truth => Type::BOOL,
            Kind::Float => self.b.globals.float_type(32),
            Kind::Short => self.b.globals.int_type(16, false),
            Kind::Long => self.b.globals.int_type(64, false),
            Kind::Vector => self.b.globals.vector_type(Type::U32, 3),
            Kind::Record => {
                let members = [self.ty(Kind::Float), self.b.globals.array_type(Type::U32, 2), Type::BOOL];
                *self.shared.record.get_or_insert_with(|| self.b.globals.struct_type(members, Meta::named("Record")))
            }
            Kind::Inout(index) => {
                let pointee = self.ty(self.recipe.privates[index]);
                self.b.globals.pointer_type(spv::StorageClass::Function, pointee)
            }
            Kind::Cell(class) => self.b.globals.pointer_type(class, Type::U32),
            Kind::Row(class) => {
                let row = self.row_type(class);
                self.b.globals.pointer_type(class, row)
            }
        }
    }

    pub fn mix(&mut self, sum: Value, word: Value) -> Value {
        let (scaled, high) = (self.b.binary_with(IMul, sum, 31), self.b.binary_with(ShiftRightLogical, sum, 15));
        let stirred = self.b.binary(BitwiseXor, scaled, high);
        self.b.binary(IAdd, stirred, word)
    }

    pub fn mix_row(&mut self, sum: Value, row: Value) -> Value {
        let words = self.b.load(row);
        (0..4).fold(sum, |sum, n| {
            let word = self.b.extract(words, n);
            self.mix(sum, word)
        })
    }

    pub fn convert(&mut self, value: Value, from: Kind, to: Kind) -> Value {
        if from == to {
            return value;
        }
        let word = self.digest(value, from);
        self.expand(word, to)
    }

    fn digest(&mut self, value: Value, kind: Kind) -> Value {
        let words: Vec<Value> = match kind {
            Kind::Float => vec![self.b.op(ConvertFToU, Type::U32, &[value])],
            Kind::Short => vec![self.b.op(UConvert, Type::U32, &[value])],
            Kind::Truth => {
                let (odd, even) = (self.b.u32(5), self.b.u32(2));
                vec![self.b.select(value, odd, even)]
            }
            Kind::Long => {
                let halves = [value, self.b.binary_with(ShiftRightLogical, value, 32)];
                halves.map(|half| self.b.op(UConvert, Type::U32, &[half])).into()
            }
            Kind::Vector => (0..3).map(|n| self.b.extract(value, n)).collect(),
            Kind::Record => {
                let [float, pair, truth] = [0, 1, 2].map(|n| self.b.extract(value, n));
                let (first, second) = (self.b.extract(pair, 0), self.b.extract(pair, 1));
                vec![self.digest(float, Kind::Float), first, second, self.digest(truth, Kind::Truth)]
            }
            Kind::Function(signature) => {
                let address = self.address(signature, self.routine);
                let same = self.b.op(IEqual, Type::BOOL, &[value, address]);
                vec![self.digest(same, Kind::Truth)]
            }
            _ => vec![value],
        };
        words[1..].iter().fold(words[0], |sum, &word| self.mix(sum, word))
    }

    fn expand(&mut self, word: Value, kind: Kind) -> Value {
        let ty = self.ty(kind);
        match kind {
            Kind::Float => {
                let small = self.b.binary_with(BitwiseAnd, word, 0xffff);
                self.b.op(ConvertUToF, ty, &[small])
            }
            Kind::Short => self.b.op(UConvert, ty, &[word]),
            Kind::Truth => {
                let rest = self.b.binary_with(UMod, word, 5);
                self.b.compare_with(ULessThan, rest, 3)
            }
            Kind::Long => {
                let long = self.b.op(UConvert, ty, &[word]);
                self.b.binary_with(IMul, long, 0x9e37_79b9_7f4a_7c15)
            }
            Kind::Vector => {
                let parts = [word, self.b.binary_with(IMul, word, 3), self.b.binary_with(BitwiseXor, word, 9)];
                self.b.op(CompositeConstruct, ty, &parts)
            }
            Kind::Record => {
                let (pair, other) = (self.b.globals.array_type(Type::U32, 2), self.b.binary_with(IMul, word, 7));
                let pair = self.b.op(CompositeConstruct, pair, &[word, other]);
                let parts = [self.expand(word, Kind::Float), pair, self.expand(other, Kind::Truth)];
                self.b.op(CompositeConstruct, ty, &parts)
            }
            Kind::Function(signature) => self.look_up(signature, word, 0),
            _ => word,
        }
    }

    pub fn word(&mut self, node: &Node) -> Value {
        self.value(node, Kind::Word)
    }

    pub fn below(&mut self, node: &Node, bound: u32) -> Value {
        let word = self.word(node);
        self.b.binary_with(UMod, word, bound.into())
    }

    /// Builds something that is the same in the whole workgroup, if `uniform`.
    pub fn uniformly<T>(&mut self, uniform: bool, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.uniform;
        self.uniform |= uniform;
        let built = build(self);
        self.uniform = outer;
        built
    }

    pub fn value(&mut self, node: &Node, wanted: Kind) -> Value {
        let (value, kind) = match (node.form, wanted) {
            (_, Kind::Cell(_) | Kind::Row(_) | Kind::Inout(_)) => (self.pointer(node, wanted), wanted),
            (Form::Constant, Kind::Function(signature)) => (self.address(signature, node.number as usize), wanted),
            (Form::BadPointer, Kind::Function(signature)) => (self.bad_pointer(node, signature), wanted),
            (Form::Select, _) => {
                let condition = self.value(node.child(0), Kind::Truth);
                let (then, otherwise) = (self.value(node.child(1), wanted), self.value(node.child(2), wanted));
                (self.b.select(condition, then, otherwise), wanted)
            }
            (Form::Variable, _) if !self.uniform => self.variable(node, wanted),
            (Form::Call | Form::CallIndirect, _) if !self.uniform => self.call(node),
            (_, Kind::Function(signature)) => {
                let word = self.plain_word(node);
                (self.look_up(signature, word, node.number >> 28), wanted)
            }
            _ => (self.plain_word(node), Kind::Word),
        };
        self.convert(value, kind, wanted)
    }

    fn plain_word(&mut self, node: &Node) -> Value {
        let counters = self.enclosing.iter().filter(|outer| outer.in_step || !self.uniform);
        let counter = node.pick(&counters.filter_map(|outer| outer.counter).collect::<Vec<_>>());
        match (node.form, counter) {
            (Form::Constant, _) => self.b.u32(node.number >> (node.number % 32)),
            (Form::Counter, Some(counter)) => counter,
            (Form::Fuel | Form::Counter, _) if !self.uniform || self.signature().in_step => self.fuel,
            (Form::Binary, _) => {
                let (left, right) = (self.word(node.child(0)), self.word(node.child(1)));
                match node
                    .pick(&[Some(IAdd), Some(IAdd), Some(ISub), Some(IMul), Some(BitwiseXor), Some(BitwiseOr), None])
                    .flatten()
                {
                    Some(op) => self.b.binary(op, left, right),
                    None => self.mix(left, right),
                }
            }
            (Form::Input, _) => {
                let index = self.below(node.child(0), interface::INPUT_WORDS);
                self.input(index)
            }
            (form, _) if self.uniform || form == Form::Uniform => {
                if node.flag(2) {
                    self.built_in(spv::BuiltIn::WorkgroupId)
                } else {
                    self.push_constant(2)
                }
            }
            (Form::Sum, _) => {
                let sum = self.slot(SUM_SLOT);
                self.b.load(sum)
            }
            (Form::Load, _) => {
                let cell = self.cell(node);
                self.load(cell)
            }
            (Form::Subgroup, _) => self.subgroup(node),
            (Form::Exchange, _) if self.in_step => self.exchange(node),
            _ => self.invocation(),
        }
    }

    pub fn holders(&self) -> Vec<(Kind, Holder)> {
        let holder = |&(kind, value): &(Kind, Value)| match kind {
            Kind::Cell(_) | Kind::Row(_) => None,
            Kind::Inout(index) => Some((self.recipe.privates[index], Holder::Inout(value))),
            _ => Some((kind, Holder::Param(value))),
        };
        let mut holders: Vec<_> = self.params.iter().filter_map(holder).collect();
        for (index, &kind) in self.recipe.privates.iter().enumerate() {
            let is_passed =
                self.recipe.signatures.iter().any(|signature| signature.params.contains(&Kind::Inout(index)));
            holders.extend(is_passed.then_some((kind, Holder::Local(INOUT_SLOT + index))));
        }
        holders.extend(holders.clone());
        holders.extend(
            self.recipe.routines[self.routine].locals.iter().enumerate().map(|(n, &kind)| (kind, Holder::Local(n))),
        );
        holders.extend(self.recipe.privates.iter().enumerate().map(|(n, &kind)| (kind, Holder::Private(n))));
        let stored = |&n: &usize| holders.iter().any(|holder| holder.0 == Kind::Function(n));
        let kept: Vec<_> =
            (1..self.recipe.signatures.len()).filter(stored).map(|n| (Kind::Function(n), Holder::Kept(n))).collect();
        [holders, kept].concat()
    }

    /// `None` for a parameter.
    pub fn holder_pointer(&mut self, holder: Holder) -> Option<Value> {
        match holder {
            Holder::Param(_) => None,
            Holder::Inout(pointer) => Some(pointer),
            Holder::Local(slot) => Some(self.slot(slot)),
            Holder::Private(index) => Some(self.global(Global::Private(index))),
            Holder::Kept(signature) => {
                let (row, cell) = (self.invocation(), self.b.u32(signature as u32));
                Some(self.in_buffer(interface::KEPT, row, Some(cell)))
            }
        }
    }

    fn variable(&mut self, node: &Node, wanted: Kind) -> (Value, Kind) {
        let all = self.holders();
        let fitting: Vec<_> = all.iter().copied().filter(|holder| holder.0 == wanted && wanted != Kind::Word).collect();
        let (kind, holder) = node.pick(&fitting).or(node.pick(&all)).expect("a routine has locals");
        let loaded = self.holder_pointer(holder).map(|pointer| self.b.load(pointer));
        let value = match (holder, loaded) {
            (Holder::Param(value), _) => value,
            (Holder::Kept(signature), Some(kept)) => {
                let (is_null, first) = (self.b.compare_with(IEqual, kept, 0), self.address(signature, 0));
                self.b.select(is_null, first, kept)
            }
            _ => loaded.expect("only a parameter has no pointer"),
        };
        (value, kind)
    }

    fn subgroup(&mut self, node: &Node) -> Value {
        let scope = self.b.u32(spv::Scope::Subgroup as u32);
        let (word, always) = (self.word(node.child(0)), self.b.globals.bool(true));
        match node.number >> 4 & 7 {
            0..4 => {
                let (ty, vote) = (
                    self.b.globals.vector_type(Type::U32, 4),
                    if node.flag(0) { self.expand(word, Kind::Truth) } else { always },
                );
                let ballot = self.b.op(GroupNonUniformBallot, ty, &[scope, vote]);
                let (low, high) = (self.b.extract(ballot, 0), self.b.extract(ballot, 1));
                self.mix(high, low)
            }
            4 => self.b.op(GroupNonUniformBroadcastFirst, Type::U32, &[scope, word]),
            choice => {
                self.b.inst(GroupNonUniformIAdd, Type::U32, [scope.into(), Operand::Literal(choice - 5), word.into()])
            }
        }
    }

    fn exchange(&mut self, node: &Node) -> Value {
        let (word, boxes) = (self.word(node.child(0)), self.global(Global::Mailboxes));
        let lane = self.built_in(spv::BuiltIn::LocalInvocationId);
        let further = self.b.binary_with(IAdd, lane, (1 + node.number % 13).into());
        let neighbour = self.b.binary_with(UMod, further, self.recipe.workgroup_size.into());
        let (own, other) = (self.b.access(boxes, &[lane]), self.b.access(boxes, &[neighbour]));
        let semantics = spv::MemorySemantics::ACQUIRE_RELEASE | spv::MemorySemantics::WORKGROUP_MEMORY;
        let barrier =
            [spv::Scope::Workgroup as u32, spv::Scope::Workgroup as u32, semantics.bits()].map(|n| self.b.u32(n));
        self.b.store(own, word);
        self.b.effect(ControlBarrier, &barrier);
        let received = self.b.load(other);
        self.b.effect(ControlBarrier, &barrier);
        received
    }
}
