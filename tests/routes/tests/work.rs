//! The host's side of `shaders/work.glsl`.

use ash::vk::{self, ShaderStageFlags as Kind};
use vkfp_host::{Bindings, Buffer, ComputePipeline, Extension, Gpu, Image, Options, Result, Stage};
use vkfp_suite::Source;

pub const INPUTS: [u32; 8] = [9, 11, 6, 13, 7, 5, 8, 15];
pub const RESULTS: [u32; 8] = [34, 89, 12, 233, 13, 5, 16, 610];
pub const NULL: u32 = 0;
pub const NO_FUNCTION: u32 = 2;
pub const TOO_DEEP: u32 = 1_000_001;
pub const FORMAT: vk::Format = vk::Format::R32_UINT;
/// What the fragment stage makes of a target of two pixels.
pub const PIXELS: [u32; 2] = [RESULTS[4], RESULTS[4] + 1];

pub fn shader(name: &str) -> Vec<u32> {
    Source::file(format!("shaders/{name}")).flags(&["-g"]).compile()
}

/// The stage of `work.SUFFIX`.
pub fn stage(gpu: &Gpu, suffix: &str) -> Stage {
    let kind = match suffix {
        "vert" => Kind::VERTEX,
        "tesc" => Kind::TESSELLATION_CONTROL,
        "tese" => Kind::TESSELLATION_EVALUATION,
        "geom" => Kind::GEOMETRY,
        "frag" => Kind::FRAGMENT,
        "task" => Kind::TASK_EXT,
        "mesh" => Kind::MESH_EXT,
        "rgen" => Kind::RAYGEN_KHR,
        "rmiss" => Kind::MISS_KHR,
        "rchit" => Kind::CLOSEST_HIT_KHR,
        "rahit" => Kind::ANY_HIT_KHR,
        "rint" => Kind::INTERSECTION_KHR,
        "rcall" => Kind::CALLABLE_KHR,
        _ => Kind::COMPUTE,
    };
    Stage::new(kind, &gpu.module(&shader(&format!("work.{suffix}"))).unwrap())
}

pub fn with_extension(name: &'static std::ffi::CStr, features: vk::StructureType) -> Options {
    Options { extensions: vec![Extension { name, features: Some(features) }], ..Options::default() }
}

pub struct Work {
    pub gpu: Gpu,
    pub bindings: Bindings,
    pub target: Image,
    buffer: Buffer,
}

impl Work {
    pub fn new(gpu: &Gpu) -> Self {
        let buffer = gpu.buffer(&[INPUTS, [0; 8]]).unwrap();
        let bindings = gpu.bind(&[buffer.storage()]).unwrap();
        Self { gpu: gpu.clone(), bindings, target: gpu.image([2, 1], FORMAT).unwrap(), buffer }
    }

    /// Clears the results, and changes one input.
    pub fn set_input(&self, slot: usize, value: u32) {
        let mut inputs = INPUTS;
        inputs[slot] = value;
        self.buffer.write(&[inputs, [0; 8]]);
    }

    pub fn results(&self) -> Vec<u32> {
        self.buffer.read::<u32>().split_off(8)
    }

    pub fn compute(&self) -> ComputePipeline {
        self.gpu.compute(&stage(&self.gpu, "comp"), &self.bindings).unwrap()
    }

    pub fn dispatch(&self, pipeline: &ComputePipeline) -> Result<Vec<u32>> {
        pipeline.dispatch(&self.bindings, [1, 1, 1], &[]).map(|()| self.results())
    }

    /// Checks the pixels, and clears them.
    #[track_caller]
    pub fn check_pixels(&self) {
        assert_eq!(self.target.read::<u32>().unwrap(), PIXELS);
        self.target.write(&[0u32; 2]).unwrap();
    }
}
