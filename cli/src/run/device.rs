//! Runs a launch on a Vulkan device, through the layer.

use anyhow::{Context, Result};
use vkfp_compiler::Stack;
use vkfp_frontend::kernel::Layout;
use vkfp_host::{Buffer, Gpu, Image, Instance, Options, Resource, Stage, Timing, vk};

use super::Launch;
use super::interface::Descriptor;
use super::picture::Picture;
use crate::{install, numbers};

#[derive(clap::Args)]
#[group(id = "on_device")]
pub struct Arguments {
    /// The device, as `vkfp info` numbers them [default: a GPU, if there is one]
    #[arg(short, long, value_name = "N", value_parser = numbers::count)]
    device: Option<u32>,
    /// Put the validation layer below vkfp
    #[arg(long)]
    validate: bool,
    /// Print the device and the time taken
    #[arg(long)]
    time: bool,
}

enum Memory {
    Buffer(Buffer),
    Image(Image, Picture),
}

/// Gives each buffer's contents after the run.
pub fn run(launch: &Launch, arguments: &Arguments) -> Result<Vec<Vec<u8>>> {
    let _lent = if install::loader_finds_layer()? { None } else { Some(install::lend_layer()?) };
    let gpu = open(arguments)?;
    let results = dispatch(&gpu, launch, arguments.time);
    // A failure carries the errors itself.
    for message in gpu.take_messages().iter().filter(|message| !message.is_error || results.is_ok()) {
        eprintln!("vkfp: {}: warning: {}", launch.program.path.display(), message.text);
    }
    results
}

fn open(arguments: &Arguments) -> Result<Gpu> {
    let mut options =
        Options { device: arguments.device.map(|index| index as usize), robust: true, ..Options::default() };
    options.instance.validation = arguments.validate;
    let instance = Instance::new(&options.instance).context("cannot start Vulkan (`vkfp info` may say why)")?;
    Ok(Gpu::open_on(&instance, &options)?)
}

fn dispatch(gpu: &Gpu, launch: &Launch, time: bool) -> Result<Vec<Vec<u8>>> {
    let (mut memories, mut bindings) = (Vec::new(), Vec::new());
    for (buffer, descriptor) in &launch.buffers {
        let (set, binding) = buffer.place;
        let (resource, memory) = if *descriptor == Some(Descriptor::Image) {
            let needed =
                || format!("set {set}, binding {binding} is an image: give it a picture, such as 640x480:AB24");
            let picture = buffer.picture.with_context(needed)?;
            let image = gpu.image([picture.width, picture.height], vk::Format::R8G8B8A8_UNORM)?;
            (Resource::StorageImage(image.clone()), Memory::Image(image, picture))
        } else {
            let memory = gpu.buffer(&buffer.bytes)?;
            (
                if *descriptor == Some(Descriptor::Uniform) { memory.uniform() } else { memory.storage() },
                Memory::Buffer(memory),
            )
        };
        bindings.extend(descriptor.map(|_| resource.at(set, binding)));
        memories.push(memory);
    }
    let address_of = |index: usize| match &memories[index] {
        Memory::Buffer(buffer) => Ok(buffer.address()?),
        Memory::Image(..) => anyhow::bail!("buffer {index} is an image, which has no address"),
    };
    let [push, uniform] = launch.blocks(gpu.limits().max_push_constants_size)?;
    let (push, uniform) = (push.resolve(address_of)?, uniform.resolve(address_of)?);
    if !uniform.is_empty() {
        let (set, binding) = Layout::UNIFORM_BUFFER;
        bindings.push(gpu.buffer(&uniform)?.uniform().at(set, binding));
    }
    let bindings = gpu.bind_at(&bindings, gpu.limits().max_push_constants_size)?;

    let (pipeline, creation) = Timing::measure(|| anyhow::Ok(gpu.compute(&stage(gpu, launch)?, &bindings)?));
    let (done, running) = {
        let pipeline = pipeline?;
        Timing::measure(|| pipeline.dispatch(&bindings, launch.groups, &push))
    };
    done?;
    if time {
        eprintln!("{}: pipeline {:.1?}, dispatch {:.1?}", gpu.info().name, creation.wall, running.wall);
    }
    memories.iter().map(Memory::read).collect()
}

fn stage(gpu: &Gpu, launch: &Launch) -> Result<Stage> {
    let libraries = launch.libraries.iter().map(|library| library.named(gpu.module(library.words()?)));
    let libraries = libraries.collect::<Result<Vec<_>>>()?;
    let vkfp_compiler::Input::Spirv(words) = launch.program.input() else {
        anyhow::bail!("IR text runs only with --interpret, or after `vkfp compile`");
    };
    let mut stage = Stage::compute(&gpu.module(words)?).entry(&launch.entry).libraries(&libraries);
    for constant in &launch.constants {
        stage = stage.constant_bytes(constant.id, &constant.bits.to_le_bytes()[..constant.size]);
    }
    Ok(match launch.stack {
        Some(Stack::Depth(depth)) => stage.max_depth(depth),
        Some(Stack::Bytes(bytes)) => stage.stack_size(bytes),
        None => stage,
    })
}

impl Memory {
    fn read(&self) -> Result<Vec<u8>> {
        match self {
            Self::Buffer(buffer) => Ok(buffer.read()),
            Self::Image(image, picture) => {
                let mut texels = image.read()?;
                picture.arrange(&mut texels);
                Ok(texels.into_flattened())
            }
        }
    }
}
