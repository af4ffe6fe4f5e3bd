//! The quick slices of the random tests, and the stated limits.

mod interpreter;
mod reading;
