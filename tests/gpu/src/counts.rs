//! What a dispatch executed.

use crate::inst::Unit;

/// Instructions executed, summed over all waves. A dual-issue pair counts once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// All of the kinds below, except hints.
    pub instructions: u64,
    pub scalar: u64,
    pub vector: u64,
    /// Branches, calls, returns, barriers and the end.
    pub control: u64,
    /// Waits for memory and for hazards, and `s_nop`.
    pub waits: u64,
    /// `s_delay_alu`, `s_clause` and others that code is right without.
    pub hints: u64,
    /// Scalar loads, and buffer and global accesses.
    pub memory: u64,
    pub scratch: u64,
    pub lds: u64,
    /// Each executed instruction's distance from the entry in bytes, its name, and how often it ran.
    pub profile: Vec<(i64, &'static str, u64)>,
}

impl Counts {
    pub(crate) fn add(&mut self, offset: i64, name: &'static str, unit: Unit, times: u64) {
        *match unit {
            Unit::Scalar => &mut self.scalar,
            Unit::Vector => &mut self.vector,
            Unit::Control => &mut self.control,
            Unit::Wait => &mut self.waits,
            Unit::Hint => &mut self.hints,
            Unit::ScalarMemory | Unit::VectorMemory => &mut self.memory,
            Unit::Scratch => &mut self.scratch,
            Unit::Lds => &mut self.lds,
        } += times;
        self.instructions += if unit == Unit::Hint { 0 } else { times };
        self.profile.push((offset, name, times));
    }
}
