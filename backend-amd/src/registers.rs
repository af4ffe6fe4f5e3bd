//! Physical registers, and the roles that some have in every function.
//!
//! | Registers | Role |
//! |---|---|
//! | from `s0` | What the driver passes; never changed |
//! | up to `s63` | Allocated; arguments and results come first |
//! | `s64`–`s91` | Descriptors and push constants, loaded once |
//! | `s92`–`s105` | The constants below |
//! | from `v0` | Allocated; `v0` keeps the local invocation id if a callee reads it |
//! | after those | Wave registers, which are written in inactive lanes too and never hold a lane's own values |

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bank {
    Scalar,
    Vector,
}

impl Bank {
    pub const ALL: [Self; 2] = [Self::Scalar, Self::Vector];

    pub fn reg(self, index: u16) -> Reg {
        Reg(index + 256 * self as u16)
    }
}

/// As in an instruction's source field: scalars below 256, and then VGPRs. Wave registers follow until linking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub u16);

pub const ALLOCATED_SGPRS: u16 = 64;
pub const PINNED: Range<u16> = 64..92;
/// A pair: the lanes that have not faulted.
pub const ALIVE: Reg = Reg(92);
/// By bank: what breaks a cycle of moves, and after it what carries a value from one slot to another.
pub const SHUFFLE: [Reg; 2] = [Reg(94), Reg::wave(0)];
/// A pair: the address of the constant data. Its high half is that of every address in the code's window.
pub const DATA: Reg = Reg(96);
/// A pair: where an indirect or distant jump goes. Only its low half ever changes.
pub const TARGET: Reg = Reg(98);
/// A pair: the return address. Only its low half ever changes.
pub const LINK: Reg = Reg(100);
/// A pair for the short sequences that passes after selection insert.
pub const SPARE: Reg = Reg(102);
pub const FAULT_CODE: Reg = Reg(104);
/// The bytes of stack that are left.
pub const STACK: Reg = Reg(105);
pub const VCC: Reg = Reg(106);
pub const TTMP: Reg = Reg(108);
pub const NULL: Reg = Reg(124);
pub const EXEC: Reg = Reg(126);

/// Holds a scratch address whose offset does not fit an instruction.
pub const FAR_ADDRESS: Reg = Reg::wave(2);
/// Wave registers from this one are for subgroup operations.
pub const FIRST_SUBGROUP_REG: u16 = 3;
/// Wave registers from this one hold spilled SGPRs, one in each lane.
pub const FIRST_LANE_STORE: u16 = 64;

impl Reg {
    pub const fn wave(index: u16) -> Self {
        Self(512 + index)
    }

    pub fn wave_index(self) -> Option<u16> {
        self.0.checked_sub(512)
    }

    pub fn bank(self) -> Bank {
        if self.0 < 256 { Bank::Scalar } else { Bank::Vector }
    }

    /// Within its bank.
    pub fn index(self) -> u16 {
        self.0 % 256
    }

    #[must_use]
    pub fn plus(self, count: usize) -> Self {
        Self(self.0 + count as u16)
    }
}

/// How many registers the allocator may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Budget {
    #[default]
    Full,
    /// The fewest with which every instruction can run, to force spills in tests.
    Minimal,
}

/// The registers that the allocator may use, by bank.
#[derive(Clone, Debug)]
pub struct Allocatable(pub [Range<u16>; 2]);

impl Allocatable {
    pub fn new(first: [u16; 2], budget: Budget, invocations: u32) -> Self {
        // A workgroup must fit two SIMDs at once, with room for the wave registers.
        let vgprs = if invocations > 512 { 76 } else { 128 };
        let [scalar, vector] = [first[0].next_multiple_of(4), first[1]];
        Self(match budget {
            Budget::Full => [scalar..ALLOCATED_SGPRS, vector..vgprs],
            Budget::Minimal => [scalar..scalar + 16, vector..vector + 12],
        })
    }

    pub fn of(&self, bank: Bank) -> Range<u16> {
        self.0[bank as usize].clone()
    }

    /// The register of argument or result `n` in a bank, if there is one.
    pub fn port(&self, bank: Bank, n: usize) -> Option<Reg> {
        let range = self.of(bank);
        (n < range.len() / 2).then(|| bank.reg(range.start).plus(n))
    }
}

/// What a call may change: in each bank the allocated registers below a bound, and the return address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Clobbers {
    pub bounds: [u16; 2],
    /// The wave registers that hold spilled SGPRs.
    pub lane_stores: bool,
}

impl Clobbers {
    pub const ALL: Self = Self { bounds: [ALLOCATED_SGPRS, 256], lane_stores: true };

    pub fn contains(self, reg: Reg) -> bool {
        reg == LINK || reg.index() < self.bounds[reg.bank() as usize]
    }

    pub fn add(&mut self, reg: Reg) {
        if reg != LINK {
            let bound = &mut self.bounds[reg.bank() as usize];
            *bound = (*bound).max(reg.index() + 1);
        }
    }

    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self {
            bounds: [0, 1].map(|bank| self.bounds[bank].max(other.bounds[bank])),
            lane_stores: self.lane_stores || other.lane_stores,
        }
    }
}
