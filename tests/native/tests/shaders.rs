//! Shaders that cover the instruction set, compiled by ACO and by vkfp, against lavapipe.

use std::fs;

use vkfp_suite::host::{Gpu, Options, Stage, bytemuck};
use vkfp_suite::{Driver, Source, on, open, run_words, scratch};

const SHADERS: [&str; 5] = ["integers", "floats", "control", "memory", "subgroups"];
const INPUTS: usize = 1024;
const INVOCATIONS: usize = 128;

fn input() -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(3);
    let mut word = |index| match index % 16 {
        0 => [0, 1, u32::MAX, 1 << 31, u32::MAX >> 1, 0xffff][random.usize(..6)],
        1 => random.u32(..100),
        _ => random.u32(..),
    };
    (0..INPUTS + 256 * INVOCATIONS).map(|index| if index < INPUTS { word(index) } else { 0 }).collect()
}

fn run(gpu: &Gpu, name: &str, wave_size: Option<u32>) -> Result<Vec<u32>, String> {
    let words = Source::file(format!("shaders/{name}.comp")).compile();
    let stage = Stage::compute(&gpu.module(&words).map_err(|error| error.to_string())?);
    let stage = wave_size.into_iter().fold(stage, Stage::subgroup_size);
    run_words(gpu, &stage, &input()).map_err(|error| error.to_string())
}

/// Vulkan asks for about three digits of the inverse trigonometric functions.
fn close(a: u32, b: u32) -> bool {
    let (a, b) = (f32::from_bits(a), f32::from_bits(b));
    (a - b).abs() <= 1e-3 * a.abs().max(1.0)
}

fn compare_with_lavapipe(options: &Options) {
    on(&[Driver::Lavapipe], |_| {
        let gpu = open(Options::bare());
        for name in SHADERS {
            fs::write(scratch().join(name), bytemuck::cast_slice(&run(&gpu, name, None).unwrap())).unwrap();
        }
    });
    on(&Driver::RADV, |_| {
        let gpu = open(options.clone());
        let mut problems = Vec::new();
        for (name, wave_size) in SHADERS.into_iter().flat_map(|name| [(name, 32), (name, 64)]) {
            let expected: Vec<u32> = bytemuck::pod_collect_to_vec(&fs::read(scratch().join(name)).unwrap());
            println!("{name}, wave{wave_size}");
            let got = run(&gpu, name, Some(wave_size)).inspect_err(|error| problems.push(format!("{name}: {error}")));
            let pairs = got.into_iter().flatten().zip(expected).enumerate();
            let mut wrong: Vec<_> = pairs.filter(|&(_, (a, b))| a != b && !(name == "floats" && close(a, b))).collect();
            wrong.dedup_by_key(|(index, _)| *index / INVOCATIONS);
            problems.extend(wrong.into_iter().map(|(index, (a, b))| {
                let (result, lane) = ((index as i64 - INPUTS as i64).div_euclid(128), index % INVOCATIONS);
                format!("{name}, wave{wave_size}: result {result} of invocation {lane} is {a:#x}, not {b:#x}")
            }));
        }
        assert!(problems.is_empty(), "{}", problems.join("\n"));
    });
}

#[test]
fn acos_code_matches_lavapipe() {
    compare_with_lavapipe(&Options::bare());
}

#[test]
fn native_code_matches_lavapipe() {
    compare_with_lavapipe(&Options::default().setting("backend", "native").setting("force", 1));
}
