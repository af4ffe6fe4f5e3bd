//! Passes that make code smaller or faster and keep its meaning. Each reports whether it changed anything.

pub mod promote;
