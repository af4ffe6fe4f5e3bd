//! What the back end decided, for the host's queries.

use rustc_hash::FxHashSet;
use vkfp_ir::fault::FaultSite;
use vkfp_ir::report::{CallSite, Frame};
use vkfp_ir::{CallFlags, FuncId, Module};

use crate::abi::WaveSize;
use crate::finish::frame_bytes;
use crate::legalize;
use crate::mir::Function;
use crate::registers::Bank;

/// For a module that is not legalized yet.
pub fn call_sites(module: &Module, reachable: &[bool], trampolines: bool) -> Vec<CallSite> {
    let (divergence, mut sites) = (legalize::divergence(module, trampolines), Vec::new());
    for (id, function) in module.functions.iter().filter(|(id, _)| reachable[id.index()]) {
        function.body.each_inst(|inst| {
            let (indirect, uniform) = (inst.first_argument() == 1, divergence.call_is_uniform(id, inst));
            let lowering = match inst.op {
                op if !op.is_call() => return,
                op if trampolines && op.has_flag(CallFlags::TAIL) => "tail jump",
                _ if !indirect => "call",
                vkfp_ir::Op::CallIndirect { targets, .. } if !legalize::suits_a_table(&module.globals[targets]) => {
                    "switch over calls"
                }
                _ if uniform => "call through a table",
                _ => "call through a table, in a waterfall loop",
            };
            sites.push(CallSite {
                caller: function.name.clone(),
                place: module.globals.place(inst.location),
                indirect,
                targets: module.callees(inst).iter().map(|&callee| module.functions[callee].name.clone()).collect(),
                uniform,
                lowering: lowering.to_owned(),
            });
        });
    }
    sites
}

/// A function has one frame, which each of its calls keeps.
pub fn frames<'a>(
    module: &'a Module,
    id: FuncId,
    code: &'a Function,
    wave: WaveSize,
) -> impl Iterator<Item = Frame> + 'a {
    let bytes = frame_bytes(code, wave);
    code.calls.iter().map(move |call| {
        let count = |bank| call.kept.iter().filter(|temp| temp.bank() == bank).count();
        let contents = [
            (code.variable_bytes as usize, "bytes of variables"),
            (count(Bank::Vector), "VGPRs"),
            (count(Bank::Scalar), "SGPRs, with the return address"),
        ];
        Frame {
            function: module.functions[id].name.clone(),
            place: module.globals.place(call.location),
            bytes,
            contents: contents
                .iter()
                .filter(|part| part.0 > 0)
                .map(|(count, what)| format!("{count} {what}"))
                .collect(),
        }
    })
}

pub fn distinct(mut sites: Vec<FaultSite>) -> Vec<FaultSite> {
    let mut seen = FxHashSet::default();
    sites.retain(|site| seen.insert(site.clone()));
    sites
}
