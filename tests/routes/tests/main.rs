//! Tests of the layer, on real drivers under validation and on a stand-in driver for what they lack.

mod across_runs;
mod faults;
mod in_process;
mod loading;
mod passed_down;
mod registry;
mod routes;
mod settings;
mod shader_objects;
mod stacks;
mod stages;
mod stand_in;
mod work;
