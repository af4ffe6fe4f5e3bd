//! The small language in which cases are written. `docs/conformance.md` shows its syntax.
//!
//! One tree feeds both the SPIR-V writer and the model, so a case states its program once. The sources are part of
//! this crate, so a mistake in one panics, and a test parses them all.

mod expressions;
mod intrinsics;
mod lexer;
pub mod numbers;
mod parser;
mod types;

use std::rc::Rc;

pub use intrinsics::Intrinsic;
pub use parser::parse;
pub use types::{Handle, Layout, Length, Scalar, Signature, Space, Type};

#[derive(Debug, Default)]
pub struct Program {
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
    /// By constant id.
    pub specs: Vec<Spec>,
}

impl Program {
    pub fn function(&self, name: &str) -> usize {
        self.functions.iter().position(|function| function.name == name).unwrap_or_else(|| panic!("no fn {name}"))
    }

    pub fn global(&self, name: &str) -> Option<usize> {
        self.globals.iter().position(|global| global.name == name)
    }

    /// The function that a pointer's bits name.
    pub fn target(&self, bits: u64) -> Option<usize> {
        self.functions.iter().position(|function| u64::from(function.pointer) == bits)
    }

    /// The functions whose pointers the host writes.
    pub fn host_table_targets(&self) -> Vec<usize> {
        let mut targets = Vec::new();
        for global in self.globals.iter().filter(|global| global.space.is_filled_by_host()) {
            let scalars = global.initial.iter().flat_map(|initial| Layout::SHADER.scalars(&global.ty, initial));
            let pointers = scalars.filter(|scalar| matches!(scalar.ty, Type::Function(_)));
            targets.extend(pointers.filter_map(|scalar| self.target(scalar.bits)));
        }
        targets
    }
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub signature: Rc<Signature>,
    /// 0 for the stage's own module.
    pub library: u32,
    /// The value that the shader chose, or else a stand-in that no device sees.
    pub pointer: u32,
    pub pointer_is_chosen: bool,
    /// How many named values it has, parameters first.
    pub slots: usize,
    pub body: Vec<Statement>,
    pub direct_callees: Vec<usize>,
}

#[derive(Debug)]
pub struct Global {
    pub name: String,
    pub space: Space,
    pub ty: Type,
    pub initial: Option<Constant>,
    pub built_in: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub default: u32,
    pub specialized: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Bits(u64),
    Parts(Vec<Constant>),
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub line: u32,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// Names a value.
    Let(usize, Expression),
    /// Makes a variable, and names the pointer to it.
    Variable(usize, Type),
    /// A lifetime marker on the variable that a slot points to.
    Lifetime {
        slot: usize,
        starts: bool,
    },
    Store(Expression, Expression),
    Evaluate(Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
    /// Arm `n` takes the value `n`, and the last arm takes the rest.
    Switch(Expression, Vec<Vec<Statement>>),
    While {
        condition: Expression,
        body: Vec<Statement>,
        step: Vec<Statement>,
    },
    Break,
    Continue,
    Return(Option<Expression>),
}

#[derive(Clone, Debug)]
pub struct Expression {
    pub ty: Type,
    pub operation: Operation,
    pub operands: Vec<Expression>,
}

#[derive(Clone, Debug)]
pub enum Operation {
    Constant(Constant),
    Spec(u32),
    Slot(usize),
    /// The pointer to a global.
    Global(usize),
    Load,
    /// From a pointer and an index, the pointer to a part.
    Element,
    Extract(u32),
    Construct,
    Binary(Operator),
    /// Evaluates both alternatives.
    Select,
    /// Evaluates one alternative, and joins them with a phi.
    Choose,
    Convert,
    Bitcast,
    Call(usize),
    /// The first operand is the pointer.
    CallIndirect(Promise),
    Intrinsic(&'static Intrinsic),
}

/// The decoration on the pointer of an indirect call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    None,
    Uniform,
    NonUniform,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    Greater,
}

impl Operator {
    pub fn compares(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual | Self::Less | Self::Greater)
    }
}
