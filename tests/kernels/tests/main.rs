//! Kernels from both tool chains, on real drivers through the layer.
//!
//! Each test takes a sample of tool chains, levels and drivers. `VKFP_TEST_ALL=1` takes every combination.

mod arguments;
mod control_flow;
mod example;
mod floats;
mod groups;
mod harness;
mod integers;
mod module_scope;
mod programs;
mod refusals;
mod stack;
mod table;
