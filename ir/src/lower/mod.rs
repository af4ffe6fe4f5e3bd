//! Passes that turn calls into what a target can run.

pub mod waterfall;
