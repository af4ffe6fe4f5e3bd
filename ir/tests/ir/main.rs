//! Tests of the IR crate through its public interface.

mod divergence;
mod eval;
mod harness;
mod interp;
mod passes;
mod text;
mod verify;
