//! How much stack a program asks for.

/// A declaration by a shader, a pipeline or a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stack {
    /// Calls in progress that are indirect or lie on a cycle of direct calls.
    Depth(u32),
    /// Bytes per invocation. 0 allows tail calls only.
    Bytes(u32),
}
