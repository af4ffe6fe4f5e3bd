//! The shaders of `cases/`, against models in Rust: on the interpreter, under `spirv-val`, on three drivers, and natively.
//!
//! One workgroup of 64 invocations works on 256 words that start as `v[i] = i`.

use std::time::{Duration, Instant};

use vkfp_compiler::{Input, Stack};
use vkfp_ir::interp;
use vkfp_suite::host::{Gpu, Stage, bytemuck, vk};
use vkfp_suite::{Source, on_both_back_ends, open, run_words, validate};

use crate::{models, stubs};

enum Expect {
    /// The word of each invocation.
    Words(fn(u32) -> u32),
    /// The same, given the subgroup size too.
    BySubgroup(fn(u32, u32) -> u32),
    Fault(&'static str),
}

struct Case {
    file: &'static str,
    stack: Option<Stack>,
    expect: Expect,
}

fn case(file: &'static str, stack: Option<Stack>, model: fn(u32) -> u32) -> Case {
    Case { file, stack, expect: Expect::Words(model) }
}

fn depth(depth: u32) -> Option<Stack> {
    Some(Stack::Depth(depth))
}

#[test]
fn pointers() {
    check(&[
        case("break_value.comp", None, |i| 65 + i),
        case("early_exits.comp", depth(2), models::early_exits),
        case("higher_order.comp", None, models::higher_order),
        case("no_targets.comp", None, |i| i + 1),
        case("stored_pointer.comp", None, models::stored_pointer),
        case("table.comp", None, |i| [2 * i, i * i, !i][i as usize % 3]),
        case("typed.spvasm", None, |i| 100 + if i & 1 == 1 { 2 * i } else { i * i }),
    ]);
}

#[test]
fn recursion() {
    check(&[
        case("buffer_type.comp", depth(4), models::buffer_type),
        case("fib.comp", depth(12), |i| models::fib(i % 13)),
        case("fib.comp", depth(500), |i| models::fib(i % 13)),
        case("deep_fork.comp", depth(40), models::deep_fork),
        case("many_words.comp", depth(3), models::many_words),
        case("search.comp", depth(9), models::search),
        case("inout.comp", depth(7), models::inout),
        case("mutual.comp", depth(10), |i| models::mutual(i % 6)),
        case("spec_sized.comp", depth(4), |i| models::spec_sized(i % 5, i)),
        case("tail_calls.comp", Some(Stack::Bytes(0)), |i| 150 * i),
        case("wide_values.comp", depth(5), models::wide_values),
    ]);
}

#[test]
fn convergence() {
    check(&[
        Case { file: "ballot.comp", stack: depth(3), expect: Expect::BySubgroup(models::ballot) },
        case("barrier.comp", depth(6), models::barrier),
    ]);
}

#[test]
fn faults() {
    check(&[
        Case { file: "null_call.comp", stack: None, expect: Expect::Fault("null") },
        Case { file: "overflow.comp", stack: depth(4), expect: Expect::Fault("stack overflow") },
    ]);
}

#[test]
fn an_overflow_in_one_lane_does_not_hold_the_others_at_a_barrier() {
    let [words, _] = stubs::rewrite(Source::file("cases/overflow_at_barrier.comp"));
    on_both_back_ends(|options| {
        let gpu = open(options);
        let buffer = gpu.buffer(&start()).unwrap();
        let bindings = gpu.bind(&[buffer.storage()]).unwrap();
        let pipeline = gpu.compute(&Stage::compute(&gpu.module(&words).unwrap()).max_depth(8), &bindings).unwrap();
        // Lavapipe compiles during the first dispatch, so that one stays within the stack.
        pipeline.dispatch(&bindings, [1; 3], &2u32.to_le_bytes()).unwrap();
        let started = Instant::now();
        let error = pipeline.dispatch(&bindings, [1; 3], &1_000_000u32.to_le_bytes()).unwrap_err();
        assert!(started.elapsed() < Duration::from_secs(1), "{:?}", started.elapsed());
        let text = error.to_string();
        assert!(error.is_device_lost() && text.contains("stack overflow") && text.contains("chain"), "{text}");
    });
}

fn start() -> Vec<u32> {
    (0..256).collect()
}

fn check(cases: &[Case]) {
    let built = vkfp_suite::once(|| {
        let built: Vec<_> = cases.iter().map(Case::build).collect();
        for (case, modules) in cases.iter().zip(&built) {
            modules.iter().for_each(|words| case.check_offline(words));
        }
        built
    });
    on_both_back_ends(|options| {
        let mut gpu = open(options.clone());
        for (case, modules) in cases.iter().zip(&built) {
            for words in modules {
                case.check_on(&gpu, words);
                if matches!(case.expect, Expect::Fault(_)) {
                    gpu = open(options.clone());
                }
            }
        }
    });
}

impl Case {
    fn build(&self) -> Vec<Vec<u32>> {
        let source = Source::file(format!("cases/{}", self.file));
        if self.file.ends_with(".comp") { stubs::rewrite(source).into() } else { vec![source.compile()] }
    }

    fn check_offline(&self, words: &[u32]) {
        let options = vkfp_compiler::Options { stack: self.stack, ..Default::default() };
        let lowered = vkfp_compiler::compile(Input::Spirv(words), &options);
        validate(&lowered.unwrap_or_else(|error| panic!("{}: {error}", self.file)).words);

        let dispatch = interp::Dispatch { stack: self.stack, ..Default::default() };
        let mut buffers = [interp::Buffer { binding: Some((0, 0)), bytes: bytemuck::pod_collect_to_vec(&start()) }];
        let outcome = vkfp_frontend::read(words).and_then(|module| interp::run(&module, &dispatch, &mut buffers));
        let outcome = match outcome.unwrap_or_else(|error| panic!("{}: {error}", self.file)).fault {
            Some(fault) => Err(fault.message()),
            None => Ok(bytemuck::pod_collect_to_vec(&buffers[0].bytes)),
        };
        self.compare(outcome, dispatch.subgroup_size);
    }

    fn check_on(&self, gpu: &Gpu, words: &[u32]) {
        // SwiftShader has no 64-bit integers.
        if self.file == "wide_values.comp" && gpu.features().v1_0.shader_int64 == vk::FALSE {
            return;
        }
        let stage = Stage::compute(&gpu.module(words).unwrap_or_else(|error| panic!("{}: {error}", self.file)));
        let stage = match self.stack {
            Some(Stack::Depth(depth)) => stage.max_depth(depth),
            Some(Stack::Bytes(bytes)) => stage.stack_size(bytes),
            None => stage,
        };
        let outcome = run_words(gpu, &stage, &start()).map_err(|error| {
            assert!(error.is_device_lost(), "{}: {error}", self.file);
            error.to_string()
        });
        self.compare(outcome, gpu.info().subgroup.subgroup_size);
    }

    fn compare(&self, outcome: Result<Vec<u32>, String>, subgroup_size: u32) {
        let mut wanted = start();
        match self.expect {
            Expect::Words(model) => wanted[..64].iter_mut().for_each(|word| *word = model(*word)),
            Expect::BySubgroup(model) => wanted[..64].iter_mut().for_each(|word| *word = model(*word, subgroup_size)),
            Expect::Fault(text) => {
                return assert!(
                    outcome.as_ref().is_err_and(|fault| fault.contains(text)),
                    "{}: {outcome:?}",
                    self.file
                );
            }
        }
        // It wipes the pointers that it stored, whose values are opaque.
        if self.file == "stored_pointer.comp" {
            wanted[64..128].fill(0);
        }
        assert_eq!(outcome, Ok(wanted), "{}", self.file);
    }
}
