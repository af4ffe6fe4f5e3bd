//! The stated limits. Input past one of them is refused.

/// Words in a module: 256 MiB.
pub const MODULE_WORDS: usize = 1 << 26;
/// Bytes in the IR's text form.
pub const TEXT_BYTES: usize = 64 << 20;
/// The id bound, as in SPIR-V's universal limits.
pub const ID_BOUND: u32 = 4_194_303;
/// Constructs inside one another. SPIR-V allows 1,023, and each may take two here.
pub const NESTING: usize = 4096;
/// Types or constants inside one another.
pub const TYPE_NESTING: u32 = 256;
/// Values in a module after lowering.
pub const LOWERED_VALUES: usize = 4_000_000;
/// The stack of the thread on which the compiler runs. Only the pages in use cost memory.
pub const THREAD_STACK: usize = 128 << 20;
/// Never the value of a function pointer: a call through one of these constants is a marker.
pub const RESERVED_POINTERS: std::ops::RangeInclusive<u32> = 0xF9F9_0000..=0xF9F9_FFFF;
