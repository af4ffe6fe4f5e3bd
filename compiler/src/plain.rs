//! The passes from a prepared entry point to plain SPIR-V.

use vkfp_ir::report::Report;
use vkfp_ir::{Error, Functions, Module, Result, Stack, lower, opt, text};

use crate::prepare::{self, Loaded, Prepared, verify};
use crate::{Input, Options, Output};

pub fn compile(input: Input<'_>, options: &Options) -> Result<Output> {
    let Loaded { mut module, wanted, mut report, layouts, ir } = prepare::load(input, options)?;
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
    Ok(Output { words: vkfp_backend_spirv::write(module, options.profile.driver.traps())?, report, ir })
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
    lower::recursion::gather(&mut module, leaf_size, &mut log);
    let (most_levels, level_budget) = profile.levels();
    let settings = lower::recursion::Settings {
        stack,
        max_stack_size: device.max_stack_size,
        most_levels,
        level_budget,
        leaf_size,
        subgroup_operations: device.subgroup_operations,
        quad_operations: device.quad_operations,
    };
    lower::recursion::run(&mut module, &settings, &mut report, &mut log)?;
    verify(&module, "recursion")?;
    lower::share_calls::run(&mut module, profile.sharing_budget(), &mut log);
    lower::dispatch::run(&mut module, leaf_size);
    report.faults.extend(lower::faults::run(&mut module, options.fault_channel, profile.driver.caps_loops()));
    module.each_function(opt::clean);
    verify(&module, "lowering")?;
    report.calls.extend(log.0.into_iter().flatten());
    Ok((module, report))
}
