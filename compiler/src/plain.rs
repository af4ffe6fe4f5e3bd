//! The passes from a prepared entry point to plain SPIR-V.

use vkfp_ir::analysis::{CallGraph, Divergence, Summaries};
use vkfp_ir::ops::Effects;
use vkfp_ir::report::Report;
use vkfp_ir::{Error, Functions, Module, Result, Stack, lower, opt, text};

use crate::prepare::{self, Loaded, Prepared, verify};
use crate::{Dispatch, Driver, Input, Options, Output, Profile, Recursion};

pub fn compile(input: Input<'_>, options: &Options) -> Result<Output> {
    let (module, mut output, may_have_levels) = lower_module(input, options)?;
    match vkfp_backend_spirv::write(module, options.profile.driver.traps()) {
        Ok(words) => output.words = words,
        // Levels lie inside one another, which can be too deep for the driver where a loop is not.
        Err(_) if may_have_levels => {
            let profile = Profile { recursion: Some(Recursion::Stack), ..options.profile };
            return compile(input, &Options { profile, ..options.clone() });
        }
        Err(error) => return Err(error),
    }
    Ok(output)
}

fn lower_module(input: Input<'_>, options: &Options) -> Result<(Module, Output, bool)> {
    let Loaded { mut module, wanted, mut report, layouts, ir } = prepare::load(input, options)?;
    lower::size::of_entry_points(&module, wanted.iter().map(|&index| module.entry_points[index].function))?;
    // Each entry point gets its own copy of the functions, since stage, targets and stack differ between them.
    let (entry_points, mut source) = (std::mem::take(&mut module.entry_points), std::mem::take(&mut module.functions));
    let (mut functions, mut lowered) = (Functions::default(), Vec::new());
    for &index in &wanted {
        let mut others = entry_points.clone();
        module.entry_points = vec![others.remove(index)];
        module.functions = if wanted.last() == Some(&index) { std::mem::take(&mut source) } else { source.clone() };
        (module, report) = lower_calls(prepare::optimize(module, &others, options, report)?, options)?;
        let offset = functions.append(std::mem::take(&mut module.functions));
        lowered.extend(
            module
                .entry_points
                .drain(..)
                .map(|entry| vkfp_ir::EntryPoint { function: offset(entry.function), ..entry }),
        );
    }
    (module.functions, module.entry_points) = (functions, lowered);
    let ir = ir.map(|read| [read, text::print(&module)]);
    if options.reflection {
        vkfp_frontend::kernel::describe(&mut module, &layouts);
    }
    let may_have_levels = !report.frames.is_empty() && options.profile.recursion != Some(Recursion::Stack);
    Ok((module, Output { words: Vec::new(), report, ir }, may_have_levels))
}

fn lower_calls(prepared: Prepared, options: &Options) -> Result<(Module, Report)> {
    let Prepared { mut module, stack, mut report, mut log, .. } = prepared;
    let (profile, device) = (options.profile, &options.device);
    if let Stack::Bytes(bytes) = stack
        && bytes > device.max_stack_size
    {
        return Err(Error::limit(format!(
            "the stack is declared as {bytes} bytes, and maxStackSize is {}",
            device.max_stack_size
        )));
    }
    let leaf_size = profile.driver.switch_size();
    module.each_function(|_, function| opt::tail_calls::forget(function));
    lower::check_pointers::run(&mut module);
    let recurses = CallGraph::new(&module).cycles().next().is_some();
    if recurses {
        lower::gather_cycle::run(&mut module, leaf_size, &mut log);
    }
    if profile.dispatch == Some(Dispatch::Waterfall) && device.subgroup_operations {
        waterfall(&mut module);
    }
    let lent = lower::handles::run(&mut module, stack)?;
    verify(&module, "pointers and images")?;
    lower::size::of_frames(&module)?;
    let (most_levels, level_budget) = profile.levels();
    let waits_for_helpers = profile.driver.abandons_helpers() && lower::wait_for_helpers::is_needed(&module);
    let settings = lower::recursion::Settings {
        stack,
        max_stack_size: device.max_stack_size,
        most_levels,
        level_budget,
        forces_levels: profile.recursion == Some(Recursion::Levels),
        has_slow_stack: profile.recursion.is_none() && profile.driver == Driver::Lavapipe,
        stack_registers: profile.driver.stack_registers(),
        least_words: profile.driver.least_stack_words(),
        leaf_size,
        avoids_inner_loops: waits_for_helpers,
        subgroup_operations: device.subgroup_operations,
        quad_operations: device.quad_operations,
    };
    lower::recursion::run(&mut module, &settings, &lent, &mut report, &mut log)?;
    verify(&module, "recursion")?;
    lower::share_calls::run(&mut module, profile.sharing_budget(), &mut log);
    lower::size::of_dispatch(&module)?;
    lower::dispatch::run(&mut module, leaf_size, &mut log);
    if profile.driver.mishandles_demote_in_loops() {
        lower::late_demote::run(&mut module);
    }
    if waits_for_helpers && device.quad_operations {
        lower::wait_for_helpers::run(&mut module);
    }
    if profile.driver.indexes_by_first_lane() && device.subgroup_operations {
        lower::spread_indices::run(&mut module);
    }
    report.faults.extend(lower::faults::run(&mut module, options.fault_channel, profile.driver.caps_loops()));
    if recurses && profile.driver.dislikes_private_arrays() {
        report.uses_stack_pool |=
            lower::pool::run(&mut module, device.max_stack_size, options.fault_channel, profile.driver.caps_loops())?;
    }
    // No pass here changes a function that has neither calls nor branches, but for the pool's accesses.
    module.each_function(|globals, function| {
        if report.uses_stack_pool
            || function.body.nodes.iter().any(|node| node.inst().is_none_or(|inst| inst.op.is_call()))
        {
            opt::clean(globals, function);
        }
    });
    verify(&module, "lowering")?;
    report.calls.extend(log.0.into_iter().flatten());
    Ok((module, report))
}

/// Not on cycles, nor round derivatives, which need the helper lanes that a ballot may leave out.
fn waterfall(module: &mut Module) {
    let graph = CallGraph::new(module);
    let (summaries, divergence) = (Summaries::new(module, &graph), Divergence::of(module));
    let is_wanted =
        |id| !graph.is_on_cycle(id) && !summaries.effects(id).intersects(Effects::DERIVATIVE | Effects::BARRIER);
    lower::waterfall::run(module, &divergence, |id, _| is_wanted(id));
}
