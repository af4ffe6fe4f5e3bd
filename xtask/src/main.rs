//! `cargo xtask`: sets up whatever is missing, then does the job.

mod jobs;

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Result, bail};
use xtask::{Driver, Toolset, build};

const USAGE: &str = "\
usage: cargo xtask JOB

  demo [OUT.png]              render the demo, on the machine's GPU or else on lavapipe
  test [STEP...]              run what CI runs, or only some of it
  bench [native] [FLAG...]    run the benchmarks
  bench native [WORD...]      count native code's instructions against LLVM's and ACO's, on the test GPU
  dist                        make an archive that runs on another machine
  with DRIVER -- COMMAND...   run a command on one driver, with the built layer findable but not on
  fetch                       fetch every driver and tool now, and say where the tools are";

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let Err(error) = run(&arguments) else { return ExitCode::SUCCESS };
    eprintln!("xtask: {error:#}");
    ExitCode::FAILURE
}

fn run(arguments: &[OsString]) -> Result<()> {
    let job = arguments.first().and_then(|job| job.to_str());
    match (job, arguments.get(1..).unwrap_or_default()) {
        (Some("demo"), []) => jobs::demo::run("demo.png".as_ref()),
        (Some("demo"), [picture]) => jobs::demo::run(picture.as_ref()),
        (Some("test"), steps) => jobs::test::run(steps),
        (Some("bench"), flags) => jobs::bench::run(flags),
        (Some("dist"), []) => jobs::dist::run(),
        (Some("with"), [driver, rest @ ..]) => with(driver.to_string_lossy().parse()?, rest),
        (Some("fetch"), []) => fetch(),
        (Some("help" | "--help" | "-h"), _) => Ok(writeln!(std::io::stdout(), "{USAGE}")?),
        _ => bail!("{USAGE}"),
    }
}

fn with(driver: Driver, words: &[OsString]) -> Result<()> {
    let [program, arguments @ ..] = words.strip_prefix(&["--".into()]).unwrap_or(words) else { bail!("{USAGE}") };
    let built = build::programs(&[])?;
    let mut environment = jobs::equip(driver.environment()?, &built)?;
    for tools in [Toolset::Glslang12, Toolset::VulkanTools] {
        environment.append("PATH", &tools.folder()?)?;
    }
    let error = environment.command(program).args(arguments).exec();
    bail!("cannot start {}: {error}", program.display())
}

fn fetch() -> Result<()> {
    xtask::fetch_all()?;
    for tools in Toolset::ALL {
        println!("{tools:?}\t{}", tools.folder()?.display());
    }
    Ok(())
}
