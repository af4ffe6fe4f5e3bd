//! The benchmark's programs, which have calls, against lavapipe.

use vkfp_native::llvm::Target;
use vkfp_native::programs::{self, Program};
use vkfp_suite::host::{Gpu, Options, Stage};
use vkfp_suite::{Driver, Source, on, once, open, run_words};

fn run(gpu: &Gpu, glsl: &str) -> Vec<u32> {
    let module = gpu.module(&Source::text("program.comp", glsl).compile()).unwrap();
    run_words(gpu, &Stage::compute(&module), &programs::input()).unwrap()
}

fn results_of_llvm(target: Target, program: &Program) -> Vec<u32> {
    let outcome = target.compile(program).and_then(|compiled| compiled.run(&programs::input()));
    outcome.unwrap_or_else(|error| panic!("{} on {target:?}: {error:#}", program.name)).0
}

#[test]
fn llvms_code_matches_lavapipe() {
    let programs = programs::all();
    let results: Vec<Vec<Vec<u32>>> = once(|| {
        programs.iter().map(|program| Target::ALL.map(|target| results_of_llvm(target, program)).into()).collect()
    });
    on(&[Driver::Lavapipe], |_| {
        let gpu = open(Options::bare());
        for (program, results) in programs.iter().zip(&results) {
            let expected = run(&gpu, &program.by_hand());
            assert_ne!(expected, programs::input());
            for (target, results) in Target::ALL.iter().zip(results) {
                assert!(*results == expected, "{} differs on {target:?}", program.name);
            }
        }
    });
}
