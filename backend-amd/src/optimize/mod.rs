//! Passes over machine IR before allocation.

mod combine;
mod dead_code;

use crate::mir::Function;

pub fn run(function: &mut Function) {
    dead_code::run(function);
    combine::run(function);
    dead_code::run(function);
}
