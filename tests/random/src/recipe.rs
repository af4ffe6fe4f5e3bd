//! The random choices behind a program.
//!
//! Any node can stand anywhere, and its number picks among whatever is in reach there. So every recipe, and every
//! recipe with parts cut away, builds a program that ends and has no undefined behaviour.

use fastrand::Rng;
use vkfp_ir::spv::StorageClass;

/// The type of a variable, a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Float,
    Truth,
    Vector,
    /// A struct with a float and an array.
    Record,
    Short,
    Long,
    /// A pointer to a function of this signature.
    Function(usize),
    /// A pointer to a word.
    Cell(StorageClass),
    /// A pointer to four words.
    Row(StorageClass),
    /// A pointer to a caller's variable of the same kind as this private variable.
    Inout(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    /// Those after the fuel, which bounds recursion.
    pub params: Vec<Kind>,
    pub result: Option<Kind>,
    /// The whole workgroup calls it together, so it may hold barriers.
    pub in_step: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Routine {
    pub signature: usize,
    pub locals: Vec<Kind>,
    pub body: Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Constant,
    Invocation,
    Uniform,
    Fuel,
    Counter,
    /// The word into which a function mixes what it computes.
    Sum,
    Variable,
    Input,
    Load,
    Binary,
    Select,
    Call,
    CallIndirect,
    Subgroup,
    /// Passes a word to another lane, between two barriers.
    Exchange,
    BadPointer,
    Sequence,
    Assign,
    Update,
    Atomic,
    If,
    Switch,
    Loop,
    Break,
    Continue,
    Return,
    /// Returns if there is no fuel, so that later calls need no test of their own.
    BaseCase,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub form: Form,
    pub number: u32,
    pub children: Vec<Node>,
}

impl Node {
    pub const ZERO: Self = Self { form: Form::Constant, number: 0, children: Vec::new() };

    /// A missing child is a zero.
    pub fn child(&self, index: usize) -> &Self {
        static ZERO: Node = Node::ZERO;
        self.children.get(index).unwrap_or(&ZERO)
    }

    /// One of `choices`, by the node's number.
    pub fn pick<T: Clone>(&self, choices: &[T]) -> Option<T> {
        choices.get((self.number >> 4) as usize % choices.len().max(1)).cloned()
    }

    /// One of four switches in the node's number.
    pub fn flag(&self, bit: u32) -> bool {
        self.number >> bit & 1 != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calls {
    /// No cycles, and no stack declared.
    Acyclic,
    /// Cycles, with a depth that is this much more than the program needs.
    Depth(i32),
    /// Cycles, with a size that may be too small.
    Bytes(u32),
    /// Cycles of tail calls, with a size of 0.
    Tail,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub signatures: Vec<Signature>,
    /// In the order of their signatures. The entry point calls the first, and nothing else does.
    pub routines: Vec<Routine>,
    pub privates: Vec<Kind>,
    pub calls: Calls,
    pub fuel: u32,
    pub workgroup_size: u32,
    /// It may have what only the IR's text can say: jumps out of several loops, and chosen pointer values.
    pub text_only: bool,
}

/// Each program leaves out some features, so that the others meet more often.
struct Cook<'a> {
    rng: &'a mut Rng,
    expressions: Vec<Form>,
    statements: Vec<Form>,
    only_tail_calls: bool,
}

fn some_of<T: Clone>(rng: &mut Rng, weighted: &[(T, usize, f32)]) -> Vec<T> {
    let kept = weighted.iter().filter(|(_, _, chance)| rng.f32() < *chance);
    kept.flat_map(|(item, weight, _)| vec![item.clone(); *weight]).collect()
}

fn one_of<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

impl Recipe {
    pub fn random(rng: &mut Rng) -> Self {
        let calls = match rng.u32(..20) {
            0..5 => Calls::Acyclic,
            5..13 => Calls::Depth(0),
            13..15 => Calls::Depth(one_of(rng, &[1, 3, 20, 100])),
            15..17 => Calls::Depth(-rng.i32(1..3)),
            17 => Calls::Bytes(one_of(rng, &[8, 40, 64, 400, 6000])),
            _ => Calls::Tail,
        };
        let barriers = calls != Calls::Tail && rng.u32(..5) == 0;
        let count = one_of(rng, &[2, 2, 3, 3, 4]);
        let (values, params) = kinds(rng, count, calls);
        let result = |rng: &mut Rng| (rng.u32(..6) > 0).then(|| one_of(rng, &values));
        let common_result = (calls == Calls::Tail || rng.bool()).then(|| result(rng));
        let mut signatures = vec![Signature { params: Vec::new(), result: Some(Kind::Word), in_step: barriers }];
        signatures.extend((1..count).map(|index| Signature {
            params: (0..rng.usize(..5)).map(|_| one_of(rng, &params)).collect(),
            result: common_result.unwrap_or_else(|| result(rng)),
            in_step: barriers && (index == 1 || rng.bool()),
        }));
        let mut cook = Cook::new(rng, calls, barriers);
        let mut routines = Vec::new();
        for signature in 0..count {
            let many = signature + 1 == count && cook.rng.u32(..8) == 0;
            let targets = if many { cook.rng.usize(5..24) } else { one_of(cook.rng, &[1, 1, 2, 2, 3]) };
            for _ in 0..if signature == 0 { 1 } else { targets } {
                cook.only_tail_calls = calls == Calls::Tail && signature > 0;
                let body = cook.body(signature == 0, many);
                routines.push(Routine { signature, locals: (0..3).map(|_| one_of(cook.rng, &values)).collect(), body });
            }
        }
        Self {
            signatures,
            routines,
            privates: (0..2).map(|_| one_of(rng, &values)).collect(),
            calls,
            fuel: if calls == Calls::Tail { rng.u32(1..30) } else { rng.u32(1..6) },
            workgroup_size: one_of(rng, &[8, 8, 8, 16, 16, 16, 24, crate::interface::LARGEST_WORKGROUP]),
            text_only: rng.u32(..5) == 0,
        }
    }
}

/// The kinds of values, and those of parameters.
fn kinds(rng: &mut Rng, signatures: usize, calls: Calls) -> (Vec<Kind>, Vec<Kind>) {
    use Kind::*;
    let mut values =
        some_of(rng, &[(Word, 3, 1.0), (Float, 1, 0.4), (Truth, 1, 0.4), (Vector, 1, 0.4), (Record, 1, 0.3)]);
    values.extend(some_of(rng, &[(Short, 1, 0.1), (Long, 1, 0.1)]));
    values.extend((1..signatures).filter(|_| rng.bool()).map(Function));
    let classes = [
        // A call that points into its caller's frame is no tail call.
        (StorageClass::Function, 2, if calls == Calls::Tail { 0.0 } else { 0.5 }),
        (StorageClass::Private, 1, 0.25),
        (StorageClass::Workgroup, 1, 0.2),
        (StorageClass::StorageBuffer, 1, 0.2),
        (StorageClass::PhysicalStorageBuffer, 1, 0.15),
    ];
    let pointers = some_of(rng, &classes).into_iter().flat_map(|class| [Cell(class), Cell(class), Row(class)]);
    let inouts = (0..2).filter(|_| calls != Calls::Tail && rng.u32(..3) == 0).map(Inout);
    (values.clone(), values.into_iter().chain(pointers).chain(inouts).collect())
}

impl<'a> Cook<'a> {
    fn new(rng: &'a mut Rng, calls: Calls, barriers: bool) -> Self {
        use Form::*;
        let expressions = [
            (Variable, 3, 1.0),
            (Binary, 4, 1.0),
            (Input, 1, 0.7),
            (Load, 3, 0.8),
            (Select, 1, 0.7),
            (Call, 1, 0.8),
            (CallIndirect, 1, 0.7),
            // Lanes may merge early where the stack has no size.
            (Subgroup, 2, if calls == Calls::Tail { 0.0 } else { 0.4 }),
            (Exchange, 2, if barriers { 1.0 } else { 0.0 }),
            (BadPointer, 8, 0.15),
        ];
        let statements = [
            (Binary, 2, 1.0),
            (Call, 2, 0.8),
            (CallIndirect, 2, 0.8),
            (Assign, 2, 0.8),
            (Update, 3, 0.8),
            (Atomic, 1, 0.2),
            (If, 4, 1.0),
            (Switch, 1, 0.5),
            (Loop, 2, 0.6),
        ];
        Self {
            expressions: some_of(rng, &expressions),
            statements: some_of(rng, &statements),
            rng,
            only_tail_calls: false,
        }
    }

    fn node(&mut self, form: Form, children: Vec<Node>) -> Node {
        Node { form, number: self.rng.u32(..), children }
    }

    fn body(&mut self, is_first: bool, is_small: bool) -> Node {
        let (length, depth) = if is_small { (1, 0) } else { (self.rng.usize(..5), self.rng.u32(1..4)) };
        let mut statements: Vec<Node> = (0..length).map(|_| self.statement(depth)).collect();
        if self.expressions.contains(&Form::Subgroup) && self.rng.u32(..3) > 0 {
            let vote = self.with_operands(Form::Subgroup, 1);
            statements.insert(self.rng.usize(..=length), vote);
        }
        if self.rng.bool() && !is_small {
            let call = self.call();
            statements.insert(self.rng.usize(..=length), call);
        }
        if is_first {
            let call = self.call();
            statements.insert(self.rng.usize(..=length), call);
        } else {
            if self.rng.bool() {
                let value = self.expression(1);
                statements.insert(self.rng.usize(..=length / 2), self.node(Form::BaseCase, vec![value]));
            }
            if self.only_tail_calls || self.rng.bool() {
                let value = self.returned();
                statements.push(self.node(Form::Return, vec![value]));
            }
        }
        self.node(Form::Sequence, statements)
    }

    /// A tail call, or the usual ways of combining recursive results.
    fn returned(&mut self) -> Node {
        let mut operands = match self.rng.u32(..5) {
            _ if self.only_tail_calls => return self.call(),
            0..2 => return self.call(),
            2 => vec![self.call(), self.call()],
            _ => vec![self.expression(1), self.call()],
        };
        self.rng.shuffle(&mut operands);
        self.node(Form::Binary, operands)
    }

    fn call(&mut self) -> Node {
        let form = one_of(self.rng, &[Form::Call, Form::CallIndirect]);
        self.with_operands(form, 1)
    }

    fn block(&mut self, depth: u32) -> Node {
        let mut statements: Vec<Node> = (0..self.rng.usize(..3)).map(|_| self.statement(depth)).collect();
        if self.rng.u32(..3) == 0 {
            let form = one_of(self.rng, &[Form::Break, Form::Break, Form::Continue, Form::Return, Form::Return]);
            let value = if self.rng.bool() { self.returned() } else { self.expression(1) };
            statements.push(self.node(form, vec![value]));
        }
        self.node(Form::Sequence, statements)
    }

    fn statement(&mut self, depth: u32) -> Node {
        let form = one_of(self.rng, &self.statements);
        let blocks = match form {
            Form::If => self.rng.usize(1..3),
            Form::Switch => self.rng.usize(2..5),
            Form::Loop => 1,
            _ => return self.with_operands(form, 2),
        };
        let Some(inner) = depth.checked_sub(1) else { return self.expression(2) };
        let mut children = vec![self.expression(1)];
        children.extend((0..blocks).map(|_| self.block(inner)));
        if form == Form::Loop {
            children[1].children.insert(0, self.statement(inner));
        }
        self.node(form, children)
    }

    fn expression(&mut self, depth: u32) -> Node {
        use Form::*;
        let leaves =
            [Constant, Invocation, Invocation, Uniform, Fuel, Counter, Sum, Sum, Variable, Variable, Variable, Load];
        let form = one_of(self.rng, if depth == 0 { &leaves } else { &self.expressions });
        if depth == 0 && form != Load { self.node(form, Vec::new()) } else { self.with_operands(form, depth.max(1)) }
    }

    fn with_operands(&mut self, form: Form, depth: u32) -> Node {
        let count = match form {
            Form::Variable => 0,
            Form::Binary | Form::Update => 2,
            Form::Select => 3,
            Form::Call | Form::CallIndirect => 6,
            _ => 1,
        };
        let operand = |index| {
            let is_pointer = form == Form::CallIndirect && index == 1;
            let depth = self.rng.u32(..if is_pointer { 2 } else { depth });
            self.expression(depth)
        };
        let children = (0..count).map(operand).collect();
        self.node(form, children)
    }
}
