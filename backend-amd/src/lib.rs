//! Compiles the IR to RDNA machine code.
