//! Follows a probe's straight-line code, and says where each value that it stores came from.
//!
//! It knows only the moves, loads and bit-field extractions that ACO uses there. Any other instruction is a doubt.

use vkfp_compiler::native::{Chip, Place};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Unknown,
    Constant(u32),
    Input(Place),
    /// Bits of `v0`.
    LocalId {
        shift: u8,
        width: u8,
    },
    /// The first word of the buffer whose descriptor is in this place.
    Contents(Place),
}

/// The high half of the driver's 32-bit pointers. Its code lies there too, which is where our code takes it from.
const WINDOW: u32 = 0xffff_8000;
/// RADV 26 clears this bit of a descriptor's second word before a scalar load. Only sparse buffers have it.
const SPARSE_BIT: u32 = 14;
// Operand numbers.
const FIRST_TTMP: u32 = 108;
const NULL: u32 = 124;
const LITERAL: u32 = 255;
const V0: u32 = 256;

impl Value {
    fn bits(self, from: u32, count: u32) -> Self {
        let narrow = |shift: u8, width: u8| (shift + from as u8, width.saturating_sub(from as u8).min(count as u8));
        match self {
            _ if from >= 32 || count > 32 => Self::Unknown,
            Self::Input(Place::Ttmp { index, shift, width }) => {
                let (shift, width) = narrow(shift, width);
                Self::Input(Place::Ttmp { index, shift, width })
            }
            Self::LocalId { shift, width } => {
                let (shift, width) = narrow(shift, width);
                Self::LocalId { shift, width }
            }
            _ => Self::Unknown,
        }
    }

    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Constant(mask), value) | (value, Self::Constant(mask)) if mask & mask.wrapping_add(1) == 0 => {
                value.bits(0, mask.count_ones())
            }
            _ => Self::Unknown,
        }
    }
}

/// The values that the code stores, in order.
pub fn stores(chip: Chip, code: &[u32]) -> Result<Vec<Value>, String> {
    let registers = (0..512u32).map(|number| match number {
        ..106 => Value::Input(Place::Sgpr(number as u8)),
        FIRST_TTMP..NULL => Value::Input(Place::Ttmp { index: (number - FIRST_TTMP) as u8, shift: 0, width: 32 }),
        NULL => Value::Constant(0),
        128..=192 => Value::Constant(number - 128),
        193..=208 => Value::Constant(192u32.wrapping_sub(number)),
        V0 => Value::LocalId { shift: 0, width: 32 },
        _ => Value::Unknown,
    });
    let mut machine =
        Machine { gfx12: chip == Chip::Gfx1201, registers: registers.collect(), stored: Vec::new(), code, length: 1 };
    const S_ENDPGM: u32 = 0xbfb0_0000;
    while let Some(&word) = machine.code.first().filter(|&&word| word != S_ENDPGM) {
        machine.length = 1;
        let rest = machine.step().and_then(|()| machine.code.get(machine.length..));
        machine.code = rest.ok_or_else(|| format!("the probe holds an unexpected instruction, {word:#010x}"))?;
    }
    Ok(machine.stored)
}

struct Machine<'a> {
    gfx12: bool,
    /// By operand number, inline constants included.
    registers: Vec<Value>,
    stored: Vec<Value>,
    /// From the current instruction on.
    code: &'a [u32],
    /// The current instruction's words, as far as it has been read.
    length: usize,
}

impl Machine<'_> {
    fn field(&self, high: u32, low: u32) -> u32 {
        let bits = self.code.iter().take(3).rev().fold(0, |bits, &word| bits << 32 | u128::from(word));
        (bits >> low & ((1 << (high - low + 1)) - 1)) as u32
    }

    fn get(&self, number: u32) -> Value {
        self.registers.get(number as usize).cloned().unwrap_or(Value::Unknown)
    }

    fn set(&mut self, number: u32, value: Value) -> Option<()> {
        self.registers.get_mut(number as usize).filter(|_| !(NULL..V0).contains(&number)).map(|slot| *slot = value)
    }

    /// The operand in these bits, of an instruction that is `words` long without its literal.
    fn operand(&mut self, high: u32, low: u32, words: usize) -> Option<Value> {
        self.length = self.length.max(words);
        match self.field(high, low) {
            LITERAL => {
                self.length = words + 1;
                self.code.get(words).copied().map(Value::Constant)
            }
            // These announce a lane pattern.
            233 | 234 | 250 => None,
            number => Some(self.get(number)),
        }
    }

    fn step(&mut self) -> Option<()> {
        match (self.field(31, 26), self.gfx12) {
            (..0x20, _) => self.short_vector(),
            (0x20..=0x2f, _) => self.scalar(),
            (0x32, _) => self.dual(),
            (0x35, _) => self.long_vector(),
            (0x37, false) | (0x3b, true) => self.store(),
            (0x3d, _) => self.scalar_load(),
            _ => None,
        }
    }

    fn scalar(&mut self) -> Option<()> {
        use Value::Constant;
        let target = self.field(22, 16);
        let value = match self.field(29, 23) {
            // No-ops, clauses, waits, and the message that frees the registers.
            0x7f => return matches!(target, 0 | 5 | 7..=9 | 54 | 64..=73).then_some(()),
            0x7c if !self.gfx12 && target == NULL => return Some(()),
            0x60 => Constant(self.field(15, 0) as i16 as u32),
            0x7d => match (self.field(15, 8), self.operand(7, 0, 1)?) {
                (0, value) => value,
                (1, low) => {
                    let source = self.field(7, 0);
                    self.set(target + 1, if source < NULL { self.get(source + 1) } else { Value::Unknown })?;
                    low
                }
                (16, Constant(SPARSE_BIT)) => self.get(target),
                (4, Constant(value)) => Constant(value.reverse_bits()),
                _ => return None,
            },
            code => match (code, self.operand(7, 0, 1)?, self.operand(15, 8, 1)?) {
                (10, value, Constant(shift)) => value.bits(shift, 32),
                (22, value, Constant(mask)) | (22, Constant(mask), value) if mask == !(1 << SPARSE_BIT) => value,
                (22, a, b) => a.and(b),
                (38, value, Constant(field)) => value.bits(field & 31, field >> 16),
                (42, Constant(width @ ..32), Constant(shift @ ..32)) => Constant(((1 << width) - 1) << shift),
                (50, value, Constant(0)) => value.bits(0, 16),
                (52 | 53, value, Constant(0)) => value.bits(16, 16),
                _ => return None,
            },
        };
        self.set(target, value)
    }

    /// `code` is as in the long encoding.
    fn vector(code: u32, sources: [Value; 3]) -> Option<Value> {
        use Value::Constant;
        Some(match (code, sources) {
            (0x119, [Constant(shift), value, _]) => value.bits(shift, 32),
            (0x11b, [a, b, _]) => a.and(b),
            (0x181, [value, ..]) => value,
            (0x210, [value, Constant(shift), Constant(width)]) => value.bits(shift, width),
            _ => return None,
        })
    }

    fn short_vector(&mut self) -> Option<()> {
        let code = if self.field(30, 25) == 0x3f { 0x180 + self.field(15, 9) } else { 0x100 + self.field(30, 25) };
        let sources = [self.operand(8, 0, 1)?, self.get(V0 + self.field(16, 9)), Value::Unknown];
        self.set(V0 + self.field(24, 17), Self::vector(code, sources)?)
    }

    fn long_vector(&mut self) -> Option<()> {
        let sources = [self.operand(40, 32, 2)?, self.operand(49, 41, 2)?, self.operand(58, 50, 2)?];
        let plain = self.field(15, 8) == 0 && self.field(63, 59) == 0;
        self.set(V0 + self.field(7, 0), Self::vector(self.field(25, 16), sources).filter(|_| plain)?)
    }

    fn dual(&mut self) -> Option<()> {
        let [first, second] = [(self.field(25, 22), 0), (self.field(21, 17), 32)].map(|(code, at)| {
            let sources = [self.operand(at + 8, at, 2)?, self.get(V0 + self.field(at + 16, at + 9)), Value::Unknown];
            Self::vector([(8, 0x181), (18, 0x11b)].into_iter().find(|known| known.0 == code)?.1, sources)
        });
        let target = self.field(63, 56);
        self.set(V0 + target, first?)?;
        self.set(V0 + (self.field(55, 49) << 1 | !target & 1), second?)
    }

    fn store(&mut self) -> Option<()> {
        const GLOBAL_STORE_B32: (u32, u32) = (2, 26);
        let (kind, data) = match self.gfx12 {
            true => ((self.field(25, 24), self.field(21, 14)), self.field(62, 55)),
            false => ((self.field(17, 16), self.field(24, 18)), self.field(47, 40)),
        };
        self.length = if self.gfx12 { 3 } else { 2 };
        (kind == GLOBAL_STORE_B32).then(|| self.stored.push(self.get(V0 + data)))
    }

    fn scalar_load(&mut self) -> Option<()> {
        self.length = 2;
        let (code, immediate, buffer_load) = match self.gfx12 {
            true => (self.field(18, 13), self.field(55, 32), 16),
            false => (self.field(25, 18), self.field(52, 32), 8),
        };
        let (base, target) = (self.field(5, 0) * 2, self.field(12, 6));
        let Value::Constant(offset) = self.get(self.field(63, 57)) else { return None };
        let offset = offset.checked_add(immediate).filter(|_| immediate >> 20 == 0)?;
        let Value::Input(first) = self.get(base) else { return None };
        if code == buffer_load && offset == 0 {
            let Place::Memory { pointer, offset } = &first else { return None };
            let follows =
                |word| self.get(base + word) == Value::Input(pointer.clone().at(offset.wrapping_add(word * 4)));
            return if (1..4).all(follows) { self.set(target, Value::Contents(first)) } else { None };
        }
        let words =
            *[1, 2, 4, 8, 16, 3].get(code as usize).filter(|_| self.get(base + 1) == Value::Constant(WINDOW))?;
        (0..words)
            .try_for_each(|word| self.set(target + word, Value::Input(first.clone().at(offset.checked_add(word * 4)?))))
    }
}
