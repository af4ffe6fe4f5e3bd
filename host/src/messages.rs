//! Collects what the loader, the layers and the driver tell the debug messenger.

use std::ffi::{CStr, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ash::vk::{self, DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Kind};

/// A warning or an error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub is_error: bool,
    /// It reports a broken rule of Vulkan, and does not come from vkfp.
    pub from_validation: bool,
    pub text: String,
}

#[derive(Default)]
pub(crate) struct Log(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    messages: Vec<Message>,
    /// How many of them came before the last failure.
    explained: usize,
    /// Kept when the messages are taken.
    validation_errors: Vec<String>,
}

impl Log {
    /// The log must stay where it is for as long as the messenger lives.
    pub fn messenger_info(&self) -> vk::DebugUtilsMessengerCreateInfoEXT<'static> {
        vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(Kind::GENERAL | Kind::VALIDATION | Kind::PERFORMANCE)
            .pfn_user_callback(Some(receive))
            .user_data(std::ptr::from_ref(self).cast_mut().cast())
    }

    pub fn take(&self) -> Vec<Message> {
        let mut entries = self.entries();
        entries.explained = 0;
        std::mem::take(&mut entries.messages)
    }

    pub fn validation_errors(&self) -> Vec<String> {
        self.entries().validation_errors.clone()
    }

    pub fn new_errors(&self) -> Vec<String> {
        let entries = &mut *self.entries();
        let start = std::mem::replace(&mut entries.explained, entries.messages.len());
        entries.messages[start..].iter().filter(|message| message.is_error).map(|error| error.text.clone()).collect()
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

unsafe extern "system" fn receive(
    severity: Severity,
    kind: Kind,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    log: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: Vulkan passes valid data, and the pointer that `messenger_info` gave it.
    let (log, id, text) =
        unsafe { (&*log.cast::<Log>(), (*data).message_id_name_as_c_str(), (*data).message_as_c_str()) };
    let [id, text] = [id, text].map(|text| text.map(CStr::to_string_lossy).unwrap_or_default().into_owned());
    let is_error = severity.contains(Severity::ERROR);
    // The loader warns of every manifest that it passes over.
    if is_error || id != "Loader Message" {
        let from_validation = kind.contains(Kind::VALIDATION) && !id.to_lowercase().starts_with("vkfp");
        let mut entries = log.entries();
        if from_validation && is_error {
            entries.validation_errors.push(text.clone());
        }
        entries.messages.push(Message { is_error, from_validation, text });
    }
    vk::FALSE
}
