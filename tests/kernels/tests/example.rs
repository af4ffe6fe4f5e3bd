//! The C++ example's picture, against the same source on the CPU.

use std::process::Command;

use vkfp_suite::host::{Options, bytemuck};
use vkfp_suite::xtask::process;
use vkfp_suite::{Driver, Source, on, once, open, scratch, workspace};

use crate::harness::{builds, drivers, is_exhaustive, stage};

const WIDTH: u32 = 160;
const HEIGHT: u32 = 90;

fn cpu_picture() -> Vec<u8> {
    let program = scratch().join("scene");
    process::output(Command::new("c++").arg(workspace().join("examples/cpp-scene/cpu.cpp")).arg("-o").arg(&program))
        .unwrap();
    let picture = Command::new(program).args([WIDTH, HEIGHT].map(|side| side.to_string())).output().unwrap().stdout;
    picture.strip_prefix(format!("P6 {WIDTH} {HEIGHT} 255\n").as_bytes()).unwrap().to_vec()
}

/// A ray that grazes an edge may go either way, so a few pixels may differ by any amount.
#[test]
fn all_but_one_pixel_in_a_thousand_are_within_one_level() {
    let expected = once(cpu_picture);
    on(if is_exhaustive() { drivers() } else { &[Driver::Lavapipe] }, |driver| {
        let gpu = open(Options::default());
        for build in builds(2) {
            let words = build.compile(Source::file(workspace().join("examples/cpp-scene/scene.clcpp")));
            let (image, bindings) = (gpu.zeroed_buffer((4 * WIDTH * HEIGHT) as usize).unwrap(), gpu.bind(&[]).unwrap());
            let push = [&image.address().unwrap().to_le_bytes(), bytemuck::cast_slice(&[WIDTH, HEIGHT])].concat();
            let pipeline = gpu.compute(&stage(&gpu, &words, "render").unwrap(), &bindings).unwrap();
            pipeline.dispatch(&bindings, [WIDTH.div_ceil(8), HEIGHT.div_ceil(8), 1], &push).unwrap();
            let pixels = image.read::<[u8; 4]>();
            let is_off = |(got, wanted): &(&[u8; 4], &[u8])| (0..3).any(|n| got[2 - n].abs_diff(wanted[n]) > 1);
            let off = pixels.iter().zip(expected.chunks(3)).filter(is_off).count();
            println!("{build}, {driver}: {off} of {} pixels are off", pixels.len());
            assert!(1000 * off <= pixels.len(), "{build}: {off} pixels are off");
        }
    });
}
