//! What the layer gives the driver, by routes and on devices that no real driver here has.

use std::ffi::CStr;
use std::ptr::null;

use ash::vk::{self, Handle, ShaderStageFlags as Kind, StructureType as Type};
use vkfp_api::PipelineShaderStageFunctionPointersCreateInfo as Declaration;
use vkfp_host::bytemuck::cast_slice;
use vkfp_suite::{Source, validate};

use crate::stand_in::binaries::{NOT_ENOUGH_SPACE, key_of};
use crate::stand_in::{Session, StandIn, command, compute_stage, driver_proc_addr};
use crate::work::shader;

const REFUSED: vk::Result = vk::Result::ERROR_INVALID_SHADER_NV;

#[test]
fn other_modules_arrive_byte_for_byte_unless_forced() {
    let (driver, words) = (StandIn::modern(), shader("plain.comp"));
    let session = driver.open();
    assert_eq!(session.cycle(&words, 1).unwrap(), words);
    let mut inline = vk::ShaderModuleCreateInfo::default().code(&words);
    let pipeline = session.compute(compute_stage(vk::ShaderModule::null()).push_next(&mut inline)).unwrap();
    assert_eq!((&driver.stages(pipeline)[0].code, session.stack_size(pipeline)), (&words, 0));
    drop(session);

    let forced = driver.try_open(&[], null(), &[(c"force", 1)]).unwrap().cycle(&words, 1).unwrap();
    assert_ne!(forced, words);
    validate(&forced);
}

#[test]
fn what_is_not_spirv_is_refused() {
    let (driver, words) = (StandIn::modern(), shader("work.comp"));
    let session = driver.open();
    for bad in [&[][..], &[0; 40], &words[..3], &words[..words.len() - 1]] {
        assert_eq!(session.module(bad), Err(REFUSED));
        let mut inline = vk::ShaderModuleCreateInfo::default().code(bad);
        assert_eq!(session.compute(compute_stage(vk::ShaderModule::null()).push_next(&mut inline)), Err(REFUSED));
    }
    assert_eq!(session.compute(compute_stage(session.module(&words).unwrap()).name(c"other")), Err(REFUSED));
    drop(session);

    let text = cast_slice(&[u128::from_ne_bytes(*b"#version 450\n   ")]).to_vec();
    assert_eq!(driver.try_open(&[vk::NV_GLSL_SHADER_NAME], null(), &[]).unwrap().cycle(&text, 1).unwrap(), text);
}

#[test]
fn draws_and_dispatches_go_straight_to_the_driver() {
    let driver = StandIn::modern();
    let session = driver.open();
    for name in [c"vkCmdDispatch", c"vkCmdDraw", c"vkCmdBindPipeline", c"vkCmdTraceRaysKHR", c"vkQueueSubmit"] {
        unsafe {
            assert_eq!(
                command::<*const ()>(&session.instance, &session.device, name),
                driver_proc_addr(0, name.as_ptr()),
                "{name:?}"
            )
        };
    }
    let lacking =
        unsafe { session.instance.get_device_proc_addr(session.device.handle(), c"vkCreateShadersEXT".as_ptr()) };
    assert!(lacking.is_none());
}

#[test]
fn old_devices_get_addresses_through_an_extension() {
    let (khr, ext) = (vk::KHR_BUFFER_DEVICE_ADDRESS_NAME, vk::EXT_BUFFER_DEVICE_ADDRESS_NAME);
    let driver = StandIn::new(vk::API_VERSION_1_1, &[khr, ext]);
    let words = Source::file("shaders/work.comp").flags(&["--target-env", "spirv1.3"]).compile();
    let cases: [(&[&CStr], _, _); 2] = [
        (&[], khr, Type::PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES),
        (&[ext], ext, Type::PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES_EXT),
    ];
    for (asked, extension, features) in cases {
        let code = driver.try_open(asked, null(), &[]).unwrap().cycle(&words, 8).unwrap();
        assert!(code[1] <= 0x0001_0300, "Vulkan 1.1 takes no SPIR-V {:#x}", code[1]);
        assert_eq!(driver.state().enabled_extensions, [extension.to_owned()]);
        assert_eq!(driver.state().device_chain, [(features, vk::TRUE)]);
    }
}

#[test]
fn a_shader_whose_faults_would_be_silent_is_refused() {
    let driver = StandIn::new(vk::API_VERSION_1_0, &[]);
    assert_eq!(driver.open().cycle(&shader("work.comp"), 8), Err(REFUSED));
    let features = vkfp_api::PhysicalDeviceFunctionPointersFeatures::default().fault_query(true);
    let opened = driver.try_open(&[], std::ptr::from_ref(&features).cast(), &[]);
    assert_eq!(opened.err(), Some(vk::Result::ERROR_FEATURE_NOT_PRESENT));

    let driver = StandIn::modern();
    let session = driver.open();
    let stages = [compute_stage(session.module(&shader("work.vert")).unwrap()).stage(Kind::VERTEX)];
    let info = vk::GraphicsPipelineCreateInfo::default().stages(&stages);
    assert_eq!(
        unsafe { session.device.create_graphics_pipelines(Default::default(), &[info], None) }.unwrap_err().1,
        REFUSED
    );
}

#[test]
fn vendors_pipelines_get_lowered_stages() {
    type Create<I> = unsafe extern "system" fn(vk::Device, u64, u32, &I, *const (), &mut vk::Pipeline) -> vk::Result;
    fn check<I>(session: &Session<'_>, name: &CStr, info: I) {
        let mut pipeline = vk::Pipeline::null();
        let result = unsafe {
            command::<Create<I>>(&session.instance, &session.device, name)(
                session.device.handle(),
                0,
                1,
                &info,
                null(),
                &mut pipeline,
            )
        };
        assert_eq!(result, vk::Result::SUCCESS);
        validate(&session.driver.stages(pipeline)[0].code);
        assert!(session.stack_size(pipeline) > 0);
    }

    let driver = StandIn::modern();
    let session = driver.open();
    let stage = |kind, name| [compute_stage(session.module(&shader(name)).unwrap()).stage(kind)];
    let (node, miss, fragment) =
        (stage(Kind::COMPUTE, "work.comp"), stage(Kind::MISS_KHR, "work.rmiss"), stage(Kind::FRAGMENT, "work.frag"));
    check(
        &session,
        c"vkCreateExecutionGraphPipelinesAMDX",
        vk::ExecutionGraphPipelineCreateInfoAMDX::default().stages(&node),
    );
    check(&session, c"vkCreateRayTracingPipelinesNV", vk::RayTracingPipelineCreateInfoNV::default().stages(&miss));
    let groups = [vk::GraphicsShaderGroupCreateInfoNV::default().stages(&fragment)];
    let mut groups = vk::GraphicsPipelineShaderGroupsCreateInfoNV::default().groups(&groups);
    check(&session, c"vkCreateGraphicsPipelines", vk::GraphicsPipelineCreateInfo::default().push_next(&mut groups));
}

/// The identifier of the code, which is the same by both commands.
fn identifier(session: &Session<'_>, words: &[u32]) -> Vec<u8> {
    let [mut of_module, mut of_info] = [vk::ShaderModuleIdentifierEXT::default(); 2];
    let (device, module) = (session.device.handle(), session.module(words).unwrap());
    let commands = ash::ext::shader_module_identifier::Device::new(&session.instance, &session.device);
    unsafe {
        (commands.fp().get_shader_module_identifier_ext)(device, module, &mut of_module);
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        (commands.fp().get_shader_module_create_info_identifier_ext)(device, &info, &mut of_info);
        session.device.destroy_shader_module(module, None);
    }
    assert_eq!(of_module.identifier_as_slice(), of_info.identifier_as_slice());
    of_module.identifier_as_slice().to_vec()
}

#[test]
fn identifiers() {
    let (driver, words) = (StandIn::modern(), shader("work.comp"));
    let with_setting = identifier(&driver.try_open(&[], null(), &[(c"max_depth", 3)]).unwrap(), &words);
    let earlier = identifier(&driver.open(), &words);
    let session = driver.open();
    assert_eq!(identifier(&session, &words), earlier);
    assert!(earlier != with_setting && earlier != identifier(&session, &shader("deep.comp")));

    let create = |bytes: &[u8]| {
        let mut identifier = vk::PipelineShaderStageModuleIdentifierCreateInfoEXT::default().identifier(bytes);
        let mut declaration = Declaration::default().max_depth(8);
        let stage = compute_stage(vk::ShaderModule::null()).push_next(&mut declaration).push_next(&mut identifier);
        let flags = vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED;
        session
            .create(vk::ComputePipelineCreateInfo::default().stage(stage).flags(flags))
            .map(|made| driver.stages(made).remove(0))
    };
    assert_eq!(create(&earlier), Err(vk::Result::PIPELINE_COMPILE_REQUIRED));
    let lowered = session.cycle(&words, 8).unwrap();
    assert_eq!(create(&earlier).map(|stage| (stage.code, stage.chain)), Ok((lowered, vec![])));
    assert_eq!(create(&with_setting), Err(vk::Result::PIPELINE_COMPILE_REQUIRED));

    assert_eq!(identifier(&session, &shader("plain.comp")), b"driver");
    assert_eq!(create(b"driver").unwrap().chain, [(Type::PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT, 6)]);
}

#[test]
fn pipeline_binaries() {
    let (driver, plain) = (StandIn::modern(), shader("plain.comp"));
    let session = driver.open();
    let info =
        |words: &[u32]| vk::ComputePipelineCreateInfo::default().stage(compute_stage(session.module(words).unwrap()));
    let untouched = session.binaries().save(session.binaries().binary_of_info(&info(&plain)), 0).unwrap();
    assert_eq!(untouched, (key_of(&plain), cast_slice(&plain).to_vec()));

    let info = info(&shader("work.comp"));
    let pipeline = session.create(info).unwrap();
    let (lowered, stack_size, global) =
        (driver.stages(pipeline), session.stack_size(pipeline), session.binaries().key(None));
    assert_eq!(session.binaries().key(Some(&info)), key_of(&lowered[0].code));
    let binary = session.binaries().binary_of_pipeline(pipeline);
    let saved = session.binaries().save(binary, 0).unwrap();
    assert_eq!(session.binaries().save(session.binaries().binary_of_info(&info), 0).unwrap(), saved);
    assert_eq!([1, usize::MAX].map(|less| session.binaries().save(binary, less).unwrap_err()), [NOT_ENOUGH_SPACE; 2]);
    drop(session);

    let later = driver.open();
    let restored = later.binaries().restore(&saved, Default::default()).unwrap();
    assert!(stack_size > 0 && !restored.is_null());
    assert_eq!(
        (driver.stages(restored), later.stack_size(restored), later.binaries().key(None)),
        (lowered, stack_size, global)
    );
    let mut damaged = saved.clone();
    damaged.1[80] ^= 1;
    assert_eq!(later.binaries().restore(&damaged, Default::default()), Err(vk::Result::ERROR_INITIALIZATION_FAILED));
    drop(later);

    let check_foreign = |session: Session<'_>| {
        assert_ne!(session.binaries().key(None), global);
        assert_eq!(
            session.binaries().restore(&saved, Default::default()),
            Err(vk::Result::ERROR_INITIALIZATION_FAILED)
        );
    };
    check_foreign(driver.try_open(&[], null(), &[(c"stack_size", 64)]).unwrap());
    driver.state().address += 0x1000;
    check_foreign(driver.open());
}
