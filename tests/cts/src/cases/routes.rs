//! The other ways from SPIR-V to something that runs.

use vkfp_api::PipelineShaderStageFunctionPointersCreateInfo;
use vkfp_host::ash::ext::shader_object;
use vkfp_host::{self as host, Module, vk};

use super::Cases;
use super::families::{chain_to, with_leaves};
use super::libraries::MATERIALS;
use crate::device::{Context, Loaded, Runnable};
use crate::stage::Stage;
use crate::test::Test;
use crate::verdict::{Verdict, require};

const NO_CACHE: vk::PipelineCache = vk::PipelineCache::null();

pub(super) fn add(cases: &mut Cases) {
    type Route = fn(&Context, &Loaded<'_>) -> Verdict;
    let routes: [(&str, Stage, Route); 7] = [
        ("inline_module", Stage::Compute, inline_module),
        ("modules_destroyed", Stage::Compute, modules_destroyed),
        ("cache", Stage::Compute, cache),
        ("shader_object", Stage::Compute, shader_object),
        ("threads", Stage::Compute, threads),
        ("pipeline_library_vertex", Stage::Vertex, pipeline_library),
        ("pipeline_library_fragment", Stage::Fragment, pipeline_library),
    ];
    for (name, stage, route) in routes {
        let programs: [(&str, Test); 2] = [("recursion", chain_to(30)), ("libraries", with_leaves(MATERIALS))];
        for (program, test) in programs {
            cases.host(format!("api.route.{name}.{program}"), move |context| {
                context.load(&test.stage(stage), |loaded| route(context, &loaded))
            });
        }
    }
}

fn compute(loaded: &Loaded<'_>, stage: &host::Stage, cache: vk::PipelineCache) -> host::Result<Runnable> {
    // SAFETY: all that the structure points at outlives the call.
    let create = |info: vk::ComputePipelineCreateInfo<'_>| unsafe {
        loaded.gpu.raw().create_compute_pipelines(cache, &[info], None)
    };
    loaded.gpu.compute_by(stage, &loaded.resources.bindings, create).map(Runnable::Compute)
}

fn inline_module(context: &Context, loaded: &Loaded<'_>) -> Verdict {
    context.require_extension(vk::KHR_MAINTENANCE5_NAME)?;
    let mut code = vk::ShaderModuleCreateInfo::default().code(&loaded.shaders.words);
    let pipeline = loaded.gpu.compute_by(&loaded.stage(), &loaded.resources.bindings, |info| {
        let infos = [info.stage(info.stage.module(vk::ShaderModule::null()).push_next(&mut code))];
        // SAFETY: all that the structure points at outlives the call.
        unsafe { loaded.gpu.raw().create_compute_pipelines(NO_CACHE, &infos, None) }
    })?;
    loaded.check(&Runnable::Compute(pipeline))
}

fn modules_destroyed(_: &Context, loaded: &Loaded<'_>) -> Verdict {
    let modules =
        loaded.plan.modules().words.iter().map(|words| loaded.gpu.module(words)).collect::<Result<Vec<_>, _>>()?;
    let stage = host::Stage::compute(&modules[0]).libraries(&modules[1..]).max_depth(loaded.plan.outcome.depth);
    let pipeline = compute(loaded, &stage, NO_CACHE)?;
    drop((stage, modules));
    pipeline.stack_size()?;
    loaded.check(&pipeline)
}

/// The cache first sees the same module with a stack that is too small, and with no libraries.
fn cache(_: &Context, loaded: &Loaded<'_>) -> Verdict {
    let (gpu, device) = (&loaded.gpu, loaded.gpu.raw());
    // SAFETY: each cache outlives its uses.
    let with_cache = |data: &[u8], stages: &[host::Stage]| unsafe {
        let info = vk::PipelineCacheCreateInfo::default().initial_data(data);
        let cache = gpu.check("vkCreatePipelineCache", device.create_pipeline_cache(&info, None))?;
        let pipelines: host::Result<Vec<_>> = stages.iter().map(|stage| compute(loaded, stage, cache)).collect();
        let data = gpu.check("vkGetPipelineCacheData", device.get_pipeline_cache_data(cache));
        device.destroy_pipeline_cache(cache, None);
        Ok::<_, host::Error>((pipelines?, data?))
    };
    let (first, data) = with_cache(&[], &[loaded.stage().max_depth(1).libraries(&[]), loaded.stage()])?;
    let (second, _) = with_cache(&data, &[loaded.stage()])?;
    let results = loaded.buffer("results").expect("the results");
    let unwritten: Vec<u32> = results.read();
    loaded.check(&first[1])?;
    results.write(&unwritten);
    loaded.check(&second[0])
}

fn threads(_: &Context, loaded: &Loaded<'_>) -> Verdict {
    let (gpu, bindings, depth) = (&loaded.gpu, &loaded.resources.bindings, loaded.plan.outcome.depth);
    let stages = [0, 0, 1, 2].map(|more| loaded.stage().max_depth(depth + more));
    let pipelines = std::thread::scope(|scope| {
        let threads = stages.each_ref().map(|stage| scope.spawn(move || gpu.compute(stage, bindings)));
        threads.map(|thread| thread.join().expect("the client does not panic"))
    });
    let results = loaded.buffer("results").expect("the results");
    let unwritten: Vec<u32> = results.read();
    pipelines.into_iter().try_fold(String::new(), |_, pipeline| {
        results.write(&unwritten);
        loaded.check(&Runnable::Compute(pipeline?))
    })
}

fn shader_object(context: &Context, loaded: &Loaded<'_>) -> Verdict {
    context.require_extension(vk::EXT_SHADER_OBJECT_NAME)?;
    require(context.extension()?.properties.shader_objects == vk::TRUE, "shaderObjects")?;
    let (gpu, bindings, stage) = (&loaded.gpu, &loaded.resources.bindings, vk::ShaderStageFlags::COMPUTE);
    let objects = shader_object::Device::new(gpu.instance().raw(), gpu.raw());
    let libraries: Vec<_> = loaded.shaders.libraries.iter().map(Module::handle).collect();
    let mut ours = PipelineShaderStageFunctionPointersCreateInfo::default()
        .max_depth(loaded.plan.outcome.depth)
        .libraries(&libraries);
    let (layouts, ranges) = (bindings.set_layouts(), bindings.push_constant_ranges());
    let info = vk::ShaderCreateInfoEXT::default().stage(stage).code_type(vk::ShaderCodeTypeEXT::SPIRV).name(c"main");
    let info = info
        .code(host::bytemuck::cast_slice(&loaded.shaders.words))
        .set_layouts(&layouts)
        .push_constant_ranges(&ranges);
    // SAFETY: all that the structure points at outlives the call, and the shader outlives the submission.
    unsafe {
        let shaders = objects.create_shaders(&[info.push_next(&mut ours)], None);
        let shaders = gpu.check("vkCreateShadersEXT", shaders.map_err(|(_, result)| result))?;
        let waited = gpu.submit(|commands| {
            objects.cmd_bind_shaders(commands, &[stage], &shaders);
            bindings.record(commands, vk::PipelineBindPoint::COMPUTE, &loaded.resources.push);
            gpu.raw().cmd_dispatch(commands, 1, 1, 1);
        });
        objects.destroy_shader(shaders[0], None);
        loaded.judge(waited)
    }
}

fn pipeline_library(context: &Context, loaded: &Loaded<'_>) -> Verdict {
    use vk::GraphicsPipelineLibraryFlagsEXT as Part;
    context.require_extension(vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME)?;
    let (device, mut libraries) = (loaded.gpu.raw(), Vec::new());
    let halves = [
        (Part::VERTEX_INPUT_INTERFACE | Part::PRE_RASTERIZATION_SHADERS, vk::ShaderStageFlags::VERTEX),
        (Part::FRAGMENT_SHADER | Part::FRAGMENT_OUTPUT_INTERFACE, vk::ShaderStageFlags::FRAGMENT),
    ];
    // SAFETY: the create info lends its stages for the length of the call.
    let pipeline =
        loaded.gpu.graphics_by(&loaded.stages()?, &loaded.resources.bindings, loaded.raster(), |whole| unsafe {
            let stages = std::slice::from_raw_parts(whole.p_stages, whole.stage_count as usize);
            for (parts, kind) in halves {
                let own: Vec<_> = stages.iter().copied().filter(|stage| stage.stage == kind).collect();
                let mut parts = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(parts);
                let info = whole.stages(&own).flags(vk::PipelineCreateFlags::LIBRARY_KHR).push_next(&mut parts);
                libraries.extend(device.create_graphics_pipelines(NO_CACHE, &[info], None)?);
            }
            let mut linked = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
            let info = vk::GraphicsPipelineCreateInfo::default().layout(whole.layout).push_next(&mut linked);
            device.create_graphics_pipelines(NO_CACHE, &[info], None)
        });
    let verdict = pipeline.map_err(Into::into).and_then(|pipeline| loaded.check(&Runnable::Graphics(pipeline)));
    // SAFETY: the pipeline that was linked from them is gone.
    libraries.into_iter().for_each(|library| unsafe { device.destroy_pipeline(library, None) });
    verdict
}
