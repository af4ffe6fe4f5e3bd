//! The test GPU and the native path.

mod checks;
mod instructions;
mod peers;
mod shaders;
