//! The quick slices of the random tests, and the stated limits.

mod bad_input;
mod interpreter;
mod limits;
mod native;
mod programs;
mod reading;
