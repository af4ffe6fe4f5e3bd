//! What cannot be lowered stays in the code as a note, and counts only if the chosen kernel can reach it.
//!
//! A module often holds other kernels, and virtual functions that nothing calls.

use vkfp_ir::{Error, Function, Globals, Inst, Location, Node, Op, Operand, Result, TypeKind, Values, grammar, spv};

use super::expr::Code;

/// The error is the cause, as the user will read it.
pub type Lowered<T> = std::result::Result<T, String>;

/// Nothing else in flat code is an OpenCL.std instruction, and no pass removes this one.
const NOTE: Op = Op::OpenCl(spv::OpenclStd100Op::printf);

pub fn note(cause: &str, location: Location) -> Node {
    let operands = grammar::string_words(cause).map(Operand::Literal).collect();
    Node::Inst(Inst { op: NOTE, results: Values::new(), operands, location })
}

/// A real `printf` has a value as its format.
pub fn is_note(inst: &Inst) -> bool {
    inst.op == NOTE && inst.literal(0).is_some()
}

pub fn leave(code: Code<'_>, cause: &str) {
    code.builder(|b| b.nodes.push(note(cause, b.location)));
}

/// Fails with the function's first note.
pub fn check(globals: &Globals, function: &Function) -> Result<()> {
    let mut first = None;
    function.body.each_inst(|inst| first = first.or(is_note(inst).then_some(inst)));
    first.map_or(Ok(()), |note| {
        Err(Error::unsupported(grammar::operand_string(&note.operands)).at(globals.place(note.location)))
    })
}

fn name(op: Op) -> String {
    match op {
        Op::Spv(op) => format!("Op{op:?}"),
        Op::OpenCl(op) => format!("the built-in function `{op:?}`"),
        Op::Glsl(op) => format!("GLSL.std.450's {op:?}"),
        _ => "a call".to_owned(),
    }
}

pub fn unsupported(op: Op) -> String {
    format!("{} is not supported in kernels", name(op))
}

pub fn malformed(inst: &Inst) -> String {
    format!("{} has operands or a result of the wrong type", name(inst.op))
}

/// Fails with the first use of a double.
pub fn check_doubles(globals: &Globals, function: &Function) -> Result<()> {
    let is_double = |value| globals.kind(function.locals.type_of(globals, value)) == TypeKind::Float { width: 64 };
    let cause = "`double` needs a device with shaderFloat64; a literal such as 0.5 is a double, and 0.5f a float";
    let mut first = None;
    function.body.each_inst(|inst| first = first.or(inst.values().chain(inst.result()).any(is_double).then_some(inst)));
    first.map_or(Ok(()), |inst| Err(Error::unsupported(cause).at(globals.place(inst.location))))
}
