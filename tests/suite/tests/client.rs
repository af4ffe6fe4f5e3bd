//! The client that every other test stands on, on bare drivers.

use vkfp_suite::host::{Options, Raster, Resource, Stage, bytemuck, vk};
use vkfp_suite::{Driver, Source, on, open};

const ADD: &str = "#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 4) in;
layout(constant_id = 3) const uint SCALE = 1u;
layout(buffer_reference) buffer Words { uint w[]; };
layout(push_constant) uniform Push { Words more; };
layout(binding = 0) buffer Data { uint v[]; };
void main() { uint i = gl_LocalInvocationIndex; v[i] = v[i] * SCALE + more.w[i]; }";

const FULL_SCREEN: &str = "#version 460
void main() { gl_Position = vec4(ivec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1); }";

const MIRROR: &str = "#version 460
layout(binding = 0) uniform usampler2D source;
layout(location = 0) out uint color;
void main() { color = texelFetch(source, ivec2(gl_FragCoord.yx), 0).x; }";

#[test]
fn dispatches_and_draws() {
    let [add, vertex, fragment] = [("add.comp", ADD), ("full.vert", FULL_SCREEN), ("mirror.frag", MIRROR)]
        .map(|(name, text)| Source::text(name, text).compile());
    on(&Driver::CPU, |_| {
        let gpu = open(Options::bare());
        let [data, more] = [[1u32, 2, 3, 4], [100, 200, 300, 400]].map(|words| gpu.buffer(&words).unwrap());
        let bindings = gpu.bind(&[data.storage()]).unwrap();
        let pipeline = gpu.compute(&Stage::compute(&gpu.module(&add).unwrap()).constant(3, 2u32), &bindings).unwrap();
        let timing =
            pipeline.dispatch_timed(&bindings, [1, 1, 1], bytemuck::bytes_of(&more.address().unwrap())).unwrap();
        assert_eq!(data.read::<u32>(), [102, 204, 306, 408]);
        assert!(timing.device.is_some_and(|device| device <= timing.wall), "{timing:?}");

        let [source, target] = [(); 2].map(|()| gpu.image([2, 2], vk::Format::R32_UINT).unwrap());
        source.write(&[1u32, 2, 3, 4]).unwrap();
        let bindings = gpu.bind(&[Resource::Texture(source, gpu.sampler(vk::Filter::NEAREST).unwrap())]).unwrap();
        let stages = [Stage::vertex(&gpu.module(&vertex).unwrap()), Stage::fragment(&gpu.module(&fragment).unwrap())];
        let pipeline = gpu.graphics(&stages, &bindings, Raster::triangles(target.format())).unwrap();
        pipeline.draw(&bindings, &target, 3, &[]).unwrap();
        assert_eq!(target.read::<u32>().unwrap(), [1, 3, 2, 4]);
    });
}

#[test]
#[should_panic(expected = "VUID-VkSamplerCreateInfo-magFilter")]
fn a_validation_error_fails_the_test() {
    on(&[Driver::Lavapipe], |_| drop(open(Options::bare()).sampler(vk::Filter::from_raw(77))));
}
