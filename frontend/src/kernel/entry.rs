//! Gives each kernel a compute entry point, which reads the arguments and calls it.
//!
//! Needs: flat code, and the kernels' layouts from before it was made.

use rustc_hash::FxHashMap;
use vkfp_ir::spv::{self, Op::*, StorageClass};
use vkfp_ir::{
    Builder, CallFlags, Decoration, EntryPoint, Error, ExecutionMode, Function, Global, Globals, Jump, Meta, Module,
    Op, Operand, Result, Source, Type, Value,
};

use super::bits::{self, Placed};
use super::data::Constants;
use super::expr::{self, Code, Expr};
use super::flat::{self, Access};
use super::layout::{self, Argument, Layout, Place};

/// What flattening erases of a kernel.
pub struct Kernel {
    pub layout: Layout,
    /// For each argument: whether the function takes its address.
    indirect: Vec<bool>,
}

impl Kernel {
    pub fn new(module: &Module, entry: &EntryPoint, max_push_constants_size: u32) -> Result<Self> {
        let function = &module.functions[entry.function];
        let indirect =
            function.params.iter().map(|&param| layout::is_indirect(&module.globals, function, param)).collect();
        Ok(Self { layout: layout::layout(module, entry, max_push_constants_size)?, indirect })
    }
}

/// The specialization constants that the host sets, by id.
#[derive(Default)]
pub struct Launch(FxHashMap<u32, Value>);

impl Launch {
    fn constant(&mut self, globals: &mut Globals, id: u32) -> Value {
        let meta = Meta::decorated([Decoration::new(spv::Decoration::SpecId, &[id])]);
        let global = Global { meta, ..Global::new(SpecConstant, Some(Type::U32), [Operand::Literal(1)]) };
        *self.0.entry(id).or_insert_with(|| globals.add(global).into())
    }

    /// Makes the kernel's entry point call it from a function without parameters.
    pub fn wrap(
        &mut self,
        module: &mut Module,
        constants: &mut Constants,
        index: usize,
        kernel: &Kernel,
    ) -> Result<()> {
        let (callee, layout) = (module.entry_points[index].function, &kernel.layout);
        let called = &module.functions[callee];
        let mut params = called
            .params
            .iter()
            .map(|&param| called.locals.type_of(&module.globals, param))
            .collect::<Vec<_>>()
            .into_iter();
        let mut wrapper = Function { name: layout.name.clone(), ..Function::default() };
        let blocks = Blocks::new(&mut module.globals, layout);
        let mut b = Builder::new(&mut module.globals, &mut wrapper.locals);
        b.location = b.globals.location(Source { function: layout.name.as_str().into(), ..Source::default() });
        expr::write(&mut b, |code| {
            let mut values = Vec::new();
            for (argument, &indirect) in layout.arguments.iter().zip(&kernel.indirect) {
                if let Place::Workgroup { constant_id } = argument.place {
                    let variable = code.globals(|globals| self.local_array(globals, constant_id, &argument.name));
                    constants.arguments.insert(variable);
                    values.extend(params.next().map(|_| flat::address_of(code.of(variable))));
                } else if indirect {
                    values.extend(params.next().map(|_| blocks.copy(code, argument)));
                } else {
                    let fields = argument.fields.iter().zip(&mut params);
                    values.extend(fields.map(|(field, ty)| blocks.read(code, argument, ty, field.offset, field.size)));
                }
            }
            code.effect(Op::Call { callee, flags: CallFlags::empty() }, &values, &[]);
        });
        wrapper.body = b.finish(Jump::Return);
        if params.next().is_some() || !module.functions[callee].results.is_empty() {
            return Err(Error::invalid("the function's type is not one that a kernel can have").at(&layout.name));
        }
        let entry = &mut module.entry_points[index];
        (entry.model, entry.function) = (spv::ExecutionModel::GLCompute, module.functions.add(wrapper));
        entry.interface.clear();
        entry.modes.retain(|mode| mode.mode == spv::ExecutionMode::LocalSize);
        Ok(())
    }

    fn local_array(&mut self, globals: &mut Globals, constant_id: u32, name: &str) -> Value {
        let length = self.constant(globals, constant_id);
        let words = Type(globals.add(Global::new(TypeArray, None, [Operand::Type(Type::U32), length.into()])));
        globals.variable(StorageClass::Workgroup, words, None, Meta::named(name))
    }

    /// Declares the workgroup size of each entry point. Gives it as constants, or as variables if they differ.
    pub fn workgroup_size(&mut self, module: &mut Module, layouts: &[Layout]) -> [Value; 3] {
        let globals = &mut module.globals;
        let size_of = |layout: &Layout| match layout.workgroup_size {
            Some(size) => size.map(|count| globals.u32(count)),
            None => [0, 1, 2].map(|id| self.constant(globals, id)),
        };
        let sizes: Vec<[Value; 3]> = layouts.iter().map(size_of).collect();
        let open = module.entry_points.iter_mut().zip(&sizes).filter(|(entry, _)| entry.modes.is_empty());
        if let Some(&size) = sizes.first().filter(|&first| sizes.iter().all(|size| size == first)) {
            // Unlike `LocalSizeId`, this built-in needs no feature, but it holds for every entry point.
            for (entry, _) in open {
                entry.modes.push(ExecutionMode {
                    mode: spv::ExecutionMode::LocalSize,
                    operands: [Operand::Literal(1); 3].into(),
                });
                let meta =
                    Meta::decorated([Decoration::new(spv::Decoration::BuiltIn, &[spv::BuiltIn::WorkgroupSize as u32])]);
                let ty = globals.vector_type(Type::U32, 3);
                globals.add(Global { meta, ..Global::new(SpecConstantComposite, Some(ty), size.map(Operand::Value)) });
            }
            return size;
        }
        for (entry, size) in open {
            entry.modes.push(ExecutionMode {
                mode: spv::ExecutionMode::LocalSizeId,
                operands: size.map(Operand::Value).into(),
            });
        }
        let variables =
            [(); 3].map(|()| globals.variable(StorageClass::Private, Type::U32, None, Meta::named("workgroup_size")));
        for (entry, size) in module.entry_points.iter().zip(sizes) {
            let function = &mut module.functions[entry.function];
            let mut b = Builder::new(globals, &mut function.locals);
            variables.into_iter().zip(size).for_each(|(variable, count)| b.store(variable, count));
            function.body.nodes.splice(..0, b.nodes);
        }
        variables
    }
}

/// The push constants as an array of words, and the uniform buffer as an array of four words each.
struct Blocks {
    pushed: Value,
    uniform: Value,
}

impl Blocks {
    fn new(globals: &mut Globals, layout: &Layout) -> Self {
        use spv::Decoration::{ArrayStride, Binding, Block, DescriptorSet, Offset};
        let quad = globals.vector_type(Type::U32, 4);
        let mut block = |class, element, stride: u32, size: u32, decorations: Vec<Decoration>| {
            let length = globals.u32((size / stride).max(1));
            let meta = Meta::decorated([Decoration::new(ArrayStride, &[stride])]);
            let array = Type(
                globals.add(Global { meta, ..Global::new(TypeArray, None, [Operand::Type(element), length.into()]) }),
            );
            let meta = Meta::decorated([Decoration::new(Block, &[]), Decoration::new(Offset, &[0]).on_member(0)]);
            let ty = globals.struct_type([array], meta);
            globals.variable(class, ty, None, Meta { decorations, ..Meta::named("arguments") })
        };
        let (set, binding) = Layout::UNIFORM_BUFFER;
        let bound = vec![Decoration::new(DescriptorSet, &[set]), Decoration::new(Binding, &[binding])];
        Self {
            pushed: block(StorageClass::PushConstant, Type::U32, 4, layout.push_constants_size, Vec::new()),
            uniform: block(StorageClass::Uniform, quad, 16, layout.uniform_buffer_size, bound),
        }
    }

    /// `size` bytes at `start` in an argument.
    fn read<'e>(&self, code: Code<'e>, argument: &Argument, ty: Type, start: u32, size: u32) -> Expr<'e> {
        let (Place::PushConstants { offset } | Place::UniformBuffer { offset }) = argument.place else {
            return code.undef(ty);
        };
        let word = |index: u32| {
            let pointer = match argument.place {
                Place::PushConstants { .. } => code.of(self.pushed).index(&[code.u32(0), code.u32(index)]),
                _ => code.of(self.uniform).index(&[0, index / 4, index % 4].map(|index| code.u32(index))),
            };
            Placed { start: 4 * index, size: 4, value: pointer.load() }
        };
        let start = offset + start;
        let words: Vec<Placed<'e>> = (start / 4..(start + size).div_ceil(4)).map(word).collect();
        match ty {
            Type::BOOL => bits::gather(code, Type::U32, start, size, &words).differs(0),
            _ => bits::gather(code, ty, start, size, &words),
        }
    }

    /// The address of a copy of a struct. Vulkan does not let lanes index push constants differently.
    fn copy<'e>(&self, code: Code<'e>, argument: &Argument) -> Expr<'e> {
        let address = flat::address_of(flat::variable(code, argument.size, 16, Some(argument.name.clone())));
        let access = Access { copied: true, ..Access::new(StorageClass::Function, 4, 4) };
        for start in (0..argument.size).step_by(4) {
            let word = self.read(code, argument, Type::U32, start, (argument.size - start).min(4));
            access.store(flat::offset(address, u64::from(start)), word);
        }
        address
    }
}
