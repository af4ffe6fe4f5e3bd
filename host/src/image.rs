//! Two-dimensional colour images, always in the general layout, and samplers.

use std::sync::Arc;

use ash::vk::{self, Format, FormatFeatureFlags as Feature, ImageUsageFlags as Usage};
use bytemuck::Pod;

use crate::error::require;
use crate::owned::Owned;
use crate::{Error, Gpu, Result};

const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;
const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// An image for every use that its format allows. Clones name the same memory.
#[derive(Clone)]
pub struct Image(Arc<Shared>);

struct Shared {
    view: Owned<vk::ImageView>,
    image: Owned<vk::Image>,
    _memory: Owned<vk::DeviceMemory>,
    extent: vk::Extent2D,
    format: Format,
    bytes: usize,
}

#[derive(Clone)]
pub struct Sampler(Arc<Owned<vk::Sampler>>);

fn texel_size(format: Format) -> Result<usize> {
    match format {
        Format::R8G8B8A8_UNORM | Format::R8G8B8A8_UINT | Format::R8G8B8A8_SRGB | Format::B8G8R8A8_UNORM => Ok(4),
        Format::R32_UINT | Format::R32_SINT | Format::R32_SFLOAT => Ok(4),
        Format::R32G32_UINT | Format::R32G32_SFLOAT | Format::R16G16B16A16_SFLOAT => Ok(8),
        Format::R32G32B32A32_UINT | Format::R32G32B32A32_SINT | Format::R32G32B32A32_SFLOAT => Ok(16),
        _ => Err(Error::Unsupported(format!("this client has no images of format {format:?}"))),
    }
}

impl Gpu {
    /// An image that is all zero.
    pub fn image(&self, [width, height]: [u32; 2], format: Format) -> Result<Image> {
        let largest = self.limits().max_image_dimension2_d;
        let fits = [width, height].iter().all(|side| (1..=largest).contains(side));
        require(fits, || format!("an image's sides must be from 1 to {largest}"))?;
        let (device, extent) = (self.raw(), vk::Extent2D { width, height });
        let bytes = texel_size(format)? * width as usize * height as usize;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(self.image_usage(format));
        // SAFETY: the objects are this device's, and each outlives the commands that name it.
        unsafe {
            let image = self.own(device.create_image(&info, None))?;
            let memory = self.allocate(device.get_image_memory_requirements(image.handle), Default::default())?;
            self.check("vkBindImageMemory", device.bind_image_memory(image.handle, memory.handle, 0))?;
            let view = vk::ImageViewCreateInfo::default().image(image.handle).view_type(vk::ImageViewType::TYPE_2D);
            let view = self.own(device.create_image_view(&view.format(format).subresource_range(WHOLE), None))?;
            self.submit(|commands| {
                let barrier = vk::ImageMemoryBarrier::default().image(image.handle).subresource_range(WHOLE);
                let barrier = barrier.new_layout(LAYOUT).dst_access_mask(vk::AccessFlags::TRANSFER_WRITE);
                let [before, after] = [vk::PipelineStageFlags::TOP_OF_PIPE, vk::PipelineStageFlags::TRANSFER];
                device.cmd_pipeline_barrier(commands, before, after, Default::default(), &[], &[], &[barrier]);
                device.cmd_clear_color_image(commands, image.handle, LAYOUT, &Default::default(), &[WHOLE]);
            })?;
            Ok(Image(Arc::new(Shared { view, image, _memory: memory, extent, format, bytes })))
        }
    }

    fn image_usage(&self, format: Format) -> Usage {
        // SAFETY: the handle is the instance's.
        let properties =
            unsafe { self.instance().raw().get_physical_device_format_properties(self.info().handle, format) };
        let uses = [
            (Feature::SAMPLED_IMAGE, Usage::SAMPLED),
            (Feature::STORAGE_IMAGE, Usage::STORAGE),
            (Feature::COLOR_ATTACHMENT, Usage::COLOR_ATTACHMENT),
        ];
        let allowed = uses.into_iter().filter(|&(feature, _)| properties.optimal_tiling_features.contains(feature));
        allowed.fold(Usage::TRANSFER_SRC | Usage::TRANSFER_DST, |all, (_, usage)| all | usage)
    }

    /// A sampler that repeats the image.
    pub fn sampler(&self, filter: vk::Filter) -> Result<Sampler> {
        self.sampler_with(filter, vk::SamplerAddressMode::REPEAT)
    }

    pub fn sampler_with(&self, filter: vk::Filter, edges: vk::SamplerAddressMode) -> Result<Sampler> {
        let info = vk::SamplerCreateInfo::default().mag_filter(filter).min_filter(filter).max_lod(vk::LOD_CLAMP_NONE);
        let info = info.address_mode_u(edges).address_mode_v(edges);
        // SAFETY: the structure points at nothing.
        Ok(Sampler(Arc::new(self.own(unsafe { self.raw().create_sampler(&info, None) })?)))
    }
}

impl Image {
    pub fn handle(&self) -> vk::Image {
        self.0.image.handle
    }

    pub fn view(&self) -> vk::ImageView {
        self.0.view.handle
    }

    pub fn extent(&self) -> vk::Extent2D {
        self.0.extent
    }

    pub fn format(&self) -> Format {
        self.0.format
    }

    /// The texels, row by row from the top.
    pub fn read<T: Pod>(&self) -> Result<Vec<T>> {
        let gpu = &self.0.image.gpu;
        let staging = gpu.zeroed_buffer(self.0.bytes)?;
        // SAFETY: the buffer is as large as the image.
        gpu.submit(|commands| unsafe {
            gpu.raw().cmd_copy_image_to_buffer(commands, self.handle(), LAYOUT, staging.handle(), &self.region());
        })?;
        Ok(staging.read())
    }

    pub fn write<T: Pod>(&self, texels: &[T]) -> Result<()> {
        let (gpu, given) = (&self.0.image.gpu, size_of_val(texels));
        require(given == self.0.bytes, || format!("the image takes {} bytes, not {given}", self.0.bytes))?;
        let staging = gpu.buffer(texels)?;
        // SAFETY: the buffer is as large as the image.
        gpu.submit(|commands| unsafe {
            gpu.raw().cmd_copy_buffer_to_image(commands, staging.handle(), self.handle(), LAYOUT, &self.region());
        })
    }

    fn region(&self) -> [vk::BufferImageCopy; 1] {
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(WHOLE.aspect_mask).layer_count(1);
        [vk::BufferImageCopy::default().image_subresource(layers).image_extent(self.0.extent.into())]
    }
}

impl Sampler {
    pub fn handle(&self) -> vk::Sampler {
        self.0.handle
    }
}
