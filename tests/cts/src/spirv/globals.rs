//! Types, constants and variables.

use rspirv::spirv::{BuiltIn, Capability, Decoration, Dim, ImageFormat, LinkageType, Op, StorageClass};

use super::words::{Id, string};
use super::{Spelling, Writer};
use crate::language::{Constant, Global, Handle, Layout, Signature, Space, Type};
use crate::stage::Stage;

/// Where the scene's address is. Every other resource is bound at the index of its global.
pub const SCENE_BINDING: u32 = 31;

impl Writer<'_> {
    fn need(&mut self, capability: Option<Capability>) {
        self.words.capabilities.extend(capability);
    }

    pub(super) fn layout(&self) -> Layout {
        if self.is_kernel() { Layout::KERNEL } else { Layout::SHADER }
    }

    pub(super) fn has_offsets(&self, space: Space) -> bool {
        space.is_filled_by_host() && !self.is_kernel()
    }

    /// The storage class of function pointers, if they are typed.
    pub(super) fn code_class(&self) -> Option<StorageClass> {
        match self.request.style.spelling {
            _ if self.request.control.is_some() => None,
            Spelling::CodeSection => Some(StorageClass::CodeSectionINTEL),
            Spelling::FunctionStorage => Some(StorageClass::Function),
            Spelling::Integer | Spelling::IntegerInFunction => None,
        }
    }

    fn class(&mut self, space: Space) -> u32 {
        let class = match space {
            Space::Function => StorageClass::Function,
            Space::Push if self.is_kernel() => StorageClass::Function,
            Space::Storage if self.is_kernel() => StorageClass::CrossWorkgroup,
            Space::Push => StorageClass::PushConstant,
            Space::Storage => StorageClass::StorageBuffer,
            Space::Private => StorageClass::Private,
            Space::Workgroup => StorageClass::Workgroup,
            Space::Uniform => StorageClass::Uniform,
            Space::Device => StorageClass::PhysicalStorageBuffer,
            Space::Constant => StorageClass::UniformConstant,
            Space::Generic => StorageClass::Generic,
            Space::Input => StorageClass::Input,
            Space::Output => StorageClass::Output,
            Space::RayPayload => StorageClass::RayPayloadKHR,
            Space::CallableData => StorageClass::CallableDataKHR,
        };
        self.need((space == Space::Device).then_some(Capability::PhysicalStorageBufferAddresses));
        self.need((space == Space::Generic).then_some(Capability::GenericPointer));
        if class == StorageClass::StorageBuffer && self.request.style.minor_version < 3 {
            self.words.extensions.insert("SPV_KHR_storage_buffer_storage_class");
        }
        class as u32
    }

    pub(super) fn ty(&mut self, ty: &Type) -> Id {
        self.stored_type(ty, false)
    }

    pub(super) fn stored_type(&mut self, ty: &Type, with_offsets: bool) -> Id {
        let (op, operands) = match *ty {
            Type::Void => (Op::TypeVoid, vec![]),
            Type::Bool => (Op::TypeBool, vec![]),
            Type::Unsigned(bits) | Type::Signed(bits) => {
                let widths = [(8, Capability::Int8), (16, Capability::Int16), (64, Capability::Int64)];
                self.need(widths.into_iter().find(|width| width.0 == bits).map(|width| width.1));
                (Op::TypeInt, vec![bits, (matches!(ty, Type::Signed(_)) && !self.is_kernel()).into()])
            }
            Type::Float(bits) => {
                self.need((bits == 16).then_some(Capability::Float16).or((bits == 64).then_some(Capability::Float64)));
                (Op::TypeFloat, vec![bits])
            }
            Type::Vector(ref element, count) => (Op::TypeVector, vec![self.ty(element), count]),
            Type::Array(..) | Type::Tuple(_) => return self.aggregate(ty, with_offsets),
            Type::Pointer(space, ref pointee) => {
                (Op::TypePointer, vec![self.class(space), self.stored_type(pointee, self.has_offsets(space))])
            }
            Type::Function(ref signature) => {
                let Some(class) = self.code_class() else { return self.ty(&Type::U32) };
                self.need(Some(Capability::FunctionPointersINTEL));
                (Op::TypePointer, vec![class as u32, self.function_type(signature)])
            }
            Type::Handle(Handle::Texture) => (Op::TypeImage, self.image_operands(1, ImageFormat::Unknown)),
            Type::Handle(Handle::Image) => (Op::TypeImage, self.image_operands(2, ImageFormat::R32ui)),
            Type::Handle(Handle::Sampler) => (Op::TypeSampler, vec![]),
            Type::Handle(Handle::Sampled) => (Op::TypeSampledImage, vec![self.ty(&Type::Handle(Handle::Texture))]),
            Type::Handle(Handle::Scene) => (Op::TypeAccelerationStructureKHR, vec![]),
        };
        self.words.shared(op, None, &operands)
    }

    fn image_operands(&mut self, sampled: u32, format: ImageFormat) -> Vec<u32> {
        vec![self.ty(&Type::U32), Dim::Dim2D as u32, 0, 0, 0, sampled, format as u32]
    }

    fn aggregate(&mut self, ty: &Type, with_offsets: bool) -> Id {
        if let Some(&id) = self.aggregates.get(&(ty.clone(), with_offsets)) {
            return id;
        }
        let id = if let Type::Array(element, length) = ty {
            let length = match length.spec_id {
                Some(spec_id) => self.spec(spec_id),
                None => self.number(length.count),
            };
            let operands = [self.stored_type(element, with_offsets), length];
            let id = self.words.fresh(Op::TypeArray, None, &operands);
            if with_offsets {
                self.words.decorate(id, Decoration::ArrayStride, &[Layout::SHADER.size(element)]);
            }
            id
        } else {
            self.structure(ty, with_offsets)
        };
        self.aggregates.insert((ty.clone(), with_offsets), id);
        id
    }

    fn structure(&mut self, ty: &Type, with_offsets: bool) -> Id {
        let members: Vec<Id> =
            (0..ty.part_count()).map(|index| self.stored_type(ty.part(index), with_offsets)).collect();
        let id = self.words.fresh(Op::TypeStruct, None, &members);
        for index in (0..ty.part_count()).filter(|_| with_offsets) {
            let operands = [id, index, Decoration::Offset as u32, Layout::SHADER.offset(ty, index)];
            self.words.decorations.push(Op::MemberDecorate, &operands);
        }
        id
    }

    /// The globals that are a kernel's arguments. Its other functions get a pointer to each after their parameters.
    pub(super) fn kernel_arguments(&self) -> Vec<usize> {
        let globals = self.request.program.globals.iter().enumerate();
        globals
            .filter(|(_, global)| self.is_kernel() && global.space.is_filled_by_host())
            .map(|(index, _)| index)
            .collect()
    }

    pub(super) fn global_pointer_type(&self, index: usize) -> Type {
        let global = &self.request.program.globals[index];
        global.ty.clone().pointer(global.space)
    }

    /// No function type can name itself, so memory that holds function pointers is passed as words.
    pub(super) fn passed_pointer_type(&self, index: usize) -> Type {
        let global = &self.request.program.globals[index];
        if global.ty.holds_function_pointer() { Type::U32 } else { global.ty.clone() }.pointer(global.space)
    }

    pub(super) fn parameter_types(&self, signature: &Signature) -> Vec<Type> {
        let arguments = self.kernel_arguments().into_iter().map(|index| self.passed_pointer_type(index));
        signature.parameters.iter().cloned().chain(arguments).collect()
    }

    pub(super) fn function_type(&mut self, signature: &Signature) -> Id {
        self.function_type_of(&signature.result, &self.parameter_types(signature))
    }

    pub(super) fn function_type_of(&mut self, result: &Type, parameters: &[Type]) -> Id {
        let types: Vec<Id> = [result].into_iter().chain(parameters).map(|ty| self.ty(ty)).collect();
        self.words.shared(Op::TypeFunction, None, &types)
    }

    pub(super) fn number(&mut self, number: u32) -> Id {
        self.constant(&Type::U32, &Constant::Bits(number.into()))
    }

    pub(super) fn spec(&mut self, spec_id: u32) -> Id {
        if !self.specs.contains_key(&spec_id) {
            let (ty, default) = (self.ty(&Type::U32), self.request.program.specs[spec_id as usize].default);
            let id = self.words.fresh(Op::SpecConstant, Some(ty), &[default]);
            self.words.decorate(id, Decoration::SpecId, &[spec_id]);
            self.specs.insert(spec_id, id);
        }
        self.specs[&spec_id]
    }

    pub(super) fn address(&mut self, function: usize) -> Id {
        self.need(Some(Capability::FunctionPointersINTEL));
        let ty = self.ty(&Type::Function(self.request.program.functions[function].signature.clone()));
        let id = self.function_id((function, 0));
        self.words.shared(Op::ConstantFunctionPointerINTEL, Some(ty), &[id])
    }

    pub(super) fn constant(&mut self, ty: &Type, constant: &Constant) -> Id {
        let (op, operands) = match (ty, constant) {
            (_, Constant::Parts(parts)) => (
                Op::ConstantComposite,
                (0..).zip(parts).map(|(index, part)| self.constant(ty.part(index), part)).collect(),
            ),
            (Type::Bool, &Constant::Bits(bits)) => {
                (if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, vec![])
            }
            (Type::Function(_), &Constant::Bits(bits)) if self.request.control.is_none() => {
                match self.request.program.target(bits) {
                    Some(function) => return self.address(function),
                    None if bits == 0 => (Op::ConstantNull, vec![]),
                    None => panic!("only the host can write the pointer {bits}"),
                }
            }
            (Type::Pointer(..), _) => (Op::ConstantNull, vec![]),
            (_, &Constant::Bits(bits)) if ty.bits() == Some(64) => {
                (Op::Constant, vec![bits as u32, (bits >> 32) as u32])
            }
            (&Type::Signed(width), &Constant::Bits(bits)) if !self.is_kernel() => {
                (Op::Constant, vec![((bits as i32) << (32 - width) >> (32 - width)) as u32])
            }
            (_, &Constant::Bits(bits)) => (Op::Constant, vec![bits as u32]),
        };
        let ty = self.ty(ty);
        self.words.shared(op, Some(ty), &operands)
    }

    /// The space and type of the one member of a buffer's block. A `device` global is reached through a block that
    /// holds its address.
    pub(super) fn block_member(global: &Global) -> (Space, Type) {
        match global.space {
            Space::Device => (Space::Storage, global.ty.clone().pointer(Space::Device)),
            space => (space, global.ty.clone()),
        }
    }

    pub(super) fn variable(&mut self, index: usize) -> Id {
        if let Some(id) = self.variables[index] {
            return id;
        }
        let global = &self.request.program.globals[index];
        let is_handle = matches!(global.ty.element(), Type::Handle(_));
        let (space, member) = Self::block_member(global);
        let (class, mut pointee) = (self.class(space), self.ty(&member));
        if space.is_filled_by_host() {
            pointee = self.structure(&Type::Tuple([member].into()), true);
            self.words.decorate(pointee, Decoration::Block, &[]);
        }
        let is_linked = matches!(space, Space::Private | Space::Workgroup);
        let has_initializer = if is_linked { self.library == 0 } else { space == Space::Constant && !is_handle };
        let initial = global.initial.as_ref().filter(|_| has_initializer);
        let initial = initial.map(|initial| self.constant(&global.ty, initial));
        let pointer = self.words.shared(Op::TypePointer, None, &[class, pointee]);
        let id = self.words.fresh(Op::Variable, Some(pointer), &[&[class], initial.as_slice()].concat());
        self.words.name(id, &global.name);
        if is_handle || matches!(space, Space::Storage | Space::Uniform) {
            let binding = if global.name == "world" { SCENE_BINDING } else { index as u32 };
            self.words.decorate(id, Decoration::DescriptorSet, &[0]);
            self.words.decorate(id, Decoration::Binding, &[binding]);
        }
        if matches!(space, Space::Input | Space::Output) {
            self.decorate_interface(id, global);
        }
        let has_libraries = self.request.program.functions.iter().any(|function| function.library > 0);
        if is_linked && has_libraries && self.request.control.is_none() {
            self.link(id, &global.name, self.library == 0);
        }
        *self.variables[index].insert(id)
    }

    pub(super) fn link(&mut self, id: Id, name: &str, is_defined: bool) {
        let linkage = if is_defined { LinkageType::Export } else { LinkageType::Import };
        self.need(Some(Capability::Linkage));
        self.words.decorate(id, Decoration::LinkageAttributes, &[string(name), vec![linkage as u32]].concat());
    }

    fn decorate_interface(&mut self, id: Id, global: &Global) {
        match global.built_in {
            Some(built_in) => self.words.decorate(id, Decoration::BuiltIn, &[built_in]),
            None => self.words.decorate(id, Decoration::Location, &[0]),
        }
        match global.built_in.and_then(BuiltIn::from_u32) {
            Some(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner) => self.words.decorate(id, Decoration::Patch, &[]),
            Some(BuiltIn::SubgroupLocalInvocationId) => self.need(Some(Capability::GroupNonUniform)),
            _ => {}
        }
        if self.request.stage == Stage::Fragment && global.space == Space::Input && global.ty == Type::U32 {
            self.words.decorate(id, Decoration::Flat, &[]);
        }
    }

    pub(super) fn interface(&self) -> Vec<Id> {
        let lists_all = self.request.style.minor_version >= 4;
        let variables = self.request.program.globals.iter().zip(&self.variables);
        let listed = variables.filter(|(global, _)| lists_all || matches!(global.space, Space::Input | Space::Output));
        listed.filter_map(|(_, id)| *id).collect()
    }
}
