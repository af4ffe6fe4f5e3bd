//! Tests of the suite itself. `cargo xtask test cts` runs the suite's cases.

mod generator;
mod lists;
mod protocol;
