//! What one process saves, the next can use.

use std::fs;

use ash::vk::{self, PipelineCreateFlags as Flags};
use vkfp_host::{Created, Extension, Gpu, Options};
use vkfp_suite::{Driver, on, open, scratch};

use crate::stand_in::binaries::{Binaries, Key};
use crate::work::{NULL, RESULTS, Work, stage, with_extension};

/// Makes the pipeline with the cache that the last process saved, and saves that again.
fn with_saved_cache(gpu: &Gpu, driver: Driver, pipeline: vk::ComputePipelineCreateInfo<'_>) -> Created {
    let (device, saved) = (gpu.raw(), scratch().join(format!("{driver}.cache")));
    let data = fs::read(&saved).unwrap_or_default();
    unsafe {
        let cache =
            device.create_pipeline_cache(&vk::PipelineCacheCreateInfo::default().initial_data(&data), None).unwrap();
        let created = device.create_compute_pipelines(cache, &[pipeline], None);
        fs::write(&saved, device.get_pipeline_cache_data(cache).unwrap()).unwrap();
        device.destroy_pipeline_cache(cache, None);
        created
    }
}

/// A driver's cache is keyed by the code that it gets, so that must be the same in the next process.
#[test]
fn pipeline_caches_see_the_same_code_in_each_run() {
    let folder = |driver: Driver, run| scratch().join(format!("{driver} run {run}"));
    for run in 0..2 {
        on(&Driver::CPU, |driver| {
            let work = Work::new(&open(Options::default().setting("dump", folder(driver, run).display())));
            let create = |info: vk::ComputePipelineCreateInfo<'_>| with_saved_cache(&work.gpu, driver, info);
            let pipeline = work.gpu.compute_by(&stage(&work.gpu, "comp"), &work.bindings, create).unwrap();
            assert_eq!(work.dispatch(&pipeline).unwrap(), RESULTS);
            work.set_input(3, NULL);
            assert!(work.dispatch(&pipeline).unwrap_err().is_device_lost());

            let dumped = |run, suffix: &str| {
                let paths = fs::read_dir(folder(driver, run)).unwrap().map(|entry| entry.unwrap().path());
                let path = paths.into_iter().find(|path| path.to_string_lossy().ends_with(suffix));
                fs::read(path.unwrap_or_else(|| panic!("no {suffix} was dumped"))).unwrap()
            };
            for suffix in [".in.spv", ".in.ir", ".out.ir", ".out.spv"] {
                assert!(dumped(run, suffix) == dumped(0, suffix), "{suffix} differs between runs");
            }
        });
    }
}

/// RADV has a real cache, and says when it misses.
#[test]
fn a_pipeline_cache_hits_in_the_next_run() {
    for run in 0..2 {
        on(&[Driver::Radv], |driver| {
            let features = vk::StructureType::PHYSICAL_DEVICE_SHADER_MODULE_IDENTIFIER_FEATURES_EXT;
            let gpu = open(with_extension(vk::EXT_SHADER_MODULE_IDENTIFIER_NAME, features));
            // The application's own allocations need not be the same.
            let buffers = Vec::from_iter((0..=run).map(|_| gpu.zeroed_buffer(4096).unwrap()));
            let bindings = gpu.bind(&[buffers[0].storage()]).unwrap();
            let create = |flags, by_identifier: bool| {
                let made = gpu.compute_by(&stage(&gpu, "comp"), &bindings, |info| unsafe {
                    let mut info = info;
                    let mut identifier = vk::ShaderModuleIdentifierEXT::default();
                    let commands = ash::ext::shader_module_identifier::Device::new(gpu.instance().raw(), gpu.raw());
                    (commands.fp().get_shader_module_identifier_ext)(
                        gpu.raw().handle(),
                        info.stage.module,
                        &mut identifier,
                    );
                    let named = vk::PipelineShaderStageModuleIdentifierCreateInfoEXT::default();
                    let mut named = named.identifier(identifier.identifier_as_slice());
                    if by_identifier {
                        info.stage = info.stage.module(vk::ShaderModule::null()).push_next(&mut named);
                    }
                    with_saved_cache(&gpu, driver, info.flags(flags))
                });
                made.map(drop).map_err(|error| error.result().unwrap())
            };
            let expected = if run == 0 { Err(vk::Result::PIPELINE_COMPILE_REQUIRED) } else { Ok(()) };
            assert_eq!(
                [false, true].map(|named| create(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED, named)),
                [expected; 2]
            );
            create(Flags::empty(), false).unwrap();
        });
    }
}

#[test]
fn a_pipeline_binary_serves_the_next_run() {
    let path = |name| scratch().join(name);
    for run in 0..2 {
        on(&[Driver::Radv], |_| {
            let mut options = with_extension(c"VK_KHR_pipeline_binary", vk::StructureType::from_raw(1_000_483_000));
            let features = Some(vk::StructureType::PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES_KHR);
            options.extensions.push(Extension { name: vk::KHR_MAINTENANCE5_NAME, features });
            let gpu = open(options);
            let bindings = gpu.bind(&[gpu.zeroed_buffer(64).unwrap().storage()]).unwrap();
            let binaries = Binaries(gpu.instance().raw(), gpu.raw());
            let pipeline = gpu.compute_by(&stage(&gpu, "comp"), &bindings, |info| {
                if run == 1 {
                    let key = fs::read(path("key")).unwrap();
                    let key = Key(key[32].into(), key[..32].try_into().unwrap());
                    return Ok(vec![binaries.restore(&(key, fs::read(path("data")).unwrap()), info).unwrap()]);
                }
                const CAPTURE_DATA: vk::PipelineCreateFlags2KHR = vk::PipelineCreateFlags2KHR::from_raw(1 << 31);
                let mut flags = vk::PipelineCreateFlags2CreateInfoKHR::default().flags(CAPTURE_DATA);
                unsafe { gpu.raw().create_compute_pipelines(Default::default(), &[info.push_next(&mut flags)], None) }
            });
            let pipeline = pipeline.unwrap();
            let facts =
                format!("{:?}", (binaries.key(None), pipeline.stack_size().unwrap(), pipeline.frames().unwrap()));
            if run == 0 {
                let binary = binaries.binary_of_pipeline(pipeline.handle());
                let (Key(size, key), data) = binaries.save(binary, 0).unwrap();
                binaries.destroy(binary);
                fs::write(path("key"), [&key[..], &[size as u8]].concat()).unwrap();
                fs::write(path("data"), data).unwrap();
                fs::write(path("facts"), &facts).unwrap();
            }
            assert!(pipeline.stack_size().unwrap() > 0);
            assert_eq!(facts, fs::read_to_string(path("facts")).unwrap());
        });
    }
}
