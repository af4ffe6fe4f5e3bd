//! Descriptor sets, with the pipeline layout that fits them.

use std::collections::HashSet;
use std::sync::Arc;

use ash::vk::{self, DescriptorType as Type};

use crate::error::require;
use crate::owned::Owned;
use crate::{Buffer, Gpu, Image, Result, Sampler};

/// What one descriptor names.
#[derive(Clone)]
pub enum Resource {
    Storage(Buffer),
    Uniform(Buffer),
    StorageImage(Image),
    SampledImage(Image),
    Sampler(Sampler),
    /// A combined image and sampler.
    Texture(Image, Sampler),
}

#[derive(Clone)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
    /// One resource, or an array of one kind.
    pub resources: Vec<Resource>,
}

/// Filled descriptor sets. A pipeline runs with any `Bindings` of the same shape as those it was made with.
#[derive(Clone)]
pub struct Bindings(Arc<Shared>);

struct Shared {
    layout: Owned<vk::PipelineLayout>,
    set_layouts: Vec<Owned<vk::DescriptorSetLayout>>,
    sets: Vec<vk::DescriptorSet>,
    push_constant_size: u32,
    _pool: Option<Owned<vk::DescriptorPool>>,
    _bindings: Vec<Binding>,
}

impl Buffer {
    pub fn storage(&self) -> Resource {
        Resource::Storage(self.clone())
    }

    pub fn uniform(&self) -> Resource {
        Resource::Uniform(self.clone())
    }
}

impl Resource {
    pub fn at(self, set: u32, binding: u32) -> Binding {
        Binding { set, binding, resources: vec![self] }
    }

    fn kind(&self) -> Type {
        match self {
            Self::Storage(_) => Type::STORAGE_BUFFER,
            Self::Uniform(_) => Type::UNIFORM_BUFFER,
            Self::StorageImage(_) => Type::STORAGE_IMAGE,
            Self::SampledImage(_) => Type::SAMPLED_IMAGE,
            Self::Sampler(_) => Type::SAMPLER,
            Self::Texture(..) => Type::COMBINED_IMAGE_SAMPLER,
        }
    }

    fn check_size(&self, limits: &vk::PhysicalDeviceLimits) -> Result<()> {
        let (size, largest) = match self {
            Self::Storage(buffer) => (buffer.size(), limits.max_storage_buffer_range),
            Self::Uniform(buffer) => (buffer.size(), limits.max_uniform_buffer_range),
            _ => return Ok(()),
        };
        require(size <= largest as usize, || {
            format!("a buffer has {size} bytes, and the device binds at most {largest}")
        })
    }

    fn write(&self, device: &ash::Device, place: vk::WriteDescriptorSet<'_>) {
        let mut buffers = [vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)];
        let mut images = [vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL)];
        match self {
            Self::Storage(buffer) | Self::Uniform(buffer) => buffers[0].buffer = buffer.handle(),
            Self::StorageImage(image) | Self::SampledImage(image) => images[0].image_view = image.view(),
            Self::Sampler(sampler) => images[0].sampler = sampler.handle(),
            Self::Texture(image, sampler) => images[0] = images[0].image_view(image.view()).sampler(sampler.handle()),
        }
        let write = place.descriptor_type(self.kind()).buffer_info(&buffers).image_info(&images);
        // SAFETY: the set is new, and its layout has this descriptor.
        unsafe { device.update_descriptor_sets(&[write], &[]) }
    }
}

impl Gpu {
    /// Binds the resources in set 0, from binding 0 on, with all the push constants that the device has.
    pub fn bind(&self, resources: &[Resource]) -> Result<Bindings> {
        let bindings: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| resource.clone().at(0, binding)).collect();
        self.bind_at(&bindings, self.limits().max_push_constants_size)
    }

    pub fn bind_at(&self, bindings: &[Binding], push_constant_size: u32) -> Result<Bindings> {
        self.check_bindings(bindings)?;
        let set_count = bindings.iter().map(|binding| binding.set + 1).max().unwrap_or(0);
        let set_layouts = (0..set_count).map(|set| self.set_layout(bindings, set)).collect::<Result<Vec<_>>>()?;
        let handles: Vec<_> = set_layouts.iter().map(|layout| layout.handle).collect();
        let ranges = push_constant_ranges(push_constant_size);
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&handles).push_constant_ranges(&ranges);
        // SAFETY: the set layouts are this device's.
        let layout = self.own(unsafe { self.raw().create_pipeline_layout(&info, None) })?;

        let (mut pool, mut sets) = (None, Vec::new());
        if set_count > 0 {
            let resources = bindings.iter().flat_map(|binding| &binding.resources);
            let sizes: Vec<_> =
                resources.map(|one| vk::DescriptorPoolSize { ty: one.kind(), descriptor_count: 1 }).collect();
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(set_count).pool_sizes(&sizes);
            // SAFETY: the pool has room for the sets.
            unsafe {
                let pool = pool.insert(self.own(self.raw().create_descriptor_pool(&info, None))?);
                let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool.handle).set_layouts(&handles);
                sets = self.check("vkAllocateDescriptorSets", self.raw().allocate_descriptor_sets(&info))?;
            }
        }
        for binding in bindings {
            let place =
                vk::WriteDescriptorSet::default().dst_set(sets[binding.set as usize]).dst_binding(binding.binding);
            (0..)
                .zip(&binding.resources)
                .for_each(|(index, one)| one.write(self.raw(), place.dst_array_element(index)));
        }
        let _bindings = bindings.to_vec();
        Ok(Bindings(Arc::new(Shared { layout, set_layouts, sets, push_constant_size, _pool: pool, _bindings })))
    }

    fn check_bindings(&self, bindings: &[Binding]) -> Result<()> {
        let (mut seen, set_limit) = (HashSet::new(), self.limits().max_bound_descriptor_sets);
        for Binding { set, binding, resources } in bindings {
            require(*set < set_limit, || format!("there is no set {set}: the device has {set_limit}"))?;
            require(seen.insert((set, binding)), || format!("set {set}, binding {binding} is given twice"))?;
            let alike = resources.first().is_some_and(|first| resources.iter().all(|one| one.kind() == first.kind()));
            require(alike, || format!("set {set}, binding {binding} needs resources of one kind"))?;
            resources.iter().try_for_each(|resource| resource.check_size(self.limits()))?;
        }
        Ok(())
    }

    fn set_layout(&self, bindings: &[Binding], set: u32) -> Result<Owned<vk::DescriptorSetLayout>> {
        let entries = bindings.iter().filter(|binding| binding.set == set).map(|binding| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding.binding)
                .descriptor_type(binding.resources[0].kind())
                .descriptor_count(binding.resources.len() as u32)
                .stage_flags(vk::ShaderStageFlags::ALL)
        });
        let entries: Vec<_> = entries.collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&entries);
        // SAFETY: the entries outlive the call.
        self.own(unsafe { self.raw().create_descriptor_set_layout(&info, None) })
    }
}

fn push_constant_ranges(size: u32) -> Vec<vk::PushConstantRange> {
    Vec::from_iter((size > 0).then_some(vk::PushConstantRange {
        stage_flags: vk::ShaderStageFlags::ALL,
        offset: 0,
        size,
    }))
}

impl Bindings {
    pub fn layout(&self) -> vk::PipelineLayout {
        self.0.layout.handle
    }

    pub fn set_layouts(&self) -> Vec<vk::DescriptorSetLayout> {
        self.0.set_layouts.iter().map(|layout| layout.handle).collect()
    }

    pub fn push_constant_ranges(&self) -> Vec<vk::PushConstantRange> {
        push_constant_ranges(self.0.push_constant_size)
    }

    pub(crate) fn check_push_constants(&self, push: &[u8]) -> Result<()> {
        let (size, largest) = (push.len(), self.0.push_constant_size);
        require(size <= largest as usize, || {
            format!("the push constants take {size} bytes, and there is room for {largest}")
        })
    }

    /// Records the sets and the push constants. Those past the end of `push` are zero.
    ///
    /// # Safety
    /// `commands` is being recorded, on the same device.
    pub unsafe fn record(&self, commands: vk::CommandBuffer, point: vk::PipelineBindPoint, push: &[u8]) {
        let device = self.0.layout.gpu.raw();
        let mut padded = push.to_vec();
        padded.resize(self.0.push_constant_size as usize, 0);
        if !self.0.sets.is_empty() {
            unsafe { device.cmd_bind_descriptor_sets(commands, point, self.layout(), 0, &self.0.sets, &[]) };
        }
        if !padded.is_empty() {
            unsafe { device.cmd_push_constants(commands, self.layout(), vk::ShaderStageFlags::ALL, 0, &padded) };
        }
    }
}
