//! The programs of the native benchmark, and LLVM as a peer and as an assembler.

pub mod elf;
pub mod llvm;
pub mod programs;
