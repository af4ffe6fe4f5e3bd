//! Passes that make code smaller or faster and keep its meaning.

pub mod dead_code;
pub mod devirtualize;
pub mod find_targets;
mod fold;
pub mod inline;
pub mod lend;
pub mod params;
pub mod promote;
pub mod simplify;
pub mod specialize;
pub mod tables;
pub mod tail_calls;

use crate::{Function, Globals};

/// Promotes, simplifies and removes dead code, while that finds more to promote.
pub fn clean(globals: &mut Globals, function: &mut Function) {
    promote::run(globals, function);
    for _ in 0..4 {
        let simplified = simplify::run(globals, function);
        dead_code::run(globals, function);
        if !simplified || !promote::run(globals, function) {
            break;
        }
    }
}

/// What [`clean`] can do without changing the shape of control flow.
pub fn tidy(globals: &mut Globals, function: &mut Function) {
    simplify::values_only(globals, function);
    dead_code::run(globals, function);
}
