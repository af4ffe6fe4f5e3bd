//! Every benchmark gives its twin's results, and a difference is noticed.

use vkfp_bench::measure::{Effort, compare};
use vkfp_bench::{Modules, Program, programs};
use vkfp_suite::host::Options;
use vkfp_suite::{Driver, on, scratch};

#[test]
fn natural_forms_match_their_twins() {
    on(&[Driver::Lavapipe], |_| {
        let (modules, programs) = (Modules(scratch().join("modules")), programs());
        let run = |program: &Program| compare(program, &modules, &Options::default(), Effort::QUICK);
        for program in programs.iter().filter(|program| program.is_small()) {
            run(program).unwrap_or_else(|error| panic!("{}: {error:#}", program.name));
        }
        let named = |name| programs.iter().find(|program| program.name == name).unwrap().clone();
        let mismatched = Program { twin: named("dispatch-8x8").twin, ..named("dispatch-8x1") };
        assert!(format!("{:#}", run(&mismatched).unwrap_err()).contains("and its twin"));
    });
}
