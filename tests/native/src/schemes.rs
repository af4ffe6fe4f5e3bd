//! What ACO makes of our SPIR-V under each lowering scheme, beside the hand-written twin and our native code.

use anyhow::{Context, Result, ensure};
use vkfp_bench::measure::{self, Effort};
use vkfp_bench::{CASES, Modules, Set};
use vkfp_native::llvm::Target;
use vkfp_suite::host::Options;
use vkfp_suite::scratch;

use crate::radv::{self, Counts};

/// The argument with which this program starts itself again, before a program's name and a setting.
pub const CHILD: &str = "--child-of-schemes";

const DEFAULT: (&str, &str) = ("backend", "spirv");
const RECURSION: &[(&str, &str)] = &[("recursion", "stack"), ("recursion", "levels")];
const DISPATCH: &[(&str, &str)] = &[("dispatch", "tree"), ("dispatch", "shared"), ("dispatch", "waterfall")];
const NATIVE: (&str, &str) = ("backend", "native");

pub fn table(target: Target, only: &str) -> Result<String> {
    let mut text = format!(
        "Counts from an emulator, for {} and the driver's wave size.\n\n\
        | Program | Form | Coherent | Divergent | VGPRs | Scratch, bytes | Code, bytes |\n|---|---|--:|--:|--:|--:|--:|",
        target.chip()
    );
    let mut programs = vkfp_bench::programs();
    programs.retain(|one| one.name.contains(only) && one.set != Set::Kernels && !one.natural.is_fragment());
    ensure!(!programs.is_empty(), "no program's name contains `{only}`");
    for program in programs {
        let [twin, default] = run(target, &program.name, DEFAULT)?;
        text += &row(&program.name, "by hand", twin.map(|one| one.instructions.to_string()), twin[0]);
        let against_twin = |form, ours: [Counts; 2]| {
            let ratios = [0, 1].map(|case| ours[case].instructions as f64 / twin[case].instructions as f64);
            row("", form, ratios.map(|ratio| format!("{ratio:.2}x")), ours[0])
        };
        text += &against_twin("default", default);
        for &setting in if program.recursive { RECURSION } else { DISPATCH }.iter().chain([&NATIVE]) {
            let [_, ours] = run(target, &program.name, setting)?;
            if ours != default {
                text += &against_twin(setting.1, ours);
            }
        }
    }
    Ok(text)
}

fn row(name: &str, form: &str, cases: [String; 2], Counts { vgprs, scratch_bytes, code_bytes, .. }: Counts) -> String {
    format!("\n| {name} | {form} | {} | {vgprs} | {scratch_bytes} | {code_bytes} |", cases.join(" | "))
}

/// The counts of the twin and of the natural form, in each case.
fn run(target: Target, name: &str, (setting, value): (&str, &str)) -> Result<[[Counts; CASES.len()]; 2]> {
    let (_, counts) = radv::start(target, [CHILD, &scratch().to_string_lossy(), name, setting, value])?;
    // Each form first runs once with no work.
    ensure!(counts.len() == 6, "{} dispatches ran", counts.len());
    Ok([[counts[2], counts[4]], [counts[3], counts[5]]])
}

pub fn child(arguments: &[String]) -> Result<()> {
    let [folder, name, setting, value] = arguments else { anyhow::bail!("{CHILD} takes four arguments") };
    let program =
        vkfp_bench::programs().into_iter().find(|program| program.name == *name).context("no such program")?;
    let options = Options::default().setting(setting, value);
    measure::compare(&program, &Modules(folder.into()), &options, Effort::QUICK).map(drop)
}
