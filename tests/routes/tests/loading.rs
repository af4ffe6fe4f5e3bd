//! The layer in a program of its own: the C example, under both loaders.

use std::path::PathBuf;
use std::process::Command;

use vkfp_suite::xtask::{build, c, process};
use vkfp_suite::{Driver, Loader, Source, environment, scratch, workspace};

/// The program and its shader.
fn c_example() -> [PathBuf; 2] {
    let (folder, program) = (workspace().join("examples/c-host"), scratch().join("table"));
    process::output(c::compiler().unwrap().arg(folder.join("main.c")).args(["-lvulkan", "-o"]).arg(&program)).unwrap();
    [program, Source::file(folder.join("table.comp")).compile_to_file().unwrap()]
}

#[test]
fn the_c_example_runs() {
    let [program, shader] = c_example();
    let old_and_new = Loader::ALL.map(|loader| (Driver::Lavapipe22, loader));
    for (driver, loader) in
        [Driver::Lavapipe, Driver::SwiftShader].map(|d| (d, d.loader())).into_iter().chain(old_and_new)
    {
        let printed = process::output(environment(driver, loader).command(&program).arg(&shader)).unwrap();
        assert_eq!(printed, "square(20) = 400\nfib(20) = 6765\ntwice(20) = 40\n", "{driver}, {loader:?}");
    }
}

#[test]
fn without_a_messenger_errors_go_to_stderr() {
    let [program, shader] = c_example();
    let fail = |variables: &[(&str, &str)], code: &[u8]| {
        let path = scratch().join("input.spv");
        std::fs::write(&path, code).unwrap();
        let mut command = environment(Driver::Lavapipe, Loader::New).command(&program);
        let done = command.arg(path).envs(variables.iter().copied()).output().unwrap();
        assert_eq!(done.status.code(), Some(1));
        String::from_utf8(done.stderr).unwrap()
    };
    let code = std::fs::read(shader).unwrap();
    let message = fail(&[("VKFP_FORCE", ""), ("VKFP_MAX_DEPTH", "many")], &code);
    assert!(message.starts_with("vkfp: error: VKFP_MAX_DEPTH: `many`"), "{message}");
    for bad in [&b"#version 460"[..], &code[..code.len() - 4], &code[..101]] {
        let message = fail(&[], bad);
        assert!(
            message.starts_with("vkfp: error: shader module: ") && message.contains("vkCreateShaderModule"),
            "{message}"
        );
    }
}

#[test]
fn the_library_exports_only_its_entry_points() {
    let mut nm = Command::new("nm");
    nm.args(["--dynamic", "--defined-only", "--just-symbols"]).arg(build::layer_beside_current_exe().unwrap());
    assert_eq!(
        process::output(&mut nm).unwrap(),
        "vkNegotiateLoaderLayerInterfaceVersion\nvkfpEnumerateInstanceExtensionProperties\n"
    );
}
