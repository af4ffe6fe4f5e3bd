//! Sets up drivers and tools, and runs the demo, tests and benchmarks.

fn main() {}
