//! The test GPU and the native path.

mod checks;
mod demo;
mod handover;
mod instructions;
mod peers;
mod shaders;
