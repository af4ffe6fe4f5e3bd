//! Makes the buffers, images and push constants that a program's globals name.

use vkfp_host::{Binding, Bindings, Buffer, Gpu, Resource, Result, Scene, vk};

use crate::language::{Constant, Handle, Layout, Program, Scalar, Space, Type};
use crate::spirv::SCENE_BINDING;
use crate::stage::Stage;

pub struct Resources {
    pub bindings: Bindings,
    pub push: Vec<u8>,
    /// By global.
    pub buffers: Vec<Option<Buffer>>,
    _scene: Option<Scene>,
}

/// Turns the model's values into the device's bytes.
pub struct Encoder<'a> {
    pub layout: Layout,
    /// From the model's bits of a function pointer to the device's.
    pub pointer: &'a dyn Fn(u64) -> Result<u64>,
}

impl Encoder<'_> {
    pub fn scalar(&self, scalar: Scalar<'_>) -> Result<Vec<u8>> {
        let bits = if let Type::Function(_) = scalar.ty { (self.pointer)(scalar.bits)? } else { scalar.bits };
        Ok(bits.to_le_bytes()[..self.layout.size(scalar.ty) as usize].to_vec())
    }

    fn bytes(&self, ty: &Type, value: &Constant) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.layout.size(ty) as usize];
        for scalar in self.layout.scalars(ty, value) {
            let encoded = self.scalar(scalar)?;
            bytes[scalar.offset..][..encoded.len()].copy_from_slice(&encoded);
        }
        Ok(bytes)
    }
}

/// A kernel's arguments, or a shader's push constants.
#[derive(Default)]
struct Arguments {
    push: Vec<u8>,
    /// From the first that does not fit.
    spilled: Vec<u8>,
}

impl Arguments {
    fn add(&mut self, bytes: &[u8], alignment: u32, room: u32) {
        let start = |block: &[u8]| block.len().next_multiple_of(alignment as usize);
        let fits = self.spilled.is_empty() && start(&self.push) + bytes.len() <= room as usize;
        let block = if fits { &mut self.push } else { &mut self.spilled };
        block.resize(start(block), 0);
        block.extend_from_slice(bytes);
    }
}

impl Resources {
    pub fn new(gpu: &Gpu, program: &Program, stage: Stage, encoder: &Encoder<'_>) -> Result<Self> {
        let (mut bindings, mut buffers) = (Vec::new(), vec![None; program.globals.len()]);
        let (mut arguments, room) = (Arguments::default(), gpu.limits().max_push_constants_size);
        for (index, global) in program.globals.iter().enumerate() {
            let (Some(initial), binding) = (&global.initial, index as u32) else { continue };
            if let Type::Handle(handle) = *global.ty.element() {
                let numbers = if let Constant::Parts(parts) = initial { parts } else { std::slice::from_ref(initial) };
                let resources = numbers.iter().map(|number| opaque(gpu, handle, number)).collect::<Result<_>>()?;
                bindings.push(Binding { set: 0, binding, resources });
            } else if global.space == Space::Push {
                arguments.add(&encoder.bytes(&global.ty, initial)?, encoder.layout.alignment(&global.ty), room);
            } else if global.space.is_filled_by_host() {
                let buffer = buffers[index].insert(gpu.buffer(&encoder.bytes(&global.ty, initial)?)?);
                match global.space {
                    _ if stage == Stage::Kernel => arguments.add(&buffer.address()?.to_le_bytes(), 8, room),
                    Space::Device => bindings.push(gpu.buffer(&[buffer.address()?])?.storage().at(0, binding)),
                    Space::Uniform => bindings.push(buffer.uniform().at(0, binding)),
                    _ => bindings.push(buffer.storage().at(0, binding)),
                }
            }
        }
        let Arguments { push, mut spilled } = arguments;
        if !spilled.is_empty() {
            spilled.resize(spilled.len().next_multiple_of(16), 0);
            bindings.push(gpu.buffer(&spilled)?.uniform().at(0, 0));
        }
        let scene = stage.traces_rays().then(|| gpu.scene()).transpose()?;
        if let Some(scene) = &scene {
            bindings.push(gpu.buffer(&[scene.address()])?.storage().at(0, SCENE_BINDING));
        }
        Ok(Self { bindings: gpu.bind_at(&bindings, room)?, push, buffers, _scene: scene })
    }
}

fn opaque(gpu: &Gpu, handle: Handle, number: &Constant) -> Result<Resource> {
    let (&Constant::Bits(number), side) = (number, Handle::IMAGE_SIDE) else { panic!("a handle is a number") };
    let image = || {
        let image = gpu.image([side, side], vk::Format::R32_UINT)?;
        let texels: Vec<u32> = (0..side * side).map(|at| Handle::texel(number as u32, at % side, at / side)).collect();
        image.write(&texels).map(|()| image)
    };
    let edges = if number == 0 { vk::SamplerAddressMode::REPEAT } else { vk::SamplerAddressMode::CLAMP_TO_EDGE };
    Ok(match handle {
        Handle::Texture => Resource::SampledImage(image()?),
        Handle::Image => Resource::StorageImage(image()?),
        Handle::Sampled => Resource::Texture(image()?, gpu.sampler(vk::Filter::NEAREST)?),
        Handle::Sampler => Resource::Sampler(gpu.sampler_with(vk::Filter::NEAREST, edges)?),
        Handle::Scene => unreachable!("a scene is reached by its address"),
    })
}
