//! RADV's pipeline binary.
//!
//! It holds a type word, the shader's configuration, a description that we copy unread, the total size, the sizes of
//! six parts, and the parts: statistics, then code. The lengths of the first three change from release to release.

use vkfp_compiler::native::{Shader, WaveSize};

use super::probe::{LDS_BYTES, SCRATCH_BYTES};

// Word positions in the configuration.
const VGPRS: usize = 2;
const LDS_SIZE: usize = 6;
const FLOAT_MODE: usize = 9;
const SCRATCH_PER_WAVE: usize = 10;
/// Newer releases have flags before the registers.
const RSRC1_CANDIDATES: std::ops::Range<usize> = 11..15;

/// The total size, padding, and the sizes of code, instructions, IR, disassembly, statistics and debug information.
const SIZE_WORDS: usize = 8;
const S_CODE_END: u32 = 0xbf9f_0000;

/// Bits of a register: the lowest, and how many.
#[derive(Clone, Copy)]
pub struct Field(u32, u32);

const RSRC1_VGPRS: Field = Field(0, 6);
const RSRC1_FLOAT_MODE: Field = Field(12, 8);
const RSRC1_WGP_MODE: Field = Field(29, 1);
const RSRC1_MEMORY_ORDERED: Field = Field(30, 1);
const RSRC2_SCRATCH: Field = Field(0, 1);
pub const RSRC2_USER_SGPRS: Field = Field(1, 5);
pub const RSRC2_WORKGROUP_IDS: Field = Field(7, 3);
const RSRC2_LOCAL_IDS: Field = Field(11, 2);
const RSRC2_LDS_BLOCKS: Field = Field(15, 9);
const LDS_BLOCK: u32 = 512;

impl Field {
    fn get(self, register: u32) -> u32 {
        register >> self.0 & ((1 << self.1) - 1)
    }

    fn set(self, register: &mut u32, value: u32) {
        *register ^= (self.get(*register) ^ value) << self.0;
    }
}

/// What varies between releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    rsrc1: usize,
    sizes: usize,
    /// The bytes that one unit of the configuration's LDS size stands for.
    lds_unit: u32,
}

fn words_of(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn only<T>(mut found: impl Iterator<Item = T>, what: &str) -> Result<T, String> {
    found.next().filter(|_| found.next().is_none()).ok_or_else(|| format!("no single place holds {what}"))
}

fn sizes_agree(words: &[u32], at: usize, length: usize) -> bool {
    let Some(&[total, _, code, instructions, ref rest @ ..]) = words.get(at..at + SIZE_WORDS) else { return false };
    let parts = rest.iter().chain([&code]).map(|&size| size as usize).sum::<usize>();
    let whole_words = code % 4 == 0 && rest[2] % 4 == 0;
    total as usize == length
        && (at + SIZE_WORDS) * 4 + parts == length
        && (1..=code).contains(&instructions)
        && whole_words
}

/// The wave size with which the word at `rsrc1` agrees with the configuration.
fn wave_size(words: &[u32], rsrc1: usize) -> Option<WaveSize> {
    let (register, vgprs) = (*words.get(rsrc1)?, words[VGPRS]);
    let agrees = |wave: &WaveSize| vgprs.div_ceil(vgpr_granule(*wave)) == RSRC1_VGPRS.get(register) + 1;
    let same_mode = words[FLOAT_MODE] != 0 && RSRC1_FLOAT_MODE.get(register) == words[FLOAT_MODE];
    only(WaveSize::ALL.into_iter().filter(agrees), "").ok().filter(|_| same_mode)
}

fn vgpr_granule(wave: WaveSize) -> u32 {
    256 / wave.lanes()
}

pub fn declared_vgprs(shader: &Shader, wave: WaveSize) -> u32 {
    shader.vgprs.max(1).next_multiple_of(vgpr_granule(wave))
}

impl Layout {
    /// Finds each field that we change, in the binary of [`super::probe::with_scratch_and_lds`].
    pub fn learn(bytes: &[u8]) -> Result<Self, String> {
        let words = words_of(bytes);
        let sizes = (RSRC1_CANDIDATES.end + 2..words.len()).filter(|&at| sizes_agree(&words, at, bytes.len()));
        let sizes = only(sizes, "sizes that add up")?;
        let registers = RSRC1_CANDIDATES.filter_map(|at| Some((at, wave_size(&words, at)?)));
        let (rsrc1, wave) = only(registers, "the register count and the float mode")?;
        let rsrc2 = words[rsrc1 + 1];
        let scratch = words[SCRATCH_PER_WAVE] / wave.lanes();
        if RSRC2_SCRATCH.get(rsrc2) != 1 || !(SCRATCH_BYTES..SCRATCH_BYTES + 64).contains(&scratch) {
            return Err("the scratch size is not where it was".into());
        }
        let lds_unit = [1, LDS_BLOCK].into_iter().find(|&unit| words[LDS_SIZE] == LDS_BYTES / unit);
        let lds_unit = lds_unit.filter(|_| RSRC2_LDS_BLOCKS.get(rsrc2) == LDS_BYTES / LDS_BLOCK);
        Ok(Self { rsrc1, sizes, lds_unit: lds_unit.ok_or("the LDS size is not where it was")? })
    }
}

pub struct Blob<'a> {
    layout: &'a Layout,
    words: Vec<u32>,
    pub wave: WaveSize,
}

impl<'a> Blob<'a> {
    pub fn parse(bytes: &[u8], layout: &'a Layout) -> Result<Self, String> {
        let words = words_of(bytes);
        if !sizes_agree(&words, layout.sizes, bytes.len()) || words[0] != 0 {
            return Err("its type or its sizes differ from one binary to the next".into());
        }
        let wave = wave_size(&words, layout.rsrc1).ok_or("its register counts disagree")?;
        Ok(Self { layout, words, wave })
    }

    pub fn rsrc2(&self, field: Field) -> u32 {
        field.get(self.words[self.layout.rsrc1 + 1])
    }

    pub fn code(&self) -> &[u32] {
        let [code, statistics] = [2, 6].map(|index| self.words[self.layout.sizes + index] as usize / 4);
        &self.words[self.layout.sizes + SIZE_WORDS + statistics..][..code]
    }

    /// The same binary with other code and its resources, and with no statistics.
    pub fn with_shader(&self, shader: &Shader) -> Vec<u8> {
        let Layout { rsrc1, sizes, lds_unit } = *self.layout;
        let mut words = self.words[..sizes].to_vec();
        let vgprs = declared_vgprs(shader, self.wave);
        let lds_bytes = shader.lds_bytes.next_multiple_of(2 * LDS_BLOCK);
        words[VGPRS] = vgprs;
        words[LDS_SIZE] = lds_bytes / lds_unit;
        words[FLOAT_MODE] = shader.float_mode.into();
        words[SCRATCH_PER_WAVE] = (shader.scratch_bytes * self.wave.lanes()).next_multiple_of(256);
        RSRC1_VGPRS.set(&mut words[rsrc1], vgprs / vgpr_granule(self.wave) - 1);
        RSRC1_FLOAT_MODE.set(&mut words[rsrc1], shader.float_mode.into());
        // The driver chose these two for the probe. These values are right for any code.
        RSRC1_WGP_MODE.set(&mut words[rsrc1], 0);
        RSRC1_MEMORY_ORDERED.set(&mut words[rsrc1], 1);
        RSRC2_SCRATCH.set(&mut words[rsrc1 + 1], (shader.scratch_bytes != 0).into());
        RSRC2_LOCAL_IDS.set(&mut words[rsrc1 + 1], 2);
        RSRC2_LDS_BLOCKS.set(&mut words[rsrc1 + 1], lds_bytes / LDS_BLOCK);

        // The hardware prefetches as much as the probe was long.
        let code_words = shader.code.len().max(self.code().len());
        let total = sizes + SIZE_WORDS + code_words;
        words.extend([total as u32 * 4, 0, code_words as u32 * 4, shader.instruction_bytes, 0, 0, 0, 0]);
        words.extend(&shader.code);
        words.resize(total, S_CODE_END);
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }
}
