//! Random programs, and those that once failed, lowered under each scheme and run.

use vkfp_random::target::{self, Device, Interpreter, Target};
use vkfp_random::{check_seed, check_text};
use vkfp_suite::{Driver, on, open};

fn check_seeds(target: &dyn Target, seeds: std::ops::Range<u64>) {
    let wanted = seeds.clone().count() / 2;
    let check = |&seed: &u64| {
        check_seed(target, seed, false).unwrap_or_else(|failure| panic!("seed {seed}: {}", failure.message))
    };
    assert!(seeds.filter(check).count() >= wanted, "the target takes too few programs");
}

#[test]
fn programs_that_once_failed_stay_right() {
    for entry in std::fs::read_dir("cases").unwrap() {
        let path = entry.unwrap().path();
        check_text(&Interpreter { all_schemes: true, validate: false }, &std::fs::read_to_string(&path).unwrap())
            .unwrap_or_else(|error| panic!("{}: {error:#}", path.display()));
    }
}

#[test]
fn lowered_programs_agree_with_their_source() {
    check_seeds(&Interpreter { all_schemes: false, validate: true }, 0..70);
}

#[test]
fn drivers_agree_with_the_interpreter() {
    on(&Driver::CPU, |_| {
        check_seeds(&Device::new(&target::schemes(), false, |options| Ok(open(options))).unwrap(), 100..107);
    });
}
