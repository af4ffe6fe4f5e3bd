//! Runs the constructors of C++'s program-scope objects, which LLVM gives as a further kernel.
//!
//! Vulkan has no memory that outlives a dispatch unless the host binds it, so each invocation builds its own copy first.

use vkfp_ir::{Builder, CallFlags, EntryPoint, Function, Module, Op, spv};

/// How clang names the function. LLVM 22 marks it in no other way.
const PREFIX: &str = "_GLOBAL__";

pub fn is_initializer(function: &Function) -> bool {
    function.name.starts_with(PREFIX)
}

/// Makes every kernel call each initializer, which is then no entry point.
pub fn call_first(module: &mut Module) {
    let initializes = |entry: &EntryPoint| {
        let is_marked = entry.modes.iter().any(|mode| mode.mode == spv::ExecutionMode::Initializer);
        (is_marked || entry.name.starts_with(PREFIX)) && module.functions[entry.function].params.is_empty()
    };
    let (initializers, kernels): (Vec<_>, Vec<_>) =
        std::mem::take(&mut module.entry_points).into_iter().partition(initializes);
    module.entry_points = kernels;
    for initializer in initializers.iter().rev() {
        module.functions[initializer.function].name = format!("{PREFIX}initializer");
        for entry in &module.entry_points {
            let function = &mut module.functions[entry.function];
            let mut b = Builder::new(&mut module.globals, &mut function.locals);
            b.effect(Op::Call { callee: initializer.function, flags: CallFlags::empty() }, &[]);
            function.body.nodes.splice(..0, b.nodes);
        }
    }
}
