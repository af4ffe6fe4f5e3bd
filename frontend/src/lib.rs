//! Reads SPIR-V into the IR.

pub mod markers;
