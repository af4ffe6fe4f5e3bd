//! Makes an archive that runs anywhere, with no network and no compiler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use xtask::{Environment, build, cache, process};

use super::demo;

const PROGRAMS: [&str; 3] = ["vkfp", "vkfp-cts", "vkfp-bench"];
const COPIED: [&str; 5] = ["README.md", "LICENSE", "docs", "examples", "tests/cts/mustpass.txt"];

pub fn run() -> Result<()> {
    println!("Wrote {}", archive(&build::programs(&["vkfp-bench"])?)?.display());
    Ok(())
}

/// Packs the programs in `built`, and gives the archive's path.
pub fn archive(built: &Path) -> Result<PathBuf> {
    let name = format!("vkfp-{}-{}-linux", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);
    let stage = tempfile::tempdir_in(built)?;
    let root = stage.path().join(&name);
    fs::create_dir_all(root.join("bin"))?;
    for program in PROGRAMS {
        fs::copy(built.join(program), root.join("bin").join(program))?;
    }
    process::output(Command::new("cp").current_dir(build::workspace()).arg("-R").args(COPIED).arg(&root))?;
    cache::write_script(&root.join("run"), &script())?;

    let tools = super::equip(Environment::default(), built)?;
    let inside = |program: &str, arguments: &[&str]| {
        process::output(tools.command(built.join(program)).current_dir(&root).args(arguments))
    };
    inside("vkfp", &["install", "--prefix", "share"])?;
    inside("vkfp-bench", &["--prepare", "--modules", "benchmarks"])?;
    let mut glslang = tools.command("glslangValidator");
    glslang.current_dir(&root).args(["-V", "--target-env", "vulkan1.2", "-Ishare/vkfp/include", demo::SHADER]);
    process::output(glslang.args(["-o", &demo_module()]))?;

    let (draft, archive) = (stage.path().join("draft"), built.join(name.clone() + ".tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--owner=0", "--group=0", "--sort=name", "-czf"]).arg(&draft).arg("-C").arg(stage.path());
    process::output(tar.arg(name))?;
    fs::rename(draft, &archive)?;
    Ok(archive)
}

fn demo_module() -> String {
    demo::SHADER.replace(".comp", ".spv")
}

fn script() -> String {
    let (module, arguments) = (demo_module(), demo::arguments(demo::SIZE, "demo.png").join(" "));
    format!(
        r#"# Runs a job with this folder's layer findable.
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit
export PATH="$here/bin:$PATH" XDG_CONFIG_DIRS="$here/share:${{XDG_CONFIG_DIRS:-/etc/xdg}}"
job=$1
[ $# -gt 0 ] && shift
case $job in
demo) vkfp run "$here/{module}" --time {arguments} "$@" && echo "Wrote demo.png" ;;
cts) exec vkfp-cts "$@" ;;
bench) exec vkfp-bench --modules "$here/benchmarks" "$@" ;;
"" | -h | --help) echo "usage: $0 demo | cts [FLAG...] | bench [FLAG...] | COMMAND..." ;;
*) exec "$job" "$@" ;;
esac"#
    )
}
