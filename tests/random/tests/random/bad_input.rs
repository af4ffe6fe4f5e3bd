//! Changed copies of good input are compiled or refused, and never break the compiler.

use vkfp_random::fuzz::{self, Corpus};

#[test]
fn mutants_are_compiled_or_refused() {
    let sources = ["../suite/cases/typed.spvasm", "../suite/cases/inout.comp", "../suite/cases/barrier.comp"];
    let corpus = Corpus::new(&sources.map(Into::into), 1);
    let compiles =
        |&seed: &u64| fuzz::check(&corpus.mutant(seed), seed).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    let compiled = (0..400).filter(compiles).count();
    assert!((20..380).contains(&compiled), "{compiled} compile, so the mutants miss the passes or the checks");
}
