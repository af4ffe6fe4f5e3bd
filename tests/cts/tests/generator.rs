//! The model and the SPIR-V writer, held to things that share no code with them.

use vkfp_cts::cases::{self, Body};
use vkfp_cts::device::{Choices, Context};
use vkfp_cts::language::Constant;
use vkfp_cts::test::Test;
use vkfp_cts::verdict::Stop;
use vkfp_suite::xtask::process;
use vkfp_suite::{Driver, Toolset, host, on, scratch};

const ACKERMANN: &str = "
fn a(m: u32, n: u32) -> u32 { if m == 0 { return n + 1; } if n == 0 { return a(m - 1, 1); }
return a(m - 1, a(m, n - 1)); }
fn test(i: u32) -> u32 { return a(i % 3, i / 3); }";

fn results(test: &Test) -> Vec<Constant> {
    let (_, Constant::Parts(results)) = test.plan().outcome.buffers.remove(0) else { panic!("no results") };
    results
}

#[test]
fn the_model_agrees_with_closed_forms() {
    let closed = |i: u64| [i / 3 + 1, i / 3 + 2, i / 3 * 2 + 3][i as usize % 3];
    assert_eq!(results(&Test::new(ACKERMANN)), Vec::from_iter((0..64).map(closed).map(Constant::Bits)));

    // Even and odd lanes reach the same function by different calls, and so count 32 lanes each.
    let apart = "fn count() -> u32 { return sum(1); }
        fn test(i: u32) -> u32 { return choose(i & 1 == 0, count(), count()) * 100 + count(); }";
    assert_eq!(results(&Test::new(apart)), vec![Constant::Bits(3264); 64]);
}

#[test]
fn depth_counts_indirect_calls_and_calls_on_cycles() {
    let source = "fn leaf() -> u32 { return 1; }
        fn down(n: u32) -> u32 { if n == 0 { return leaf(); } return down(n - 1); }
        fn test(i: u32) -> u32 { return CALLEE(i % 8); }";
    for (callee, depth) in [("down", 7), ("(down)", 8)] {
        assert_eq!(Test::new(source.replace("CALLEE", callee)).plan().outcome.depth, depth, "{callee}");
    }
}

#[test]
fn a_wrong_word_fails_a_case() {
    on(&[Driver::Lavapipe], |_| {
        let context = Context::new(Choices { device: 0, layer: true, validation: true, control: false }).unwrap();
        let verdict = context.load(&Test::new(ACKERMANN), |loaded| {
            loaded.check(&loaded.pipeline().unwrap()).unwrap();
            loaded.buffer("results").unwrap().write(&[2u32]);
            loaded.judge(Ok(()))
        });
        assert_eq!(verdict, Err(Stop::Fail("1 of 64 are wrong: results[0] is 0x2, not 0x1".into())));
    });
}

/// `VKFP_CTS_STRIDE=1` checks every case.
#[test]
fn controls_are_valid_spirv() {
    let stride = std::env::var("VKFP_CTS_STRIDE").map_or(11, |text| text.parse().unwrap());
    let check = move || {
        let (file, mut problems, mut count) = (scratch().join("control.spv"), String::new(), 0);
        for case in cases::all().into_iter().step_by(stride) {
            let Body::Program(test) = &case.body else { continue };
            let Ok(plan) = std::panic::catch_unwind(|| test.plan()) else {
                problems += &format!("{}: the model panics\n", case.name);
                continue;
            };
            let Ok(control) = plan.control() else { continue };
            let companions = test.stage.companions().iter().map(|&stage| plan.companion(stage));
            for words in control.words.into_iter().chain(companions) {
                std::fs::write(&file, host::bytemuck::cast_slice(&words)).unwrap();
                // Core SPIR-V allows fewer pointer arguments than the extension does.
                let flags =
                    ["--target-env", "vulkan1.3", "--relax-logical-pointer", "--uniform-buffer-standard-layout"];
                let checked = process::output(Toolset::Glslang16.command("spirv-val").unwrap().args(flags).arg(&file));
                problems.extend(checked.err().map(|error| format!("{}: {error:#}\n", case.name)));
                count += 1;
            }
        }
        assert!(problems.is_empty() && count > 0, "{problems}");
    };
    std::thread::Builder::new().stack_size(vkfp_cts::model::STACK_SIZE).spawn(check).unwrap().join().unwrap();
}
