//! Appends machine instructions to a function: arithmetic on words, in whichever unit its operands allow.
//!
//! A word in an SGPR is the same in all lanes, so an operation whose operands are all scalar stays scalar.
//! The methods take `&self`, so that expressions nest.

mod address;
mod convert;
mod divide;
mod integer;
mod real;
mod truth;
mod wave;

use std::cell::{Cell, RefCell};

pub use integer::Int;
pub use real::Real;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
pub use truth::{Logic, Truth};
pub use wave::Scan;

use crate::abi::WaveSize;
use crate::isa::{Flags, Opcode};
use crate::mir::{Arg, Block, Function, Inst, Op, Temp, fits_scalar_bus};
use crate::registers::{Bank, Reg};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Word {
    Const(u32),
    Temp(Temp),
    /// A register that is not allocated.
    Fixed(Reg),
}

/// A number, low word first. Up to 32 bits it is zero-extended.
pub type Pair = [Word; 2];
pub type Words = SmallVec<[Word; 4]>;

pub const ZERO: Word = Word::Const(0);

impl Word {
    pub fn bank(self) -> Bank {
        match self {
            Self::Const(_) => Bank::Scalar,
            Self::Temp(temp) => temp.bank(),
            Self::Fixed(reg) => reg.bank(),
        }
    }

    pub fn is_scalar(self) -> bool {
        self.bank() == Bank::Scalar
    }

    pub fn widen(self) -> Pair {
        [self, ZERO]
    }
}

pub fn constant(bits: u64) -> Pair {
    [Word::Const(bits as u32), Word::Const((bits >> 32) as u32)]
}

pub fn constant_of(pair: Pair) -> Option<u64> {
    let [Word::Const(low), Word::Const(high)] = pair else { return None };
    Some(u64::from(high) << 32 | u64::from(low))
}

pub fn pair_of(words: &[Word]) -> Pair {
    [words[0], words.get(1).copied().unwrap_or(ZERO)]
}

impl From<u32> for Word {
    fn from(bits: u32) -> Self {
        Self::Const(bits)
    }
}

impl From<Word> for Arg {
    fn from(word: Word) -> Self {
        match word {
            Word::Const(bits) => bits.into(),
            Word::Temp(temp) => temp.into(),
            Word::Fixed(reg) => reg.into(),
        }
    }
}

impl Arg {
    fn words(&self) -> Words {
        if self.temps.is_empty() {
            self.regs().map(Word::Fixed).collect()
        } else {
            self.temps.iter().map(|&temp| Word::Temp(temp)).collect()
        }
    }
}

/// The results that dominate the current place, by their instruction and by the epoch or era they are good for.
#[derive(Default)]
struct Known {
    results: FxHashMap<(Inst, u32), Words>,
    log: Vec<(Inst, u32)>,
}

pub struct Emitter {
    pub wave: WaveSize,
    pub function: RefCell<Function>,
    known: RefCell<Known>,
    origins: RefCell<address::Origins>,
    /// Changes whenever the exec mask may.
    epoch: Cell<u32>,
    /// The epoch of the last call. Computing a value again is cheaper than keeping it across one.
    era: Cell<u32>,
    /// Float instructions must round on their own.
    pub exact: Cell<bool>,
    /// While all lanes are on, vector results go to wave registers, of which this is the next.
    next_wave_reg: Cell<Option<u16>>,
}

impl Emitter {
    pub fn new(wave: WaveSize) -> Self {
        let function = RefCell::new(Function { blocks: vec![Block::default()], ..Function::default() });
        let (known, origins, era, exact, next_wave_reg) = Default::default();
        Self { wave, function, known, origins, epoch: Cell::new(1), era, exact, next_wave_reg }
    }

    /// The current block.
    pub fn block(&self) -> usize {
        self.function.borrow().blocks.len() - 1
    }

    pub fn edit_block<T>(&self, block: usize, edit: impl FnOnce(&mut Block) -> T) -> T {
        edit(&mut self.function.borrow_mut().blocks[block])
    }

    pub fn start_block(&self) -> usize {
        self.function.borrow_mut().blocks.push(Block::default());
        self.block()
    }

    pub fn temp(&self, bank: Bank) -> Temp {
        self.function.borrow_mut().temp(bank)
    }

    pub fn new_epoch(&self) {
        self.epoch.set(self.epoch.get() + 1);
    }

    pub fn push(&self, inst: Inst) {
        if inst.writes_exec() || matches!(inst.op, Op::Call(_)) {
            self.new_epoch();
        }
        if matches!(inst.op, Op::Call(_)) {
            self.era.set(self.epoch.get());
        }
        self.edit_block(self.block(), |block| block.insts.push(inst));
    }

    /// Marks the start of code that does not dominate what follows it.
    pub fn mark(&self) -> usize {
        self.known.borrow().log.len()
    }

    pub fn forget_since(&self, mark: usize) {
        let Known { results, log } = &mut *self.known.borrow_mut();
        log.drain(mark..).for_each(|key| _ = results.remove(&key));
    }

    fn result(&self, bank: Bank, size: usize) -> Arg {
        match self.next_wave_reg.get().filter(|_| bank == Bank::Vector) {
            Some(next) => {
                self.next_wave_reg.set(Some(next + size as u16));
                Arg::fixed(Reg::wave(next), size)
            }
            None => Arg::temps(&(0..size).map(|_| self.temp(bank)).collect::<SmallVec<[Temp; 4]>>()),
        }
    }

    /// Appends an instruction with a new first result.
    pub fn define(&self, mut inst: Inst, bank: Bank, size: usize) -> Words {
        inst.defs.insert(0, self.result(bank, size));
        let words = inst.defs[0].words();
        self.push(inst);
        words
    }

    /// Like `define`, for a result that depends only on the operands and the exec mask, and so may be known.
    pub fn compute(&self, inst: Inst, bank: Bank, size: usize) -> Words {
        if self.next_wave_reg.get().is_some() {
            return self.define(inst, bank, size);
        }
        let reads_exec = inst
            .uses
            .iter()
            .any(|arg| arg.reg().is_some_and(|reg| reg >= crate::registers::EXEC && reg.bank() == Bank::Scalar));
        let is_move = inst.is(Opcode::v_mov_b32) || inst.is(Opcode::s_mov_b32);
        let is_local = reads_exec || is_move || (inst.is_vector_alu() && bank == Bank::Scalar);
        let key = (inst, if is_local { self.epoch.get() } else { self.era.get() });
        if let Some(words) = self.known.borrow().results.get(&key) {
            return words.clone();
        }
        let words = self.define(key.0.clone(), bank, size);
        let mut known = self.known.borrow_mut();
        known.log.push(key.clone());
        known.results.insert(key, words.clone());
        words
    }

    pub fn copy_to(&self, bank: Bank, word: Word) -> Word {
        let opcode = match (bank, word.bank()) {
            (Bank::Vector, _) => Opcode::v_mov_b32,
            (_, Bank::Vector) => Opcode::v_readfirstlane_b32,
            _ => Opcode::s_mov_b32,
        };
        self.compute(Inst::new(opcode, [], [word.into()]), bank, 1)[0]
    }

    /// The value of the first active lane.
    pub fn uniform(&self, word: Word) -> Word {
        if word.is_scalar() { word } else { self.copy_to(Bank::Scalar, word) }
    }

    /// A temporary of a bank with the word's value. For the scalar bank the value must be uniform.
    pub fn temp_in(&self, bank: Bank, word: Word) -> Temp {
        match word {
            Word::Temp(temp) if temp.bank() == bank => temp,
            _ => self.temp_in(bank, self.copy_to(bank, word)),
        }
    }

    /// An operand in registers of one bank that lie side by side.
    pub fn tuple(&self, bank: Bank, words: &[Word]) -> Arg {
        if let Word::Fixed(first) = words[0] {
            let aligned = first.bank() == bank && (bank == Bank::Vector || usize::from(first.0) % words.len() == 0);
            if aligned && words.iter().enumerate().all(|(n, &word)| word == Word::Fixed(first.plus(n))) {
                return Arg::fixed(first, words.len());
            }
        }
        if bank == Bank::Vector && self.next_wave_reg.get().is_some() {
            let tuple = self.result(bank, words.len());
            tuple.regs().zip(words).for_each(|(reg, &word)| self.push(Inst::mov(reg, word)));
            return tuple;
        }
        Arg::temps(&words.iter().map(|&word| self.temp_in(bank, word)).collect::<SmallVec<[Temp; 4]>>())
    }

    /// An ALU operand of one or two words.
    pub fn operand(&self, pair: Pair, words: usize) -> Arg {
        match constant_of(pair) {
            _ if words == 1 => pair[0].into(),
            Some(bits) if (-16..=64).contains(&(bits as i64)) => (bits as u32).into(),
            _ if pair.iter().all(|word| word.is_scalar()) => self.tuple(Bank::Scalar, &pair),
            _ => self.tuple(Bank::Vector, &pair),
        }
    }

    /// Moves operands to VGPRs until the instruction can read them all.
    pub fn legal(&self, mut inst: Inst) -> Inst {
        let movable = inst.uses.len() - usize::from(inst.has(Flags::READS_MASK));
        for literals_only in [true, false] {
            for n in 0..movable {
                let arg = &inst.uses[n];
                let is_culprit = arg.is_literal() || (!literals_only && arg.bank() == Some(Bank::Scalar));
                if is_culprit && !fits_scalar_bus(inst.op, &inst.uses) {
                    let words =
                        if let crate::mir::At::Const(bits) = arg.at { [bits.into()][..].into() } else { arg.words() };
                    inst.uses[n] = self.tuple(Bank::Vector, &words);
                }
            }
        }
        inst
    }

    /// A vector instruction with a result of `size` words.
    pub fn vector_wide(&self, opcode: Opcode, size: usize, uses: impl IntoIterator<Item = Arg>) -> Pair {
        let inst = Inst { exact: self.exact.get(), ..Inst::new(opcode, [], uses) };
        pair_of(&self.compute(self.legal(inst), Bank::Vector, size))
    }

    pub fn vector(&self, opcode: Opcode, uses: &[Word]) -> Word {
        self.vector_wide(opcode, 1, uses.iter().map(|&word| word.into()))[0]
    }

    /// A scalar instruction can hold one literal.
    fn scalar_operands(&self, uses: &[Word]) -> SmallVec<[Arg; 3]> {
        let mut uses: SmallVec<[Arg; 3]> = uses.iter().map(|&word| word.into()).collect();
        if let [first, second] = &mut uses[..]
            && first.is_literal()
            && second.is_literal()
        {
            *first = self.compute(Inst::new(Opcode::s_mov_b32, [], [first.clone()]), Bank::Scalar, 1)[0].into();
        }
        uses
    }

    pub fn scalar(&self, opcode: Opcode, uses: &[Word]) -> Word {
        self.compute(Inst::new(opcode, [], self.scalar_operands(uses)), Bank::Scalar, 1)[0]
    }

    /// The scalar form of an instruction if the operands allow it, and otherwise the vector form.
    pub fn either(&self, scalar: Opcode, vector: Opcode, uses: &[Word]) -> Word {
        if uses.iter().all(|word| word.is_scalar()) { self.scalar(scalar, uses) } else { self.vector(vector, uses) }
    }
}
