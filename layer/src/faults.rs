//! Turns a fault in the status block into a lost device, or keeps it for the fault query.

use std::collections::BTreeSet;
use std::sync::Mutex;

use ash::vk;
use vkfp_compiler::FaultKind;

use crate::device::Device;
use crate::table::lock;

pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

pub struct Faults {
    /// Whether the application asks for faults, so that waits succeed.
    pub queried: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    unreported: Option<Fault>,
    lost: bool,
}

impl Faults {
    pub fn new(queried: bool) -> Self {
        Self { queried, state: Mutex::default() }
    }
}

impl Device {
    /// Moves a fault out of the status block.
    pub fn collect_fault(&self) {
        // Held throughout, so that a wait on another thread sees the fault either in the block or here.
        let mut state = lock(&self.faults.state);
        let Some(code) = self.status.as_ref().and_then(|status| status.take_fault()) else { return };
        if state.unreported.is_none() && !state.lost {
            state.unreported = FaultKind::of_code(code).map(|kind| Fault { kind, message: self.describe(kind, code) });
            state.lost = !self.faults.queried;
        }
    }

    fn describe(&self, kind: FaultKind, code: u32) -> String {
        let objects = self.objects.values();
        let sites = objects.iter().flat_map(|facts| facts.iter()).flat_map(|stage| &stage.faults);
        let messages: BTreeSet<_> = sites.filter(|site| site.0 == code).map(|site| site.1.as_str()).collect();
        if messages.is_empty() { kind.describe().into() } else { Vec::from_iter(messages).join(", or ") }
    }

    pub fn take_fault(&self) -> Option<Fault> {
        self.collect_fault();
        lock(&self.faults.state).unreported.take()
    }

    pub fn report_unseen_fault(&self) {
        if let Some(fault) = self.take_fault() {
            self.instance.log.error(format_args!("shader fault: {}", fault.message));
        }
    }

    /// The result of a wait or a poll. One that has not seen its work end keeps its result, because an application
    /// may take a lost device for the end of that work.
    pub fn after_wait(&self, result: vk::Result) -> vk::Result {
        if self.faults.queried || !matches!(result, vk::Result::SUCCESS | vk::Result::EVENT_SET) {
            return result;
        }
        self.report_unseen_fault();
        if lock(&self.faults.state).lost { vk::Result::ERROR_DEVICE_LOST } else { result }
    }
}
