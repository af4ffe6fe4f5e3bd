//! Links a library with a shader that was compiled without it, and calls the library's functions by name.
//!
//! ```sh
//! glslangValidator -V -Iapi/include examples/rust-host/shaders/main.comp -o main.spv
//! glslangValidator -V -Iapi/include examples/rust-host/shaders/library.comp -o library.spv
//! cargo run -p vkfp-rust-host -- main.spv library.spv cube factorial
//! ```
//!
//! `vkfp_host` does the ordinary Vulkan. What belongs to the extension is written out, with `vkfp_api` and `ash`.

use std::ffi::CString;
use std::fs::File;

use anyhow::{Context, Result, bail, ensure};
use ash::vk;
use vkfp_api::{FunctionPointerInfo, PipelineShaderStageFunctionPointersCreateInfo};
use vkfp_host::{Gpu, Module, Options, Stage};

const VALUES: [u32; 8] = [0, 1, 2, 3, 4, 5, 6, 7];

fn load(gpu: &Gpu, path: &str) -> Result<Module> {
    let words = File::open(path).and_then(|mut file| ash::util::read_spv(&mut file));
    gpu.module(&words.with_context(|| format!("cannot read {path}"))?).with_context(|| format!("cannot load {path}"))
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [shader, library, names @ ..] = &arguments[..] else { bail!("usage: vkfp-rust-host MAIN LIBRARY FUNCTION…") };
    let gpu = Gpu::open(&Options::default())?;
    let extension = vkfp_api::Device::new(gpu.instance().raw(), gpu.raw()).context("the extension is not enabled")?;
    let (shader, library) = (load(&gpu, shader)?, load(&gpu, library)?);
    let libraries = [library.handle()];

    let data = gpu.buffer(&VALUES)?;
    let bindings = gpu.bind(&[data.storage()])?;
    let pipeline = gpu.compute_by(&Stage::compute(&shader), &bindings, |info| {
        let mut linking = PipelineShaderStageFunctionPointersCreateInfo::default().libraries(&libraries).max_depth(8);
        let info = info.stage(info.stage.push_next(&mut linking));
        // SAFETY: all that the structure points at outlives the call.
        unsafe { gpu.raw().create_compute_pipelines(vk::PipelineCache::null(), &[info], None) }
    })?;

    for name in names {
        let c_name = CString::new(name.as_str())?;
        let query = FunctionPointerInfo::default().module(shader.handle()).libraries(&libraries).name(&c_name);
        // SAFETY: the modules are alive.
        let pointer = unsafe { extension.get_function_pointer(&query)? };
        ensure!(pointer != 0, "the library exports no function called `{name}`");

        data.write(&VALUES);
        pipeline.dispatch(&bindings, [1, 1, 1], &pointer.to_ne_bytes())?;
        println!("{name}: {:?}", data.read::<u32>());
    }
    Ok(())
}
