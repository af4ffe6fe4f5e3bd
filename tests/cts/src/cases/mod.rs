//! Every case, by name.

mod api;
mod barriers;
mod divergence;
mod families;
mod faults;
mod fragment;
mod images;
mod kernels;
mod libraries;
mod pointers;
mod recursion;
mod routes;
mod spellings;
mod stack;
mod stack_queries;
mod stages;
mod subgroups;
mod tables;
mod tail_calls;
mod values;

use std::fmt::Display;

use crate::device::Context;
use crate::stage::Stage;
use crate::test::Test;
use crate::verdict::Verdict;

pub const PREFIX: &str = "dEQP-VK.function_pointers.";

pub enum Body {
    Program(Test),
    /// Makes its own calls.
    Host(Box<dyn Fn(&Context) -> Verdict>),
    /// Only writes lines to the log.
    Information(fn(&Context) -> Vec<String>),
}

pub struct Case {
    pub name: String,
    pub body: Body,
}

impl Case {
    pub fn run(&self, context: &Context) -> Verdict {
        match &self.body {
            Body::Program(test) => context.run(test),
            Body::Host(run) => run(context),
            Body::Information(_) => Ok("Not validated".into()),
        }
    }
}

struct Cases(Vec<Case>);

impl Cases {
    fn add(&mut self, name: impl Display, test: Test) {
        self.0.push(Case { name: format!("{PREFIX}{name}"), body: Body::Program(test) });
    }

    /// A group with one case for each stage.
    fn in_stages(&mut self, name: impl Display, stages: &[Stage], test: &Test) {
        stages.iter().for_each(|&stage| self.add(format!("{name}.{}", stage.name()), test.stage(stage)));
    }

    fn host(&mut self, name: impl Display, run: impl Fn(&Context) -> Verdict + 'static) {
        self.0.push(Case { name: format!("{PREFIX}{name}"), body: Body::Host(Box::new(run)) });
    }
}

/// In the order of their names.
pub fn all() -> Vec<Case> {
    let mut cases = Cases(vec![Case { name: "dEQP-VK.info.device".into(), body: Body::Information(describe_device) }]);
    let groups = [
        api::add,
        barriers::add,
        divergence::add,
        faults::add,
        fragment::add,
        images::add,
        kernels::add,
        libraries::add,
        pointers::add,
        recursion::add,
        routes::add,
        spellings::add,
        stack::add,
        stack_queries::add,
        stages::add,
        subgroups::add,
        tables::add,
        tail_calls::add,
        values::add,
    ];
    groups.into_iter().for_each(|add| add(&mut cases));
    cases.0.sort_by(|a, b| a.name.cmp(&b.name));
    cases.0
}

fn describe_device(context: &Context) -> Vec<String> {
    let (info, properties) = (&context.info, &context.info.properties);
    let mut lines = vec![
        format!("deviceName: {}", info.name),
        format!("driver: {}", info.driver),
        format!("vendorID: {:#x}", properties.vendor_id),
        format!("deviceID: {:#x}", properties.device_id),
        format!("subgroupSize: {}", info.subgroup.subgroup_size),
    ];
    lines.extend(info.function_pointers.map(|ours| format!("{ours:#?}")));
    lines
}
