//! A small Vulkan client for the commands, tests and benchmarks. It knows the public API only, not the compiler.
//!
//! Every object keeps alive what it needs, and every submission waits for its work. Shaders are trusted to stay
//! within their buffers. Raw handles are there for what this crate leaves out.
//!
//! ```no_run
//! # fn main() -> vkfp_host::Result<()> { let words = [0];
//! use vkfp_host::{Gpu, Options, Stage};
//!
//! let gpu = Gpu::open(&Options::default())?;
//! let data = gpu.buffer(&[0u32; 64])?;
//! let bindings = gpu.bind(&[data.storage()])?;
//! let pipeline = gpu.compute(&Stage::compute(&gpu.module(&words)?).max_depth(8), &bindings)?;
//! pipeline.dispatch(&bindings, [1, 1, 1], &[])?;
//! let result: Vec<u32> = data.read();
//! # Ok(()) }
//! ```

mod bindings;
mod buffer;
mod device_info;
mod error;
mod gpu;
mod graphics;
mod image;
mod instance;
mod messages;
mod owned;
mod pipeline;
mod ray_tracing;
mod scene;
pub mod source;
mod stage;
mod submit;

pub use ash::{self, vk};
pub use bindings::{Binding, Bindings, Resource};
pub use buffer::Buffer;
pub use device_info::{DeviceInfo, Features, FunctionPointers};
pub use error::{Error, Result};
pub use gpu::{Extension, Gpu, Options};
pub use graphics::{GraphicsPipeline, Raster};
pub use image::{Image, Sampler};
pub use instance::{Instance, InstanceOptions, available_layers};
pub use messages::Message;
pub use pipeline::{ComputePipeline, Created, Pipeline};
pub use ray_tracing::{RAY_TRACING, RayTracingPipeline};
pub use scene::Scene;
pub use stage::{Module, Stage};
pub use submit::Timing;
pub use vkfp_api as api;
pub use {bytemuck, bytemuck::Pod};
