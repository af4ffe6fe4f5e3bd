//! What the compiler decided, for the host's queries and for `vkfp explain`.

use crate::fault::FaultSite;
use crate::{CallFlags, FuncId, Inst, Module};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// Each function that has a pointer value, by its source name.
    pub pointers: Vec<(String, u32)>,
    /// Bytes of stack per invocation.
    pub stack_size: u32,
    /// Further bytes per invocation, for the variables of a kernel's recursive functions whose addresses escape.
    pub variable_stack_size: u32,
    pub frames: Vec<Frame>,
    pub calls: Vec<CallSite>,
    /// Empty if the shader cannot fault.
    pub faults: Vec<FaultSite>,
    /// The status block must name a pool of stacks before the shader runs.
    pub uses_stack_pool: bool,
    pub warnings: Vec<String>,
}

/// What one call keeps while it is in progress.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The caller.
    pub function: String,
    /// The call's function and source line.
    pub place: String,
    pub bytes: u32,
    /// A name or a type for each thing kept.
    pub contents: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallSite {
    pub caller: String,
    pub place: String,
    pub indirect: bool,
    pub targets: Vec<String>,
    /// The target is the same in all lanes.
    pub uniform: bool,
    /// How the call was lowered, in a few words.
    pub lowering: String,
}

/// Where passes note what becomes of each call. `None` notes nothing.
#[derive(Default)]
pub struct Log(pub Option<Vec<CallSite>>);

impl Log {
    pub fn call(&mut self, module: &Module, caller: FuncId, call: &Inst, lowering: &str) {
        self.named_call(module, &module.functions[caller].name, call, lowering);
    }

    /// For a call that is left at the end. Passes make and copy calls, so one at a place already noted is skipped.
    pub fn remaining_call(&mut self, module: &Module, caller: FuncId, call: &Inst, lowering: &str) {
        self.call(module, caller, call, lowering);
        if let Some((last, earlier)) = self.0.as_ref().and_then(|calls| calls.split_last()) {
            let covers = |site: &CallSite| {
                site.place == last.place
                    && site.lowering != lowering
                    && last.targets.iter().all(|target| site.targets.contains(target))
            };
            if call.location == crate::Location::default() || earlier.iter().any(covers) {
                self.0.as_mut().and_then(Vec::pop);
            }
        }
    }

    pub fn named_call(&mut self, module: &Module, caller: &str, call: &Inst, lowering: &str) {
        let Some(calls) = &mut self.0 else { return };
        // The location has the function as the user wrote it, whatever has been inlined since.
        let written = &module.globals[call.location].function;
        let name = |&id: &FuncId| module.functions.get(id).map_or(caller, |function| &function.name).to_owned();
        let indirect = call.first_argument() == 1;
        let site = CallSite {
            caller: if written.is_empty() { caller } else { written }.to_owned(),
            place: module.globals.place(call.location),
            indirect,
            targets: module.callees(call).iter().map(name).collect(),
            uniform: !indirect || call.op.has_flag(CallFlags::UNIFORM),
            lowering: lowering.to_owned(),
        };
        calls.push(site);
    }
}
