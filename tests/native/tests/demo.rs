//! The demo, rendered by native code.

use std::fs;

use vkfp_suite::host::{Options, Stage, bytemuck};
use vkfp_suite::{Driver, Source, on, open, scratch, workspace};

#[test]
fn the_demo_renders_as_on_lavapipe() {
    const SIZE: [u32; 2] = [48, 32];
    let render = |backend| {
        let gpu = open(Options::default().setting("backend", backend));
        let picture = gpu.buffer(&[0u32; (SIZE[0] * SIZE[1]) as usize]).unwrap();
        let bindings = gpu.bind(&[picture.storage()]).unwrap();
        let words = Source::file(workspace().join("examples/demo/scene.comp")).compile();
        let two_samples = Stage::compute(&gpu.module(&words).unwrap()).constant(0, 2u32);
        let groups = [SIZE[0] / 8, SIZE[1] / 8, 1];
        gpu.compute(&two_samples, &bindings).unwrap().dispatch(&bindings, groups, bytemuck::bytes_of(&SIZE)).unwrap();
        picture.read::<[u8; 4]>()
    };
    on(&[Driver::Lavapipe], |_| fs::write(scratch().join("picture"), render("spirv").as_flattened()).unwrap());
    on(&Driver::RADV, |_| {
        let expected = fs::read(scratch().join("picture")).unwrap();
        let colours: std::collections::HashSet<_> = expected.chunks(4).collect();
        assert!(colours.len() > 500, "the picture has {} colours", colours.len());
        // Rounding sends a few rays to the other side of an edge.
        let differs = |(a, b): &([u8; 4], &[u8])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 2);
        let different = render("native").into_iter().zip(expected.chunks(4)).filter(differs).count();
        println!("{different} pixels differ");
        assert!(different * 100 <= expected.len() / 4, "{different} pixels differ");
    });
}
