//! Seeded random programs, judged by the interpreter, and seeded bad input. `docs/testing.md` says how to run them.

mod assemble;
mod build;
pub mod case;
pub mod fuzz;
pub mod interface;
mod mutate;
pub mod native;
pub mod recipe;
pub mod shrink;
pub mod target;

use case::Case;
use target::Target;

/// A failure, and the text of the smallest program found that shows it.
pub struct Failure {
    pub message: String,
    pub text: String,
}

/// Checks one seed's program, and says whether the target could take it.
pub fn check_seed(target: &dyn Target, seed: u64, shrinks: bool) -> Result<bool, Failure> {
    let (mut recipe, case) = Case::of_seed(seed);
    let error = match target.check(&case, seed) {
        Ok(ran) => return Ok(ran),
        Err(error) => error,
    };
    // The words before the details say in which way it fails.
    let way = |error: &anyhow::Error| error.to_string().split([':', '(']).next().map(str::to_owned);
    if shrinks {
        recipe = shrink::shrink(recipe, |case| target.check(case, seed).is_err_and(|other| way(&other) == way(&error)));
    }
    let case = Case::of_recipe(&recipe).expect("the recipe has made a case before");
    let message = target.check(&case, seed).err().unwrap_or(error).to_string();
    Err(Failure { message, text: vkfp_ir::text::print(&case.module) })
}

/// Checks a saved program.
pub fn check_text(target: &dyn Target, text: &str) -> anyhow::Result<()> {
    let module = vkfp_ir::text::parse(text)?;
    vkfp_ir::verify(&module)?;
    anyhow::ensure!(!module.entry_points.is_empty(), "the program has no entry point");
    let case = Case::of_module(module);
    // These cover each subgroup size, and both forms of input under each scheme.
    [0, 1, 5].into_iter().try_for_each(|variety| target.check(&case, variety).map(drop))
}
