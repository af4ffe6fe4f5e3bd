//! What can go wrong, with what the layers said about it.

use std::fmt;

use ash::vk;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// A command failed. `messages` are the errors that the debug messenger got since the last failure.
    Vulkan { command: &'static str, result: vk::Result, messages: Vec<String> },
    /// The machine lacks a loader, a layer, a device or a feature, or the request is past a limit of the device.
    Unsupported(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn result(&self) -> Option<vk::Result> {
        match self {
            Self::Vulkan { result, .. } => Some(*result),
            Self::Unsupported(_) => None,
        }
    }

    /// How a shader's fault shows, unless the fault query is on.
    pub fn is_device_lost(&self) -> bool {
        self.result() == Some(vk::Result::ERROR_DEVICE_LOST)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vulkan { command, result, messages } => {
                messages.iter().try_for_each(|message| write!(f, "{message}; "))?;
                write!(f, "{command} gave VK_{result:?}")
            }
            Self::Unsupported(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for Error {}

/// Refuses with this cause unless the condition holds.
pub(crate) fn require(condition: bool, cause: impl FnOnce() -> String) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::Unsupported(cause())) }
}
