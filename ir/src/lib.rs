//! Structured SSA with real calls, its analyses and its passes.
//!
//! A [`Module`] has [`Globals`] (types, constants, variables) and [`Function`]s. A function's body is a tree of
//! [`Region`]s. A value is visible after its definition in its own region and in the regions nested there, so it
//! leaves a construct only as one of that construct's results.
//!
//! Passes recurse over the tree and over types, which [`limits`] bounds. They never recurse over the call graph.
#![forbid(unsafe_code)]

pub mod analysis;
mod builder;
mod clone;
mod error;
pub mod eval;
pub mod fault;
mod function;
mod globals;
pub mod grammar;
mod handles;
mod inst;
pub mod interp;
pub mod limits;
pub mod link;
pub mod lower;
mod meta;
mod module;
pub mod ops;
pub mod opt;
pub mod report;
mod scope;
mod stack;
pub mod text;
mod tree;
mod types;
mod verify;

pub use builder::Builder;
pub use clone::{Renaming, Substitution};
pub use error::{Error, ErrorKind, Result};
pub use function::{Function, Locals};
pub use globals::{Global, Globals, Source, TargetSet};
pub use handles::{FuncId, GlobalId, Label, Location, TargetSetId, Type, Value};
pub use inst::{CallFlags, Inst, Op, Operand, Operands, Values};
pub use meta::{Decoration, Meta};
pub use module::{EntryPoint, ExecutionMode, Functions, Module};
pub use rspirv::spirv as spv;
pub use scope::repair_scopes;
pub use stack::Stack;
pub use tree::{Construct, End, Head, Jump, Node, Region};
pub use types::TypeKind;
pub use verify::verify;
