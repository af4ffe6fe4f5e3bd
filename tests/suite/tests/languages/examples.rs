use vkfp_suite::host::{Gpu, Options, Raster, Resource, Stage, vk};
use vkfp_suite::{Driver, Source, on, open, workspace};

const SIDE: usize = 32;
const CELL: usize = SIDE / 4;
type Texel = [f32; 4];

/// Levels that binary floats hold exactly.
fn noise(seed: u64) -> Vec<Texel> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..SIDE * SIDE).map(|_| [(); 4].map(|()| f32::from(random.u8(..=8)) / 8.0)).collect()
}

/// What examples/materials/materials.frag draws, where one texel covers one pixel.
fn model(material: u32, under: u32, bricks: &[Texel], moss: &[Texel], at: usize) -> Texel {
    let opaque = |channel: &dyn Fn(usize) -> f32| [channel(0), channel(1), channel(2), 1.0];
    let slope = |step: usize| bricks[at | step][0] - bricks[at & !step][0];
    match material {
        2 => opaque(&|n| bricks[at][n] * (0.75 + 2.0 * (slope(1) + slope(SIDE)))),
        3 if moss[at][3] < 0.5 => [0.0; 4],
        4 => opaque(&|n| model(under, 0, bricks, moss, at)[n] * (1.0 - moss[at][3]) + moss[at][n] * moss[at][3]),
        _ => bricks[at],
    }
}

fn texture(gpu: &Gpu, texels: &[Texel]) -> Resource {
    let image = gpu.image([SIDE as u32; 2], vk::Format::R32G32B32A32_SFLOAT).unwrap();
    image.write(texels).unwrap();
    Resource::Texture(image, gpu.sampler(vk::Filter::NEAREST).unwrap())
}

#[test]
fn materials_sample_take_derivatives_and_discard() {
    let [vertex, fragment] = ["quad.vert", "materials.frag"]
        .map(|name| Source::file(workspace().join("examples/materials").join(name)).compile());
    let (bricks, moss) = (noise(1), noise(2));
    let cells: [[u32; 2]; 16] = std::array::from_fn(|n| [1 + (n + n / 4) as u32 % 4, 1 + n as u32 / 8]);
    on(&Driver::CPU, |_| {
        let gpu = open(Options::default());
        let resources = [texture(&gpu, &bricks), texture(&gpu, &moss), gpu.buffer(&cells).unwrap().storage()];
        let bindings = gpu.bind(&resources).unwrap();
        let target = gpu.image([SIDE as u32; 2], vk::Format::R32G32B32A32_SFLOAT).unwrap();
        target.write(&[[0f32; 4]; SIDE * SIDE]).unwrap();
        let stages = [Stage::vertex(&gpu.module(&vertex).unwrap()), Stage::fragment(&gpu.module(&fragment).unwrap())];
        let pipeline = gpu.graphics(&stages, &bindings, Raster::triangles(target.format())).unwrap();
        pipeline.draw(&bindings, &target, 3, &[]).unwrap();
        for (at, pixel) in target.read::<Texel>().unwrap().into_iter().enumerate() {
            let [material, under] = cells[at / SIDE / CELL * 4 + at % SIDE / CELL];
            assert_eq!(pixel, model(material, under, &bricks, &moss, at), "pixel {at}, material {material}");
        }
    });
}
