//! The words that the printer and the parser share.

use std::sync::LazyLock;

use rspirv::grammar::{GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE, OPENCL_STD_100_INSTRUCTION_TABLE};
use rustc_hash::FxHashMap;

use crate::{CallFlags, Op, spv};

pub const CALL_FLAGS: [(&str, CallFlags); 3] =
    [("counted", CallFlags::COUNTED), ("tail", CallFlags::TAIL), ("uniform", CallFlags::UNIFORM)];

/// Types spelled in place lie at most this deep inside one another.
pub const INLINE_NESTING: u8 = 6;

/// Such as `IAdd`, `glsl.FMin` or `cl.fmin`.
pub fn op_name(op: Op) -> String {
    match op {
        Op::Spv(op) => format!("{op:?}"),
        Op::Glsl(op) => format!("glsl.{op:?}"),
        Op::OpenCl(op) => format!("cl.{op:?}"),
        Op::Call { .. } => "call".to_owned(),
        Op::CallIndirect { .. } => "call_indirect".to_owned(),
        Op::DeclareStack { in_bytes: true } => "stack_bytes".to_owned(),
        Op::DeclareStack { in_bytes: false } => "stack_depth".to_owned(),
    }
}

/// The reverse of [`op_name`], for all but calls.
pub fn op_named(name: &str) -> Option<Op> {
    static OPS: LazyLock<FxHashMap<String, Op>> = LazyLock::new(|| {
        let core = INSTRUCTION_TABLE.iter().map(|entry| Op::Spv(entry.opcode));
        let glsl = GLSL_STD_450_INSTRUCTION_TABLE.iter().filter_map(|e| spv::GlslStd450Op::from_u32(e.opcode.into()));
        let cl = OPENCL_STD_100_INSTRUCTION_TABLE.iter().filter_map(|e| spv::OpenclStd100Op::from_u32(e.opcode.into()));
        let stack = [true, false].map(|in_bytes| Op::DeclareStack { in_bytes });
        core.chain(glsl.map(Op::Glsl)).chain(cl.map(Op::OpenCl)).chain(stack).map(|op| (op_name(op), op)).collect()
    });
    OPS.get(name).copied()
}

pub fn core_op_named(name: &str) -> Option<spv::Op> {
    if let Op::Spv(op) = op_named(name)? { Some(op) } else { None }
}

/// The literal that a storage class, a built-in or an opcode stands for.
pub fn enumerant(name: &str) -> Option<u32> {
    let class = name.parse::<spv::StorageClass>().map(|class| class as u32);
    let built_in = || name.parse::<spv::BuiltIn>().map(|built_in| built_in as u32).ok();
    class.ok().or_else(built_in).or_else(|| Some(core_op_named(name)? as u32))
}

/// Whether a name can be part of a symbol. Others need a `name` attribute.
pub fn is_plain(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The name that a symbol gives its entity: `sum` for `sum` and `sum.3`, none for `3`.
pub fn name_in(symbol: &str) -> Option<String> {
    symbol.split('.').next().filter(|name| is_plain(name)).map(str::to_owned)
}

pub fn symbol(name: Option<&str>, number: usize) -> String {
    name.filter(|name| is_plain(name)).map_or_else(|| number.to_string(), |name| format!("{name}.{number}"))
}

/// A string in quotes, on one line.
pub fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() => c.escape_unicode().to_string(),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// The reverse of [`quoted`], for what lies between the quotes.
pub fn unquoted(mut text: &str) -> Option<String> {
    let mut plain = String::new();
    while let Some((before, after)) = text.split_once('\\') {
        plain.push_str(before);
        if let Some(code) = after.strip_prefix("u{") {
            let (digits, rest) = code.split_once('}')?;
            plain.push(char::from_u32(u32::from_str_radix(digits, 16).ok()?)?);
            text = rest;
        } else {
            plain.push(after.chars().next().filter(|c| matches!(c, '"' | '\\'))?);
            text = &after[1..];
        }
    }
    Some(plain + text)
}
