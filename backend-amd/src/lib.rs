//! Compiles the IR to RDNA machine code.
#![forbid(unsafe_code)]

pub mod abi;
