//! Tells in one quick pass whether a driver can take a module as it is.

use rustc_hash::FxHashMap;
use vkfp_ir::{Error, Result, spv};

use crate::words;

/// Whether the module has function pointers, markers, lifetime markers, linkage, call cycles or kernels.
/// Refuses what is not SPIR-V or is cut short. An unknown opcode is no reason to lower or to refuse.
pub fn needs_lowering(module: &[u32]) -> Result<bool> {
    const CAPABILITY: u32 = spv::Op::Capability as u32;
    const ENTRY_POINT: u32 = spv::Op::EntryPoint as u32;
    const FUNCTION: u32 = spv::Op::Function as u32;
    const FUNCTION_END: u32 = spv::Op::FunctionEnd as u32;
    const CALL: u32 = spv::Op::FunctionCall as u32;
    const ADDRESS: u32 = spv::Op::ConstantFunctionPointerINTEL as u32;
    const POINTER_CALL: u32 = spv::Op::FunctionPointerCallINTEL as u32;
    const LIFETIME_START: u32 = spv::Op::LifetimeStart as u32;
    const LIFETIME_STOP: u32 = spv::Op::LifetimeStop as u32;
    const FOREIGN: [spv::Capability; 3] =
        [spv::Capability::Kernel, spv::Capability::FunctionPointersINTEL, spv::Capability::Linkage];

    let module = words::native_order(module)?;
    let mut calls = Calls::default();
    let (mut needed, mut in_function, mut entry_points) = (false, false, Vec::new());
    for inst in words::instructions(&module) {
        let inst = inst?;
        match (inst.opcode, inst.words) {
            (CAPABILITY, &[capability]) => needed |= FOREIGN.iter().any(|&foreign| foreign as u32 == capability),
            (ADDRESS | POINTER_CALL | LIFETIME_START | LIFETIME_STOP, _) => needed = true,
            (ENTRY_POINT, &[_, function, ..]) => entry_points.push(function),
            (FUNCTION, &[_, id, ..]) => {
                in_function = true;
                calls.index_of.insert(id, calls.starts.len());
                calls.starts.push(calls.callees.len());
            }
            (FUNCTION_END, _) => in_function = false,
            (CALL, &[_, _, callee, ..]) => calls.callees.push(callee),
            _ => {}
        }
    }
    let defined = |id: &u32| calls.index_of.contains_key(id);
    if in_function || calls.starts.is_empty() || !entry_points.iter().chain(&calls.callees).all(defined) {
        let error = Error::invalid("the module is cut short: a function is missing or has no end");
        return Err(error.at(format!("word {}", module.len())));
    }
    Ok(needed || calls.has_cycle())
}

#[derive(Default)]
struct Calls {
    index_of: FxHashMap<u32, usize>,
    /// Where each function's calls start in `callees`.
    starts: Vec<usize>,
    callees: Vec<u32>,
}

impl Calls {
    /// Takes away functions that nothing calls until none is left, or only cycles and their callees.
    fn has_cycle(&self) -> bool {
        let mut callers = vec![0u32; self.starts.len()];
        self.callees.iter().for_each(|callee| callers[self.index_of[callee]] += 1);
        let mut uncalled: Vec<usize> = (0..callers.len()).filter(|&function| callers[function] == 0).collect();
        while let Some(function) = uncalled.pop() {
            let end = self.starts.get(function + 1).copied().unwrap_or(self.callees.len());
            for callee in &self.callees[self.starts[function]..end] {
                let callee = self.index_of[callee];
                callers[callee] -= 1;
                if callers[callee] == 0 {
                    uncalled.push(callee);
                }
            }
        }
        callers.iter().any(|&count| count > 0)
    }
}
