//! End-to-end tests through the layer.

mod client;
