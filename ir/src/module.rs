//! A whole program.

use std::ops::{Index, IndexMut};

use indexmap::IndexSet;

use crate::{FuncId, Function, Globals, Inst, Op, Operands, Value, spv};

#[derive(Clone, Debug)]
pub struct Module {
    /// As in a SPIR-V header: 0x0001_0300 is 1.3.
    pub version: u32,
    pub capabilities: IndexSet<spv::Capability>,
    pub extensions: IndexSet<String>,
    pub addressing: spv::AddressingModel,
    pub memory_model: spv::MemoryModel,
    pub entry_points: Vec<EntryPoint>,
    /// Module-scope instructions without a result that no pass reads, such as `OpSamplerImageAddressingModeNV`.
    pub carried: Vec<(spv::Op, Operands)>,
    pub globals: Globals,
    pub functions: Functions,
}

impl Default for Module {
    fn default() -> Self {
        Self {
            version: 0x0001_0000,
            capabilities: IndexSet::new(),
            extensions: IndexSet::new(),
            addressing: spv::AddressingModel::Logical,
            memory_model: spv::MemoryModel::GLSL450,
            entry_points: Vec::new(),
            carried: Vec::new(),
            globals: Globals::default(),
            functions: Functions::default(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct EntryPoint {
    pub model: spv::ExecutionModel,
    pub name: String,
    pub function: FuncId,
    /// The variables that the input listed. The writer adds those that the code reaches.
    pub interface: Vec<Value>,
    pub modes: Vec<ExecutionMode>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ExecutionMode {
    pub mode: spv::ExecutionMode,
    pub operands: Operands,
}

impl Module {
    /// The functions that an instruction may call.
    pub fn callees<'a>(&'a self, inst: &'a Inst) -> &'a [FuncId] {
        self.globals.callees(inst)
    }

    /// Runs `edit` on each function, in order.
    pub fn each_function(&mut self, mut edit: impl FnMut(&mut Globals, &mut Function)) {
        self.functions.iter_mut().for_each(|(_, function)| edit(&mut self.globals, function));
    }

    /// Declares a kind of subgroup operation.
    pub fn require_subgroup(&mut self, capability: spv::Capability) {
        self.version = self.version.max(0x0001_0300);
        self.capabilities.extend([spv::Capability::GroupNonUniform, capability]);
    }

    /// Declares an extension, unless the module's version has it in core.
    pub fn require_extension(&mut self, name: &str, core_since: u32) {
        if self.version < core_since {
            self.extensions.insert(name.to_owned());
        }
    }
}

impl Globals {
    /// The functions that an instruction may call. For an indirect call, `opt::find_targets` must have run.
    pub fn callees<'a>(&'a self, inst: &'a Inst) -> &'a [FuncId] {
        match &inst.op {
            Op::Call { callee, .. } => std::slice::from_ref(callee),
            Op::CallIndirect { targets, .. } => &self[*targets].functions,
            _ => &[],
        }
    }
}

/// The arena of functions. An id stays valid until its function is removed.
#[derive(Clone, Debug, Default)]
pub struct Functions(Vec<Option<Function>>);

impl Functions {
    pub fn add(&mut self, function: Function) -> FuncId {
        self.0.push(Some(function));
        FuncId::new(self.0.len() - 1)
    }

    pub fn get(&self, id: FuncId) -> Option<&Function> {
        self.0.get(id.index())?.as_ref()
    }

    pub fn remove(&mut self, id: FuncId) -> Option<Function> {
        self.0[id.index()].take()
    }

    /// Puts a function back under the id from which it was removed.
    pub fn restore(&mut self, id: FuncId, function: Function) {
        self.0[id.index()] = Some(function);
    }

    /// Takes over functions that have no indirect calls. Returns the map from their old ids to their new ones.
    pub fn append(&mut self, mut other: Self) -> impl Fn(FuncId) -> FuncId + use<> {
        let offset = self.0.len();
        let moved = move |id: FuncId| FuncId::new(offset + id.index());
        for (_, function) in other.iter_mut().filter(|_| offset > 0) {
            function.body.each_inst_mut(|inst| {
                if let Op::Call { callee, .. } = &mut inst.op {
                    *callee = moved(*callee);
                }
                for operand in &mut inst.operands {
                    *operand = operand.function().map_or(*operand, |id| crate::Operand::Function(moved(id)));
                }
            });
        }
        self.0.append(&mut other.0);
        moved
    }

    /// One more than the greatest id.
    pub fn bound(&self) -> usize {
        self.0.len()
    }

    pub fn ids(&self) -> Vec<FuncId> {
        self.iter().map(|(id, _)| id).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (FuncId, &Function)> {
        self.0.iter().enumerate().filter_map(|(index, slot)| Some((FuncId::new(index), slot.as_ref()?)))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (FuncId, &mut Function)> {
        self.0.iter_mut().enumerate().filter_map(|(index, slot)| Some((FuncId::new(index), slot.as_mut()?)))
    }
}

impl Index<FuncId> for Functions {
    type Output = Function;

    fn index(&self, id: FuncId) -> &Function {
        self.get(id).expect("a removed function is not used")
    }
}

impl IndexMut<FuncId> for Functions {
    fn index_mut(&mut self, id: FuncId) -> &mut Function {
        self.0[id.index()].as_mut().expect("a removed function is not used")
    }
}
