//! Tries both ways of installing, away from the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xtask::{Driver, Toolset, build, process};

use super::{demo, dist};

/// Keeps the demo short.
const ONE_SAMPLE: &str = "--constant=0=1";

/// Unpacks the archive, and runs the demo, some of the suite and the benchmarks with no compiler on `PATH`.
pub fn archive(built: &Path) -> Result<()> {
    let folder = tempfile::TempDir::with_prefix("another machine ")?;
    let (home, programs) = (folder.path(), folder.path().join("path"));
    process::output(
        Command::new("tar").arg("-xf").arg(dist::archive(built)?).arg("--strip-components=1").current_dir(home),
    )?;
    fs::create_dir(&programs)?;
    std::os::unix::fs::symlink(process::find_on_path("dirname").context("no dirname")?, programs.join("dirname"))?;
    let run =
        |arguments: &[&str]| process::output(at_home(home, &home.join("run"))?.env("PATH", &programs).args(arguments));

    ensure!(run(&["vkfp", "info"])?.contains(": found\n"), "the loader does not find the archive's layer");
    run(&["demo", ONE_SAMPLE])?;
    check_demo(built, &home.join("demo.png"))?;
    let report = run(&["cts", "--deqp-caselist-file=mustpass.txt", "--deqp-fraction=0,200"])?;
    ensure!(report.contains("  Pass (") && !report.contains("  Fail ("), "the archive's suite says:\n{report}");
    run(&["bench", "--quick"]).map(drop)
}

/// Installs from a git repository that holds a copy of the checkout, removes the copy, and renders the demo.
pub fn cargo_install(built: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (home, copy) = (folder.path(), folder.path().join("vkfp"));
    fs::create_dir(&copy)?;
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.arg("--git-dir").arg(copy.join(".git")).arg("--work-tree").arg(build::workspace());
        git.args(["-c", "user.name=vkfp", "-c", "user.email=", "-c", "commit.gpgsign=false"]);
        process::output(git.current_dir(build::workspace()).args(arguments))
    };
    process::output(Command::new("git").args(["init", "--quiet"]).arg(&copy))?;
    git(&["add", "."])?;
    git(&["commit", "--quiet", "--no-verify", "--message", "Copy the checkout"])?;
    let mut install = build::cargo();
    install.args(["install", "--quiet", "--debug", "--locked", "--git", &format!("file://{}", copy.display()), "vkfp"]);
    process::run(install.arg("--root").arg(home).arg("--target-dir").arg(built.with_file_name("cargo-install")))?;
    fs::remove_dir_all(copy)?;

    let run = |arguments: &[String]| process::output(at_home(home, &home.join("bin/vkfp"))?.args(arguments));
    run(&["install".into()])?;
    ensure!(run(&["info".into()])?.contains(": found\n"), "the loader does not find the installed layer");
    let shader = build::workspace().join(demo::SHADER).to_string_lossy().into_owned();
    run(&[&["run".into(), ONE_SAMPLE.into(), shader][..], &demo::arguments(demo::SIZE, "demo.png")].concat())?;
    check_demo(built, &home.join("demo.png"))
}

/// A command of a user who has this home, lavapipe and glslang, and no layer yet.
fn at_home(home: &Path, program: &Path) -> Result<Command> {
    let mut environment = Driver::Lavapipe.environment()?;
    environment.append("PATH", &Toolset::Glslang12.folder()?)?;
    let mut command = environment.command(program);
    command.current_dir(home).env("HOME", home).env("XDG_DATA_DIRS", home.join("none"));
    command.env_remove("XDG_DATA_HOME").env_remove("XDG_CONFIG_HOME");
    Ok(command)
}

/// Compares a picture with the one that the checkout's own programs render.
fn check_demo(built: &Path, picture: &Path) -> Result<()> {
    let mut vkfp = super::equip(Driver::Lavapipe.environment()?, built)?.command(built.join("vkfp"));
    let reference = picture.with_file_name("reference.png");
    vkfp.args(["run", ONE_SAMPLE]).arg(build::workspace().join(demo::SHADER));
    process::output(vkfp.args(demo::arguments(demo::SIZE, &reference.to_string_lossy())))?;
    ensure!(fs::read(picture)? == fs::read(reference)?, "the installed vkfp renders another picture");
    Ok(())
}
