//! Decides where a host puts each argument of a kernel.

use vkfp_ir::spv::{self, StorageClass};
use vkfp_ir::{EntryPoint, Error, Function, Globals, Module, Op, Result, Type, TypeKind, Value};

use super::c_layout::CLayout;

/// How to launch one kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub name: String,
    /// `None` if specialization constants 0 to 2 give it.
    pub workgroup_size: Option<[u32; 3]>,
    pub arguments: Vec<Argument>,
    /// In bytes, rounded up to a word. 0 if there are none.
    pub push_constants_size: u32,
    /// In bytes, rounded up to 16. 0 if there is none.
    pub uniform_buffer_size: u32,
}

impl Layout {
    /// The set and the binding of the uniform buffer.
    pub const UNIFORM_BUFFER: (u32, u32) = (0, 0);
    /// The specialization constant of the first `local` argument.
    pub const FIRST_LOCAL_ID: u32 = 3;
    /// Bytes in the uniform buffer. Nearly every device allows this much.
    const UNIFORM_BUFFER_SIZE: u32 = 65_536;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// Empty if the compiler dropped it.
    pub name: String,
    pub kind: ArgumentKind,
    pub place: Place,
    /// In bytes; 0 for a `local` argument.
    pub size: u32,
    /// The numbers in a value, in order. A pointer in a struct is an 8-byte integer.
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    /// A scalar, a vector or a struct.
    Value,
    /// A `global` or `constant` pointer: a buffer device address.
    Pointer,
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    PushConstants {
        offset: u32,
    },
    UniformBuffer {
        offset: u32,
    },
    /// This specialization constant gives the size of a `local` argument, in 32-bit words.
    Workgroup {
        constant_id: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// From the start of the argument.
    pub offset: u32,
    pub size: u32,
    pub is_float: bool,
}

/// The layout of an entry point that has not been lowered.
pub fn layout(module: &Module, entry: &EntryPoint, max_push_constants_size: u32) -> Result<Layout> {
    lay_out(module, entry, max_push_constants_size).map_err(|error| error.at(&entry.name))
}

fn lay_out(module: &Module, entry: &EntryPoint, max_push_constants_size: u32) -> Result<Layout> {
    let (globals, function) = (&module.globals, &module.functions[entry.function]);
    let required = entry.modes.iter().find(|mode| mode.mode == spv::ExecutionMode::LocalSize);
    let size = |axis: usize| required.and_then(|mode| mode.operands.get(axis)?.literal()).unwrap_or(1);
    let (mut shapes, mut arguments) = (CLayout::default(), Vec::new());
    let (mut pushed, mut spilled, mut constant_id) = (0u32, None, Layout::FIRST_LOCAL_ID);
    for (index, &param) in function.params.iter().enumerate() {
        let name = parameter_name(module, function, index).unwrap_or_default().to_owned();
        let (kind, ty, declared_align) = classify(globals, function, param)
            .map_err(|error| error.at(format!("argument {index} of {}", entry.name)))?;
        if kind == ArgumentKind::Local {
            arguments.push(Argument {
                name,
                kind,
                place: Place::Workgroup { constant_id },
                size: 0,
                fields: Vec::new(),
            });
            constant_id += 1;
            continue;
        }
        let shape = shapes.shape(globals, ty)?;
        let align = shape.align.max(declared_align.min(4096));
        let mut offset = pushed.next_multiple_of(align);
        let place = if spilled.is_none() && offset.saturating_add(shape.size) <= max_push_constants_size.min(1 << 16) {
            pushed = offset + shape.size;
            Place::PushConstants { offset }
        } else {
            offset = spilled.unwrap_or(0u32).next_multiple_of(align);
            spilled = Some(offset + shape.size);
            Place::UniformBuffer { offset }
        };
        if spilled > Some(Layout::UNIFORM_BUFFER_SIZE) {
            return Err(Error::limit(format!(
                "the arguments need a uniform buffer of more than {} bytes",
                Layout::UNIFORM_BUFFER_SIZE
            )));
        }
        let mut fields = Vec::new();
        list_fields(globals, &mut shapes, ty, 0, &mut fields)?;
        arguments.push(Argument { name, kind, place, size: shape.size, fields });
    }
    Ok(Layout {
        name: entry.name.clone(),
        workgroup_size: required.map(|_| [0, 1, 2].map(size)),
        arguments,
        push_constants_size: pushed.next_multiple_of(4),
        uniform_buffer_size: spilled.unwrap_or(0).next_multiple_of(16),
    })
}

/// llvm-spirv makes the entry point a wrapper whose parameters have no names.
fn parameter_name<'a>(module: &'a Module, function: &'a Function, index: usize) -> Option<&'a str> {
    function.locals.name(function.params[index]).or_else(|| {
        let mut insts = function.body.nodes.iter().filter_map(|node| node.inst());
        let call = insts.find(|call| call.value(index) == Some(function.params[index]))?;
        let Op::Call { callee, .. } = call.op else { return None };
        let callee = &module.functions[callee];
        callee.locals.name(*callee.params.get(index)?)
    })
}

/// Whether the parameter is a struct that the kernel gets by address.
pub fn is_indirect(globals: &Globals, function: &Function, param: Value) -> bool {
    globals.storage_class(function.locals.type_of(globals, param)) == Some(StorageClass::Function)
}

/// The kind of an argument, the type that the host writes, and any alignment that is declared for that.
fn classify(globals: &Globals, function: &Function, param: Value) -> Result<(ArgumentKind, Type, u32)> {
    let ty = function.locals.type_of(globals, param);
    Ok(match globals.kind(ty) {
        TypeKind::Pointer { pointee, .. } if is_indirect(globals, function, param) => {
            let align = function.locals.meta(param).and_then(|meta| meta.literal(spv::Decoration::Alignment));
            (ArgumentKind::Value, pointee, align.unwrap_or(1))
        }
        TypeKind::Pointer { class: StorageClass::Workgroup, .. } => (ArgumentKind::Local, ty, 1),
        TypeKind::Pointer { .. } => (ArgumentKind::Pointer, ty, 1),
        TypeKind::Resource | TypeKind::Other => {
            return Err(Error::unsupported(format!(
                "an argument of type `{}` is not supported",
                globals.type_name(ty)
            )));
        }
        _ => (ArgumentKind::Value, ty, 1),
    })
}

fn list_fields(globals: &Globals, shapes: &mut CLayout, ty: Type, offset: u32, fields: &mut Vec<Field>) -> Result<()> {
    let size = shapes.shape(globals, ty)?.size;
    match globals.part_count(ty) {
        _ if size == 0 => {}
        None => fields.push(Field { offset, size, is_float: matches!(globals.kind(ty), TypeKind::Float { .. }) }),
        Some(count) => {
            for index in 0..count.min(Layout::UNIFORM_BUFFER_SIZE) {
                let (part, start) = shapes.part(globals, ty, index.into())?;
                list_fields(globals, shapes, part, offset + start as u32, fields)?;
            }
        }
    }
    Ok(())
}
