//! Reads SPIR-V into the IR.
