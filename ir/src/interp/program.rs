//! What is fixed for a dispatch: constants, layouts, pointer values and bindings.

use rustc_hash::FxHashMap;

use super::depth::StackRules;
use super::layout::Layouts;
use super::memory::Memory;
use super::pure::{self, Arguments};
use super::value::{Datum, UNDEFINED};
use super::{Buffer, Dispatch, address, unsupported};
use crate::eval::Scalar;
use crate::{EntryPoint, Error, FuncId, Global, GlobalId, Module, Operand, Result, Type, Value, spv};

pub struct Program<'a> {
    pub module: &'a Module,
    pub dispatch: &'a Dispatch,
    pub entry: &'a EntryPoint,
    pub layouts: Layouts,
    /// For each global: a constant's value or a buffer's address. For any other variable, its index in `variables`.
    pub globals: Vec<Datum>,
    /// Whether each global is in `variables`.
    pub is_variable: Vec<bool>,
    /// Those that each workgroup or invocation has for itself.
    pub variables: Vec<GlobalId>,
    pub functions: FxHashMap<u64, FuncId>,
    pub stack: StackRules,
}

impl<'a> Program<'a> {
    pub fn new(module: &'a Module, dispatch: &'a Dispatch, buffers: &[Buffer], memory: &mut Memory) -> Result<Self> {
        let (layouts, globals, is_variable, variables, functions, stack) = Default::default();
        let entry = entry_point(module, dispatch)?;
        let mut program = Self { module, dispatch, entry, layouts, globals, is_variable, variables, functions, stack };
        let addresses = program.number_functions();
        let push_constants = memory.allocate(dispatch.push_constants.len() as u64)?;
        memory.rest(push_constants).copy_from_slice(&dispatch.push_constants);
        for (id, global) in module.globals.iter() {
            program.layouts.push(&module.globals, Type(id), &program.globals);
            let class = global.ty.filter(|_| global.is_variable()).and_then(|ty| module.globals.storage_class(ty));
            let datum = match (class, &global.operands[..]) {
                (Some(spv::StorageClass::PushConstant), _) => push_constants.into(),
                (Some(spv::StorageClass::Uniform | spv::StorageClass::StorageBuffer), _) => {
                    let literal = |kind| global.meta.literal(kind).unwrap_or(0);
                    let binding = Some((literal(spv::Decoration::DescriptorSet), literal(spv::Decoration::Binding)));
                    buffers.iter().position(|buffer| buffer.binding == binding).map_or(0, address).into()
                }
                (Some(_), _) => {
                    program.variables.push(id);
                    (program.variables.len() as u64 - 1).into()
                }
                (None, [Operand::Function(function)]) => addresses.get(function).copied().unwrap_or(UNDEFINED).into(),
                (None, _) => program.constant(id, global, memory)?,
            };
            program.globals.push(datum);
            program.is_variable.push(program.variables.last() == Some(&id));
        }
        program.stack = StackRules::new(&program);
        Ok(program)
    }

    /// Keeps the values that the module has, and gives the other functions the lowest free ones.
    fn number_functions(&mut self) -> FxHashMap<FuncId, u64> {
        let all = || self.module.functions.iter().filter(|(_, function)| function.signature.is_some());
        self.functions = all().filter_map(|(id, function)| Some((function.address?.into(), id))).collect();
        let mut next = 1;
        for (id, _) in all().filter(|(_, function)| function.address.is_none()) {
            while self.functions.contains_key(&next) {
                next += 1;
            }
            self.functions.insert(next, id);
        }
        self.functions.iter().map(|(&address, &id)| (id, address)).collect()
    }

    /// The value of a global that is not a variable.
    pub fn datum(&self, value: Value) -> Datum {
        value.global().map_or(UNDEFINED.into(), |id| self.globals[id.index()].clone())
    }

    fn constant(&self, id: GlobalId, global: &Global, memory: &mut Memory) -> Result<Datum> {
        use spv::Op::*;
        let Some(ty) = global.ty else { return Ok(UNDEFINED.into()) };
        let spec_id = global.meta.literal(spv::Decoration::SpecId);
        let chosen = self.dispatch.specialization.iter().rfind(|(id, _)| Some(*id) == spec_id).map(|(_, bits)| *bits);
        let values = || global.operands.iter().filter_map(|operand| operand.value());
        let word = |n: usize| global.operands.get(n).and_then(|word| word.literal()).map_or(0, u64::from);
        Ok(match global.op {
            ConstantTrue | ConstantFalse => self.module.globals.bits(id.into()).unwrap_or(0).into(),
            SpecConstantTrue | SpecConstantFalse => {
                chosen.map_or(global.op == SpecConstantTrue, |bits| bits != 0).into()
            }
            Constant | SpecConstant => {
                Scalar::new(chosen.unwrap_or(word(0) | word(1) << 32), self.layouts[ty].width).bits.into()
            }
            ConstantComposite | SpecConstantComposite => values().map(|value| self.datum(value)).collect(),
            ConstantNull | Undef => {
                memory.reserve(self.layouts[ty].scalars.saturating_mul(size_of::<Datum>() as u64))?;
                self.layouts.filled(ty, if global.op == Undef { UNDEFINED } else { 0 })?
            }
            SpecConstantOp | ConstantCompositeReplicateEXT | SpecConstantCompositeReplicateEXT => {
                let (op, operands) = match spv::Op::from_u32(word(0) as u32) {
                    Some(op) if global.op == SpecConstantOp => (op, &global.operands[1..]),
                    _ => (CompositeConstructReplicateEXT, &global.operands[..]),
                };
                let type_of = |value| self.module.globals.get(value).and_then(|global| global.ty).unwrap_or(Type::VOID);
                let values: Vec<_> = values().map(|value| (self.datum(value), type_of(value))).collect();
                pure::evaluate(op.into(), &Arguments { layouts: &self.layouts, result: ty, values: &values, operands })?
            }
            ExtInst | ExtInstWithForwardRefsKHR => UNDEFINED.into(),
            op => return Err(unsupported(op)),
        })
    }

    pub fn workgroup_size(&self) -> Result<[u32; 3]> {
        use spv::ExecutionMode::{LocalSize, LocalSizeId};
        let is_size = |global: &Global| {
            !global.is_variable()
                && global.meta.literal(spv::Decoration::BuiltIn) == Some(spv::BuiltIn::WorkgroupSize as u32)
        };
        let built_in = self.module.globals.iter().find(|(_, global)| is_size(global));
        let mode = self.entry.modes.iter().find(|mode| matches!(mode.mode, LocalSize | LocalSizeId));
        let size = [0, 1, 2].map(|n| match (built_in, mode.map(|mode| mode.operands[n])) {
            (Some((id, _)), _) => self.globals[id.index()].part(n as u64).bits() as u32,
            (None, Some(Operand::Literal(size))) => size,
            (None, Some(Operand::Value(size))) => self.datum(size).bits() as u32,
            _ => 0,
        });
        match size.into_iter().map(u128::from).product() {
            1..=4096u128 => Ok(size),
            _ => Err(Error::invalid(format!("the workgroup size {size:?} is missing or over 4,096 invocations"))),
        }
    }
}

fn entry_point<'a>(module: &'a Module, dispatch: &Dispatch) -> Result<&'a EntryPoint> {
    let wanted = dispatch.entry_point.as_ref();
    let mut named = module.entry_points.iter().filter(|entry| wanted.is_none_or(|name| *name == entry.name));
    named.find(|entry| entry.model == spv::ExecutionModel::GLCompute).ok_or_else(|| {
        let name = wanted.map(|name| format!(" named `{name}`")).unwrap_or_default();
        Error::unsupported(format!("the interpreter runs compute shaders, and the module has none{name}"))
    })
}
