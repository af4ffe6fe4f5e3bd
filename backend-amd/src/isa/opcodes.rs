//! The opcode table. Names are those of gfx11, which LLVM's assembler takes for gfx12 too.

use crate::abi::Chip;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Sop1,
    Sop2,
    Sopk,
    Sopp,
    /// `Vop1` and `Vop2` have a short form, and a `Vop3` form for operands that do not fit it.
    Vop1,
    Vop2,
    Vop3,
    /// With a lane mask as a second result.
    Vop3Carry,
    Cache,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u8 {
        const SETS_SCC = 1;
        const READS_SCC = 2;
        const COMMUTES = 4;
        /// All operands are 32-bit floats, which can be negated and made absolute for free.
        const F32 = 8;
        /// It runs in the transcendental unit.
        const TRANS = 16;
        /// The last operand is a lane mask.
        const READS_MASK = 32;
        /// It can read one SGPR or literal, where others can read two.
        const ONE_SCALAR = 64;
        /// Its result may share no register with an operand.
        const WRITES_EARLY = 128;
    }
}

const NONE: u8 = 0;
const SETS_SCC: u8 = Flags::SETS_SCC.bits();
const READS_SCC: u8 = Flags::READS_SCC.bits();
const COMMUTES: u8 = Flags::COMMUTES.bits();
const F32: u8 = Flags::F32.bits();
const TRANS: u8 = Flags::TRANS.bits();
const READS_MASK: u8 = Flags::READS_MASK.bits();
const ONE_SCALAR: u8 = Flags::ONE_SCALAR.bits();
const WRITES_EARLY: u8 = Flags::WRITES_EARLY.bits();
/// The chip lacks the instruction.
const ABSENT: u16 = u16::MAX;

macro_rules! opcodes {
    ($($name:ident: $format:ident, $gfx11:expr, $gfx12:expr, $flags:expr;)*) => {
        #[expect(non_camel_case_types, reason = "the names are the ISA's")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Opcode { $($name),* }

        const TABLE: &[(&str, Format, [u16; 2], u8)] =
            &[$((stringify!($name), Format::$format, [$gfx11, $gfx12], $flags)),*];
    };
}

impl Opcode {
    pub fn name(self) -> &'static str {
        TABLE[self as usize].0
    }

    pub fn format(self) -> Format {
        TABLE[self as usize].1
    }

    pub fn number(self, chip: Chip) -> u32 {
        let number = TABLE[self as usize].2[chip as usize];
        assert_ne!(number, ABSENT, "{} has no {}", chip.name(), self.name());
        number.into()
    }

    pub fn has(self, flag: Flags) -> bool {
        TABLE[self as usize].3 & flag.bits() != 0
    }

    pub fn is_vector(self) -> bool {
        matches!(self.format(), Format::Vop1 | Format::Vop2 | Format::Vop3 | Format::Vop3Carry)
    }
}

opcodes! {
    s_add_u32: Sop2, 0, 0, SETS_SCC;
    s_sub_u32: Sop2, 1, 1, SETS_SCC;
    s_and_b32: Sop2, 22, 22, SETS_SCC;
    s_or_b32: Sop2, 24, 24, SETS_SCC;
    s_xor_b32: Sop2, 26, 26, SETS_SCC;
    s_and_not1_b32: Sop2, 34, 34, SETS_SCC;
    s_lshl_b32: Sop2, 8, 8, SETS_SCC;
    s_lshr_b32: Sop2, 10, 10, SETS_SCC;
    s_ashr_i32: Sop2, 12, 12, SETS_SCC;
    s_min_i32: Sop2, 18, 18, SETS_SCC;
    s_min_u32: Sop2, 19, 19, SETS_SCC;
    s_max_i32: Sop2, 20, 20, SETS_SCC;
    s_max_u32: Sop2, 21, 21, SETS_SCC;
    s_bfe_u32: Sop2, 38, 38, SETS_SCC;
    s_bfe_i32: Sop2, 39, 39, SETS_SCC;
    s_addc_u32: Sop2, 4, 4, SETS_SCC | READS_SCC;
    s_subb_u32: Sop2, 5, 5, SETS_SCC | READS_SCC;
    s_and_b64: Sop2, 23, 23, SETS_SCC;
    s_or_b64: Sop2, 25, 25, SETS_SCC;
    s_xor_b64: Sop2, 27, 27, SETS_SCC;
    s_and_not1_b64: Sop2, 35, 35, SETS_SCC;
    s_lshl_b64: Sop2, 9, 9, SETS_SCC;
    s_lshr_b64: Sop2, 11, 11, SETS_SCC;
    s_ashr_i64: Sop2, 13, 13, SETS_SCC;
    s_mul_i32: Sop2, 44, 44, NONE;
    s_mul_hi_u32: Sop2, 45, 45, NONE;
    s_mul_hi_i32: Sop2, 46, 46, NONE;
    s_cselect_b32: Sop2, 48, 48, READS_SCC;
    s_sext_i32_i16: Sop1, 15, 15, NONE;
    s_mov_b32: Sop1, 0, 0, NONE;
    s_brev_b32: Sop1, 4, 4, NONE;
    s_ctz_i32_b32: Sop1, 8, 8, NONE;
    s_clz_i32_u32: Sop1, 10, 10, NONE;
    s_bcnt1_i32_b32: Sop1, 24, 24, SETS_SCC;
    s_or_saveexec_b32: Sop1, 34, 34, SETS_SCC;
    s_and_saveexec_b32: Sop1, 32, 32, SETS_SCC;
    s_and_not1_wrexec_b32: Sop1, 54, 54, SETS_SCC;
    s_and_not1_wrexec_b64: Sop1, 55, 55, SETS_SCC;
    s_mov_b64: Sop1, 1, 1, NONE;
    s_swappc_b64: Sop1, 73, 73, NONE;
    s_or_saveexec_b64: Sop1, 35, 35, SETS_SCC;
    s_and_saveexec_b64: Sop1, 33, 33, SETS_SCC;
    s_getpc_b64: Sop1, 71, 71, NONE;
    s_setpc_b64: Sop1, 72, 72, NONE;
    s_barrier_signal: Sop1, ABSENT, 78, NONE;
    s_call_b64: Sopk, 20, 20, NONE;
    s_waitcnt_vscnt: Sopk, 24, ABSENT, NONE;
    s_endpgm: Sopp, 48, 48, NONE;
    s_code_end: Sopp, 31, 31, NONE;
    s_barrier: Sopp, 61, ABSENT, NONE;
    s_branch: Sopp, 32, 32, NONE;
    s_cbranch_execz: Sopp, 37, 37, NONE;
    s_cbranch_execnz: Sopp, 38, 38, NONE;
    s_waitcnt: Sopp, 9, 9, NONE;
    s_waitcnt_depctr: Sopp, 8, 8, NONE;
    s_wait_loadcnt: Sopp, ABSENT, 64, NONE;
    s_wait_storecnt: Sopp, ABSENT, 65, NONE;
    s_wait_dscnt: Sopp, ABSENT, 70, NONE;
    s_wait_kmcnt: Sopp, ABSENT, 71, NONE;
    s_barrier_wait: Sopp, ABSENT, 20, NONE;
    s_cbranch_scc0: Sopp, 33, 33, READS_SCC;
    s_cbranch_scc1: Sopp, 34, 34, READS_SCC;
    v_mov_b32: Vop1, 1, 1, NONE;
    v_bfrev_b32: Vop1, 56, 56, NONE;
    v_clz_i32_u32: Vop1, 57, 57, NONE;
    v_ctz_i32_b32: Vop1, 58, 58, NONE;
    v_cvt_f32_i32: Vop1, 5, 5, NONE;
    v_cvt_f32_u32: Vop1, 6, 6, NONE;
    v_readfirstlane_b32: Vop1, 2, 2, NONE;
    v_permlane64_b32: Vop1, 103, 103, NONE;
    v_cvt_i32_f32: Vop1, 8, 8, F32;
    v_cvt_u32_f32: Vop1, 7, 7, F32;
    v_fract_f32: Vop1, 32, 32, F32;
    v_trunc_f32: Vop1, 33, 33, F32;
    v_ceil_f32: Vop1, 34, 34, F32;
    v_floor_f32: Vop1, 36, 36, F32;
    v_rndne_f32: Vop1, 35, 35, F32;
    v_frexp_mant_f32: Vop1, 64, 64, F32;
    v_frexp_exp_i32_f32: Vop1, 63, 63, F32;
    v_rcp_f32: Vop1, 42, 42, F32 | TRANS;
    v_rsq_f32: Vop1, 46, 46, F32 | TRANS;
    v_sqrt_f32: Vop1, 51, 51, F32 | TRANS;
    v_exp_f32: Vop1, 37, 37, F32 | TRANS;
    v_log_f32: Vop1, 39, 39, F32 | TRANS;
    v_sin_f32: Vop1, 53, 53, F32 | TRANS;
    v_cos_f32: Vop1, 54, 54, F32 | TRANS;
    v_rcp_iflag_f32: Vop1, 43, 43, F32 | TRANS;
    v_cvt_f16_f32: Vop3, 394, 394, NONE;
    v_cvt_f32_f16: Vop3, 395, 395, NONE;
    v_cvt_f64_i32: Vop1, 4, 4, NONE;
    v_cvt_f64_u32: Vop1, 22, 22, NONE;
    v_cvt_f64_f32: Vop1, 16, 16, NONE;
    v_cvt_i32_f64: Vop1, 3, 3, NONE;
    v_cvt_u32_f64: Vop1, 21, 21, NONE;
    v_cvt_f32_f64: Vop1, 15, 15, NONE;
    v_frexp_exp_i32_f64: Vop1, 60, 60, NONE;
    v_fract_f64: Vop1, 62, 62, NONE;
    v_trunc_f64: Vop1, 23, 23, NONE;
    v_ceil_f64: Vop1, 24, 24, NONE;
    v_floor_f64: Vop1, 26, 26, NONE;
    v_rndne_f64: Vop1, 25, 25, NONE;
    v_frexp_mant_f64: Vop1, 61, 61, NONE;
    v_rcp_f64: Vop1, 47, 47, TRANS;
    v_rsq_f64: Vop1, 49, 49, TRANS;
    v_add_nc_u32: Vop2, 37, 37, COMMUTES;
    v_and_b32: Vop2, 27, 27, COMMUTES;
    v_or_b32: Vop2, 28, 28, COMMUTES;
    v_xor_b32: Vop2, 29, 29, COMMUTES;
    v_min_i32: Vop2, 17, 17, COMMUTES;
    v_min_u32: Vop2, 19, 19, COMMUTES;
    v_max_i32: Vop2, 18, 18, COMMUTES;
    v_max_u32: Vop2, 20, 20, COMMUTES;
    v_sub_nc_u32: Vop2, 38, 38, NONE;
    v_lshlrev_b32: Vop2, 24, 24, NONE;
    v_lshrrev_b32: Vop2, 25, 25, NONE;
    v_ashrrev_i32: Vop2, 26, 26, NONE;
    v_add_f32: Vop2, 3, 3, F32 | COMMUTES;
    v_mul_f32: Vop2, 8, 8, F32 | COMMUTES;
    v_min_f32: Vop2, 15, 21, F32 | COMMUTES;
    v_max_f32: Vop2, 16, 22, F32 | COMMUTES;
    v_mul_dx9_zero_f32: Vop2, 7, 7, F32 | COMMUTES;
    v_sub_f32: Vop2, 4, 4, F32;
    v_cndmask_b32: Vop3, 257, 257, READS_MASK;
    v_mul_lo_u32: Vop3, 812, 812, NONE;
    v_mul_hi_u32: Vop3, 813, 813, NONE;
    v_mul_hi_i32: Vop3, 814, 814, NONE;
    v_bcnt_u32_b32: Vop3, 798, 798, NONE;
    v_mbcnt_lo_u32_b32: Vop3, 799, 799, NONE;
    v_mbcnt_hi_u32_b32: Vop3, 800, 800, NONE;
    v_ldexp_f32: Vop3, 796, 796, NONE;
    v_bfe_u32: Vop3, 528, 528, NONE;
    v_bfe_i32: Vop3, 529, 529, NONE;
    v_bfi_b32: Vop3, 530, 530, NONE;
    v_add3_u32: Vop3, 597, 597, NONE;
    v_lshl_add_u32: Vop3, 582, 582, NONE;
    v_add_lshl_u32: Vop3, 583, 583, NONE;
    v_lshl_or_b32: Vop3, 598, 598, NONE;
    v_and_or_b32: Vop3, 599, 599, NONE;
    v_or3_b32: Vop3, 600, 600, NONE;
    v_xor3_b32: Vop3, 576, 576, NONE;
    v_xad_u32: Vop3, 581, 581, NONE;
    v_fma_f32: Vop3, 531, 531, F32;
    v_readlane_b32: Vop3, 864, 864, NONE;
    v_writelane_b32: Vop3, 865, 865, NONE;
    v_permlanex16_b32: Vop3, 604, 604, NONE;
    v_lshlrev_b64: Vop3, 828, 287, ONE_SCALAR;
    v_lshrrev_b64: Vop3, 829, 829, ONE_SCALAR;
    v_ashrrev_i64: Vop3, 830, 830, ONE_SCALAR;
    v_add_f64: Vop3, 807, 258, NONE;
    v_mul_f64: Vop3, 808, 262, NONE;
    v_min_f64: Vop3, 809, 269, NONE;
    v_max_f64: Vop3, 810, 270, NONE;
    v_fma_f64: Vop3, 532, 532, NONE;
    v_div_fmas_f64: Vop3, 568, 568, NONE;
    v_div_fixup_f64: Vop3, 552, 552, NONE;
    v_ldexp_f64: Vop3, 811, 811, NONE;
    v_add_co_u32: Vop3Carry, 768, 768, NONE;
    v_sub_co_u32: Vop3Carry, 769, 769, NONE;
    v_add_co_ci_u32: Vop3Carry, 288, 288, READS_MASK;
    v_sub_co_ci_u32: Vop3Carry, 289, 289, READS_MASK;
    v_mad_u64_u32: Vop3Carry, 766, 766, WRITES_EARLY;
    v_mad_i64_i32: Vop3Carry, 767, 767, WRITES_EARLY;
    v_div_scale_f64: Vop3Carry, 765, 765, NONE;
    buffer_gl0_inv: Cache, 43, ABSENT, NONE;
    buffer_gl1_inv: Cache, 44, ABSENT, NONE;
    global_inv: Cache, ABSENT, 43, NONE;
}
