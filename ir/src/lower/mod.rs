//! Passes that turn calls into what a target can run.

pub mod accumulate;
pub mod base_cases;
pub mod check_pointers;
mod choice;
pub mod count_calls;
pub mod dispatch;
pub mod faults;
mod frames;
pub mod gather_cycle;
pub mod handles;
pub mod late_demote;
pub mod levels;
mod lockstep;
pub mod merge_cycle;
pub mod numbering;
pub mod pool;
pub mod recursion;
mod registers;
mod scheme;
pub mod search_loop;
mod segments;
pub mod share_calls;
mod shifted;
mod sink;
pub mod size;
pub mod spread_indices;
mod stack;
mod stack_loop;
pub mod stages;
mod status;
mod steps;
pub mod tail_loop;
pub mod wait_for_helpers;
pub mod waterfall;
mod words;

pub use choice::survey;
