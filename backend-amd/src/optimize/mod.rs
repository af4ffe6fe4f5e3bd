//! Passes over machine IR before allocation.

mod combine;
mod dead_code;
mod invariants;
mod neighbours;

use crate::mir::Function;

pub fn run(function: &mut Function) {
    dead_code::run(function);
    invariants::run(function);
    combine::run(function);
    dead_code::run(function);
    neighbours::run(function);
}
