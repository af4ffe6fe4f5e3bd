//! Writes a program as SPIR-V modules, in any spelling that the extension accepts, or as a control that needs none.

mod body;
mod expressions;
mod globals;
mod words;

use std::collections::{BTreeSet, HashMap};

use rspirv::spirv::{AddressingModel, Capability, ExecutionMode, MemoryModel, Op};

use crate::language::{Program, Type};
use crate::model::{Edge, LANES};
use crate::stage::Stage;
use words::{Id, Words, string};

pub use globals::SCENE_BINDING;

/// The source file that `OpLine` names.
pub const FILE_NAME: &str = "case.txt";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// Typed, in `CodeSectionINTEL` storage.
    CodeSection,
    /// Typed, in `Function` storage.
    FunctionStorage,
    Integer,
    /// Integers, with each address taken inside the function that uses it.
    IntegerInFunction,
}

impl Spelling {
    pub const ALL: [(&str, Self); 4] = [
        ("code_section", Self::CodeSection),
        ("function_storage", Self::FunctionStorage),
        ("integer", Self::Integer),
        ("integer_in_function", Self::IntegerInFunction),
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stack {
    Depth(u32),
    Bytes(u32),
}

/// The choices that do not change what a program means.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub spelling: Spelling,
    /// Of SPIR-V 1.x.
    pub minor_version: u32,
    /// Each function's blocks but the first come in reverse order.
    pub reversed_blocks: bool,
    /// The two ways of a `choose` meet in a block of their own, ahead of the merge block.
    pub paths_meet_early: bool,
    pub source_lines: bool,
    /// A kernel takes its structs as `ByVal` pointers.
    pub by_val: bool,
    /// A kernel states no workgroup size.
    pub sized_by_specialization: bool,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            spelling: Spelling::CodeSection,
            minor_version: 5,
            reversed_blocks: false,
            paths_meet_early: false,
            source_lines: false,
            by_val: false,
            sized_by_specialization: false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub program: &'a Program,
    pub stage: Stage,
    pub style: Style,
    /// The shader's own declaration.
    pub stack: Option<Stack>,
    /// Asks for a control: one plain module, with a copy of each function for each level at which these calls reach
    /// it, and a switch for each indirect call.
    pub control: Option<&'a BTreeSet<Edge>>,
}

#[derive(Debug)]
pub struct Modules {
    /// The stage's module, and then its libraries.
    pub words: Vec<Vec<u32>>,
    /// Of all the modules.
    pub capabilities: BTreeSet<Capability>,
    /// In a control, how many bodies a driver gets by inlining every call.
    pub inlined_bodies: u64,
}

/// A function, and in a control the level of its copy.
type Instance = (usize, u32);

struct Writer<'a> {
    request: Request<'a>,
    library: u32,
    words: Words,
    file: Id,
    /// By type and by whether it has offsets and strides.
    aggregates: HashMap<(Type, bool), Id>,
    specs: HashMap<u32, Id>,
    /// By global.
    variables: Vec<Option<Id>>,
    /// In the order of first use, each with the instances that it calls.
    instances: Vec<(Instance, Id, Vec<usize>)>,
}

pub fn write(request: Request<'_>) -> Modules {
    let functions = &request.program.functions;
    let libraries = functions.iter().map(|function| function.library).max().filter(|_| request.control.is_none());
    // The stage's module comes last, since it exports whatever the libraries import from it.
    let (mut writers, mut imported) = (Vec::new(), BTreeSet::new());
    for library in (0..=libraries.unwrap_or(0)).rev() {
        let writer = Writer::run(request, library, &imported);
        imported.extend(writer.instances.iter().map(|((function, _), ..)| *function).filter(|&f| !writer.defines(f)));
        writers.insert(0, writer);
    }
    let capabilities = writers.iter().flat_map(|writer| writer.words.capabilities.clone()).collect();
    let inlined_bodies = request.control.map_or(0, |_| writers[0].inlined_bodies());
    let words = writers.into_iter().map(|writer| writer.words.finish(request.style.minor_version)).collect();
    Modules { words, capabilities, inlined_bodies }
}

impl<'a> Writer<'a> {
    fn run(request: Request<'a>, library: u32, wanted_by_libraries: &BTreeSet<usize>) -> Self {
        let (program, mut words) = (request.program, Words::default());
        let (file, variables) = (words.id(), vec![None; program.globals.len()]);
        let (aggregates, specs, instances) = Default::default();
        let mut writer = Self { request, library, words, file, aggregates, specs, variables, instances };
        writer.words.capabilities.insert(if library == 0 { request.stage.capability() } else { Capability::Shader });

        // `decoy` is a second entry point, which no pipeline uses.
        let entries = ["main", "decoy"].into_iter().filter(|_| library == 0);
        let entries = entries.filter_map(|name| program.functions.iter().position(|function| function.name == name));
        let entries: Vec<_> = entries.map(|function| (function, writer.function_id((function, 0)))).collect();
        if request.control.is_none() {
            writer.keep_functions_for_host_and_libraries(wanted_by_libraries);
        }
        let mut next = 0;
        while next < writer.instances.len() {
            let function = writer.instances[next].0.0;
            writer.function(next, library > 0 || wanted_by_libraries.contains(&function));
            next += 1;
        }
        writer.header(&entries);
        writer
    }

    fn keep_functions_for_host_and_libraries(&mut self, wanted_by_libraries: &BTreeSet<usize>) {
        let program = self.request.program;
        let in_host_tables = program.host_table_targets();
        for (index, function) in program.functions.iter().enumerate() {
            if !self.defines(index) {
                continue;
            }
            if in_host_tables.contains(&index) {
                self.address(index);
            }
            if self.library > 0 || function.pointer_is_chosen || wanted_by_libraries.contains(&index) {
                self.function_id((index, 0));
            }
        }
    }

    fn is_kernel(&self) -> bool {
        self.request.stage == Stage::Kernel
    }

    fn defines(&self, function: usize) -> bool {
        self.request.control.is_some() || self.request.program.functions[function].library == self.library
    }

    fn instance_index(&mut self, instance: Instance) -> usize {
        self.instances.iter().position(|(known, ..)| *known == instance).unwrap_or_else(|| {
            self.instances.push((instance, self.words.id(), Vec::new()));
            self.instances.len() - 1
        })
    }

    fn function_id(&mut self, instance: Instance) -> Id {
        let index = self.instance_index(instance);
        self.instances[index].1
    }

    fn inlined_bodies(&self) -> u64 {
        let mut bodies = vec![0u64; self.instances.len()];
        // A control calls only the next level, whose instances come later.
        for (index, (.., callees)) in self.instances.iter().enumerate().rev() {
            bodies[index] = callees.iter().fold(1, |sum, &callee| bodies[callee].saturating_add(sum));
        }
        bodies[0]
    }

    fn header(&mut self, entries: &[(usize, Id)]) {
        let Request { program, stage, style, .. } = self.request;
        let models = if self.is_kernel() {
            self.words.capabilities.extend([Capability::Addresses, Capability::Int64]);
            [AddressingModel::Physical64 as u32, MemoryModel::OpenCL as u32]
        } else if self.words.capabilities.contains(&Capability::PhysicalStorageBufferAddresses) {
            [AddressingModel::PhysicalStorageBuffer64 as u32, MemoryModel::GLSL450 as u32]
        } else {
            [AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]
        };
        let (interface, has_size) = (self.interface(), stage.has_workgroups() && !style.sized_by_specialization);
        let header = &mut self.words.header;
        header.push(Op::MemoryModel, &models);
        for &(function, id) in entries {
            let name = string(&program.functions[function].name);
            header.push(Op::EntryPoint, &[&[stage.model() as u32, id], &name[..], &interface].concat());
        }
        let size = has_size.then_some((ExecutionMode::LocalSize, &[LANES as u32, 1, 1][..]));
        for &(_, id) in entries {
            for (mode, operands) in stage.modes().iter().copied().chain(size) {
                header.push(Op::ExecutionMode, &[&[id, mode as u32], operands].concat());
            }
        }
        header.push(Op::String, &[vec![self.file], string(FILE_NAME)].concat());
    }
}
