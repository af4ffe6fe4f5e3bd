//! The passes that every back end shares: from the input to one optimized entry point with real calls.

use vkfp_frontend::kernel;
use vkfp_ir::analysis::CallGraph;
use vkfp_ir::report::{Log, Report};
use vkfp_ir::{Error, Module, Result, Stack, Value, link, lower, opt, spv, text};

use crate::{Device, Input, Options};

/// One entry point and what it can call. Pointers are numbers, indirect calls have their target sets, and calls have
/// their `COUNTED` and `TAIL` flags.
pub struct Prepared {
    pub module: Module,
    /// The declaration that holds: the pipeline's, the shader's or the setting's, and else a depth of 1.
    pub stack: Stack,
    /// Has the pointer values and the warnings so far.
    pub report: Report,
    pub log: Log,
    /// The IR after reading, if `Options::keep_ir` asked for it.
    pub ir: Option<String>,
}

/// For a back end that takes one entry point. It needs the stack that [`crate::guarded`] gives.
pub fn prepare(input: Input<'_>, options: &Options) -> Result<Prepared> {
    let Loaded { mut module, wanted, report, ir, .. } = load(input, options)?;
    let &[index] = &wanted[..] else {
        return Err(Error::invalid("the module has several entry points; name the one to compile"));
    };
    let entry = module.entry_points.remove(index);
    let others = std::mem::replace(&mut module.entry_points, vec![entry]);
    optimize(module, &others, options, report).map(|prepared| Prepared { ir, ..prepared })
}

pub(crate) struct Loaded {
    pub module: Module,
    /// The entry points that the options select, by index.
    pub wanted: Vec<usize>,
    pub report: Report,
    /// For each entry point, if they are kernels.
    pub layouts: Vec<kernel::Layout>,
    pub ir: Option<String>,
}

pub(crate) fn read(input: Input<'_>) -> Result<Module> {
    let module = match input {
        Input::Spirv(words) => vkfp_frontend::read(words)?,
        Input::Text(source) => text::parse(source)?,
    };
    vkfp_ir::verify(&module)?;
    Ok(module)
}

/// Links the libraries and gives out the pointer values.
pub(crate) fn link_all(module: &mut Module, libraries: &[std::sync::Arc<[u32]>]) -> Result<()> {
    for (index, library) in libraries.iter().enumerate() {
        let blame = |error: Error| Error { cause: format!("{} (library {index})", error.cause), ..error };
        link::link(module, read(Input::Spirv(library)).map_err(blame)?).map_err(blame)?;
    }
    // A kernel's imports include built-in functions, which its lowering resolves.
    if !kernel::is_kernel(module) {
        link::finish(module)?;
    }
    lower::numbering::assign(module)
}

pub(crate) fn load(input: Input<'_>, options: &Options) -> Result<Loaded> {
    let mut module = read(input)?;
    let ir = options.keep_ir.then(|| text::print(&module));
    let stage = |model| if model == spv::ExecutionModel::Kernel { spv::ExecutionModel::GLCompute } else { model };
    let is_wanted = |index: &usize| {
        let entry = &module.entry_points[*index];
        options
            .entry_point
            .as_ref()
            .is_none_or(|(model, name)| stage(*model) == stage(entry.model) && *name == entry.name)
    };
    let mut wanted: Vec<usize> = (0..module.entry_points.len()).filter(is_wanted).collect();
    if wanted.is_empty() {
        let which = options.entry_point.as_ref().map(|(model, name)| format!(" `{name}` of the {model:?} stage"));
        return Err(Error::invalid(format!("the module has no entry point{}", which.unwrap_or_default())));
    }
    link_all(&mut module, &options.libraries)?;
    let pointers = lower::numbering::values(&module);
    let mut kernels = kernel::Kernels::default();
    if kernel::is_kernel(&module) {
        kernels = kernel::lower(&mut module, &kernel_target(options))?;
        wanted = (0..module.entry_points.len()).collect();
        verify(&module, "lowering the kernel")?;
    }
    lower::numbering::run(&mut module)?;
    if let Some(values) = &options.specialization {
        opt::specialize::run(&mut module.globals, values);
    }
    let report = Report { pointers, variable_stack_size: kernels.stack_size, ..Report::default() };
    Ok(Loaded { module, wanted, report, layouts: kernels.layouts, ir })
}

fn kernel_target(options: &Options) -> kernel::Target<'_> {
    let Device { int8, int16, int64, float64, max_push_constants_size, max_stack_size, .. } = options.device;
    kernel::Target {
        entry_point: options.entry_point.as_ref().map(|(_, name)| name.as_str()),
        specialization: options.specialization.as_deref(),
        int8,
        int16,
        int64,
        float64,
        max_push_constants_size,
        max_stack_size,
        stack: options.stack,
        default_stack: options.default_stack,
        loads_without_lanes: matches!(options.profile.driver, crate::Driver::Lavapipe | crate::Driver::Portable),
        tests_loops_first: options.profile.driver == crate::Driver::Lavapipe,
    }
}

/// `module` has one entry point, and `others` are those that it had too.
pub(crate) fn optimize(
    mut module: Module,
    others: &[vkfp_ir::EntryPoint],
    options: &Options,
    mut report: Report,
) -> Result<Prepared> {
    let mut log = Log(options.explain.then(Vec::new));
    if !others.is_empty() {
        lower::stages::run(&mut module, others);
    }
    opt::dead_code::functions(&mut module, |function| function.signature.is_some());
    let declarations = lower::count_calls::run(&mut module);
    let declared = options.stack.or(shader_stack(&module, &declarations, &mut report)?).or(options.default_stack);
    let stack = declared.unwrap_or(Stack::Depth(1));

    module.each_function(opt::clean);
    opt::find_targets::run(&mut module, |_| false);
    opt::devirtualize::run(&mut module, &mut log);
    opt::dead_code::functions(&mut module, |_| false);
    module.each_function(|globals, function| _ = opt::lend::run(globals, function));
    if opt::params::run(&mut module) {
        module.each_function(opt::clean);
    }
    verify(&module, "promotion")?;
    // Each round can show constants, and so targets, that the one before could not see.
    for round in 0..3 {
        opt::dead_code::across_calls(&mut module);
        let readers = opt::tables::run(&mut module);
        readers.iter().for_each(|&id| opt::clean(&mut module.globals, &mut module.functions[id]));
        let mut progress = !readers.is_empty();
        opt::find_targets::run(&mut module, |_| false);
        progress |= opt::devirtualize::run(&mut module, &mut log);
        opt::dead_code::functions(&mut module, |_| false);
        for id in opt::inline::run(&mut module, &mut log) {
            opt::clean(&mut module.globals, &mut module.functions[id]);
            progress = true;
        }
        opt::dead_code::functions(&mut module, |_| false);
        verify(&module, &format!("round {round} of optimization"))?;
        if !progress {
            break;
        }
    }
    let graph = CallGraph::new(&module);
    let reaches_cycle = graph.summarize(|id| graph.is_on_cycle(id), |a, b| a | b);
    opt::find_targets::run(&mut module, |id| !reaches_cycle[id.index()]);
    opt::devirtualize::run(&mut module, &mut log);
    opt::dead_code::functions(&mut module, |_| false);
    if !options.device.non_uniform_calls && options.device.subgroup_operations {
        lower::check_pointers::require_uniform(&mut module);
    }
    module.each_function(|globals, function| {
        opt::clean(globals, function);
        opt::tail_calls::run(globals, function);
    });
    verify(&module, "optimization")?;

    if let (None, Some(cycle)) = (declared, CallGraph::new(&module).cycles().next()) {
        report.warnings.push(format!(
            "`{}` can call itself and no stack is declared, so the depth is 1; declare more with FN_MAX_DEPTH in the \
             shader, in the pipeline, or with VKFP_MAX_DEPTH",
            module.functions[cycle[0]].name
        ));
    }
    Ok(Prepared { module, stack, report, log, ir: None })
}

/// The largest of the declarations in a shader and its libraries.
fn shader_stack(module: &Module, declarations: &[(bool, Value)], report: &mut Report) -> Result<Option<Stack>> {
    let Some(&(in_bytes, _)) = declarations.first() else { return Ok(None) };
    if declarations.iter().any(|declaration| declaration.0 != in_bytes) {
        return Err(Error::invalid("the shader declares its stack both as a depth and in bytes"));
    }
    let mut globals = std::borrow::Cow::Borrowed(&module.globals);
    if declarations.iter().any(|&(_, size)| globals.bits(size).is_none()) {
        opt::specialize::run(globals.to_mut(), &[]);
        report
            .warnings
            .push("the stack is declared by a specialization constant, and is sized for its default".to_owned());
    }
    let sizes = declarations.iter().map(|&(_, size)| u32::try_from(globals.bits(size)?).ok());
    let size = sizes.collect::<Option<Vec<u32>>>().and_then(|sizes| sizes.into_iter().max());
    let size = size.ok_or_else(|| Error::invalid("the stack's depth or size is not a 32-bit constant"))?;
    Ok(Some(if in_bytes { Stack::Bytes(size) } else { Stack::Depth(size) }))
}

/// Checks a pass's work, in builds with debug assertions.
pub(crate) fn verify(module: &Module, after: &str) -> Result<()> {
    if !cfg!(debug_assertions) {
        return Ok(());
    }
    vkfp_ir::verify(module).map_err(|error| Error::internal(format!("after {after}: {error}")))
}
