//! The ways in which SPIR-V reaches a pipeline, on real drivers.

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Part, Handle, PipelineCreateFlags as Flags};
use vkfp_api::{PipelineShaderStageFunctionPointersCreateInfo as Declaration, ShaderStackInfo};
use vkfp_host::{Created, Extension, Gpu, Options, RAY_TRACING, Raster, Stage};
use vkfp_suite::xtask::process;
use vkfp_suite::{Driver, Source, Toolset, on, open, scratch};

use crate::stages::{RAY_STAGES, RAY_SUM};
use crate::work::{FORMAT, NULL, RESULTS, Work, shader, stage, with_extension};

const NO_CACHE: vk::PipelineCache = vk::PipelineCache::null();
const PIPELINE_LIBRARY: Extension = Extension { name: vk::KHR_PIPELINE_LIBRARY_NAME, features: None };

fn create(gpu: &Gpu, infos: &[vk::ComputePipelineCreateInfo<'_>]) -> Created {
    unsafe { gpu.raw().create_compute_pipelines(NO_CACHE, infos, None) }
}

#[test]
fn inline_create_info_with_specialization() {
    on(&[Driver::Lavapipe], |_| {
        let features = vk::StructureType::PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES_KHR;
        let work = Work::new(&open(with_extension(vk::KHR_MAINTENANCE5_NAME, features)));
        let words = shader("work.comp");
        let pipeline = work.gpu.compute_by(&stage(&work.gpu, "comp").constant(3, 10u32), &work.bindings, |info| {
            let mut inline = vk::ShaderModuleCreateInfo::default().code(&words);
            let mut declaration = Declaration::default().max_depth(20);
            let stage = info.stage.module(vk::ShaderModule::null()).push_next(&mut declaration).push_next(&mut inline);
            create(&work.gpu, &[info.stage(stage)])
        });
        assert_eq!(work.dispatch(&pipeline.unwrap()).unwrap(), [34, 89, 60, 233, 13, 5, 80, 610]);
    });
}

#[test]
fn a_batch_goes_on_after_a_refusal() {
    on(&[Driver::Lavapipe], |_| {
        let work = Work::new(&open(Options::default()));
        let (gpu, plain) = (&work.gpu, work.gpu.module(&shader("plain.comp")).unwrap());
        let derived = gpu.compute_by(&stage(gpu, "comp"), &work.bindings, |good| {
            let mut too_large = Declaration::default().stack_size(u32::MAX);
            let refused = good.stage(good.stage.push_next(&mut too_large));
            let untouched = good.stage(good.stage.module(plain.handle()));
            let (base, derived) = (good.flags(Flags::ALLOW_DERIVATIVES), good.flags(Flags::DERIVATIVE));

            let (made, result) = create(gpu, &[refused.flags(Flags::EARLY_RETURN_ON_FAILURE), good]).unwrap_err();
            assert_eq!((made, result), (vec![vk::Pipeline::null(); 2], vk::Result::ERROR_INVALID_SHADER_NV));
            let (made, result) = create(gpu, &[untouched, refused, base, derived.base_pipeline_index(2)]).unwrap_err();
            assert_eq!(result, vk::Result::ERROR_INVALID_SHADER_NV);
            assert_eq!(Vec::from_iter(made.iter().map(|handle| handle.is_null())), [false, true, false, false]);
            made[..3].iter().for_each(|&pipeline| unsafe { gpu.raw().destroy_pipeline(pipeline, None) });
            Ok(vec![made[3]])
        });
        assert_eq!(work.dispatch(&derived.unwrap()).unwrap(), RESULTS);
    });
}

/// Makes a library of each part, then links them.
fn link_from_libraries(
    gpu: &Gpu,
    whole: vk::GraphicsPipelineCreateInfo<'_>,
    optimize: bool,
    libraries: &mut [vk::Pipeline; 4],
) -> Created {
    let create = |info| unsafe { gpu.raw().create_graphics_pipelines(NO_CACHE, &[info], None) };
    let stages = unsafe { std::slice::from_raw_parts(whole.p_stages, 2) };
    let parts = [
        (Part::VERTEX_INPUT_INTERFACE, &stages[..0]),
        (Part::PRE_RASTERIZATION_SHADERS, &stages[..1]),
        (Part::FRAGMENT_SHADER, &stages[1..]),
        (Part::FRAGMENT_OUTPUT_INTERFACE, &stages[..0]),
    ];
    let mut parts =
        parts.map(|(part, stages)| (vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(part), stages));
    let flags = Flags::LIBRARY_KHR | Flags::RETAIN_LINK_TIME_OPTIMIZATION_INFO_EXT;
    *libraries =
        parts.each_mut().map(|(part, stages)| create(whole.flags(flags).stages(stages).push_next(part)).unwrap()[0]);
    let mut list = vk::PipelineLibraryCreateInfoKHR::default().libraries(libraries);
    let flags = if optimize { Flags::LINK_TIME_OPTIMIZATION_EXT } else { Flags::empty() };
    create(vk::GraphicsPipelineCreateInfo::default().flags(flags).layout(whole.layout).push_next(&mut list))
}

#[test]
fn graphics_pipeline_libraries() {
    on(&[Driver::Lavapipe], |_| {
        let features = vk::StructureType::PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT;
        let mut options = with_extension(vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME, features);
        options.extensions.push(PIPELINE_LIBRARY);
        let work = Work::new(&open(Options { fault_query: true, ..options }));
        for optimize in [false, true] {
            let stages = [stage(&work.gpu, "vert").max_depth(100), stage(&work.gpu, "frag")];
            let mut libraries = Default::default();
            let link = |whole: vk::GraphicsPipelineCreateInfo<'_>| {
                link_from_libraries(&work.gpu, whole, optimize, &mut libraries)
            };
            let pipeline = work.gpu.graphics_by(&stages, &work.bindings, Raster::triangles(FORMAT), link).unwrap();
            drop(stages);
            work.set_input(7, NULL);
            pipeline.draw(&work.bindings, &work.target, 3, &[]).unwrap();
            work.check_pixels();

            let size = |stages| unsafe {
                let info = ShaderStackInfo::default().object(pipeline.handle()).stages(stages);
                work.gpu.function_pointers().unwrap().get_shader_stack_size(&info).unwrap()
            };
            let [vertex, fragment] = [vk::ShaderStageFlags::VERTEX, vk::ShaderStageFlags::FRAGMENT].map(size);
            assert!(vertex > fragment && fragment > 0, "{vertex} and {fragment}");
            assert_eq!((pipeline.stack_size().unwrap(), size(vk::ShaderStageFlags::GEOMETRY)), (vertex, 0));

            work.set_input(4, NULL);
            pipeline.draw(&work.bindings, &work.target, 3, &[]).unwrap();
            let (_, message) = work.gpu.take_fault().unwrap().unwrap();
            assert!(message.contains("work.glsl:"), "{message}");
            libraries.into_iter().for_each(|library| unsafe { work.gpu.raw().destroy_pipeline(library, None) });
        }
    });
}

#[test]
fn deferred_ray_tracing_library() {
    on(&[Driver::Lavapipe], |_| {
        let extensions = [&RAY_TRACING[..], &[PIPELINE_LIBRARY]].concat();
        let work = Work::new(&open(Options { extensions, ..Options::default() }));
        let gpu = &work.gpu;
        let deferral = ash::khr::deferred_host_operations::Device::new(gpu.instance().raw(), gpu.raw());
        let create = |info: vk::RayTracingPipelineCreateInfoKHR<'_>| unsafe {
            let (operation, mut pipeline) = (deferral.create_deferred_operation(None).unwrap(), vk::Pipeline::null());
            let create = gpu.ray_tracing_commands().fp().create_ray_tracing_pipelines_khr;
            let result = create(gpu.raw().handle(), operation, NO_CACHE, 1, &info, std::ptr::null(), &mut pipeline);
            assert_eq!(result, vk::Result::OPERATION_NOT_DEFERRED_KHR);
            deferral.get_deferred_operation_result(operation).unwrap();
            deferral.destroy_deferred_operation(operation, None);
            pipeline
        };
        let library = std::cell::Cell::new(vk::Pipeline::null());
        let pipeline = gpu.ray_tracing_by(&RAY_STAGES.map(|suffix| stage(gpu, suffix)), &work.bindings, |info| {
            let interface = vk::RayTracingPipelineInterfaceCreateInfoKHR::default().max_pipeline_ray_payload_size(4);
            let interface = interface.max_pipeline_ray_hit_attribute_size(8);
            let info = info.library_interface(&interface);
            library.set(create(info.flags(Flags::LIBRARY_KHR)));
            let libraries = [library.get()];
            let list = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
            Ok(vec![create(info.stages(&[]).groups(&[]).library_info(&list))])
        });
        let (pipeline, scene) = (pipeline.unwrap(), gpu.scene().unwrap());
        pipeline.trace(&work.bindings, [1, 1], &scene.address().to_ne_bytes()).unwrap();
        assert_eq!(work.results()[7], RAY_SUM);
        assert!(pipeline.stack_size().unwrap() > 0);
        unsafe { gpu.raw().destroy_pipeline(library.get(), None) };
    });
}

#[test]
fn applications_of_every_vulkan_version() {
    on(&Driver::CPU, |_| {
        for version in [vk::API_VERSION_1_0, vk::API_VERSION_1_1] {
            let mut options =
                Options { features: Some(Default::default()), function_pointers: false, ..Options::default() };
            options.instance.api_version = Some(version);
            let work = Work::new(&open(options));
            let pipeline = work.compute();
            assert_eq!(work.dispatch(&pipeline).unwrap(), RESULTS);
            work.set_input(3, NULL);
            assert!(work.dispatch(&pipeline).unwrap_err().is_device_lost());
        }
    });
}

#[test]
fn one_module_with_an_entry_point_for_each_stage() {
    let (linked, parts) = (scratch().join("linked.spv"), ["comp", "vert", "frag"]);
    let parts = parts.map(|suffix| Source::file(format!("shaders/work.{suffix}")).compile_to_file().unwrap());
    let mut link = Toolset::Glslang16.command("spirv-link").unwrap();
    process::output(link.args(parts).args(["--target-env", "vulkan1.2", "-o"]).arg(&linked)).unwrap();
    on(&Driver::CPU, |_| {
        let work = Work::new(&open(Options::default()));
        let module =
            work.gpu.module(&vkfp_host::bytemuck::pod_collect_to_vec(&std::fs::read(&linked).unwrap())).unwrap();
        let pipeline = work.gpu.compute(&Stage::compute(&module), &work.bindings).unwrap();
        assert_eq!(work.dispatch(&pipeline).unwrap(), RESULTS);
        let stages = [Stage::vertex(&module), Stage::fragment(&module)];
        let pipeline = work.gpu.graphics(&stages, &work.bindings, Raster::triangles(FORMAT)).unwrap();
        pipeline.draw(&work.bindings, &work.target, 3, &[]).unwrap();
        work.check_pixels();
    });
}
