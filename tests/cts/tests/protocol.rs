//! The program, as a runner or a person starts it.

use vkfp_cts::cases::PREFIX;
use vkfp_suite::{Driver, environment, scratch};

struct Run {
    status: i32,
    out: String,
    err: String,
}

fn cts_on(driver: Driver, flags: &[&str], variables: &[(&str, &str)]) -> Run {
    let mut command = environment(driver, driver.loader()).command(env!("CARGO_BIN_EXE_vkfp-cts"));
    let flags = flags.iter().map(|flag| flag.replace('@', PREFIX));
    let done = command.current_dir(scratch()).envs(variables.iter().copied()).args(flags).output().unwrap();
    let [out, err] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap().replace(PREFIX, "@"));
    Run { status: done.status.code().unwrap(), out, err }
}

fn cts(flags: &[&str]) -> Run {
    cts_on(Driver::Lavapipe, flags, &[])
}

fn listed(flags: &[&str]) -> Vec<String> {
    let run = cts(&[flags, &["--deqp-runmode=stdout-caselist"]].concat());
    run.out.lines().filter_map(|line| line.strip_prefix("TEST: ")).map(String::from).collect()
}

#[test]
fn stdout_and_log_have_deqps_form() {
    let run = cts(&[
        "--deqp-case=dEQP-VK.info.device,@recursion.ring.length_3",
        "--deqp-log-filename",
        "a log.qpa",
        "--deqp-log-flush=disable",
    ]);
    assert_eq!(run.status, 0, "{}{}", run.out, run.err);
    assert!(
        run.out.contains("\nTest case '@recursion.ring.length_3'..\n  Pass (64 values match the model)\n"),
        "{}",
        run.out
    );
    assert!(run.out.contains("\nDONE!\n\nTest run totals:\n  Passed:        2/2 (100.0%)\n"), "{}", run.out);
    let log = std::fs::read_to_string(scratch().join("a log.qpa")).unwrap();
    for part in
        ["#beginTestCaseResult dEQP-VK.info.device\n", "<Text>deviceName: llvmpipe", "-&gt; u32", "StatusCode=\"Pass\""]
    {
        assert!(log.contains(part), "{part} is not in {log}");
    }
    assert!(log.ends_with("#endTestCaseResult\n\n#endSession\n"), "{log}");
}

#[test]
fn fractions_share_out_a_list() {
    std::fs::write(scratch().join("list.txt"), format!("\u{feff}{PREFIX}stack.acyclic.*\r\ndEQP-VK.info.device\r\n"))
        .unwrap();
    let whole = listed(&["--deqp-caselist-file=list.txt"]);
    let mut shares = ["0,3", "1,3", "2,3"]
        .map(|share| listed(&["--deqp-caselist-file=list.txt", "--deqp-fraction", share]))
        .concat();
    shares.sort();
    assert!(whole.len() > 3 && whole.contains(&"dEQP-VK.info.device".into()), "{whole:?}");
    assert_eq!(shares, whole);
    assert_eq!(listed(&["--deqp-caselist={dEQP-VK{info{device}}}"]), ["dEQP-VK.info.device"]);
}

#[test]
fn bad_input_is_named() {
    let mistakes = [
        ("--deqp-case=nothing", "no case is selected"),
        ("--deqp-caselist-file=absent.txt", "absent.txt: No such file"),
        ("--deqp-caselist={a{b}", "lacks a `}`"),
        ("--deqp-fraction=3,3", "0 <= I < N"),
        ("--deqp-vk-device-id=9", "there is no device 9"),
        ("--deqp-log-filename=absent/log.qpa", "absent/log.qpa: No such file"),
    ];
    for (flag, cause) in mistakes {
        let run = cts(&[flag]);
        assert!(run.status == 2 && run.err.contains(cause), "{flag}: {} {}", run.status, run.err);
    }
}

#[test]
fn not_supported_names_what_the_device_lacks() {
    let lacks = |driver, flags: &[&str], variables: &[(&str, &str)], what: &str| {
        let run = cts_on(driver, &[flags, &["--deqp-log-filename=lacks.qpa"]].concat(), variables);
        assert!(run.out.contains(&format!("  NotSupported (the device lacks {what}")), "{}{}", run.out, run.err);
    };
    let (divergent, recursive) = ("-n@stage.compute.typed.divergent_call", "-n@stage.compute.typed.chain");
    lacks(Driver::Lavapipe, &[recursive, "--layer=disable"], &[], "VK_VKFP_function_pointers");
    lacks(Driver::Lavapipe, &[recursive], &[("VKFP_MAX_STACK_SIZE", "0")], "a maxStackSize of");
    lacks(Driver::Lavapipe, &[divergent], &[("VKFP_UNIFORM_CALLS_ONLY", "1")], "nonUniformFunctionPointerCalls");
    lacks(Driver::SwiftShader, &["-n@signature.value.u64.kept.recursive"], &[], "shaderInt64");
}

/// The model's results are those of a driver that runs the same programs with no pointers and no cycles.
#[test]
fn controls_pass_on_the_driver_alone() {
    let run = cts(&["--control", "--deqp-fraction=3,61", "--deqp-log-filename=control.qpa"]);
    assert!(run.status == 0 && run.out.matches("  Pass (").count() >= 20, "{}{}", run.out, run.err);
}
