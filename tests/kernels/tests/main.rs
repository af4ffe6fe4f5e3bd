//! Kernels from both tool chains, on real drivers through the layer.
//!
//! Each test takes a sample of tool chains, levels and drivers. `VKFP_TEST_ALL=1` takes every combination.

mod harness;
mod programs;
