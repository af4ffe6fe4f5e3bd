//! Reads a module's sections, and keeps what each id stands for.

use vkfp_ir::grammar::{self, OperandKind};
use vkfp_ir::{
    EntryPoint, Error, ExecutionMode, FuncId, Function, GlobalId, Module, Operand, Operands, Result, Type, Value,
    limits, spv,
};

use crate::annotations::Annotations;
use crate::operands::{self, Word};
use crate::words::{self, RawInst};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Meaning {
    #[default]
    Undefined,
    /// At module scope, and not read yet.
    Unread,
    BeingRead,
    Type(Type),
    Global(Value),
    Function(FuncId),
    /// In a function other than the one being read.
    Elsewhere,
    Local(Value),
    Block(u32),
}

#[derive(Clone, Copy, Default)]
pub struct Slot {
    pub meaning: Meaning,
    /// The word at which the id is defined.
    pub at: u32,
    /// The id of its type, or 0.
    pub type_id: u32,
}

pub struct Reader<'a> {
    pub words: &'a [u32],
    pub module: Module,
    pub annotations: Annotations,
    pub slots: Vec<Slot>,
    pub is_kernel: bool,
    /// Definitions being read inside one another.
    pub depth: u32,
    /// Variables whose initializers come later in the module, which is how they form cycles.
    pub late_initializers: Vec<(GlobalId, u32)>,
}

pub fn read(words: &[u32]) -> Result<Module> {
    let (version, bound) = (words[1], words[3]);
    if !(0x0001_0000..=0x0001_0600).contains(&version) || version & 0xff != 0 {
        let (major, minor) = (version >> 16, version >> 8 & 0xff);
        return Err(Error::unsupported(format!("SPIR-V {major}.{minor} is not one of 1.0 to 1.6")));
    }
    if bound > limits::ID_BOUND {
        return Err(Error::limit(format!("the id bound is {bound}, and the limit is {}", limits::ID_BOUND)));
    }
    let mut reader = Reader {
        words,
        module: Module { version, ..Module::default() },
        annotations: Annotations::default(),
        slots: vec![Slot::default(); bound as usize],
        is_kernel: false,
        depth: 0,
        late_initializers: Vec::new(),
    };
    let sections = reader.index()?;
    for inst in sections.definitions {
        reader.definition(inst).map_err(|error| inst.blame(error))?;
    }
    for inst in sections.others {
        reader.module_instruction(inst).map_err(|error| inst.blame(error))?;
    }
    for &inst in &sections.functions {
        reader.function(inst).map_err(|error| inst.blame(error))?;
    }
    reader.finish_initializers()?;
    Ok(reader.module)
}

#[derive(Default)]
struct Sections<'a> {
    definitions: Vec<RawInst<'a>>,
    /// Entry points, execution modes and whatever else has no result.
    others: Vec<RawInst<'a>>,
    functions: Vec<RawInst<'a>>,
}

impl<'a> Reader<'a> {
    /// Finds where each id is defined, so that everything else can be read in any order.
    fn index(&mut self) -> Result<Sections<'a>> {
        let (mut sections, mut in_function) = (Sections::default(), false);
        for inst in words::instructions(self.words) {
            let inst = inst?;
            self.index_instruction(inst, &mut sections, &mut in_function).map_err(|error| inst.blame(error))?;
        }
        if in_function || sections.functions.is_empty() {
            return Err(Error::invalid("the module is cut short: a function is missing or has no end"));
        }
        Ok(sections)
    }

    fn index_instruction(&mut self, inst: RawInst<'a>, found: &mut Sections<'a>, in_function: &mut bool) -> Result<()> {
        use spv::Op::*;
        let op = inst.op()?;
        let (has_type, has_result) = grammar::result_words(op);
        if has_result {
            let id = inst.word(usize::from(has_type))?;
            let meaning = match op {
                Function => Meaning::Function(self.module.functions.add(vkfp_ir::Function::default())),
                Undef | ConstantFunctionPointerINTEL => Meaning::Unread,
                _ if *in_function => Meaning::Elsewhere,
                _ => Meaning::Unread,
            };
            let slot = self.slots.get_mut(id as usize).filter(|_| id != 0);
            let slot = slot.ok_or_else(|| Error::invalid(format!("%{id} is outside the module's id bound")))?;
            if slot.meaning != Meaning::Undefined {
                return Err(Error::invalid(format!("%{id} is defined twice")));
            }
            *slot = Slot { meaning, at: inst.at as u32, type_id: if has_type { inst.words[0] } else { 0 } };
        }
        match op {
            Function if *in_function => return Err(Error::invalid("a function starts inside another")),
            Function => {
                *in_function = true;
                found.functions.push(inst);
            }
            FunctionEnd if *in_function => *in_function = false,
            _ if *in_function || self.annotations.record(op, inst)? => {}
            Capability => {
                let capability = inst.enumerant(0, "capability", spv::Capability::from_u32)?;
                self.is_kernel |= capability == spv::Capability::Kernel;
                self.module.capabilities.insert(capability);
            }
            Extension => drop(self.module.extensions.insert(inst.string(0))),
            MemoryModel => {
                self.module.addressing = inst.enumerant(0, "addressing model", spv::AddressingModel::from_u32)?;
                self.module.memory_model = inst.enumerant(1, "memory model", spv::MemoryModel::from_u32)?;
            }
            // Strings and extended instructions are read if code uses them.
            Nop
            | Line
            | NoLine
            | Source
            | SourceContinued
            | SourceExtension
            | ModuleProcessed
            | String
            | ExtInstImport
            | ExtInst
            | ExtInstWithForwardRefsKHR => {}
            _ if has_result || op == TypeForwardPointer => found.definitions.push(inst),
            _ => found.others.push(inst),
        }
        Ok(())
    }

    fn module_instruction(&mut self, inst: RawInst<'a>) -> Result<()> {
        match inst.op()? {
            spv::Op::EntryPoint => {
                let model = inst.enumerant(0, "execution model", spv::ExecutionModel::from_u32)?;
                let function = self.function_id(inst.word(1)?)?;
                let listed = inst.from(2 + words::string_length(inst.from(2))?);
                let interface = listed.iter().map(|&id| self.value(id)).collect::<Result<_>>()?;
                let name = inst.string(2);
                self.module.functions[function].name = name.clone();
                self.module.entry_points.push(EntryPoint { model, name, function, interface, modes: Vec::new() });
            }
            op @ (spv::Op::ExecutionMode | spv::Op::ExecutionModeId) => {
                let function = self.function_id(inst.word(0)?)?;
                let mode = inst.enumerant(1, "execution mode", spv::ExecutionMode::from_u32)?;
                let ids = op == spv::Op::ExecutionModeId;
                let words = operands::classify_parameters(OperandKind::ExecutionMode, mode as u32, inst.from(2), ids)?;
                let operands = self.operands(&words)?;
                for entry in self.module.entry_points.iter_mut().filter(|entry| entry.function == function) {
                    entry.modes.push(ExecutionMode { mode, operands: operands.clone() });
                }
            }
            op @ spv::Op::SamplerImageAddressingModeNV => {
                let operands = self.instruction_operands(inst)?;
                self.module.carried.push((op, operands));
            }
            _ => return Err(Error::unsupported("vkfp cannot carry this instruction outside a function")),
        }
        Ok(())
    }

    pub fn slot(&self, id: u32) -> Slot {
        self.slots.get(id as usize).copied().unwrap_or_default()
    }

    /// The instruction that defines an id.
    pub fn defining(&self, id: u32) -> Option<RawInst<'a>> {
        let slot = self.slot(id);
        (slot.meaning != Meaning::Undefined).then(|| RawInst::at(self.words, slot.at as usize).ok())?
    }

    pub fn is_module_scope(&self, id: u32) -> bool {
        matches!(self.slot(id).meaning, Meaning::Unread | Meaning::Type(_) | Meaning::Global(_))
    }

    pub fn operand(&mut self, id: u32) -> Result<Operand> {
        match self.slot(id).meaning {
            Meaning::Local(value) if self.depth == 0 => Ok(Operand::Value(value)),
            Meaning::Global(value) => Ok(Operand::Value(value)),
            Meaning::Type(ty) => Ok(Operand::Type(ty)),
            Meaning::Function(function) => Ok(Operand::Function(function)),
            Meaning::Unread => {
                let inst = RawInst::at(self.words, self.slot(id).at as usize)?;
                self.definition(inst).map_err(|error| inst.blame(error))?;
                self.operand(id)
            }
            Meaning::Undefined => Err(Error::invalid(format!("%{id} is not defined"))),
            Meaning::BeingRead => Err(Error::invalid(format!("%{id} is defined in terms of itself"))),
            Meaning::Local(_) | Meaning::Elsewhere | Meaning::Block(_) => {
                Err(Error::invalid(format!("%{id} cannot be used here")))
            }
        }
    }

    pub fn operands(&mut self, words: &[Word]) -> Result<Operands> {
        let resolve = |&word| match word {
            Word::Id(id) => self.operand(id),
            Word::Literal(word) => Ok(Operand::Literal(word)),
        };
        words.iter().map(resolve).collect()
    }

    /// The operands after the result type and id.
    pub fn instruction_operands(&mut self, inst: RawInst<'_>) -> Result<Operands> {
        let op = inst.op()?;
        let (has_type, has_result) = grammar::result_words(op);
        let expected = grammar::instruction(inst.opcode).map_or(&[][..], |entry| entry.operands);
        self.operands(&operands::classify(expected, inst.from(usize::from(has_type) + usize::from(has_result)))?)
    }

    pub fn value(&mut self, id: u32) -> Result<Value> {
        self.operand(id)?.value().ok_or_else(|| Error::invalid(format!("%{id} is not a value")))
    }

    pub fn ty(&mut self, id: u32) -> Result<Type> {
        self.operand(id)?.ty().ok_or_else(|| Error::invalid(format!("%{id} is not a type")))
    }

    pub fn function_id(&self, id: u32) -> Result<FuncId> {
        match self.slot(id).meaning {
            Meaning::Function(function) => Ok(function),
            _ => Err(Error::invalid(format!("%{id} is not a function"))),
        }
    }

    pub fn function_mut(&mut self, id: u32) -> Result<&mut Function> {
        let function = self.function_id(id)?;
        Ok(&mut self.module.functions[function])
    }
}
