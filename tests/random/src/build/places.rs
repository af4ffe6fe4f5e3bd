//! Variables and pointers. An invocation touches only its own part of shared memory.

use vkfp_ir::spv::{self, Decoration as D, StorageClass};
use vkfp_ir::{Decoration, Meta, Operand, Type, Value};

use super::Code;
use crate::interface;
use crate::recipe::{Kind, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Global {
    BuiltIn(spv::BuiltIn),
    PushConstants,
    Buffer(usize),
    Private(usize),
    PrivateRow,
    WorkgroupRows,
    Mailboxes,
    /// The functions of a signature.
    Table {
        signature: usize,
        repeats: bool,
    },
}

/// The slots after a routine's three locals.
pub const SUM_SLOT: usize = 3;
const CELL_SLOT: usize = 4;
pub const ROW_SLOT: usize = 5;
/// The first of one for each private variable's kind.
pub const INOUT_SLOT: usize = 6;

impl Code<'_, '_> {
    fn strided(&mut self, op: spv::Op, operands: &[Operand], stride: u32) -> Type {
        let meta = Meta::decorated([Decoration::new(D::ArrayStride, &[stride])]);
        Type(self.b.globals.add(vkfp_ir::Global { meta, ..vkfp_ir::Global::new(op, None, operands.iter().copied()) }))
    }

    pub fn row_type(&mut self, class: StorageClass) -> Type {
        if !matches!(class, StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer) {
            return self.b.globals.array_type(Type::U32, 4);
        }
        let operands = [Operand::Type(Type::U32), self.b.u32(4).into()];
        self.strided(spv::Op::TypeArray, &operands, 4)
    }

    fn block(&mut self, members: &[(Type, u32)], read_only: bool) -> Type {
        let offsets = (0..).zip(members).map(|(n, member)| Decoration::new(D::Offset, &[member.1]).on_member(n));
        let access = read_only.then(|| Decoration::new(D::NonWritable, &[]).on_member(0));
        let meta = Meta::decorated(offsets.chain(access).chain([Decoration::new(D::Block, &[])]));
        self.b.globals.struct_type(members.iter().map(|member| member.0), meta)
    }

    fn block_of_rows(&mut self, read_only: bool) -> Type {
        let row = self.row_type(StorageClass::StorageBuffer);
        let rows = self.strided(spv::Op::TypeRuntimeArray, &[Operand::Type(row)], 16);
        self.block(&[(rows, 0)], read_only)
    }

    pub fn global(&mut self, global: Global) -> Value {
        if let Some(&variable) = self.shared.variables.get(&global) {
            return variable;
        }
        let (mut decorations, mut initial, size) = (Vec::new(), None, self.recipe.workgroup_size);
        let (class, ty) = match global {
            Global::BuiltIn(built_in) => {
                decorations.push(Decoration::new(D::BuiltIn, &[built_in as u32]));
                (StorageClass::Input, self.ty(Kind::Vector))
            }
            Global::PushConstants => {
                let address = self.b.globals.vector_type(Type::U32, 2);
                (StorageClass::PushConstant, self.block(&[(address, 0), (Type::U32, 8), (Type::U32, 12)], false))
            }
            Global::Buffer(index) => {
                decorations
                    .extend([Decoration::new(D::DescriptorSet, &[0]), Decoration::new(D::Binding, &[index as u32])]);
                (StorageClass::StorageBuffer, self.block_of_rows(index == interface::INPUT))
            }
            Global::Private(index) => {
                let (kind, ty) = (self.recipe.privates[index], self.ty(self.recipe.privates[index]));
                initial = Some(if let Kind::Function(signature) = kind {
                    self.address(signature, index)
                } else {
                    self.b.globals.null(ty)
                });
                (StorageClass::Private, ty)
            }
            Global::PrivateRow => (StorageClass::Private, self.row_type(StorageClass::Private)),
            Global::WorkgroupRows => {
                let row = self.row_type(StorageClass::Workgroup);
                (StorageClass::Workgroup, self.b.globals.array_type(row, size))
            }
            Global::Mailboxes => (StorageClass::Workgroup, self.b.globals.array_type(Type::U32, size)),
            Global::Table { signature, repeats } => {
                let table = self.table(signature, repeats);
                initial = Some(table);
                (StorageClass::Private, self.b.type_of(table))
            }
        };
        let variable = self.b.globals.variable(class, ty, initial, Meta::decorated(decorations));
        self.shared.variables.insert(global, variable);
        variable
    }

    pub fn built_in(&mut self, built_in: spv::BuiltIn) -> Value {
        let variable = self.global(Global::BuiltIn(built_in));
        let vector = self.b.load(variable);
        self.b.extract(vector, 0)
    }

    pub fn invocation(&mut self) -> Value {
        self.built_in(spv::BuiltIn::GlobalInvocationId)
    }

    pub fn push_constant(&mut self, member: u32) -> Value {
        let (block, member) = (self.global(Global::PushConstants), self.b.u32(member));
        let pointer = self.b.access(block, &[member]);
        self.b.load(pointer)
    }

    /// A row of a buffer, or a cell of it.
    pub fn in_buffer(&mut self, buffer: usize, row: Value, cell: Option<Value>) -> Value {
        let (block, member) = (self.global(Global::Buffer(buffer)), self.b.u32(0));
        self.b.access(block, &[member, row].into_iter().chain(cell).collect::<Vec<_>>())
    }

    pub fn input(&mut self, index: Value) -> Value {
        let (row, cell) = (self.b.binary_with(spv::Op::UDiv, index, 4), self.b.binary_with(spv::Op::UMod, index, 4));
        let pointer = self.in_buffer(interface::INPUT, row, Some(cell));
        self.b.load(pointer)
    }

    fn data_row(&mut self, which: u64) -> Value {
        let invocation = self.invocation();
        let first = self.b.binary_with(spv::Op::IMul, invocation, 2);
        let row = self.b.binary_with(spv::Op::IAdd, first, which);
        self.in_buffer(interface::DATA, row, None)
    }

    pub fn result_cell(&mut self) -> Value {
        let (row, cell) = (self.data_row(1), self.b.u32(0));
        self.b.access(row, &[cell])
    }

    pub fn own_row(&mut self, class: StorageClass) -> Value {
        match class {
            StorageClass::Function => self.slot(ROW_SLOT),
            StorageClass::Private => self.global(Global::PrivateRow),
            StorageClass::Workgroup => {
                let (rows, lane) = (self.global(Global::WorkgroupRows), self.built_in(spv::BuiltIn::LocalInvocationId));
                self.b.access(rows, &[lane])
            }
            StorageClass::StorageBuffer => self.data_row(0),
            _ => {
                let (address, block) = (self.push_constant(0), self.block_of_rows(false));
                let ty = self.b.globals.pointer_type(class, block);
                let (base, indices) = (self.b.op(spv::Op::Bitcast, ty, &[address]), [self.b.u32(0), self.invocation()]);
                self.b.access(base, &indices)
            }
        }
    }

    pub fn slot(&mut self, slot: usize) -> Value {
        if !self.slots.contains_key(&slot) {
            let ty =
                if slot == ROW_SLOT { self.row_type(StorageClass::Function) } else { self.ty(self.slot_kind(slot)) };
            self.slots.insert(slot, self.b.variable(ty));
        }
        self.slots[&slot]
    }

    fn slot_kind(&self, slot: usize) -> Kind {
        let inout = slot.checked_sub(INOUT_SLOT).map(|index| self.recipe.privates[index]);
        inout.or(self.recipe.routines[self.routine].locals.get(slot).copied()).unwrap_or(Kind::Word)
    }

    pub fn initialize_slots(&mut self) {
        for (slot, variable) in self.slots.clone() {
            let salt = (7 * self.routine + slot) as u64;
            if slot == ROW_SLOT {
                self.fill_row(variable, salt);
            } else {
                let word = self.b.binary_with(spv::Op::IAdd, self.fuel, salt);
                let value = self.convert(word, Kind::Word, self.slot_kind(slot));
                self.b.store(variable, value);
            }
        }
    }

    pub fn fill_row(&mut self, row: Value, salt: u64) {
        let (ty, words) = (self.row_type(StorageClass::Function), [1, 2, 3, 4].map(|n| self.b.u32(n * salt as u32)));
        let constant = self.b.globals.composite(ty, words);
        self.b.store(row, constant);
    }

    /// A pointer of a kind: a parameter, a part of one, or the invocation's own memory.
    pub fn pointer(&mut self, node: &Node, kind: Kind) -> Value {
        let class = if let Kind::Cell(class) | Kind::Row(class) = kind { class } else { StorageClass::Generic };
        let fitting = self.params.iter().filter(|param| param.0 == kind || param.0 == Kind::Row(class));
        let mut roots: Vec<_> = fitting.copied().map(Some).chain([None]).collect();
        roots.rotate_left(usize::from(node.flag(3)));
        let (found, root) = match (node.pick(&roots).flatten(), kind) {
            (Some(param), _) => param,
            (None, Kind::Inout(index)) => (kind, self.slot(INOUT_SLOT + index)),
            (None, Kind::Cell(StorageClass::Function)) if node.flag(1) => {
                (kind, self.slot(if node.flag(2) { SUM_SLOT } else { CELL_SLOT }))
            }
            (None, _) => (Kind::Row(class), self.own_row(class)),
        };
        if found == kind {
            return root;
        }
        let index = if node.flag(0) || node.flag(2) { self.below(node, 4) } else { self.b.u32(node.number >> 30) };
        self.b.access(root, &[index])
    }

    /// A pointer to a word, in memory of any class in reach.
    pub fn cell(&mut self, node: &Node) -> Value {
        let class = |kind: &Kind| if let Kind::Cell(class) | Kind::Row(class) = *kind { Some(class) } else { None };
        let anywhere = self.recipe.signatures.iter().flat_map(|signature| &signature.params);
        let own = self.signature().params.iter().cycle().take(2 * self.params.len());
        let classes: Vec<_> = [StorageClass::Function, StorageClass::StorageBuffer]
            .into_iter()
            .chain(anywhere.chain(own).filter_map(class))
            .collect();
        let index = Node { number: node.number.rotate_right(12), ..node.child(0).clone() };
        self.pointer(&index, Kind::Cell(node.pick(&classes).unwrap_or(StorageClass::Function)))
    }

    fn alignment(&self, pointer: Value) -> Vec<Operand> {
        let class = self.b.globals.storage_class(self.b.type_of(pointer));
        let aligned = [spv::MemoryAccess::ALIGNED.bits(), 4].map(Operand::Literal);
        if class == Some(StorageClass::PhysicalStorageBuffer) { aligned.to_vec() } else { Vec::new() }
    }

    pub fn load(&mut self, cell: Value) -> Value {
        self.b.inst(spv::Op::Load, Type::U32, [vec![cell.into()], self.alignment(cell)].concat())
    }

    pub fn store(&mut self, cell: Value, word: Value) {
        self.b.define(&[], spv::Op::Store, [vec![cell.into(), word.into()], self.alignment(cell)].concat());
    }
}
