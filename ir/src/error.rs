//! The one error type of the compiler crates.

use std::fmt;

/// Why an input was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The input breaks a rule of SPIR-V, of the extension or of the IR.
    Invalid,
    /// The input is fine, but this target cannot run it right.
    Unsupported,
    /// The input is past a stated limit.
    Limit,
    /// A bug in vkfp.
    Internal,
}

/// A refusal, with its cause and, where known, its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    pub cause: String,
    /// Such as `word 112`, `line 7` or `trace (scene.comp:40)`.
    pub place: Option<String>,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn invalid(cause: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Invalid, cause: cause.into(), place: None }
    }

    pub fn unsupported(cause: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Unsupported, ..Self::invalid(cause) }
    }

    pub fn limit(cause: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Limit, ..Self::invalid(cause) }
    }

    pub fn internal(cause: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Internal, ..Self::invalid(cause) }
    }

    /// Names the place, unless a more exact one is already known.
    #[must_use]
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.place.get_or_insert_with(|| place.to_string());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        if self.kind == ErrorKind::Internal {
            f.write_str("internal error: ")?;
        }
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}
