//! Flattens atomics and barriers, with their scopes and orderings as Vulkan allows them.

use vkfp_ir::Type;
use vkfp_ir::spv::{self, MemorySemantics as Semantics, Op::*, Scope};

use super::super::expand::Parts;
use super::super::expr::{Code, Expr};
use super::super::refusal::Lowered;
use super::{Site, natural_access};

const ORDERED: Semantics = Semantics::ACQUIRE
    .union(Semantics::RELEASE)
    .union(Semantics::ACQUIRE_RELEASE)
    .union(Semantics::SEQUENTIALLY_CONSISTENT);

/// A scope that is not constant counts as the widest.
fn memory_scope(scope: Expr<'_>) -> Scope {
    match scope.known().and_then(|scope| Scope::from_u32(scope as u32)) {
        Some(Scope::Workgroup | Scope::Subgroup | Scope::Invocation) => Scope::Workgroup,
        _ => Scope::Device,
    }
}

/// Semantics that are not constant count as the strongest.
fn semantics(semantics: Expr<'_>) -> Semantics {
    semantics.known().map_or(Semantics::all(), |bits| Semantics::from_bits_truncate(bits as u32))
}

/// The semantics of a Vulkan fence over the same memory.
fn fence(given: Semantics) -> Semantics {
    let mut fence = given & Semantics::WORKGROUP_MEMORY;
    fence.set(Semantics::UNIFORM_MEMORY, given.contains(Semantics::CROSS_WORKGROUP_MEMORY));
    if fence.is_empty() { fence } else { fence | Semantics::ACQUIRE_RELEASE }
}

pub fn memory_barrier(code: Code<'_>, scope: Scope, given: Semantics) {
    if !fence(given).is_empty() {
        code.effect(MemoryBarrier, &[code.u32(scope as u32), code.u32(fence(given).bits())], &[]);
    }
}

pub fn barrier<'e>(site: Site<'_, 'e>, op: spv::Op) -> Lowered<Parts<'e>> {
    let code = site.code;
    if op == MemoryBarrier {
        memory_barrier(code, memory_scope(site.scalar(0)?), semantics(site.scalar(1)?));
    } else {
        let lanes =
            if site.scalar(0)?.known() == Some(Scope::Subgroup as u64) { Scope::Subgroup } else { Scope::Workgroup };
        let operands = [lanes as u32, memory_scope(site.scalar(1)?) as u32, fence(semantics(site.scalar(2)?)).bits()];
        code.effect(ControlBarrier, &operands.map(|word| code.u32(word)), &[]);
    }
    Ok(Vec::new())
}

/// An ordered atomic is a relaxed one between fences.
pub fn atomic<'e>(site: Site<'_, 'e>, op: spv::Op) -> Lowered<Parts<'e>> {
    let (code, scope, order) = (site.code, memory_scope(site.scalar(1)?), semantics(site.scalar(2)?) & ORDERED);
    let all_memory = Semantics::WORKGROUP_MEMORY | Semantics::CROSS_WORKGROUP_MEMORY;
    let first = if matches!(op, AtomicCompareExchange | AtomicCompareExchangeWeak) { 4 } else { 3 };
    let values = (first..site.operands.len()).map(|n| site.scalar(n)).collect::<Lowered<Parts<'e>>>()?;
    if op != AtomicLoad && !(order - Semantics::ACQUIRE).is_empty() {
        memory_barrier(code, scope, all_memory);
    }
    let result = match op {
        AtomicFlagTestAndSet => vec![relaxed(site, AtomicExchange, Type::U32, &[code.u32(1)])?.differs(0)],
        AtomicFlagClear => relaxed(site, AtomicExchange, Type::U32, &[code.u32(0)]).map(|_| Vec::new())?,
        AtomicStore => relaxed(site, AtomicExchange, site.scalar(3)?.ty(), &values).map(|_| Vec::new())?,
        _ => vec![relaxed(site, op, *site.results.first().ok_or_else(|| site.malformed())?, &values)?],
    };
    if !result.is_empty() && !(order - Semantics::RELEASE).is_empty() {
        memory_barrier(code, scope, all_memory);
    }
    Ok(result)
}

/// A flat atomic on the first operand. Its own operands are the address, the values and the access.
pub fn relaxed<'e>(site: Site<'_, 'e>, op: spv::Op, ty: Type, values: &[Expr<'e>]) -> Lowered<Expr<'e>> {
    let (code, access) = (site.code, natural_access(site, 0, ty));
    let integer = code.int_type(8 * access.size);
    let mut operands: Parts<'e> =
        [site.scalar(0)?].into_iter().chain(values.iter().map(|value| value.as_int())).collect();
    let (op, count) = match op {
        AtomicIIncrement | AtomicIDecrement => {
            operands.push(code.constant(integer, 1));
            (if op == AtomicIIncrement { AtomicIAdd } else { AtomicISub }, 2)
        }
        AtomicCompareExchange | AtomicCompareExchangeWeak => (AtomicCompareExchange, 3),
        _ => (op, if op == AtomicLoad { 1 } else { 2 }),
    };
    if access.size < 4 || operands.len() != count {
        return Err(site.malformed());
    }
    Ok(code.inst(op, integer, &operands, &[access.word()]).bitcast(ty))
}
