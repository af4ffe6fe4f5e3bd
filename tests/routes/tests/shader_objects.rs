//! `VK_EXT_shader_object`, on lavapipe.

use ash::ext::shader_object;
use ash::vk::{self, Handle, ShaderCodeTypeEXT as Code, ShaderStageFlags as Kind};
use vkfp_api::{PipelineShaderStageFunctionPointersCreateInfo as Declaration, ShaderStackInfo};
use vkfp_host::bytemuck::cast_slice;
use vkfp_host::{Options, Result};
use vkfp_suite::{Driver, on, open};

use crate::work::{NULL, RESULTS, Work, shader, with_extension};

struct Objects {
    work: Work,
    commands: shader_object::Device,
}

fn options() -> Options {
    with_extension(vk::EXT_SHADER_OBJECT_NAME, vk::StructureType::PHYSICAL_DEVICE_SHADER_OBJECT_FEATURES_EXT)
}

fn info(stage: Kind, code_type: Code, code: &[u8]) -> vk::ShaderCreateInfoEXT<'_> {
    vk::ShaderCreateInfoEXT::default().stage(stage).code_type(code_type).code(code).name(c"main")
}

impl Objects {
    fn open(options: Options) -> Self {
        let gpu = open(options);
        Self { commands: shader_object::Device::new(gpu.instance().raw(), gpu.raw()), work: Work::new(&gpu) }
    }

    fn create(&self, infos: &[vk::ShaderCreateInfoEXT<'_>]) -> (Vec<vk::ShaderEXT>, vk::Result) {
        let (sets, ranges) = (self.work.bindings.set_layouts(), self.work.bindings.push_constant_ranges());
        let infos = Vec::from_iter(infos.iter().map(|info| info.set_layouts(&sets).push_constant_ranges(&ranges)));
        unsafe { self.commands.create_shaders(&infos, None) }
            .map_or_else(|failure| failure, |made| (made, vk::Result::SUCCESS))
    }

    fn destroy(&self, shaders: &[vk::ShaderEXT]) {
        shaders.iter().for_each(|&shader| unsafe { self.commands.destroy_shader(shader, None) });
    }

    fn dispatch(&self, shader: vk::ShaderEXT) -> Result<Vec<u32>> {
        self.work.gpu.submit(|buffer| unsafe {
            self.commands.cmd_bind_shaders(buffer, &[Kind::COMPUTE], &[shader]);
            self.work.bindings.record(buffer, vk::PipelineBindPoint::COMPUTE, &[]);
            self.work.gpu.raw().cmd_dispatch(buffer, 1, 1, 1);
        })?;
        Ok(self.work.results())
    }

    fn stack_size(&self, shader: vk::ShaderEXT) -> u32 {
        let info = ShaderStackInfo::default().object(shader).stages(Kind::ALL);
        unsafe { self.work.gpu.function_pointers().unwrap().get_shader_stack_size(&info).unwrap() }
    }

    unsafe fn set_state(&self, buffer: vk::CommandBuffer, area: vk::Rect2D) {
        let set = &self.commands;
        unsafe {
            set.cmd_set_viewport_with_count(buffer, &[vk::Viewport::default().width(2.0).height(1.0).max_depth(1.0)]);
            set.cmd_set_scissor_with_count(buffer, &[area]);
            set.cmd_set_vertex_input(buffer, &[], &[]);
            set.cmd_set_primitive_topology(buffer, vk::PrimitiveTopology::TRIANGLE_LIST);
            set.cmd_set_polygon_mode(buffer, vk::PolygonMode::FILL);
            set.cmd_set_cull_mode(buffer, vk::CullModeFlags::NONE);
            set.cmd_set_rasterization_samples(buffer, vk::SampleCountFlags::TYPE_1);
            set.cmd_set_sample_mask(buffer, vk::SampleCountFlags::TYPE_1, &[1]);
            set.cmd_set_color_blend_enable(buffer, 0, &[vk::FALSE]);
            set.cmd_set_color_write_mask(buffer, 0, &[vk::ColorComponentFlags::RGBA]);
            let all = set.fp();
            let switches = [
                all.cmd_set_primitive_restart_enable_ext,
                all.cmd_set_rasterizer_discard_enable_ext,
                all.cmd_set_alpha_to_coverage_enable_ext,
                all.cmd_set_alpha_to_one_enable_ext,
                all.cmd_set_logic_op_enable_ext,
                all.cmd_set_depth_bias_enable_ext,
                all.cmd_set_depth_bounds_test_enable_ext,
                all.cmd_set_depth_clamp_enable_ext,
                all.cmd_set_depth_test_enable_ext,
                all.cmd_set_depth_write_enable_ext,
                all.cmd_set_stencil_test_enable_ext,
            ];
            switches.iter().for_each(|switch| switch(buffer, vk::FALSE));
        }
    }
}

#[test]
fn linked_graphics_shaders() {
    on(&[Driver::Lavapipe], |_| {
        let objects = Objects::open(options());
        let (work, [vertex, fragment]) = (&objects.work, ["work.vert", "work.frag"].map(shader));
        let linked =
            |stage, words| info(stage, Code::SPIRV, cast_slice(words)).flags(vk::ShaderCreateFlagsEXT::LINK_STAGE);
        let (mut shaders, result) = objects
            .create(&[linked(Kind::VERTEX, &vertex).next_stage(Kind::FRAGMENT), linked(Kind::FRAGMENT, &fragment)]);
        assert_eq!(result, vk::Result::SUCCESS);

        let stages =
            [Kind::VERTEX, Kind::FRAGMENT, Kind::TESSELLATION_CONTROL, Kind::TESSELLATION_EVALUATION, Kind::GEOMETRY];
        shaders.resize(stages.len(), vk::ShaderEXT::null());
        let color = vk::RenderingAttachmentInfo::default().image_view(work.target.view());
        let (colors, area) = ([color.image_layout(vk::ImageLayout::GENERAL)], work.target.extent().into());
        let rendering = vk::RenderingInfo::default().render_area(area).layer_count(1).color_attachments(&colors);
        let draw = |buffer| unsafe {
            work.gpu.raw().cmd_begin_rendering(buffer, &rendering);
            objects.commands.cmd_bind_shaders(buffer, &stages, &shaders);
            objects.set_state(buffer, area);
            work.bindings.record(buffer, vk::PipelineBindPoint::GRAPHICS, &[]);
            work.gpu.raw().cmd_draw(buffer, 3, 1, 0, 0);
            work.gpu.raw().cmd_end_rendering(buffer);
        };
        work.gpu.submit(draw).unwrap();
        work.check_pixels();
        objects.destroy(&shaders);
    });
}

#[test]
fn the_first_null_handle_is_the_refused_shader() {
    on(&[Driver::Lavapipe], |_| {
        let (objects, words) = (Objects::open(options()), shader("work.comp"));
        let good = info(Kind::COMPUTE, Code::SPIRV, cast_slice(&words));
        let (mut fits, mut too_large) =
            (Declaration::default().max_depth(20), Declaration::default().stack_size(u32::MAX));
        let (shaders, result) = objects.create(&[good.push_next(&mut fits), good.push_next(&mut too_large)]);
        assert_eq!((result, shaders[1].is_null()), (vk::Result::ERROR_INVALID_SHADER_NV, true));
        assert_eq!(objects.dispatch(shaders[0]).unwrap(), RESULTS);
        objects.destroy(&shaders);
    });
}

#[test]
fn a_binary_serves_only_a_device_like_its_own() {
    on(&[Driver::Lavapipe], |_| {
        let (first, words) = (Objects::open(options()), shader("work.comp"));
        let (shaders, _) = first.create(&[info(Kind::COMPUTE, Code::SPIRV, cast_slice(&words))]);
        let stack_size = first.stack_size(shaders[0]);
        let bytes = unsafe { first.commands.get_shader_binary_data(shaders[0]).unwrap() };
        first.destroy(&shaders);
        let aligned: Vec<u128> = vkfp_host::bytemuck::pod_collect_to_vec(&bytes);
        let binary = [info(Kind::COMPUTE, Code::BINARY, &cast_slice(&aligned)[..bytes.len()])];
        let refused = (vec![vk::ShaderEXT::null()], vk::Result::INCOMPATIBLE_SHADER_BINARY_EXT);

        // While the first device lives, another has its status block elsewhere.
        assert_eq!(Objects::open(options()).create(&binary), refused);
        drop(first);
        assert_eq!(Objects::open(options().setting("max_depth", 3)).create(&binary), refused);
        assert_eq!(Objects::open(Options { instance: Default::default(), ..options() }).create(&binary), refused);

        let later = Objects::open(options());
        let (shaders, result) = later.create(&binary);
        assert_eq!(result, vk::Result::SUCCESS);
        assert!(stack_size > 0 && later.stack_size(shaders[0]) == stack_size);
        assert_eq!(later.dispatch(shaders[0]).unwrap(), RESULTS);
        later.work.set_input(1, NULL);
        let message = later.dispatch(shaders[0]).unwrap_err().to_string();
        assert!(message.contains("null") && message.contains("work.glsl:"), "{message}");
        later.destroy(&shaders);
    });
}
