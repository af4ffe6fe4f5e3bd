//! A small Vulkan client for the commands, tests and benchmarks.
