//! The machine IR.
//!
//! Every temporary is one 32-bit register; an operand lists those that must lie side by side. Temporaries are in SSA
//! form, except that each way into a join assigns the join's own by a parallel [`Op::Copy`].
//!
//! Blocks have two kinds of edge. A wave follows the *linear* ones, and SGPRs live along them. A lane follows the
//! *logical* ones, and VGPRs live along them: while a lane is inactive, nothing writes its part of a VGPR. Neither
//! graph has a critical edge, and only a loop's edges lead to an earlier block.

use smallvec::SmallVec;
use vkfp_ir::{FuncId, Location};

use crate::abi::WaveSize;
use crate::isa::{Access, Compare, Flags, Opcode, Space};
use crate::registers::{Bank, Clobbers, EXEC, Reg};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Temp(u32);

impl Temp {
    pub fn bank(self) -> Bank {
        Bank::ALL[self.0 as usize & 1]
    }

    /// Unique within a function, and below [`Function::temp_bound`].
    pub fn index(self) -> usize {
        self.0 as usize >> 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum At {
    /// An absent operand, or one that has no register yet.
    Nowhere,
    /// The first of its registers. With temporaries, before allocation, this is a constraint.
    Reg(Reg),
    /// In a 64-bit operand only small integers are allowed.
    Const(u32),
    /// The distance from the constant data to a symbol. Linking puts it in the instruction's `offset`.
    Symbol(Symbol),
    /// The distance from the program's second word to the constant data, likewise.
    Data,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Arg {
    pub temps: SmallVec<[Temp; 4]>,
    pub at: At,
    /// In registers.
    pub size: u8,
}

impl Arg {
    pub const OFF: Self = Self::at(At::Nowhere);

    pub const fn at(at: At) -> Self {
        Self { temps: SmallVec::new_const(), at, size: 1 }
    }

    pub fn fixed(reg: Reg, size: usize) -> Self {
        Self { size: size as u8, ..Self::at(At::Reg(reg)) }
    }

    /// A lane mask.
    pub fn mask(reg: Reg, wave: WaveSize) -> Self {
        Self::fixed(reg, wave.mask_words())
    }

    pub fn temps(temps: &[Temp]) -> Self {
        Self { temps: SmallVec::from_slice(temps), at: At::Nowhere, size: temps.len() as u8 }
    }

    pub fn constrained(temp: Temp, reg: Reg) -> Self {
        Self { at: At::Reg(reg), ..temp.into() }
    }

    pub fn reg(&self) -> Option<Reg> {
        if let At::Reg(reg) = self.at { Some(reg) } else { None }
    }

    pub fn regs(&self) -> impl Iterator<Item = Reg> + use<> {
        let (first, size) = self.reg().map_or((0, 0), |reg| (reg.0, self.size));
        (first..first + u16::from(size)).map(Reg)
    }

    pub fn bank(&self) -> Option<Bank> {
        self.temps.first().map(|temp| temp.bank()).or(self.reg().map(Reg::bank))
    }

    pub fn is_off(&self) -> bool {
        self.at == At::Nowhere && self.temps.is_empty()
    }

    /// A constant that takes a word of its own after the instruction.
    pub fn is_literal(&self) -> bool {
        matches!(self.at, At::Const(bits) if inline_constant(bits).is_none())
    }
}

impl From<Temp> for Arg {
    fn from(temp: Temp) -> Self {
        Self::temps(&[temp])
    }
}

impl From<Reg> for Arg {
    fn from(reg: Reg) -> Self {
        Self::at(At::Reg(reg))
    }
}

impl From<u32> for Arg {
    fn from(bits: u32) -> Self {
        Self::at(At::Const(bits))
    }
}

/// The source field that stands for these bits, if one does.
pub fn inline_constant(bits: u32) -> Option<u32> {
    const FLOATS: [f32; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f32::from_bits(0x3e22_f983)];
    match bits as i32 {
        0..=64 => Some(128 + bits),
        -16..0 => Some(192 + bits.wrapping_neg()),
        _ => FLOATS.iter().position(|float| float.to_bits() == bits).map(|index| 240 + index as u32),
    }
}

/// What a jump or a call names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Function(FuncId),
    Routine(Routine),
    /// A place within a function; unique in the program.
    Label(u32),
}

/// Code that the whole program shares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    /// Reports `FAULT_CODE`, ends the active lanes and goes on at `TARGET`.
    Fault,
    /// Stand in for a callee: they add their kind to `FAULT_CODE`, fault and return.
    NullCall,
    WrongSignature,
    /// Runs the tail calls that lanes have asked for, and returns when none is left.
    TailCalls,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Alu(Opcode),
    /// Sets SCC.
    ScalarCompare(Compare),
    /// Gives a lane mask, with 0 for inactive lanes.
    VectorCompare(Compare),
    /// `v_mov_b32` from another lane of the row, by the DPP control in `offset`.
    RowMove,
    /// Reads an offset or address, data, and a scalar base or descriptor; each may be off. A fourth operand is the
    /// value that an LDS compare-and-swap expects, or the mask of the lanes that may make a global access.
    Memory(Space, Access),
    /// A branch, or `s_call_b64`.
    Jump(Opcode, Symbol),

    // Allocation removes these.
    /// Defines the function's parameters.
    Start,
    /// Gives each result the value of its operand, all at once and within one bank. Operand `OFF` is undefined.
    Copy,

    // Frame lowering removes these.
    /// Indexes [`Function::calls`]. Operands and results are constrained to their registers.
    Call(u32),
    /// Leaves the function with constrained operands: for a symbol, or else for the address in this pair.
    Leave(Result<Symbol, Reg>),
    /// The scratch address of the function's frame.
    FrameAddress,
    /// Moves a register to the slot in `offset`.
    Spill,
    Reload,
    /// Moves the slot in `offset` to this one.
    MoveSlot(Bank, u32),
    /// Waits for the LDS accesses that are under way, and with an `offset` of 1 for those to buffers too.
    Fence,
    /// Waits for the loads that are under way, so that the loop after it need not in every turn.
    Drain,
    Label(Symbol),
}

/// Which caches an access must see through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Coherence {
    #[default]
    Wave,
    Device,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub defs: SmallVec<[Arg; 1]>,
    pub uses: SmallVec<[Arg; 3]>,
    /// A byte offset, or the instruction's 16-bit constant.
    pub offset: u32,
    /// A bit for each operand.
    pub neg: u8,
    pub abs: u8,
    pub clamp: bool,
    /// Its result is read twice, and no more.
    pub read_twice: bool,
    /// It must round on its own.
    pub exact: bool,
    pub coherence: Coherence,
}

impl From<Opcode> for Op {
    fn from(opcode: Opcode) -> Self {
        Self::Alu(opcode)
    }
}

impl Inst {
    pub fn new(op: impl Into<Op>, defs: impl IntoIterator<Item = Arg>, uses: impl IntoIterator<Item = Arg>) -> Self {
        let (defs, uses) = (defs.into_iter().collect(), uses.into_iter().collect());
        Self {
            op: op.into(),
            defs,
            uses,
            offset: 0,
            neg: 0,
            abs: 0,
            clamp: false,
            read_twice: false,
            exact: false,
            coherence: Coherence::Wave,
        }
    }

    /// An instruction with a constant and no operands.
    pub fn plain(op: impl Into<Op>, offset: u32) -> Self {
        Self::new(op, [], []).with_offset(offset)
    }

    /// Copies one register of either bank, or two scalar ones.
    pub fn mov(to: impl Into<Arg>, from: impl Into<Arg>) -> Self {
        let to = to.into();
        let opcode = match (to.bank(), to.size) {
            (Some(Bank::Vector), _) => Opcode::v_mov_b32,
            (_, 1) => Opcode::s_mov_b32,
            _ => Opcode::s_mov_b64,
        };
        Self::new(opcode, [to], [from.into()])
    }

    #[must_use]
    pub fn with_offset(self, offset: u32) -> Self {
        Self { offset, ..self }
    }

    pub fn is(&self, opcode: Opcode) -> bool {
        self.op == Op::Alu(opcode)
    }

    pub fn has(&self, flag: Flags) -> bool {
        match self.op {
            Op::Alu(opcode) | Op::Jump(opcode, _) => opcode.has(flag),
            Op::ScalarCompare(_) | Op::FrameAddress | Op::Call(_) => flag == Flags::SETS_SCC,
            _ => false,
        }
    }

    pub fn is_vector_alu(&self) -> bool {
        match self.op {
            Op::Alu(opcode) => opcode.is_vector(),
            op => matches!(op, Op::VectorCompare(_) | Op::RowMove),
        }
    }

    pub fn writes_exec(&self) -> bool {
        use Opcode::*;
        matches!(self.op, Op::Alu(s_and_saveexec_b32 | s_and_saveexec_b64 | s_or_saveexec_b32 | s_or_saveexec_b64))
            || matches!(self.op, Op::Alu(s_and_not1_wrexec_b32 | s_and_not1_wrexec_b64))
            || self.defs.iter().any(|def| def.reg() == Some(EXEC))
    }

    pub fn defined(&self) -> impl Iterator<Item = Temp> + '_ {
        self.defs.iter().flat_map(|arg| arg.temps.iter().copied())
    }

    pub fn used(&self) -> impl Iterator<Item = Temp> + '_ {
        self.uses.iter().flat_map(|arg| arg.temps.iter().copied())
    }
}

/// Whether a vector instruction can read all these operands: a few scalars, of which one may be a literal.
pub fn fits_scalar_bus(op: Op, uses: &[Arg]) -> bool {
    let limit = if matches!(op, Op::Alu(opcode) if opcode.has(Flags::ONE_SCALAR)) { 1 } else { 2 };
    let distinct = |test: fn(&Arg) -> bool| {
        uses.iter().enumerate().filter(|&(n, arg)| test(arg) && !uses[..n].contains(arg)).count()
    };
    let literals = distinct(Arg::is_literal);
    literals <= 1 && literals + distinct(|arg| arg.bank() == Some(Bank::Scalar)) <= limit
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    /// The last instruction does not come back.
    #[default]
    End,
    Goto(usize),
    /// The opcode is a conditional branch.
    Branch {
        opcode: Opcode,
        taken: usize,
        next: usize,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub insts: Vec<Inst>,
    /// The linear successors.
    pub exit: Exit,
    pub logical: SmallVec<[usize; 2]>,
    /// The block only splits an edge, so it is laid out after the others.
    pub aside: bool,
}

impl Block {
    pub fn successors(&self, bank: Bank) -> SmallVec<[usize; 2]> {
        match (bank, self.exit) {
            (Bank::Vector, _) => self.logical.clone(),
            (_, Exit::End) => SmallVec::new(),
            (_, Exit::Goto(next)) => smallvec::smallvec![next],
            (_, Exit::Branch { taken, next, .. }) => smallvec::smallvec![taken, next],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Call {
    /// `None` calls the address in `TARGET`.
    pub callee: Option<Symbol>,
    pub clobbers: Clobbers,
    /// The code of the overflow fault, if the caller's frame must go on the stack.
    pub pushes: Option<u32>,
    pub location: Location,
    /// What allocation keeps in slots across the call.
    pub kept: Vec<Temp>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub blocks: Vec<Block>,
    pub calls: Vec<Call>,
    pub temp_bound: usize,
    /// The bytes of the variables in its frame.
    pub variable_bytes: u32,
    /// How many slots allocation took, by bank.
    pub slots: [u32; 2],
}

impl Function {
    pub fn temp(&mut self, bank: Bank) -> Temp {
        self.temp_bound += 1;
        Temp((self.temp_bound as u32 - 1) << 1 | bank as u32)
    }

    /// Of each block, in order.
    pub fn predecessors(&self, bank: Bank) -> Vec<SmallVec<[usize; 2]>> {
        let mut predecessors = vec![SmallVec::new(); self.blocks.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            block.successors(bank).into_iter().for_each(|next| predecessors[next].push(index));
        }
        predecessors
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }
}

impl WaveSize {
    pub(crate) fn mask_words(self) -> usize {
        self as usize / 32
    }

    /// The form of an instruction that fits a lane mask.
    pub(crate) fn pick(self, narrow: Opcode, wide: Opcode) -> Opcode {
        if self == Self::Wave32 { narrow } else { wide }
    }
}
