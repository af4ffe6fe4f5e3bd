//! Holds a device's stack properties and queries to what its pipelines do.

use vkfp_api::{ShaderStackFrameProperties, ShaderStackInfo};
use vkfp_host::vk;

use super::Cases;
use super::families::{CHAIN, chain_to};
use super::stack::SCOPED_ARRAY;
use crate::device::{Context, refusal};
use crate::spirv::Stack;
use crate::stage::Stage;
use crate::test::{Declared, Expect, Test};
use crate::verdict::{Stop, Verdict, ensure, require};

pub(super) fn add(cases: &mut Cases) {
    cases.host("api.stack.size_without_calls", |context| {
        let size = size(context, &Test::new("fn test(i: u32) -> u32 { return i; }").undeclared())?;
        ensure(size == 0, || format!("the stack has {size} bytes")).map(|()| "no stack".into())
    });
    cases.host("api.stack.size_of_each_stage", size_of_each_stage);
    cases.host("api.stack.smaller_declaration_wins", smaller_declaration_wins);
    cases.host("api.stack.frames", frames);
    cases.host("api.stack.default_warns", default_warns);
    cases.host("api.stack.return_address_size", return_address_size);
    for stage in [Stage::Compute, Stage::Fragment, Stage::Kernel] {
        cases.host(format!("api.stack.max_size.{}", stage.name()), move |context| at_the_limit(context, stage));
    }
    cases.host("api.stack.past_max_size", |context| {
        let past = context.extension()?.properties.max_stack_size.saturating_add(4);
        context.run(&chain_to(3).stack(Stack::Bytes(past)).expect(Expect::Refusal))
    });
    cases.host("api.stack.unknown_unit", unknown_unit);

    let dead = Test::new(
        "fn blend(n: u32, x: u32) -> u32 {
             var cells: [u32; 64]; for k in 0..64 { cells[k] = x * (k + 2) + n; }
             if n == 0 { return x; }
             return blend(n - 1, cells[x % 64]) / 2 + x;
         }
         fn test(i: u32) -> u32 { return blend(i % 5, i); }",
    );
    for (name, test) in [("dead_array", dead), ("lifetime_markers", Test::new(SCOPED_ARRAY))] {
        cases.host(format!("api.stack.frame_leaves_out.{name}"), move |context| {
            let bytes = bytes_per_level(context, &test, 20)?;
            ensure(bytes < 128.0, || format!("a level takes {bytes} bytes, though its array of 256 is dead"))?;
            Ok(format!("{bytes} bytes a level"))
        });
    }
}

fn size(context: &Context, test: &Test) -> Result<u32, Stop> {
    context.load(test, |loaded| Ok(loaded.pipeline()?.stack_size()?))
}

/// Between `depth` levels and twice as many.
fn bytes_per_level(context: &Context, test: &Test, depth: u32) -> Result<f64, Stop> {
    let [low, high] = [depth, 2 * depth].map(|depth| size(context, &test.stack(Stack::Depth(depth))));
    Ok((f64::from(high?) - f64::from(low?)) / f64::from(depth))
}

fn size_of_each_stage(context: &Context) -> Verdict {
    context.load(&chain_to(50).stage(Stage::Fragment), |loaded| {
        let (pipeline, commands) = (loaded.pipeline()?, loaded.gpu.function_pointers()?);
        let [vertex, fragment] = [vk::ShaderStageFlags::VERTEX, vk::ShaderStageFlags::FRAGMENT].map(|stages| {
            // SAFETY: the pipeline is alive.
            let size = unsafe {
                commands.get_shader_stack_size(&ShaderStackInfo::default().object(pipeline.handle()).stages(stages))
            };
            loaded.gpu.check("vkGetShaderStackSizeVKFP", size)
        });
        let sizes = [vertex?, fragment?, pipeline.stack_size()?];
        let text = format!("the vertex stage, the fragment stage and both take {sizes:?} bytes");
        ensure(sizes[0] == 0 && sizes[1] > 0 && sizes[2] == sizes[1], || text.clone()).map(|()| text)
    })
}

fn smaller_declaration_wins(context: &Context) -> Verdict {
    let large = Test { in_shader: Declared::As(Stack::Depth(400)), ..chain_to(20) };
    let sizes = [size(context, &large)?, size(context, &large.undeclared())?];
    let text = format!("the stage's depth of 20 and the shader's of 400 take {sizes:?} bytes");
    ensure(sizes[0] < sizes[1], || text.clone()).map(|()| text)
}

fn frames(context: &Context) -> Verdict {
    let source = format!(
        "{CHAIN} fn tree(n: u32, x: u32) -> u32 {{ if n < 2 {{ return x; }}
         return tree(n - 1, x * 3) / 2 ^ tree(n - 2, x + 1) * x; }}
         fn test(i: u32) -> u32 {{ return chain(i, i) + tree(i % 5, i); }}"
    );
    context.load(&Test::new(source), |loaded| {
        let pipeline = loaded.pipeline()?;
        let (frames, size) = (pipeline.frames()?, pipeline.stack_size()?);
        for name in ["chain", "tree"] {
            let is_listed = frames.iter().any(|frame| frame.function_name() == name && frame.size > 0);
            ensure(is_listed, || format!("no frame of `{name}` is listed"))?;
        }
        let fits =
            |frame: &ShaderStackFrameProperties<'_>| frame.size <= size && frame.stage == vk::ShaderStageFlags::COMPUTE;
        ensure(frames.iter().all(fits), || format!("a frame is of another stage, or over the stack's {size} bytes"))?;

        let info = ShaderStackInfo::default().object(pipeline.handle()).stages(vk::ShaderStageFlags::COMPUTE);
        let (commands, mut count, mut room) =
            (loaded.gpu.function_pointers()?, 1, [ShaderStackFrameProperties::default(); 2]);
        // SAFETY: the pipeline is alive, and there is room for more than `count` frames.
        let result =
            unsafe { (commands.get_shader_stack_frames)(commands.handle, &info, &mut count, room.as_mut_ptr()) };
        let is_cut = result == vk::Result::INCOMPLETE && count == 1 && room[1].function_name().is_empty();
        ensure(is_cut && room[0].size == frames[0].size, || {
            format!("room for one frame gives {result:?} and {count}")
        })?;
        Ok(format!("{} frames", frames.len()))
    })
}

fn default_warns(context: &Context) -> Verdict {
    let warnings = |test: &Test| {
        // A device of its own, which cannot have seen the module.
        context.load_on(&context.open(&context.options())?, test, |loaded| {
            loaded.check(&loaded.pipeline()?)?;
            Ok(loaded
                .gpu
                .take_messages()
                .into_iter()
                .filter(|message| !message.from_validation)
                .map(|message| message.text)
                .collect::<Vec<_>>())
        })
    };
    let declared = warnings(&chain_to(1))?;
    ensure(declared.is_empty(), || format!("a declared stack gives a message: {}", declared[0]))?;
    let warning = warnings(&chain_to(1).undeclared())?.into_iter().find(|text| text.to_lowercase().contains("depth"));
    warning.ok_or_else(|| Stop::Fail("no warning says how to declare a depth".into()))
}

fn return_address_size(context: &Context) -> Verdict {
    let test = Test::new(
        "private left: u32; private ticks: u32;
         fn down() { if left > 0 { left = left - 1; if ticks + left & 1 == 0 { down(); ticks = ticks * 3;
         } else { down(); ticks = ticks + 7; } } }
         fn test(i: u32) -> u32 { left = 200 - i; ticks = i; down(); return ticks; }",
    );
    let (bytes, stated) = (bytes_per_level(context, &test, 256)?, context.extension()?.properties.return_address_size);
    ensure(bytes <= f64::from(stated), || format!("a call takes {bytes} bytes, and returnAddressSize is {stated}"))?;
    context.run(&test.stack(Stack::Bytes(size(context, &test)?)))?;
    Ok(format!("a call takes {bytes} of {stated} bytes"))
}

/// Recurses until the stack is nearly full.
fn at_the_limit(context: &Context, stage: Stage) -> Verdict {
    let limit = context.extension()?.properties.max_stack_size;
    require(limit >= 4096, "a maxStackSize of 4096")?;
    let words = (limit / 2048).max(24);
    let to_depth = |depth: u32| {
        Test::new(format!(
            "fn fill(n: u32, x: u32) -> u32 {{
                 var cells: [u32; {words}]; cells[0] = x; cells[{words} - 1] = n; cells[x % {words}] = x * x;
                 if n == 0 {{ return x; }}
                 let rest = fill(n - 1, x * 5 + 1);
                 return rest / 2 + cells[select(rest & 1 == 0, x % {words}, ({words} - 1) * (rest >> 1 & 1))];
             }}
             fn test(i: u32) -> u32 {{ return fill(select(i % 16 == 3, {depth}, i % 4), i); }}"
        ))
        .stage(stage)
    };
    let bytes = bytes_per_level(context, &to_depth(4), limit / words / 16)?;
    ensure(bytes > 0.0, || "the stack does not grow with the depth".into())?;
    let depth = (f64::from(limit) * 0.98 / bytes) as u32 - 1;
    let used = size(context, &to_depth(depth))?;
    ensure(used <= limit, || format!("the stack has {used} bytes, and maxStackSize is {limit}"))?;
    context.run(&to_depth(depth))?;
    context.run(&to_depth(depth).stack(Stack::Bytes(limit)))?;
    Ok(format!("{depth} levels in {used} of {limit} bytes"))
}

fn unknown_unit(context: &Context) -> Verdict {
    context.load(&chain_to(2).undeclared(), |loaded| {
        let mut ours = vkfp_api::PipelineShaderStageFunctionPointersCreateInfo::default().max_depth(2);
        ours.stack_unit = vkfp_api::StackUnit(77);
        refusal(loaded.gpu.compute_by(&loaded.stage(), &loaded.resources.bindings, |info| {
            let infos = [info.stage(info.stage.push_next(&mut ours))];
            // SAFETY: all that the structure points at outlives the call.
            unsafe { loaded.gpu.raw().create_compute_pipelines(vk::PipelineCache::null(), &infos, None) }
        }))
    })
}
