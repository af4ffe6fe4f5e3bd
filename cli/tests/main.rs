//! The `vkfp` command, as its users run it.

mod compile;
mod explain;
mod install;
mod kernel;
mod run;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use vkfp_suite::xtask::process;
use vkfp_suite::{Driver, Toolset, scratch};

/// Word `i` becomes `fib(v[i])` for even `i`, and `SCALE * v[i] + offset` for odd.
const SHADER: &str = r#"#version 460
#extension GL_GOOGLE_include_directive : require
#include "vkfp.glsl"
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint v[]; };
layout(push_constant) uniform Push { uint offset; };
layout(constant_id = 7) const float SCALE = 2.0;
FN_TYPE(Unary, uint, (Unary f, uint x));
FN_MAX_DEPTH(12);
FN(uint, scale, (uint x), (0u)) { return uint(SCALE * float(x)) + offset; }
FN(uint, fib, (uint n), (0u)) { return n < 2u ? n : fib(n - 1u) + fib(n - 2u); }
void main() {
    uint i = gl_GlobalInvocationID.x;
    v[i] = call((i & 1u) == 0u ? FN_ADDRESS(Unary, fib) : FN_ADDRESS(Unary, scale), v[i]);
}
"#;

/// The command, in the test's folder, which is also its home. It has lavapipe and glslang, and no installed layer.
fn vkfp(arguments: &[&str]) -> Command {
    program(env!("CARGO_BIN_EXE_vkfp"), arguments)
}

fn program(path: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Command {
    let mut environment = Driver::Lavapipe.environment().unwrap();
    environment.prepend("PATH", &Toolset::Glslang12.folder().unwrap()).unwrap();
    let mut command = environment.command(path);
    command.args(arguments).current_dir(scratch()).env("HOME", scratch()).env("XDG_DATA_DIRS", scratch().join("none"));
    command.env_remove("XDG_DATA_HOME").env_remove("XDG_CONFIG_HOME");
    command
}

fn file(name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = scratch().join(name);
    fs::write(&path, contents).unwrap();
    path
}

fn read(name: &str) -> Vec<u8> {
    fs::read(scratch().join(name)).unwrap()
}

/// Gives standard output.
#[track_caller]
fn succeeds(arguments: &[&str]) -> String {
    process::output(&mut vkfp(arguments)).unwrap_or_else(|error| panic!("{error:#}"))
}

/// Checks that the command fails in an orderly way, says all of `wanted`, and leaves no new file.
#[track_caller]
fn fails(arguments: &[&str], wanted: &[&str]) {
    let files = || fs::read_dir(scratch()).unwrap().flatten().filter(|entry| entry.path().is_file()).count();
    let before = files();
    let done = vkfp(arguments).output().unwrap();
    let message = String::from_utf8_lossy(&done.stderr);
    assert!(matches!(done.status.code(), Some(1 | 2)), "{arguments:?}: {}\n{message}", done.status);
    assert!(wanted.iter().all(|part| message.contains(part)), "{arguments:?} should say {wanted:?}:\n{message}");
    assert_eq!(files(), before, "{arguments:?} left a file");
}
