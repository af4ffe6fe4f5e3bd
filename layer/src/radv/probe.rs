//! Shaders that make the driver show its conventions. They are compiled and never run.

use vkfp_compiler::native::{BufferNeed, Needs};
use vkfp_compiler::spv::{self, BuiltIn, Capability, Decoration, Op, StorageClass};

/// What [`with_scratch_and_lds`] uses, for each lane and for the workgroup.
pub const SCRATCH_BYTES: u32 = 3072;
pub const LDS_BYTES: u32 = 5120;

/// A value that a probe stores. The stores are volatile, so the code keeps their order.
#[derive(Clone, Copy, Debug)]
pub enum Question {
    SubgroupSize,
    LocalId(usize),
    WorkgroupId(usize),
    WorkgroupCount(usize),
    /// The word at this byte offset.
    PushConstant(u32),
    /// The first word of the buffer behind a descriptor.
    Buffer {
        need: BufferNeed,
        element: u32,
    },
}

/// A shader that stores everything that the application's shader reads, and the list of its stores.
pub fn for_needs(needs: &Needs) -> (Vec<u32>, Vec<Question>) {
    let mut shader = Builder::new();
    shader.capabilities.push(Capability::GroupNonUniform);
    let size = shader.built_in(BuiltIn::SubgroupSize, shader.uint);
    let mut asked = vec![(Question::SubgroupSize, shader.load(StorageClass::Input, size, &[]))];

    let vector = shader.declare(Op::TypeVector, &[shader.uint, 3]);
    let mut ask_for_axes = |built_in, question: fn(usize) -> Question| {
        let variable = shader.built_in(built_in, vector);
        for axis in 0..3 {
            let index = shader.constant(axis as u32);
            asked.push((question(axis), shader.load(StorageClass::Input, variable, &[index])));
        }
    };
    ask_for_axes(BuiltIn::LocalInvocationId, Question::LocalId);
    if needs.workgroup_id {
        ask_for_axes(BuiltIn::WorkgroupId, Question::WorkgroupId);
    }
    if needs.workgroup_count {
        ask_for_axes(BuiltIn::NumWorkgroups, Question::WorkgroupCount);
    }

    let offsets: Vec<_> = needs.push_constants.clone().step_by(4).collect();
    if !offsets.is_empty() {
        let block = shader.block(&offsets);
        let variable = shader.variable(StorageClass::PushConstant, block);
        for (member, &offset) in offsets.iter().enumerate() {
            let index = shader.constant(member as u32);
            asked.push((Question::PushConstant(offset), shader.load(StorageClass::PushConstant, variable, &[index])));
        }
    }
    for &need in &needs.buffers {
        let (storage, variable) = shader.buffer(need);
        for element in 0..need.array.map_or(1, |length| if length == 1 { 1 } else { 2 }) {
            let path = [element, 0].map(|index| shader.constant(index));
            let value = shader.load(storage, variable, &path[usize::from(need.array.is_none())..]);
            asked.push((Question::Buffer { need, element }, value));
        }
    }
    asked.iter().for_each(|&(_, value)| shader.show(value));
    (shader.finish(needs.workgroup_size), asked.into_iter().map(|(question, _)| question).collect())
}

/// A shader with known amounts of scratch and workgroup memory.
pub fn with_scratch_and_lds() -> Vec<u32> {
    let mut shader = Builder::new();
    for (storage, bytes) in [(StorageClass::Private, SCRATCH_BYTES), (StorageClass::Workgroup, LDS_BYTES)] {
        let length = shader.constant(bytes / 4);
        let array = shader.declare(Op::TypeArray, &[shader.uint, length]);
        let variable = shader.variable(storage, array);
        let [written, read] = [(); 2].map(|()| shader.compute(Op::Load, shader.uint, &[shader.outside, VOLATILE, 4]));
        let element = shader.element(storage, variable, &[written]);
        write(&mut shader.body, Op::Store, &[element, read]);
        let value = shader.load(storage, variable, &[read]);
        shader.show(value);
    }
    shader.finish([64, 1, 1])
}

const VOLATILE: u32 = spv::MemoryAccess::VOLATILE.bits() | spv::MemoryAccess::ALIGNED.bits();
const SPIRV_1_5: u32 = 0x0001_0500;

fn write(section: &mut Vec<u32>, op: Op, operands: &[u32]) {
    section.push((operands.len() as u32 + 1) << 16 | op as u32);
    section.extend(operands);
}

#[derive(Default)]
struct Builder {
    last_id: u32,
    capabilities: Vec<Capability>,
    variables: Vec<u32>,
    decorations: Vec<u32>,
    globals: Vec<u32>,
    body: Vec<u32>,
    uint: u32,
    /// A pointer to a word of global memory.
    outside: u32,
}

impl Builder {
    fn new() -> Self {
        let capabilities = vec![Capability::Shader, Capability::Int64, Capability::PhysicalStorageBufferAddresses];
        let mut shader = Self { capabilities, ..Self::default() };
        shader.uint = shader.declare(Op::TypeInt, &[32, 0]);
        let wide = shader.declare(Op::TypeInt, &[64, 0]);
        let address = shader.global(Op::Constant, wide, &[64, 0]);
        let pointer = shader.declare(Op::TypePointer, &[StorageClass::PhysicalStorageBuffer as u32, shader.uint]);
        shader.outside = shader.compute(Op::ConvertUToPtr, pointer, &[address]);
        shader
    }

    fn id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    fn declare(&mut self, op: Op, operands: &[u32]) -> u32 {
        let id = self.id();
        write(&mut self.globals, op, &[&[id], operands].concat());
        id
    }

    fn global(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        write(&mut self.globals, op, &[&[ty, id], operands].concat());
        id
    }

    fn compute(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        write(&mut self.body, op, &[&[ty, id], operands].concat());
        id
    }

    fn constant(&mut self, value: u32) -> u32 {
        self.global(Op::Constant, self.uint, &[value])
    }

    fn decorate(&mut self, id: u32, decoration: Decoration, operands: &[u32]) {
        write(&mut self.decorations, Op::Decorate, &[&[id, decoration as u32], operands].concat());
    }

    fn variable(&mut self, storage: StorageClass, ty: u32) -> u32 {
        let pointer = self.declare(Op::TypePointer, &[storage as u32, ty]);
        let variable = self.global(Op::Variable, pointer, &[storage as u32]);
        self.variables.push(variable);
        variable
    }

    fn built_in(&mut self, built_in: BuiltIn, ty: u32) -> u32 {
        let variable = self.variable(StorageClass::Input, ty);
        self.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
        variable
    }

    /// A block with a word at each offset.
    fn block(&mut self, offsets: &[u32]) -> u32 {
        let block = self.declare(Op::TypeStruct, &vec![self.uint; offsets.len()]);
        self.decorate(block, Decoration::Block, &[]);
        for (member, &offset) in (0..).zip(offsets) {
            write(&mut self.decorations, Op::MemberDecorate, &[block, member, Decoration::Offset as u32, offset]);
        }
        block
    }

    fn buffer(&mut self, need: BufferNeed) -> (StorageClass, u32) {
        let block = self.block(&[0]);
        let ty = match need.array {
            None => block,
            Some(0) => {
                self.capabilities.push(Capability::RuntimeDescriptorArray);
                self.declare(Op::TypeRuntimeArray, &[block])
            }
            Some(length) => {
                let length = self.constant(length);
                self.declare(Op::TypeArray, &[block, length])
            }
        };
        let storage = if need.uniform { StorageClass::Uniform } else { StorageClass::StorageBuffer };
        let variable = self.variable(storage, ty);
        self.decorate(variable, Decoration::DescriptorSet, &[need.set]);
        self.decorate(variable, Decoration::Binding, &[need.binding]);
        self.decorate(variable, Decoration::NonWritable, &[]);
        (storage, variable)
    }

    fn element(&mut self, storage: StorageClass, variable: u32, path: &[u32]) -> u32 {
        let pointer = self.declare(Op::TypePointer, &[storage as u32, self.uint]);
        self.compute(Op::AccessChain, pointer, &[&[variable], path].concat())
    }

    fn load(&mut self, storage: StorageClass, variable: u32, path: &[u32]) -> u32 {
        let pointer = if path.is_empty() { variable } else { self.element(storage, variable, path) };
        self.compute(Op::Load, self.uint, &[pointer])
    }

    fn show(&mut self, value: u32) {
        write(&mut self.body, Op::Store, &[self.outside, value, VOLATILE, 4]);
    }

    fn finish(mut self, [x, y, z]: [u32; 3]) -> Vec<u32> {
        let void = self.declare(Op::TypeVoid, &[]);
        let signature = self.declare(Op::TypeFunction, &[void]);
        let (main, label) = (self.id(), self.id());
        let mut words = vec![spv::MAGIC_NUMBER, SPIRV_1_5, 0, self.last_id + 1, 0];
        self.capabilities.iter().for_each(|&capability| write(&mut words, Op::Capability, &[capability as u32]));
        let models = [spv::AddressingModel::PhysicalStorageBuffer64 as u32, spv::MemoryModel::GLSL450 as u32];
        write(&mut words, Op::MemoryModel, &models);
        let entry = [spv::ExecutionModel::GLCompute as u32, main, u32::from_le_bytes(*b"main"), 0];
        write(&mut words, Op::EntryPoint, &[&entry, &self.variables[..]].concat());
        write(&mut words, Op::ExecutionMode, &[main, spv::ExecutionMode::LocalSize as u32, x, y, z]);
        words.extend(self.decorations.iter().chain(&self.globals));
        write(&mut words, Op::Function, &[void, main, 0, signature]);
        write(&mut words, Op::Label, &[label]);
        words.extend(&self.body);
        write(&mut words, Op::Return, &[]);
        write(&mut words, Op::FunctionEnd, &[]);
        words
    }
}
