//! Passes that turn calls into what a target can run.

pub mod check_pointers;
pub mod count_calls;
pub mod dispatch;
pub mod faults;
pub mod numbering;
pub mod stages;
mod status;
pub mod waterfall;
