//! Sends messages to the application's debug messengers, or else to stderr.

use std::ffi::{CString, c_void};
use std::fmt::Display;
use std::io::Write;

use ash::vk::{self, DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Kind, Handle};

use crate::chain;
use crate::table::Table;

#[derive(Clone, Copy)]
struct Messenger {
    severities: Severity,
    kinds: Kind,
    callback: vk::PFN_vkDebugUtilsMessengerCallbackEXT,
    user_data: usize,
}

pub struct Log(Table<vk::DebugUtilsMessengerEXT, Messenger>);

impl Log {
    pub fn new() -> Self {
        Self(Table::new())
    }

    /// The messengers chained to an instance's create info, which listen only while it is made.
    pub unsafe fn of_chain(head: *const c_void) -> Self {
        let log = Self::new();
        for node in chain::nodes(head) {
            if (*node).s_type == vk::StructureType::DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT {
                log.add(Handle::from_raw(node as u64), &*node.cast());
            }
        }
        log
    }

    pub unsafe fn add(&self, handle: vk::DebugUtilsMessengerEXT, info: &vk::DebugUtilsMessengerCreateInfoEXT<'_>) {
        let (severities, kinds, callback) = (info.message_severity, info.message_type, info.pfn_user_callback);
        self.0.insert(handle, Messenger { severities, kinds, callback, user_data: info.p_user_data as usize });
    }

    pub fn remove(&self, handle: vk::DebugUtilsMessengerEXT) {
        self.0.remove(handle);
    }

    pub fn error(&self, text: impl Display) {
        self.send(Severity::ERROR, "error", &text.to_string());
    }

    pub fn warning(&self, text: impl Display) {
        self.send(Severity::WARNING, "warning", &text.to_string());
    }

    fn send(&self, severity: Severity, label: &str, text: &str) {
        let message = CString::new(text.replace('\0', " ")).unwrap_or_default();
        let data = vk::DebugUtilsMessengerCallbackDataEXT::default().message_id_name(c"VKFP").message(&message);
        let mut heard = false;
        for messenger in self.0.values() {
            let listens = messenger.severities.contains(severity) && messenger.kinds.contains(Kind::GENERAL);
            if let Some(callback) = messenger.callback.filter(|_| listens) {
                // SAFETY: `add` took the callback and its data from a messenger that is still alive.
                unsafe { callback(severity, Kind::GENERAL, &data, messenger.user_data as *mut c_void) };
                heard = true;
            }
        }
        if !heard {
            // A closed stderr is no reason to fail the application's call.
            let _ = std::io::stderr().write_all(format!("vkfp: {label}: {text}\n").as_bytes());
        }
    }
}
