//! The conformance suite of `VK_VKFP_function_pointers`. It knows the public API only, and none of the compiler.
//!
//! A case is a short program in a `language` of the suite's own. `spirv` writes it as modules, `device` runs those,
//! and `model` says what they must compute. `deqp` gives all that dEQP's command line and log.

pub mod cases;
pub mod deqp;
pub mod device;
pub mod language;
pub mod model;
pub mod spirv;
pub mod stage;
pub mod test;
pub mod verdict;
