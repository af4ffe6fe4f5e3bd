//! The hand-over to RADV: what it learns, and that it declines whatever it cannot be sure of.

use std::{env, fs};

use vkfp_suite::host::{Binding, Gpu, Options, Stage, bytemuck, vk};
use vkfp_suite::{Driver, Environment, Source, on, open, run_words, scratch};

fn options(backend: &str) -> Options {
    Options::default().setting("backend", backend).setting("force", 1)
}

fn position(index: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [index % x, index / x % y, index / x / y]
}

fn digits([x, y, z]: [u32; 3]) -> u32 {
    x + 100 * y + 10_000 * z
}

/// Runs `inputs.comp` and checks its results. The error is that of pipeline creation.
fn show_inputs(gpu: &Gpu, size: [u32; 3]) -> Result<(), String> {
    const GROUPS: [u32; 3] = [2, 3, 2];
    let (invocations, push) = (size.iter().product::<u32>(), (500..532).collect::<Vec<u32>>());
    let expected = (0..invocations * 12).flat_map(|index| {
        let group = index / invocations;
        let [local, id, count] = [position(index % invocations, size), position(group, GROUPS), GROUPS].map(digits);
        [local, id, count, 44, 70 + group % 3, 502, 531, 502 + group * 2]
    });
    let expected: Vec<u32> = expected.collect();
    let buffer = |words: &[u32]| gpu.buffer(words).unwrap();
    let results = buffer(&vec![0; expected.len()]);
    let bindings = [
        buffer(&[0]).storage().at(0, 0),
        buffer(&[41, 42, 43, 44]).uniform().at(0, 1),
        results.storage().at(0, 3),
        Binding { set: 2, binding: 0, resources: (70..73).map(|value| buffer(&[value]).storage()).collect() },
    ];
    let bindings = gpu.bind_at(&bindings, 128).unwrap();
    let stage = Stage::compute(&gpu.module(&Source::file("shaders/inputs.comp").compile()).unwrap());
    let stage = (0..).zip(size).fold(stage, |stage, (id, length)| stage.constant(id, length));
    let pipeline = gpu.compute(&stage, &bindings).map_err(|error| error.to_string())?;
    pipeline.dispatch(&bindings, GROUPS, bytemuck::cast_slice(&push)).unwrap();
    assert_eq!(results.read::<u32>(), expected, "with workgroups of {size:?}");
    Ok(())
}

fn warnings(gpu: &Gpu) -> String {
    gpu.take_messages().into_iter().map(|message| message.text).collect()
}

/// The three drivers keep their inputs in different registers.
#[test]
fn every_input_is_found() {
    on(&Driver::RADV, |_| {
        let gpu = open(options("native"));
        for size in [[1, 1, 1], [5, 3, 7], [1, 64, 1], [1024, 1, 1]] {
            show_inputs(&gpu, size).unwrap();
        }
    });
}

#[test]
fn a_driver_that_has_changed_is_detected() {
    on(&Driver::RADV[..2], |_| {
        let manifest: serde_json::Value =
            serde_json::from_slice(&fs::read(env::var("VK_DRIVER_FILES").unwrap()).unwrap()).unwrap();
        let test_gpu = env::split_paths(&env::var("LD_PRELOAD").unwrap()).next().unwrap();
        Environment::default().use_driver(&scratch(), &test_gpu).unwrap();
        // SAFETY: no other thread of this process reads the environment.
        let set = |name, value: &str| unsafe { env::set_var(name, value) };
        set("VKFP_GPU_DRIVER", manifest["ICD"]["library_path"].as_str().unwrap());
        set("VK_DRIVER_FILES", scratch().join("icd.json").to_str().unwrap());

        set("VKFP_GPU_TAMPER", "nothing");
        show_inputs(&open(options("native")), [8, 2, 1]).unwrap();
        for (change, reason) in [
            ("sizes", "unknown layout: no single place holds sizes"),
            ("configuration", "unknown layout: no single place holds the register count"),
            ("scratch", "unknown layout: the scratch size"),
            ("more-sgprs", "user SGPRs, WorkgroupId(0) cannot come from"),
            ("no-sgprs", "with 0 user SGPRs"),
            ("code", "unexpected instruction"),
        ] {
            set("VKFP_GPU_TAMPER", change);
            let error = show_inputs(&open(options("native")), [8, 2, 1]).expect_err(change);
            assert!(error.contains("no native code") && error.contains(reason), "{change}: {error}");
            let gpu = open(options("auto"));
            show_inputs(&gpu, [8, 2, 1]).unwrap();
            let said = warnings(&gpu);
            assert!(said.contains("falling back to spirv") && said.contains(reason), "{change}: {said}");
        }
    });
}

#[test]
fn another_driver_fails_under_native_and_falls_back_under_auto() {
    on(&[Driver::Lavapipe], |_| {
        let gpu = open(options("native"));
        assert_eq!(gpu.info().function_pointers.as_ref().unwrap().properties.supported_stages.as_raw(), 0);
        assert!(show_inputs(&gpu, [4, 1, 1]).unwrap_err().contains("it needs RADV"));
        let gpu = open(options("auto"));
        show_inputs(&gpu, [4, 1, 1]).unwrap();
        assert!(warnings(&gpu).contains("it needs RADV"));
    });
}

/// Makes a pipeline for a kind of descriptor that `Bindings` does not serve here, and lends it to `body`.
fn with_one_descriptor(
    gpu: &Gpu,
    ty: vk::DescriptorType,
    text: &str,
    body: impl FnOnce(vk::Pipeline, vk::PipelineLayout, vk::DescriptorSet),
) -> vkfp_suite::host::Result<()> {
    let stage = Stage::compute(&gpu.module(&Source::text("one.comp", text).compile())?);
    let binding = vk::DescriptorSetLayoutBinding::default().descriptor_type(ty).descriptor_count(1);
    let (device, bindings) = (gpu.raw(), [binding.stage_flags(vk::ShaderStageFlags::COMPUTE)]);
    let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: 1 }];
    // SAFETY: each object outlives its uses, and the validation layer checks the rest.
    unsafe {
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let sets = [device.create_descriptor_set_layout(&info, None).unwrap()];
        let layout =
            device.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&sets), None).unwrap();
        let pool = device
            .create_descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes), None)
            .unwrap();
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&sets);
        let set = device.allocate_descriptor_sets(&info).unwrap()[0];
        let create = |info: vk::ComputePipelineCreateInfo<'_>| {
            device.create_compute_pipelines(vk::PipelineCache::null(), &[info.layout(layout)], None)
        };
        let outcome =
            gpu.compute_by(&stage, &gpu.bind(&[])?, create).map(|pipeline| body(pipeline.handle(), layout, set));
        device.destroy_descriptor_pool(pool, None);
        device.destroy_pipeline_layout(layout, None);
        device.destroy_descriptor_set_layout(sets[0], None);
        outcome
    }
}

/// RADV keeps these descriptors beside the push constants, not in the set.
#[test]
fn a_dynamic_buffer_is_found() {
    const KIND: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER_DYNAMIC;
    const POINT: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
    let text = "#version 460
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Data { uint words[]; };
        void main() { words[1] = words.length(); }";
    on(&Driver::RADV, |_| {
        let gpu = open(options("native"));
        let (device, buffer) = (gpu.raw(), gpu.buffer(&[0u32; 8]).unwrap());
        let range = [vk::DescriptorBufferInfo::default().buffer(buffer.handle()).range(12)];
        // SAFETY: the set is new, and the submission ends before the objects do.
        let dispatch = |pipeline, layout, set| unsafe {
            let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(KIND).buffer_info(&range);
            device.update_descriptor_sets(&[write], &[]);
            let record = |commands| {
                device.cmd_bind_pipeline(commands, POINT, pipeline);
                device.cmd_bind_descriptor_sets(commands, POINT, layout, 0, &[set], &[16]);
                device.cmd_dispatch(commands, 1, 1, 1);
            };
            gpu.submit(record).unwrap();
        };
        with_one_descriptor(&gpu, KIND, text, dispatch).unwrap();
        assert_eq!(buffer.read::<u32>(), [0, 0, 0, 0, 0, 3, 0, 0]);
    });
}

#[test]
fn an_image_fails_under_native_and_falls_back_under_auto() {
    let text = "#version 460
        layout(local_size_x = 1) in;
        layout(binding = 0, r32ui) uniform uimage2D picture;
        void main() { imageStore(picture, ivec2(0), uvec4(1)); }";
    on(&[Driver::Radv26], |_| {
        let create = |gpu: &Gpu| with_one_descriptor(gpu, vk::DescriptorType::STORAGE_IMAGE, text, |_, _, _| {});
        let error = create(&open(options("native"))).unwrap_err().to_string();
        assert!(error.contains("no native code") && error.contains("image"), "{error}");
        let gpu = open(options("auto"));
        create(&gpu).unwrap();
        let said = warnings(&gpu);
        assert!(said.contains("falling back to spirv") && said.contains("image"), "{said}");
    });
}

/// A recursion that keeps nothing across its calls takes one return address for each.
#[test]
fn the_properties_are_true_of_native_code() {
    let text = "#version 460
        #extension GL_GOOGLE_include_directive : require
        #include \"vkfp.glsl\"
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Data { uint depth; };
        FN(uint, descend, (uint n), (0u)) { return n == 0u ? 1u : bitfieldReverse(descend(n - 1u)) ^ 5u; }
        void main() { depth = descend(depth); }";
    on(&[Driver::Radv26], |_| {
        let gpu = open(options("native"));
        let properties = gpu.info().function_pointers.as_ref().unwrap().properties;
        assert_eq!(properties.supported_stages, vk::ShaderStageFlags::COMPUTE);
        assert_eq!([properties.image_access, properties.non_uniform_function_pointer_call_native], [vk::FALSE; 2]);
        let stage = Stage::compute(&gpu.module(&Source::text("descend.comp", text).compile()).unwrap());
        let refusal = run_words(&gpu, &stage.clone().stack_size(properties.max_stack_size + 4), &[0]).unwrap_err();
        assert!(!refusal.is_device_lost(), "{refusal}");

        let stage = stage.stack_size(properties.max_stack_size);
        let calls = properties.max_stack_size / properties.return_address_size;
        let expected = (0..calls - 1).fold(1u32, |value, _| value.reverse_bits() ^ 5);
        assert_eq!(run_words(&gpu, &stage, &[calls - 1]).unwrap(), [expected]);
        let fault = run_words(&gpu, &stage, &[calls * 2]).unwrap_err();
        assert!(fault.is_device_lost() && fault.to_string().contains("stack overflow"), "{fault}");
    });
}
