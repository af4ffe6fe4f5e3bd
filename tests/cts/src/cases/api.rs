//! Features, properties, pointer values and the ways in which a fault reaches the host.

use std::collections::BTreeSet;

use vkfp_api::{EXTENSION_NAME, PhysicalDeviceFunctionPointersFeatures, ShaderFaultKind};
use vkfp_host::{self as host, Options, vk};

use super::families::{chain_to, join, numbered_leaves, with_leaves};
use super::libraries::MATERIALS;
use super::{Cases, faults};
use crate::device::{Context, Loaded, Runnable};
use crate::spirv::Stack;
use crate::stage::{Stage, UNWRITTEN};
use crate::test::Test;
use crate::verdict::{Stop, Verdict, ensure, require};

#[derive(Clone, Copy)]
enum Wait {
    Fence,
    FenceStatus,
    Timeline,
    Queue,
    Device,
}

pub(super) fn add(cases: &mut Cases) {
    cases.host("api.features.properties", properties);
    cases.host("api.features.each_combination", each_combination);
    cases.host("api.features.missing_feature", missing_feature);
    cases.host("api.features.without_fault_query", |context| context.run(&Test { fault_query: false, ..chain_to(5) }));
    cases.host("api.pointer.distinct", distinct);
    cases.host("api.pointer.unknown_name", unknown_name);
    cases.host("api.pointer.chosen", chosen);
    cases.host("api.pointer.stable", stable);
    cases.host("api.pointer.neighbours_fault", neighbours_fault);
    cases.host("api.fault.query_takes_it", query_takes_it);
    let waits = [
        ("fence", Wait::Fence),
        ("fence_status", Wait::FenceStatus),
        ("timeline", Wait::Timeline),
        ("queue", Wait::Queue),
        ("device", Wait::Device),
    ];
    for (name, wait) in waits {
        for (kind, test) in faults::kinds().into_iter().chain([("none", chain_to(3))]) {
            cases.host(format!("api.fault.wait_on_{name}.{kind}"), move |context| wait_for_fault(context, &test, wait));
        }
    }
}

fn properties(context: &Context) -> Verdict {
    let host::FunctionPointers { features, properties } = context.extension()?;
    let flags = [
        features.non_uniform_function_pointer_calls,
        features.fault_query,
        properties.non_uniform_function_pointer_call_native,
        properties.image_access,
        properties.shader_objects,
    ];
    ensure(features.function_pointers == vk::TRUE, || "functionPointers is not supported".into())?;
    ensure(flags.iter().all(|&flag| flag <= vk::TRUE), || format!("{flags:?} are not all VkBool32"))?;
    ensure(!properties.supported_stages.is_empty(), || "no stage is supported".into())?;
    Ok(format!("maxStackSize {}, returnAddressSize {}", properties.max_stack_size, properties.return_address_size))
}

/// Makes and destroys a device that asks for these of the three features.
fn create_device(gpu: &host::Gpu, [pointers, non_uniform, query]: [bool; 3]) -> vk::Result {
    let features = PhysicalDeviceFunctionPointersFeatures::default().function_pointers(pointers);
    let mut features = features.non_uniform_function_pointer_calls(non_uniform).fault_query(query);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(gpu.queue_family()).queue_priorities(&[1.0])];
    let names = [EXTENSION_NAME.as_ptr()];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
    // SAFETY: all that the structure points at outlives the call, and the new device has no objects.
    unsafe {
        let device = gpu.instance().raw().create_device(gpu.info().handle, &info.push_next(&mut features), None);
        device.map(|device| device.destroy_device(None)).err().unwrap_or(vk::Result::SUCCESS)
    }
}

fn combinations(gpu: &host::Gpu) -> Verdict {
    let has = gpu.info().function_pointers.unwrap_or_default().features;
    let has = [has.function_pointers, has.non_uniform_function_pointer_calls, has.fault_query];
    for bits in 0..8 {
        let asked = [0, 1, 2].map(|bit| bits >> bit & 1 == 1);
        let is_possible = asked.iter().zip(has).all(|(&asked, has)| !asked || has == vk::TRUE);
        let (result, wanted) = (
            create_device(gpu, asked),
            if is_possible { vk::Result::SUCCESS } else { vk::Result::ERROR_FEATURE_NOT_PRESENT },
        );
        ensure(result == wanted, || format!("asking for {asked:?} of {has:?} gives {result:?}"))?;
    }
    Ok(format!("the device has {has:?}"))
}

fn each_combination(context: &Context) -> Verdict {
    context.extension()?;
    combinations(&context.gpu()?)
}

fn missing_feature(context: &Context) -> Verdict {
    context.extension()?;
    let gpu = context.open(&context.options().setting("uniform_calls_only", true))?;
    let features = gpu.info().function_pointers.unwrap_or_default().features;
    ensure(features.non_uniform_function_pointer_calls == vk::FALSE, || "the setting left the feature on".into())?;
    combinations(&gpu)
}

fn distinct(context: &Context) -> Verdict {
    let source = format!(
        "{}storage table: [Op; 30] = [{}]; storage others: (fn(), fn(f32) -> f32) = (nothing, same);
         fn nothing() {{}} fn same(x: f32) -> f32 {{ return x; }}
         fn test(i: u32) -> u32 {{ return table[i % 30](i); }}",
        numbered_leaves(30, |k| format!("#library {}", k % 3)),
        join(0..30, ", ", |k| format!("f{k}")),
    );
    context.load(&Test::new(source), |loaded| {
        let names = (0..30).map(|k| format!("f{k}")).chain(["nothing".into(), "same".into()]);
        let values = names.map(|name| loaded.shaders.query(&name)).collect::<Result<BTreeSet<_>, _>>()?;
        ensure(values.len() == 32 && !values.contains(&0), || format!("32 functions have the values {values:?}"))?;
        loaded.check(&loaded.pipeline()?)
    })
}

fn unknown_name(context: &Context) -> Verdict {
    context.load(&with_leaves(MATERIALS), |loaded| {
        for name in ["", "absent", "Twice", "twic", "twice2", "table"] {
            let value = loaded.shaders.query(name)?;
            ensure(value == 0, || format!("`{name}` has the value {value}"))?;
        }
        let value = loaded.shaders.module.function_pointer("wood", &[])?;
        ensure(value == 0, || format!("`wood` has the value {value} without its library")).map(|()| "all 0".into())
    })
}

fn chosen(context: &Context) -> Verdict {
    let leaves = numbered_leaves(3, |k| format!("#library {k} #pointer {}", 900 - k));
    context.load(&Test::new(format!("{leaves}fn test(i: u32) -> u32 {{ return i; }}")), |loaded| {
        let values = ["f0", "f1", "f2"].iter().map(|name| loaded.shaders.query(name)).collect::<Result<Vec<_>, _>>()?;
        ensure(values == [900, 899, 898], || format!("the values are {values:?}")).map(|()| "as chosen".into())
    })
}

/// One table serves pipelines that differ in all but their code, on two devices.
fn stable(context: &Context) -> Verdict {
    let test = with_leaves(
        "spec MODE = 0; storage table: [Op; 4] = [twice, square, far, stir]; storage kept: [Op; 64] = [0..];
         #library 1 fn far(x: u32) -> u32 { return x * 7; }
         fn test(i: u32) -> u32 { kept[i] = select(MODE == 0, flip, stir); return table[i & 3](i); }",
    );
    let specialized = Test { source: test.source.replace("MODE = 0;", "MODE = 0 -> 1;").into(), ..test.clone() };
    let table = |loaded: &Loaded<'_>| loaded.buffer("table").map(host::Buffer::read::<u32>);
    let first = context.load(&test, |loaded| loaded.check(&loaded.pipeline()?).map(|_| table(&loaded)))?;
    for (gpu, test) in [(context.gpu()?, specialized), (context.open(&context.options())?, test.stack(Stack::Depth(9)))]
    {
        let second =
            context.load_on(&gpu, &test, |loaded| loaded.check(&loaded.pipeline()?).map(|_| table(&loaded)))?;
        ensure(second == first, || format!("the values were {first:?}, and then {second:?}"))?;
    }
    Ok(format!("always {:?}", first.unwrap_or_default()))
}

/// Values next to valid ones are those that a range check is likeliest to let through.
fn neighbours_fault(context: &Context) -> Verdict {
    require(context.extension()?.features.fault_query == vk::TRUE, "faultQuery")?;
    let test = with_leaves(
        "storage table: [Op; 64] = [twice, square, flip, stir..]; fn test(i: u32) -> u32 { return table[i](i); }",
    );
    context.load(&test, |loaded| {
        let (table, results) =
            (loaded.buffer("table").expect("the table"), loaded.buffer("results").expect("the results"));
        let valid = table.read::<u32>()[..4].to_vec();
        let near = |value: u32| {
            (1..8)
                .flat_map(move |step| [value.wrapping_add(step), value.wrapping_sub(step), value ^ 1 << (4 * step + 3)])
        };
        let invalid: BTreeSet<u32> =
            valid.iter().copied().flat_map(near).filter(|value| *value != 0 && !valid.contains(value)).collect();
        table.write(&Vec::from_iter(invalid.iter().copied().cycle().take(64)));
        loaded.pipeline()?.run(&loaded)?;
        let fault = loaded.gpu.take_fault()?;
        ensure(fault.as_ref().is_some_and(|fault| fault.0 == ShaderFaultKind::WRONG_SIGNATURE), || {
            format!("the fault is {fault:?}")
        })?;
        let ran = results.read::<u32>().iter().position(|&result| result != UNWRITTEN);
        ensure(ran.is_none(), || format!("a call through {:#x} returned", table.read::<u32>()[ran.unwrap_or(0)]))?;
        Ok(format!("{} values fault", invalid.len().min(64)))
    })
}

fn query_takes_it(context: &Context) -> Verdict {
    for (_, test) in faults::kinds() {
        context.load(&test, |loaded| {
            let pipeline = loaded.pipeline()?;
            (0..2).try_for_each(|_| loaded.check(&pipeline).map(drop))?;
            let again = loaded.gpu.take_fault()?;
            ensure(again.is_none(), || format!("a second query gives {again:?}"))
        })?;
    }
    context.run(&chain_to(4))
}

fn wait_for_fault(context: &Context, test: &Test, wait: Wait) -> Verdict {
    let gpu = context.open(&Options { fault_query: false, ..context.options() })?;
    context.load_on(&gpu, &Test { fault_query: false, ..test.stage(Stage::Compute) }, |loaded| {
        let pipeline = loaded.pipeline()?;
        loaded.judge(submit_and_wait(&loaded, &pipeline, wait)?)
    })
}

/// Gives the result of the wait alone.
fn submit_and_wait(loaded: &Loaded<'_>, pipeline: &Runnable, wait: Wait) -> Result<host::Result<()>, Stop> {
    let (gpu, device, point) = (&loaded.gpu, loaded.gpu.raw(), vk::PipelineBindPoint::COMPUTE);
    let queue = *gpu.queue().lock().expect("no other thread has the queue");
    // SAFETY: the objects are this call's own, and are destroyed after the wait.
    unsafe {
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(gpu.queue_family());
        let pool = gpu.check("vkCreateCommandPool", device.create_command_pool(&pool, None))?;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = gpu.check("vkAllocateCommandBuffers", device.allocate_command_buffers(&info))?;
        gpu.check("vkBeginCommandBuffer", device.begin_command_buffer(commands[0], &Default::default()))?;
        device.cmd_bind_pipeline(commands[0], point, pipeline.handle());
        loaded.resources.bindings.record(commands[0], point, &loaded.resources.push);
        device.cmd_dispatch(commands[0], 1, 1, 1);
        let visible = vk::MemoryBarrier::default().src_access_mask(vk::AccessFlags::SHADER_WRITE);
        let (before, after) = (vk::PipelineStageFlags::COMPUTE_SHADER, vk::PipelineStageFlags::HOST);
        let barriers = [visible.dst_access_mask(vk::AccessFlags::HOST_READ)];
        device.cmd_pipeline_barrier(commands[0], before, after, Default::default(), &barriers, &[], &[]);
        gpu.check("vkEndCommandBuffer", device.end_command_buffer(commands[0]))?;

        let fence = gpu.check("vkCreateFence", device.create_fence(&Default::default(), None))?;
        let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
        let semaphores = [gpu.check("vkCreateSemaphore", device.create_semaphore(&info, None))?];
        let mut values = vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&[1]);
        let submit = vk::SubmitInfo::default().command_buffers(&commands).signal_semaphores(&semaphores);
        gpu.check("vkQueueSubmit", device.queue_submit(queue, &[submit.push_next(&mut values)], fence))?;
        let waited = match wait {
            Wait::Fence => device.wait_for_fences(&[fence], true, u64::MAX),
            Wait::FenceStatus => loop {
                match device.get_fence_status(fence) {
                    Ok(false) => std::thread::sleep(std::time::Duration::from_millis(1)),
                    status => break status.map(drop),
                }
            },
            Wait::Timeline => {
                device.wait_semaphores(&vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&[1]), u64::MAX)
            }
            Wait::Queue => device.queue_wait_idle(queue),
            Wait::Device => device.device_wait_idle(),
        };
        let waited = gpu.check("the wait", waited);
        // The fence may still be pending. On a lost device this fails, with all the work done.
        device.device_wait_idle().ok();
        device.destroy_semaphore(semaphores[0], None);
        device.destroy_fence(fence, None);
        device.destroy_command_pool(pool, None);
        Ok(waited)
    }
}
