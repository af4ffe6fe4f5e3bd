//! Flattens calls of the built-in functions that LLVM leaves as imports.

use vkfp_ir::spv::{MemorySemantics, Op::*, Scope, StorageClass};

use super::super::expand::Parts;
use super::super::refusal::Lowered;
use super::super::source_name;
use super::{Site, atomics, pointers};

pub fn call<'e>(site: Site<'_, 'e>, symbol: &str) -> Lowered<Parts<'e>> {
    let name = source_name(symbol);
    let missing = || format!("the function `{name}` is neither defined nor a built-in that kernels support");
    let cast = |class| Ok(vec![pointers::only_in(site.scalar(0)?, class)]);
    // The last letter of a mangled name is the type of the last parameter.
    let signed = symbol.ends_with(['i', 'l']);
    let op = match name.strip_prefix("atomic_").or(name.strip_prefix("atom_")).unwrap_or(&name) {
        "__to_global" => return cast(StorageClass::CrossWorkgroup),
        "__to_local" => return cast(StorageClass::Workgroup),
        "__to_private" => return cast(StorageClass::Function),
        "mem_fence" | "read_mem_fence" | "write_mem_fence" => {
            let memory = MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
            atomics::memory_barrier(site.code, Scope::Workgroup, memory);
            return Ok(Vec::new());
        }
        _ if !name.starts_with("atom") => return Err(missing()),
        "inc" => AtomicIIncrement,
        "dec" => AtomicIDecrement,
        "add" => AtomicIAdd,
        "sub" => AtomicISub,
        "and" => AtomicAnd,
        "or" => AtomicOr,
        "xor" => AtomicXor,
        "xchg" => AtomicExchange,
        "cmpxchg" => AtomicCompareExchange,
        "min" if signed => AtomicSMin,
        "min" => AtomicUMin,
        "max" if signed => AtomicSMax,
        "max" => AtomicUMax,
        _ => return Err(missing()),
    };
    // `atomic_cmpxchg` takes the comparator first, and SPIR-V takes it last.
    let values = (1..site.operands.len()).rev().map(|n| site.scalar(n)).collect::<Lowered<Parts<'e>>>()?;
    Ok(vec![atomics::relaxed(site, op, *site.results.first().ok_or_else(|| site.malformed())?, &values)?])
}
