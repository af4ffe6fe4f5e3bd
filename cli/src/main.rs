//! The vkfp command.

fn main() {}
