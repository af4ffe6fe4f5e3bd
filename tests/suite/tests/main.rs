//! End-to-end tests through the layer.

mod bad_modules;
mod cases;
mod client;
mod languages;
mod models;
mod point_size;
mod programs;
mod round_trips;
mod stubs;
