//! Turns a Kernel module, as clang emits it, into a Vulkan compute shader that still has its calls.
//!
//! [`flatten`] makes every value a scalar and every pointer an integer. [`optimize`] then keeps what it can out of
//! memory, [`points_to`] finds where the other accesses can go, and [`memory`] turns them into Vulkan's.

mod bits;
mod c_layout;
mod calls;
mod constructors;
mod copies;
mod data;
mod entry;
mod expand;
mod expr;
mod flat;
mod flatten;
mod header;
mod high_halves;
mod layout;
mod markers;
mod memory;
mod optimize;
mod points_to;
mod reflection;
mod refusal;
mod small_ints;
mod split;
mod unrotate;
mod wide_ints;

use vkfp_ir::lower::numbering;
use vkfp_ir::{Error, Module, Result, Stack, opt, spv};

use calls::Calls;
use data::Constants;
use entry::{Kernel, Launch};
pub use layout::{Argument, ArgumentKind, Field, Layout, Place, layout};
use points_to::PointsTo;
pub use reflection::describe;

/// What a kernel is lowered for.
#[derive(Clone, Debug)]
pub struct Target<'a> {
    /// The one kernel to keep. `None` keeps them all.
    pub entry_point: Option<&'a str>,
    /// The specialization constants, if they are known yet.
    pub specialization: Option<&'a [(u32, u64)]>,
    /// Whether the device has 8-bit integers, in buffers too.
    pub int8: bool,
    pub int16: bool,
    pub int64: bool,
    pub float64: bool,
    pub max_push_constants_size: u32,
    pub max_stack_size: u32,
    /// The pipeline's declaration, which beats the kernel's.
    pub stack: Option<Stack>,
    pub default_stack: Option<Stack>,
    /// Whether the driver runs a loop faster with one test at its head than with a guard round it.
    pub tests_loops_first: bool,
    /// Whether the driver loads from an address that all lanes share even when none of them is active.
    pub loads_without_lanes: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Kernels {
    /// One for each entry point that is left.
    pub layouts: Vec<Layout>,
    /// The bytes of stack that the variables of recursive functions take, besides the frames.
    pub stack_size: u32,
}

pub fn is_kernel(module: &Module) -> bool {
    module.capabilities.contains(&spv::Capability::Kernel)
}

pub(crate) fn finish_reading(module: &mut Module) -> Result<()> {
    constructors::call_first(module);
    markers::resolve(module)
}

/// Leaves the entry points that the target selects, and what they can call.
pub fn lower(module: &mut Module, target: &Target) -> Result<Kernels> {
    let kernels = kernels(module, target)?;
    let (mut constants, mut launch, inherited) = (Constants::default(), Launch::default(), module.globals.len());
    numbering::assign(module)?;
    opt::dead_code::functions(module, |function| function.signature.is_some());
    module.each_function(high_halves::run);
    flatten::run(module, &mut constants)?;
    module.functions.iter_mut().try_for_each(|(_, function)| small_ints::run(&mut module.globals, function))?;
    for (index, kernel) in kernels.iter().enumerate() {
        launch.wrap(module, &mut constants, index, kernel)?;
    }
    optimize::run(module, &mut constants);

    // The analysis sees every kernel, since one may leave pointers in a buffer for another.
    let points_to = PointsTo::new(module, &mut constants)?;
    module.entry_points.retain(|entry| target.keeps(&entry.name));
    let layouts: Vec<Layout> =
        kernels.into_iter().map(|kernel| kernel.layout).filter(|it| target.keeps(&it.name)).collect();
    let calls = Calls::new(module, &points_to);
    let workgroup_size = launch.workgroup_size(module, &layouts);
    let stack_size = memory::run(module, &mut constants, &points_to, &calls, target, workgroup_size)?;

    numbering::run(module)?;
    module
        .functions
        .ids()
        .into_iter()
        .filter(|&id| !calls.is_live(id))
        .for_each(|id| drop(module.functions.remove(id)));
    if target.tests_loops_first {
        module.each_function(unrotate::run);
    }
    module.each_function(opt::tidy);
    if !target.int64 {
        wide_ints::run(module)?;
        module.each_function(opt::tidy);
    }
    module.functions.iter().try_for_each(|(_, function)| refusal::check(&module.globals, function))?;
    if !target.float64 {
        module.functions.iter().try_for_each(|(_, function)| refusal::check_doubles(&module.globals, function))?;
    }
    header::rewrite(module, inherited);
    Ok(Kernels { layouts, stack_size })
}

impl Target<'_> {
    fn keeps(&self, kernel: &str) -> bool {
        self.entry_point.is_none_or(|name| name == kernel)
    }
}

/// Checks the module and the target, and gives the kernel of each entry point that stays.
fn kernels(module: &mut Module, target: &Target) -> Result<Vec<Kernel>> {
    if module.addressing != spv::AddressingModel::Physical64 {
        return Err(Error::unsupported("kernels need 64-bit pointers: compile for the target spir64 or spirv64"));
    }
    if module.entry_points.iter().any(|entry| entry.model != spv::ExecutionModel::Kernel) {
        return Err(Error::invalid("a module with the Kernel capability has an entry point that is no kernel"));
    }
    if !module.entry_points.iter().any(|entry| target.keeps(&entry.name)) {
        let names: Vec<&str> = module.entry_points.iter().map(|entry| entry.name.as_str()).collect();
        return Err(Error::invalid(match target.entry_point.filter(|_| !names.is_empty()) {
            Some(name) => format!("there is no kernel `{name}`; the module has: {}", names.join(", ")),
            None => "the module has no kernel".to_owned(),
        }));
    }
    let mut kernels = Vec::new();
    for entry in std::mem::take(&mut module.entry_points) {
        match Kernel::new(module, &entry, target.max_push_constants_size) {
            Ok(kernel) => kernels.push(kernel),
            Err(error) if target.keeps(&entry.name) => return Err(error),
            Err(_) => continue,
        }
        module.entry_points.push(entry);
    }
    let kept = kernels.iter().map(|kernel| &kernel.layout).filter(|layout| target.keeps(&layout.name));
    target
        .specialization
        .map_or(Ok(()), |given| kept.into_iter().try_for_each(|layout| check_local_sizes(layout, given)))?;
    Ok(kernels)
}

/// A default size would let the kernel run past the end of its memory.
fn check_local_sizes(layout: &Layout, given: &[(u32, u64)]) -> Result<()> {
    for (index, argument) in layout.arguments.iter().enumerate() {
        let Place::Workgroup { constant_id } = argument.place else { continue };
        if !given.iter().any(|&(id, words)| id == constant_id && words != 0) {
            let cause = format!(
                "argument {index} is `local`: give its size in 32-bit words as specialization constant {constant_id}"
            );
            return Err(Error::invalid(cause).at(&layout.name));
        }
    }
    Ok(())
}

/// The name in a mangled symbol, such as `Shape::area` for `_ZNU3AS4K5Shape4areaEv`. Any other symbol is its own name.
pub(crate) fn source_name(symbol: &str) -> String {
    let Some(mut rest) = symbol.strip_prefix("_Z") else { return symbol.to_owned() };
    let is_nested = rest.starts_with('N');
    rest = rest.trim_start_matches(['N', 'L']);
    rest = rest.strip_prefix("U3AS").map_or(rest, |space| space.get(1..).unwrap_or_default()).trim_start_matches('K');
    let mut parts = Vec::new();
    while is_nested || parts.is_empty() {
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let Some((part, after)) =
            rest[..digits].parse().ok().and_then(|length| rest[digits..].split_at_checked(length))
        else {
            break;
        };
        parts.push(part);
        rest = after;
    }
    if parts.is_empty() || is_nested && !rest.starts_with('E') { symbol.to_owned() } else { parts.join("::") }
}
