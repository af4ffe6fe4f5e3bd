//! The quick slices of the random tests, and the stated limits.

mod bad_input;
mod interpreter;
mod limits;
mod programs;
mod native;
mod reading;
