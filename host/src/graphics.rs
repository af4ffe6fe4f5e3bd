//! Draws into one colour image, with no vertex buffers and no depth.

use ash::vk;

use crate::error::require;
use crate::owned::Owned;
use crate::{Bindings, Created, Gpu, Image, Pipeline, Result, Stage};

/// The fixed state of a graphics pipeline.
#[derive(Clone, Copy, Debug)]
pub struct Raster {
    pub format: vk::Format,
    pub topology: vk::PrimitiveTopology,
    /// Read with the patch topology only.
    pub patch_points: u32,
}

impl Raster {
    /// Triangles, into images of this format.
    pub fn triangles(format: vk::Format) -> Self {
        Self { format, topology: vk::PrimitiveTopology::TRIANGLE_LIST, patch_points: 3 }
    }
}

pub struct GraphicsPipeline {
    pipeline: Pipeline,
    pass: Owned<vk::RenderPass>,
    format: vk::Format,
}

impl std::ops::Deref for GraphicsPipeline {
    type Target = Pipeline;

    fn deref(&self) -> &Pipeline {
        &self.pipeline
    }
}

impl Gpu {
    pub fn graphics(&self, stages: &[Stage], bindings: &Bindings, raster: Raster) -> Result<GraphicsPipeline> {
        // SAFETY: all that the structure points at outlives the call.
        self.graphics_by(stages, bindings, raster, |info| unsafe {
            self.raw().create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
        })
    }

    /// The same, with the creation left to the caller.
    pub fn graphics_by(
        &self,
        stages: &[Stage],
        bindings: &Bindings,
        raster: Raster,
        create: impl FnOnce(vk::GraphicsPipelineCreateInfo<'_>) -> Created,
    ) -> Result<GraphicsPipeline> {
        let pass = self.render_pass(raster.format)?;
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(raster.topology);
        let tessellation = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(raster.patch_points);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let writes = [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&writes);
        let dynamic = [vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
        let created = Stage::with_infos(stages, |infos| {
            let info = vk::GraphicsPipelineCreateInfo::default()
                .stages(infos)
                .vertex_input_state(&input)
                .input_assembly_state(&assembly)
                .tessellation_state(&tessellation)
                .viewport_state(&viewport)
                .rasterization_state(&rasterization)
                .multisample_state(&samples)
                .color_blend_state(&blend)
                .dynamic_state(&dynamic)
                .layout(bindings.layout())
                .render_pass(pass.handle);
            create(info)
        })?;
        Ok(GraphicsPipeline { pipeline: Pipeline::new(self, created, stages, bindings)?, pass, format: raster.format })
    }

    fn render_pass(&self, format: vk::Format) -> Result<Owned<vk::RenderPass>> {
        let layout = vk::ImageLayout::GENERAL;
        let attachment = vk::AttachmentDescription::default().format(format).samples(vk::SampleCountFlags::TYPE_1);
        let attachments = [attachment.initial_layout(layout).final_layout(layout)];
        let colors = [vk::AttachmentReference { attachment: 0, layout }];
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colors)];
        let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
        // SAFETY: all that the structure points at outlives the call.
        self.own(unsafe { self.raw().create_render_pass(&info, None) })
    }
}

impl GraphicsPipeline {
    /// Draws over what the target holds, and waits.
    pub fn draw(&self, bindings: &Bindings, target: &Image, vertices: u32, push: &[u8]) -> Result<()> {
        // SAFETY: the pipeline reads no vertex buffer.
        self.draw_with(bindings, target, push, |commands| unsafe {
            self.gpu().raw().cmd_draw(commands, vertices, 1, 0, 0)
        })
    }

    /// The same with a draw command of the caller's, such as one for mesh tasks.
    pub fn draw_with(
        &self,
        bindings: &Bindings,
        target: &Image,
        push: &[u8],
        draw: impl FnOnce(vk::CommandBuffer),
    ) -> Result<()> {
        self.render(bindings, target, push, draw).map(drop)
    }

    pub fn draw_timed(&self, bindings: &Bindings, target: &Image, vertices: u32, push: &[u8]) -> Result<crate::Timing> {
        // SAFETY: the pipeline reads no vertex buffer.
        self.render(bindings, target, push, |commands| unsafe {
            self.gpu().raw().cmd_draw(commands, vertices, 1, 0, 0)
        })
    }

    fn render(
        &self,
        bindings: &Bindings,
        target: &Image,
        push: &[u8],
        draw: impl FnOnce(vk::CommandBuffer),
    ) -> Result<crate::Timing> {
        bindings.check_push_constants(push)?;
        require(target.format() == self.format, || format!("the pipeline draws into {:?}", self.format))?;
        let (gpu, device, views) = (self.gpu(), self.gpu().raw(), [target.view()]);
        let (area, vk::Extent2D { width, height }) = (vk::Rect2D::from(target.extent()), target.extent());
        let info = vk::FramebufferCreateInfo::default().render_pass(self.pass.handle).attachments(&views).layers(1);
        let viewport = vk::Viewport::default().width(width as f32).height(height as f32).max_depth(1.0);
        // SAFETY: the objects outlive the submission.
        unsafe {
            let framebuffer = gpu.own(device.create_framebuffer(&info.width(width).height(height), None))?;
            let begin =
                vk::RenderPassBeginInfo::default().render_pass(self.pass.handle).framebuffer(framebuffer.handle);
            gpu.submit_timed(|commands| {
                device.cmd_begin_render_pass(commands, &begin.render_area(area), vk::SubpassContents::INLINE);
                device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, self.handle());
                bindings.record(commands, vk::PipelineBindPoint::GRAPHICS, push);
                device.cmd_set_viewport(commands, 0, &[viewport]);
                device.cmd_set_scissor(commands, 0, &[area]);
                draw(commands);
                device.cmd_end_render_pass(commands);
            })
        }
    }
}
