//! How a case ends.

/// A pass says what was checked.
pub type Verdict = Result<String, Stop>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Names what the device lacks.
    NotSupported(String),
    Fail(String),
}

/// Support is checked beforehand, so any error from the client is a failure.
impl From<vkfp_host::Error> for Stop {
    fn from(error: vkfp_host::Error) -> Self {
        Self::Fail(error.to_string())
    }
}

pub fn ensure(condition: bool, problem: impl FnOnce() -> String) -> Result<(), Stop> {
    if condition { Ok(()) } else { Err(Stop::Fail(problem())) }
}

pub fn require(is_there: bool, what: &str) -> Result<(), Stop> {
    if is_there { Ok(()) } else { Err(Stop::NotSupported(format!("the device lacks {what}"))) }
}
