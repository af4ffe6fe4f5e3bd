//! Where the frames of a stack loop are kept, and the code that saves and restores them.
//!
//! A frame has a part of its own, in memory, and one entry in each of the columns that all frames share. A column is
//! pushed and popped in one place, however many calls there are, and lies in registers if it is short enough. The
//! first column holds the control word: where to go on, and how many calls were left.

use super::frames::Frame;
use super::shifted::Shifted;
use super::words::{self, Memory};
use crate::fault::FaultKind;
use crate::spv::Op::*;
use crate::spv::StorageClass::Private;
use crate::{Builder, End, Global, Globals, Jump, Meta, Module, Operand, Type, Value};

#[derive(Clone, Copy)]
pub struct StackMemory {
    /// A Private array of words, and its length.
    pub array: Value,
    pub limit: Value,
    /// A Private variable with the first free word, if one cycle can call another.
    pub shared_top: Option<Value>,
}

impl StackMemory {
    /// The limit is a specialization constant until its value is known, so that nothing folds it.
    pub fn new(globals: &mut Globals, is_shared: bool) -> Self {
        let (ty, zero) = (globals.array_type(Type::U32, 1), globals.u32(0));
        Self {
            array: globals.variable(Private, ty, None, Meta::named("vkfp_stack")),
            limit: globals.add_value(SpecConstant, Type::U32, [Operand::Literal(0)]),
            shared_top: is_shared.then(|| globals.variable(Private, Type::U32, Some(zero), Meta::named("vkfp_top"))),
        }
    }

    /// Gives the stack its length. The array is made anew, since a global comes after its type.
    pub fn finish(self, module: &mut Module, words: u32, least_words: u32) {
        let globals = &mut module.globals;
        if let Some(limit) = self.limit.global() {
            globals.replace(limit, Global::new(Constant, Some(Type::U32), [Operand::Literal(words)]));
        }
        let ty = globals.array_type(Type::U32, words.max(least_words));
        let array = globals.variable(Private, ty, None, Meta::named("vkfp_stack"));
        module.each_function(|_, function| {
            function.body.each_use_mut(&mut |value| *value = if *value == self.array { array } else { *value })
        });
    }
}

/// The most registers that may stand in for memory.
#[derive(Clone, Copy, Default)]
pub struct RegisterBudget {
    pub column: u32,
    pub total: u32,
}

impl RegisterBudget {
    /// Enough for the control words of a shallow stack.
    pub const CONTROL_ONLY: Self = Self { column: 3, total: 3 };
}

#[derive(Clone, Copy)]
pub struct Plan {
    pub memory: StackMemory,
    pub registers: RegisterBudget,
    /// The most calls in progress, if a depth is declared. Otherwise the memory's length is the limit.
    pub most_calls: Option<u32>,
    /// Whether tail calls count towards `most_calls`.
    pub counts_tail_calls: bool,
}

enum Column {
    /// Its place among the columns at the top of a frame.
    Memory(u32),
    Registers(Shifted),
}

pub struct Stack {
    memory: StackMemory,
    /// A variable: the first free word. It rises with each frame, even if nothing is in memory.
    pub top: Value,
    /// The first free word on entry.
    pub base: Value,
    /// A variable: how many more calls may be made.
    room: Option<Value>,
    /// A frame's address is its segment's distance from this one. The control word has the room above the address.
    first_segment: u32,
    address_bits: u32,
    room_bits: u32,
    columns: Vec<Column>,
    /// How many words of a frame's values lie in columns, and how far the columns move the top.
    shared_words: u32,
    column_step: u32,
}

impl Stack {
    /// With `shares_values`, the words that most frames have become columns.
    pub fn new(b: &mut Builder<'_>, plan: Plan, frames: &[Frame], shares_values: bool) -> Self {
        let Plan { memory, registers, most_calls, .. } = plan;
        let top = memory.shared_top.unwrap_or_else(|| b.variable(Type::U32));
        let base = if memory.shared_top.is_some() { b.load(top) } else { b.u32(0) };
        b.store(top, base);
        let room = most_calls.map(|most| {
            let (room, most) = (b.variable(Type::U32), b.u32(most));
            b.store(room, most);
            room
        });

        let width = |largest: u32| u32::BITS - largest.leading_zeros();
        let address_bits = width((frames[frames.len() - 1].segment - frames[0].segment) as u32);
        let room_bits = most_calls.filter(|_| plan.counts_tail_calls).map_or(0, |most| width(most.max(2) - 1));
        let mut sizes: Vec<u32> = frames.iter().map(|frame| frame.value_words).collect();
        sizes.sort_unstable();
        // A smaller frame is padded, which a stack that is declared in bytes has no room for.
        let typical = if most_calls.is_some() { sizes[(sizes.len() - 1) / 2] } else { sizes[0] };
        let shared_words = if shares_values { typical } else { 0 };

        let control_bits = Some((address_bits + room_bits).min(32)).filter(|&bits| bits > 0);
        let (mut free, mut slots) = (registers.total, 0..);
        let column = |bits| match most_calls.map(|most| (most, Shifted::size(most, bits))) {
            Some((most, size)) if shares_values && size <= registers.column.min(free) => {
                free -= size;
                Column::Registers(Shifted::new(b, most, bits))
            }
            _ => Column::Memory(slots.next().unwrap_or(0)),
        };
        let columns = control_bits.into_iter().chain((0..shared_words).map(|_| 32)).map(column).collect();
        let is_bare = |frame: &Frame| frame.variable_words == 0 && frame.value_words <= shared_words;
        let (first_segment, column_step) =
            (frames[0].segment as u32, slots.start.max(frames.iter().any(is_bare).into()));
        Self { memory, top, base, room, first_segment, address_bits, room_bits, columns, shared_words, column_step }
    }

    fn own_words(&self, frame: &Frame) -> u32 {
        frame.variable_words + frame.value_words.saturating_sub(self.shared_words)
    }

    /// How far a frame moves the top.
    pub fn step(&self, frame: &Frame) -> u32 {
        self.own_words(frame) + self.column_step
    }

    fn words(&self) -> Memory<impl Fn(&mut Builder<'_>, Value) -> Value> {
        let array = self.memory.array;
        Memory(move |b: &mut Builder<'_>, index| b.access(array, &[index]))
    }

    /// Takes one call from the room, if a depth is declared. `overflow` gives the jump for when there is none.
    pub fn count_call(&self, b: &mut Builder<'_>, overflow: impl FnOnce(&mut Builder<'_>) -> End) {
        let Some(room) = self.room else { return };
        let before = b.load(room);
        let is_full = b.compare_with(IEqual, before, 0);
        b.leave_if(is_full, overflow);
        let after = b.binary_with(ISub, before, 1);
        b.store(room, after);
    }

    pub fn counts_tail_calls(&self) -> bool {
        self.room_bits > 0
    }

    /// Whether a frame is saved without touching memory, so that its call need be counted only before the push.
    fn needs_no_check(&self, frame: &Frame) -> bool {
        self.room.is_some() && self.own_words(frame) == 0
    }

    /// Saves a frame's own part. Returns its address and its words to [`Stack::push`].
    pub fn save(&self, b: &mut Builder<'_>, frame: &Frame, kept: &[Value]) -> Vec<Value> {
        b.location = frame.location;
        let bottom = b.load(self.top);
        if !self.needs_no_check(frame) {
            let overflows = if let Some(room) = self.room {
                let room = b.load(room);
                b.compare_with(IEqual, room, 0)
            } else {
                let top = b.binary_with(IAdd, bottom, self.step(frame).into());
                b.op(UGreaterThan, Type::BOOL, &[top, self.memory.limit])
            };
            b.leave_if(overflows, |_| Jump::Fault(FaultKind::StackOverflow, frame.location).into());
        }
        self.move_top(b, IAdd, self.own_words(frame));
        each_variable_part(b, frame, bottom, &mut |b, part, first| {
            let value = b.load(part);
            self.words().store(b, first, &[value]);
        });
        let mut entries = Vec::new();
        kept.iter().for_each(|&value| words::split(b, value, &mut entries));
        let first = b.binary_with(IAdd, bottom, frame.variable_words.into());
        self.words().store(b, first, entries.get(self.shared_words as usize..).unwrap_or_default());
        entries.resize(self.shared_words as usize, b.globals.undef(Type::U32));
        entries.insert(0, b.u32(self.address(frame)));
        entries
    }

    pub fn address(&self, frame: &Frame) -> u32 {
        frame.segment as u32 - self.first_segment
    }

    fn move_top(&self, b: &mut Builder<'_>, op: crate::spv::Op, words: u32) -> Value {
        let top = b.load(self.top);
        let top = b.binary_with(op, top, words.into());
        b.store(self.top, top);
        top
    }

    /// Needs: the call has been counted.
    pub fn push(&self, b: &mut Builder<'_>, saved: &[Value]) {
        let mut control = saved[0];
        if let Some(room) = self.room.filter(|_| self.counts_tail_calls()) {
            let room = b.load(room);
            let room = b.binary_with(ShiftLeftLogical, room, self.address_bits.into());
            control = b.binary(BitwiseOr, room, control);
        }
        let bottom = b.load(self.top);
        for (column, &entry) in self.columns.iter().rev().zip(saved[1..].iter().rev().chain([&control])) {
            match column {
                Column::Registers(shifted) => shifted.push(b, entry),
                &Column::Memory(slot) => {
                    let index = b.binary_with(IAdd, bottom, slot.into());
                    self.words().store(b, index, &[entry]);
                }
            }
        }
        self.move_top(b, IAdd, self.column_step);
    }

    pub fn is_empty(&self, b: &mut Builder<'_>) -> Value {
        let top = b.load(self.top);
        b.op(IEqual, Type::BOOL, &[top, self.base])
    }

    /// Returns the segment to go on at, and the words for it to [`Stack::restore`].
    pub fn pop(&self, b: &mut Builder<'_>) -> (Value, Vec<Value>) {
        let bottom = self.move_top(b, ISub, self.column_step);
        let entry = |column: &Column| match column {
            Column::Registers(shifted) => shifted.pop(b),
            &Column::Memory(slot) => {
                let index = b.binary_with(IAdd, bottom, slot.into());
                self.words().load(b, index, &[Type::U32])[0]
            }
        };
        let mut entries: Vec<Value> = self.columns.iter().map(entry).collect();
        let mut control = if self.address_bits + self.room_bits > 0 { entries.remove(0) } else { b.u32(0) };
        if let Some(room) = self.room {
            let mut left = b.load(room);
            if self.counts_tail_calls() {
                left = b.binary_with(ShiftRightLogical, control, self.address_bits.into());
                control = b.binary_with(BitwiseAnd, control, (1 << self.address_bits) - 1);
            }
            let restored = b.binary_with(IAdd, left, 1);
            b.store(room, restored);
        }
        (b.binary_with(IAdd, control, self.first_segment.into()), entries)
    }

    /// The words that [`Stack::pop`] gives.
    pub fn shared_words(&self) -> u32 {
        self.shared_words
    }

    /// Releases a frame, and defines the values that it `kept`.
    pub fn restore(&self, b: &mut Builder<'_>, frame: &Frame, kept: &[Value], popped: &[Value]) {
        b.location = frame.location;
        let bottom = self.move_top(b, ISub, self.own_words(frame));
        each_variable_part(b, frame, bottom, &mut |b, part, first| {
            let value = self.words().load(b, first, &[b.globals.pointee(b.type_of(part)).unwrap_or(Type::VOID)]);
            b.store(part, value[0]);
        });
        let first = b.binary_with(IAdd, bottom, frame.variable_words.into());
        let own = vec![Type::U32; frame.value_words.saturating_sub(self.shared_words) as usize];
        let mut all = popped.iter().copied().chain(self.words().load(b, first, &own));
        for &value in kept {
            let joined = words::join(b, b.type_of(value), &mut |b| all.next().unwrap_or_else(|| b.u32(0)));
            b.copy(value, joined);
        }
    }
}

fn each_variable_part(
    b: &mut Builder<'_>,
    frame: &Frame,
    bottom: Value,
    visit: &mut dyn FnMut(&mut Builder<'_>, Value, Value),
) {
    let mut offset = 0;
    for &variable in &frame.variables {
        let first = b.binary_with(IAdd, bottom, offset);
        words::each_part(b, variable, first, visit);
        let size = b.globals.pointee(b.type_of(variable)).and_then(|ty| words::size(b.globals, ty).ok());
        offset += size.map_or(0, u64::from);
    }
}
