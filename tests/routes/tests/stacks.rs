//! Stacks at their limits, and the pool that holds large ones.

use ash::vk;
use vkfp_api::ShaderFaultKind;
use vkfp_host::{Options, Raster, Stage};
use vkfp_suite::{Driver, on, open, run_words};

use crate::work::{FORMAT, TOO_DEEP, Work, shader, stage};

/// What `deep.comp` computes.
fn mix_down(depth: u32) -> u32 {
    (1..=depth).fold(1, |below: u32, n| below.wrapping_mul(31) ^ n)
}

#[test]
fn the_largest_stack() {
    on(&Driver::CPU, |_| {
        let gpu = open(Options::default());
        let most = gpu.info().function_pointers.unwrap().properties.max_stack_size;
        assert!(most >= 64 * 1024);
        let stage = Stage::compute(&gpu.module(&shader("deep.comp")).unwrap());
        let frames = gpu.compute(&stage.clone().stack_size(most), &Work::new(&gpu).bindings).unwrap().frames().unwrap();
        let deepest = most / frames.iter().map(|frame| frame.size).max().unwrap();

        let depths = [deepest, 0, 1, 2, 100, deepest / 2, 3, deepest];
        let expected = depths.map(mix_down);
        assert_eq!(run_words(&gpu, &stage.clone().stack_size(most), &depths).unwrap(), expected);
        let refusal = run_words(&gpu, &stage.stack_size(most + 4), &depths).unwrap_err();
        assert_eq!(refusal.result(), Some(vk::Result::ERROR_INVALID_SHADER_NV));
    });
}

#[test]
fn more_invocations_than_the_pool_has_stacks() {
    on(&Driver::CPU, |_| {
        let gpu = open(Options { fault_query: true, ..Options::default() });
        let depths = Vec::from_iter((0..40_000).map(|index| index % 23));
        let buffer = gpu.buffer(&depths).unwrap();
        let bindings = gpu.bind(&[buffer.storage()]).unwrap();
        let stage = Stage::compute(&gpu.module(&shader("deep.comp")).unwrap()).max_depth(4000);
        let pipeline = gpu.compute(&stage, &bindings).unwrap();

        // Invocations that fault must give their stacks back too.
        buffer.write(&[TOO_DEEP; 2400]);
        pipeline.dispatch(&bindings, [300, 1, 1], &[]).unwrap();
        assert!(gpu.take_fault().unwrap().is_some());
        buffer.write(&depths);
        pipeline.dispatch(&bindings, [5000, 1, 1], &[]).unwrap();
        assert_eq!(gpu.take_fault().unwrap(), None);
        assert!(buffer.read::<u32>().into_iter().eq(depths.into_iter().map(mix_down)));
    });
}

#[test]
fn large_stacks_in_vertex_and_fragment_stages() {
    on(&Driver::CPU, |_| {
        let work = Work::new(&open(Options::default()));
        let stages =
            [("vert", 64 << 10), ("frag", 8 << 10)].map(|(suffix, size)| stage(&work.gpu, suffix).stack_size(size));
        let pipeline = work.gpu.graphics(&stages, &work.bindings, Raster::triangles(FORMAT)).unwrap();
        pipeline.draw(&work.bindings, &work.target, 3, &[]).unwrap();
        work.check_pixels();
    });
}

#[test]
fn a_loop_that_the_driver_cuts_short_is_a_fault() {
    on(&[Driver::Lavapipe22], |_| {
        let work = Work::new(&open(Options { fault_query: true, ..Options::default() }));
        let pipeline = work.gpu.compute(&stage(&work.gpu, "comp").max_depth(40), &work.bindings).unwrap();
        // Millions of calls, and lavapipe 22 ends every loop after 65,535 iterations in all.
        work.set_input(0, 35);
        work.dispatch(&pipeline).unwrap();
        assert_eq!(work.gpu.take_fault().unwrap().unwrap().0, ShaderFaultKind::LOOP_CUT_SHORT);
    });
}
