//! The vector ALU, numbered as in the 64-bit encoding.

use super::float::{self, *};
use super::integer::{self, *};
use super::*;

/// Where the opcodes of the two short encodings start.
pub const VOP2: u32 = 256;
pub const VOP1: u32 = 384;

/// A run of comparisons has one entry, at its first opcode.
pub static VECTOR: &[Op] = table! {
    [0] v_cmp_f16(a: Half, b: Half, when: u32) -> bool = holds(a, b, when);
    [16] v_cmp_f32(a: f32, b: f32, when: u32) -> bool = holds(a, b, when);
    [32] v_cmp_f64(a: f64, b: f64, when: u32) -> bool = holds(a, b, when);
    [48] v_cmp_i16(a: i16, b: i16, when: u32) -> bool = holds(a, b, when);
    [56] v_cmp_u16(a: u16, b: u16, when: u32) -> bool = holds(a, b, when);
    [64] v_cmp_i32(a: i32, b: i32, when: u32) -> bool = holds(a, b, when);
    [72] v_cmp_u32(a: u32, b: u32, when: u32) -> bool = holds(a, b, when);
    [80] v_cmp_i64(a: i64, b: i64, when: u32) -> bool = holds(a, b, when);
    [88] v_cmp_u64(a: u64, b: u64, when: u32) -> bool = holds(a, b, when);
    [125] v_cmp_class_f16(a: HalfBits, b: u16) -> bool = in_class(a.into(), Type::F16, b.into());
    [126] v_cmp_class_f32(a: u32, b: u32) -> bool = in_class(a.into(), Type::F32, b);
    [127] v_cmp_class_f64(a: f64, b: u32) -> bool = in_class(a.to_bits(), Type::F64, b);

    [VOP2 + 1] v_cndmask_b32(a: u32, b: u32, flag: bool) -> u32 = if flag { b } else { a };
    [VOP2 + 3] v_add_f32(a: f32, b: f32) -> f32 = a + b;
    [VOP2 + 4] v_sub_f32(a: f32, b: f32) -> f32 = a - b;
    [VOP2 + 5] v_subrev_f32(a: f32, b: f32) -> f32 = b - a;
    [VOP2 + 6, NONE] v_fmac_dx9_zero_f32(a: f32, b: f32, d: f32) -> f32 = legacy_fma(a, b, d);
    [VOP2 + 7] v_mul_dx9_zero_f32(a: f32, b: f32) -> f32 = legacy_mul(a, b);
    [VOP2 + 8] v_mul_f32(a: f32, b: f32) -> f32 = a * b;
    [VOP2 + 9] v_mul_i32_i24(a: u32, b: u32) -> u32 = (signed_24(a) * signed_24(b)) as u32;
    [VOP2 + 10] v_mul_hi_i32_i24(a: u32, b: u32) -> u32 = ((signed_24(a) * signed_24(b)) >> 32) as u32;
    [VOP2 + 11] v_mul_u32_u24(a: u32, b: u32) -> u32 = (unsigned_24(a) * unsigned_24(b)) as u32;
    [VOP2 + 12] v_mul_hi_u32_u24(a: u32, b: u32) -> u32 = ((unsigned_24(a) * unsigned_24(b)) >> 32) as u32;
    [VOP2 + 15, VOP2 + 21] v_min_f32(a: f32, b: f32) -> f32 = min32(a, b);
    [VOP2 + 16, VOP2 + 22] v_max_f32(a: f32, b: f32) -> f32 = max32(a, b);
    [VOP2 + 17] v_min_i32(a: i32, b: i32) -> i32 = a.min(b);
    [VOP2 + 18] v_max_i32(a: i32, b: i32) -> i32 = a.max(b);
    [VOP2 + 19] v_min_u32(a: u32, b: u32) -> u32 = a.min(b);
    [VOP2 + 20] v_max_u32(a: u32, b: u32) -> u32 = a.max(b);
    [VOP2 + 24] v_lshlrev_b32(a: u32, b: u32) -> u32 = b.wrapping_shl(a);
    [VOP2 + 25] v_lshrrev_b32(a: u32, b: u32) -> u32 = b.wrapping_shr(a);
    [VOP2 + 26] v_ashrrev_i32(a: u32, b: i32) -> i32 = b.wrapping_shr(a);
    [VOP2 + 27] v_and_b32(a: u32, b: u32) -> u32 = a & b;
    [VOP2 + 28] v_or_b32(a: u32, b: u32) -> u32 = a | b;
    [VOP2 + 29] v_xor_b32(a: u32, b: u32) -> u32 = a ^ b;
    [VOP2 + 30] v_xnor_b32(a: u32, b: u32) -> u32 = !(a ^ b);
    [VOP2 + 32] v_add_co_ci_u32(a: u32, b: u32, flag: bool) -> (u32, bool) = add(a, b, flag);
    [VOP2 + 33] v_sub_co_ci_u32(a: u32, b: u32, flag: bool) -> (u32, bool) = subtract(a, b, flag);
    [VOP2 + 34] v_subrev_co_ci_u32(a: u32, b: u32, flag: bool) -> (u32, bool) = subtract(b, a, flag);
    [VOP2 + 37] v_add_nc_u32(a: u32, b: u32, clamp: u32) -> u32 = saturate(add(a, b, false), clamp, !0).0;
    [VOP2 + 38] v_sub_nc_u32(a: u32, b: u32, clamp: u32) -> u32 = saturate(subtract(a, b, false), clamp, 0).0;
    [VOP2 + 39] v_subrev_nc_u32(a: u32, b: u32, clamp: u32) -> u32 = saturate(subtract(b, a, false), clamp, 0).0;
    [VOP2 + 43] v_fmac_f32(a: f32, b: f32, d: f32) -> f32 = a.mul_add(b, d);
    [VOP2 + 44] v_fmamk_f32(a: f32, b: f32, k: f32) -> f32 = a.mul_add(k, b);
    [VOP2 + 45] v_fmaak_f32(a: f32, b: f32, k: f32) -> f32 = a.mul_add(b, k);
    [VOP2 + 47] v_cvt_pk_rtz_f16_f32(a: f32, b: f32) -> u32 = halves(to_half_toward_zero(a), to_half_toward_zero(b));
    [VOP2 + 50] v_add_f16(a: Half, b: Half) -> Half = a + b;
    [VOP2 + 51] v_sub_f16(a: Half, b: Half) -> Half = a - b;
    [VOP2 + 52] v_subrev_f16(a: Half, b: Half) -> Half = b - a;
    [VOP2 + 53] v_mul_f16(a: Half, b: Half) -> Half = a * b;
    [VOP2 + 54] v_fmac_f16(a: Half, b: Half, d: Half) -> Half = a.mul_add(b, d);
    [VOP2 + 55] v_fmamk_f16(a: Half, b: Half, k: Half) -> Half = a.mul_add(k, b);
    [VOP2 + 56] v_fmaak_f16(a: Half, b: Half, k: Half) -> Half = a.mul_add(b, k);
    [VOP2 + 57, VOP2 + 49] v_max_f16(a: Half, b: Half) -> Half = max(a, b);
    [VOP2 + 58, VOP2 + 48] v_min_f16(a: Half, b: Half) -> Half = min(a, b);
    [VOP2 + 59] v_ldexp_f16(a: Half, b: i16) -> Half = ldexp(a, b.into());

    [VOP1 + 1] v_mov_b32(a: u32) -> u32 = a;
    [VOP1 + 3] v_cvt_i32_f64(a: f64) -> i32 = a as i32;
    [VOP1 + 4] v_cvt_f64_i32(a: i32) -> f64 = a.into();
    [VOP1 + 5] v_cvt_f32_i32(a: i32) -> f32 = a as f32;
    [VOP1 + 6] v_cvt_f32_u32(a: u32) -> f32 = a as f32;
    [VOP1 + 7] v_cvt_u32_f32(a: f32) -> u32 = a as u32;
    [VOP1 + 8] v_cvt_i32_f32(a: f32) -> i32 = a as i32;
    [VOP1 + 10] v_cvt_f16_f32(a: f32) -> Half = a.into();
    [VOP1 + 11] v_cvt_f32_f16(a: Half) -> f32 = a as f32;
    [VOP1 + 12] v_cvt_nearest_i32_f32(a: f32) -> i32 = (f64::from(a) + 0.5).floor() as i32;
    [VOP1 + 13] v_cvt_floor_i32_f32(a: f32) -> i32 = a.floor() as i32;
    [VOP1 + 14] v_cvt_off_f32_i4(a: i32) -> f32 = signed_field(a.into(), 0, 4) as f32 / 16.0;
    [VOP1 + 15] v_cvt_f32_f64(a: f64) -> f32 = a as f32;
    [VOP1 + 16] v_cvt_f64_f32(a: f32) -> f64 = a.into();
    [VOP1 + 17] v_cvt_f32_ubyte0(a: u32) -> f32 = a.to_le_bytes()[0].into();
    [VOP1 + 18] v_cvt_f32_ubyte1(a: u32) -> f32 = a.to_le_bytes()[1].into();
    [VOP1 + 19] v_cvt_f32_ubyte2(a: u32) -> f32 = a.to_le_bytes()[2].into();
    [VOP1 + 20] v_cvt_f32_ubyte3(a: u32) -> f32 = a.to_le_bytes()[3].into();
    [VOP1 + 21] v_cvt_u32_f64(a: f64) -> u32 = a as u32;
    [VOP1 + 22] v_cvt_f64_u32(a: u32) -> f64 = a.into();
    [VOP1 + 23] v_trunc_f64(a: f64) -> f64 = a.trunc();
    [VOP1 + 24] v_ceil_f64(a: f64) -> f64 = a.ceil();
    [VOP1 + 25] v_rndne_f64(a: f64) -> f64 = a.round_ties_even();
    [VOP1 + 26] v_floor_f64(a: f64) -> f64 = a.floor();
    [VOP1 + 28] v_mov_b16(a: u16) -> u16 = a;
    [VOP1 + 32] v_fract_f32(a: f32) -> f32 = fract(a.into(), Type::F32) as f32;
    [VOP1 + 33] v_trunc_f32(a: f32) -> f32 = a.trunc();
    [VOP1 + 34] v_ceil_f32(a: f32) -> f32 = a.ceil();
    [VOP1 + 35] v_rndne_f32(a: f32) -> f32 = a.round_ties_even();
    [VOP1 + 36] v_floor_f32(a: f32) -> f32 = a.floor();
    [VOP1 + 37] v_exp_f32(a: f32) -> f32 = a.exp2();
    [VOP1 + 39] v_log_f32(a: f32) -> f32 = a.log2();
    [VOP1 + 42] v_rcp_f32(a: f32) -> f32 = a.recip();
    [VOP1 + 43] v_rcp_iflag_f32(a: f32) -> f32 = a.recip();
    [VOP1 + 46] v_rsq_f32(a: f32) -> f32 = f64::from(a).sqrt().recip() as f32;
    [VOP1 + 47] v_rcp_f64(a: f64) -> f64 = estimate(a.recip());
    [VOP1 + 49] v_rsq_f64(a: f64) -> f64 = estimate(a.sqrt().recip());
    [VOP1 + 51] v_sqrt_f32(a: f32) -> f32 = a.sqrt();
    [VOP1 + 52] v_sqrt_f64(a: f64) -> f64 = estimate(a.sqrt());
    [VOP1 + 53] v_sin_f32(a: f32) -> f32 = sine(a.into()) as f32;
    [VOP1 + 54] v_cos_f32(a: f32) -> f32 = cosine(a.into()) as f32;
    [VOP1 + 55] v_not_b32(a: u32) -> u32 = !a;
    [VOP1 + 56] v_bfrev_b32(a: u32) -> u32 = a.reverse_bits();
    [VOP1 + 57] v_clz_i32_u32(a: u32) -> u32 = found(a.leading_zeros(), 32);
    [VOP1 + 58] v_ctz_i32_b32(a: u32) -> u32 = found(a.trailing_zeros(), 32);
    [VOP1 + 59] v_cls_i32(a: i32) -> u32 = leading_sign_bits(a.into(), 32);
    [VOP1 + 60] v_frexp_exp_i32_f64(a: f64) -> i32 = frexp(a).1;
    [VOP1 + 61] v_frexp_mant_f64(a: f64) -> f64 = frexp(a).0;
    [VOP1 + 62] v_fract_f64(a: f64) -> f64 = fract(a, Type::F64);
    [VOP1 + 63] v_frexp_exp_i32_f32(a: f32) -> i32 = frexp(a.into()).1;
    [VOP1 + 64] v_frexp_mant_f32(a: f32) -> f32 = frexp(a.into()).0 as f32;
    [VOP1 + 66] v_movreld_b32(a: u32) -> u32 = a;
    [VOP1 + 67] v_movrels_b32(a: u32) -> u32 = a;
    [VOP1 + 80] v_cvt_f16_u16(a: u16) -> Half = a.into();
    [VOP1 + 81] v_cvt_f16_i16(a: i16) -> Half = a.into();
    [VOP1 + 82] v_cvt_u16_f16(a: Half) -> u16 = a as u16;
    [VOP1 + 83] v_cvt_i16_f16(a: Half) -> i16 = a as i16;
    [VOP1 + 84] v_rcp_f16(a: Half) -> Half = a.recip();
    [VOP1 + 85] v_sqrt_f16(a: Half) -> Half = a.sqrt();
    [VOP1 + 86] v_rsq_f16(a: Half) -> Half = a.sqrt().recip();
    [VOP1 + 87] v_log_f16(a: Half) -> Half = a.log2();
    [VOP1 + 88] v_exp_f16(a: Half) -> Half = a.exp2();
    [VOP1 + 89] v_frexp_mant_f16(a: Half) -> Half = frexp(a).0;
    [VOP1 + 90] v_frexp_exp_i16_f16(a: Half) -> i16 = frexp(a).1 as i16;
    [VOP1 + 91] v_floor_f16(a: Half) -> Half = a.floor();
    [VOP1 + 92] v_ceil_f16(a: Half) -> Half = a.ceil();
    [VOP1 + 93] v_trunc_f16(a: Half) -> Half = a.trunc();
    [VOP1 + 94] v_rndne_f16(a: Half) -> Half = a.round_ties_even();
    [VOP1 + 95] v_fract_f16(a: Half) -> Half = fract(a, Type::F16);
    [VOP1 + 96] v_sin_f16(a: Half) -> Half = sine(a);
    [VOP1 + 97] v_cos_f16(a: Half) -> Half = cosine(a);
    [VOP1 + 101] v_swap_b32(a: u32) -> u32 = a;
    [VOP1 + 102] v_swap_b16(a: u16) -> u16 = a;
    [VOP1 + 103] v_permlane64_b32(a: u32) -> u32 = a;
    [VOP1 + 105] v_not_b16(a: u16) -> u16 = !a;
    [VOP1 + 106] v_cvt_i32_i16(a: i16) -> i32 = a.into();
    [VOP1 + 107] v_cvt_u32_u16(a: u16) -> u32 = a.into();

    [521] v_fma_dx9_zero_f32(a: f32, b: f32, c: f32) -> f32 = legacy_fma(a, b, c);
    [522] v_mad_i32_i24(a: u32, b: u32, c: u32) -> u32 = ((signed_24(a) * signed_24(b)) as u32).wrapping_add(c);
    [523] v_mad_u32_u24(a: u32, b: u32, c: u32) -> u32 = ((unsigned_24(a) * unsigned_24(b)) as u32).wrapping_add(c);
    [528] v_bfe_u32(a: u32, b: u32, c: u32) -> u32 = field(a.into(), b & 31, c & 31) as u32;
    [529] v_bfe_i32(a: i32, b: u32, c: u32) -> i32 = signed_field(a.into(), b & 31, c & 31) as i32;
    [530] v_bfi_b32(a: u32, b: u32, c: u32) -> u32 = a & b | !a & c;
    [531] v_fma_f32(a: f32, b: f32, c: f32) -> f32 = a.mul_add(b, c);
    [532] v_fma_f64(a: f64, b: f64, c: f64) -> f64 = a.mul_add(b, c);
    [534] v_alignbit_b32(a: u32, b: u32, c: u32) -> u32 = (joined(a, b) >> (c & 31)) as u32;
    [535] v_alignbyte_b32(a: u32, b: u32, c: u32) -> u32 = (joined(a, b) >> ((c & 3) * 8)) as u32;
    [537, 553] v_min3_f32(a: f32, b: f32, c: f32) -> f32 = min32(min32(a, b), c);
    [538] v_min3_i32(a: i32, b: i32, c: i32) -> i32 = a.min(b).min(c);
    [539] v_min3_u32(a: u32, b: u32, c: u32) -> u32 = a.min(b).min(c);
    [540, 554] v_max3_f32(a: f32, b: f32, c: f32) -> f32 = max32(max32(a, b), c);
    [541] v_max3_i32(a: i32, b: i32, c: i32) -> i32 = a.max(b).max(c);
    [542] v_max3_u32(a: u32, b: u32, c: u32) -> u32 = a.max(b).max(c);
    [543, 561] v_med3_f32(a: f32, b: f32, c: f32) -> f32 = float::median(a.into(), b.into(), c.into()) as f32;
    [544] v_med3_i32(a: i32, b: i32, c: i32) -> i32 = integer::median(a, b, c);
    [545] v_med3_u32(a: u32, b: u32, c: u32) -> u32 = integer::median(a, b, c);
    [546] v_sad_u8(a: u32, b: u32, c: u32) -> u32 = c.wrapping_add(over_bytes(a, b, |a, b| a.abs_diff(b).into()) as u32);
    [549] v_sad_u32(a: u32, b: u32, c: u32) -> u32 = a.abs_diff(b).wrapping_add(c);
    [550] v_cvt_pk_u8_f32(a: f32, b: u32, c: u32) -> u32 =
        c & !(0xff << (b % 4 * 8)) | u32::from(a.round_ties_even() as u8) << (b % 4 * 8);
    [551] v_div_fixup_f32(a: f32, b: f32, c: f32) -> f32 = fix_quotient(a.into(), b.into(), c.into()) as f32;
    [552] v_div_fixup_f64(a: f64, b: f64, c: f64) -> f64 = fix_quotient(a, b, c);
    [567] v_div_fmas_f32(a: f32, b: f32, c: f32, flag: bool) -> f32 = match flag {
        true => DIVISION_32.unscale(f64::from(a).mul_add(b.into(), c.into()), c.into(), true) as f32,
        false => a.mul_add(b, c),
    };
    [568] v_div_fmas_f64(a: f64, b: f64, c: f64, flag: bool) -> f64 = DIVISION_64.unscale(a.mul_add(b, c), c, flag);
    [576] v_xor3_b32(a: u32, b: u32, c: u32) -> u32 = a ^ b ^ c;
    [577] v_mad_u16(a: u16, b: u16, c: u16) -> u16 = a.wrapping_mul(b).wrapping_add(c);
    [580] v_perm_b32(a: u32, b: u32, c: u32) -> u32 = permute_bytes(a, b, c);
    [581] v_xad_u32(a: u32, b: u32, c: u32) -> u32 = (a ^ b).wrapping_add(c);
    [582] v_lshl_add_u32(a: u32, b: u32, c: u32) -> u32 = a.wrapping_shl(b).wrapping_add(c);
    [583] v_add_lshl_u32(a: u32, b: u32, c: u32) -> u32 = a.wrapping_add(b).wrapping_shl(c);
    [584] v_fma_f16(a: Half, b: Half, c: Half) -> Half = a.mul_add(b, c);
    [585, 555] v_min3_f16(a: Half, b: Half, c: Half) -> Half = min(min(a, b), c);
    [586] v_min3_i16(a: i16, b: i16, c: i16) -> i16 = a.min(b).min(c);
    [587] v_min3_u16(a: u16, b: u16, c: u16) -> u16 = a.min(b).min(c);
    [588, 556] v_max3_f16(a: Half, b: Half, c: Half) -> Half = max(max(a, b), c);
    [589] v_max3_i16(a: i16, b: i16, c: i16) -> i16 = a.max(b).max(c);
    [590] v_max3_u16(a: u16, b: u16, c: u16) -> u16 = a.max(b).max(c);
    [591, 562] v_med3_f16(a: Half, b: Half, c: Half) -> Half = float::median(a, b, c);
    [592] v_med3_i16(a: i16, b: i16, c: i16) -> i16 = integer::median(a, b, c);
    [593] v_med3_u16(a: u16, b: u16, c: u16) -> u16 = integer::median(a, b, c);
    [595] v_mad_i16(a: i16, b: i16, c: i16) -> i16 = a.wrapping_mul(b).wrapping_add(c);
    [596] v_div_fixup_f16(a: Half, b: Half, c: Half) -> Half = fix_quotient(a, b, c);
    [597] v_add3_u32(a: u32, b: u32, c: u32) -> u32 = a.wrapping_add(b).wrapping_add(c);
    [598] v_lshl_or_b32(a: u32, b: u32, c: u32) -> u32 = a.wrapping_shl(b) | c;
    [599] v_and_or_b32(a: u32, b: u32, c: u32) -> u32 = a & b | c;
    [600] v_or3_b32(a: u32, b: u32, c: u32) -> u32 = a | b | c;
    [601] v_mad_u32_u16(a: u16, b: u16, c: u32) -> u32 = (u32::from(a) * u32::from(b)).wrapping_add(c);
    [602] v_mad_i32_i16(a: i16, b: i16, c: i32) -> i32 = (i32::from(a) * i32::from(b)).wrapping_add(c);
    [603] v_permlane16_b32(a: u32, _b: u32, _c: u32) -> u32 = a;
    [604] v_permlanex16_b32(a: u32, _b: u32, _c: u32) -> u32 = a;
    [605] v_cndmask_b16(a: u16, b: u16, flag: bool) -> u16 = if flag { b } else { a };
    [606, 617] v_maxmin_f32(a: f32, b: f32, c: f32) -> f32 = min32(max32(a, b), c);
    [607, 616] v_minmax_f32(a: f32, b: f32, c: f32) -> f32 = max32(min32(a, b), c);
    [608, 619] v_maxmin_f16(a: Half, b: Half, c: Half) -> Half = min(max(a, b), c);
    [609, 618] v_minmax_f16(a: Half, b: Half, c: Half) -> Half = max(min(a, b), c);
    [610] v_maxmin_u32(a: u32, b: u32, c: u32) -> u32 = a.max(b).min(c);
    [611] v_minmax_u32(a: u32, b: u32, c: u32) -> u32 = a.min(b).max(c);
    [612] v_maxmin_i32(a: i32, b: i32, c: i32) -> i32 = a.max(b).min(c);
    [613] v_minmax_i32(a: i32, b: i32, c: i32) -> i32 = a.min(b).max(c);
    [NONE, 640] v_s_exp_f32(a: f32) -> f32 = a.exp2();
    [NONE, 641] v_s_exp_f16(a: Half) -> Half = a.exp2();
    [NONE, 642] v_s_log_f32(a: f32) -> f32 = a.log2();
    [NONE, 643] v_s_log_f16(a: Half) -> Half = a.log2();
    [NONE, 644] v_s_rcp_f32(a: f32) -> f32 = a.recip();
    [NONE, 645] v_s_rcp_f16(a: Half) -> Half = a.recip();
    [NONE, 646] v_s_rsq_f32(a: f32) -> f32 = f64::from(a).sqrt().recip() as f32;
    [NONE, 647] v_s_rsq_f16(a: Half) -> Half = a.sqrt().recip();
    [NONE, 648] v_s_sqrt_f32(a: f32) -> f32 = a.sqrt();
    [NONE, 649] v_s_sqrt_f16(a: Half) -> Half = a.sqrt();
    [764] v_div_scale_f32(a: f32, b: f32, c: f32) -> (f32, bool) = {
        let (value, scaled) = DIVISION_32.scale(a.into(), b.into(), c.into());
        (value as f32, scaled)
    };
    [765] v_div_scale_f64(a: f64, b: f64, c: f64) -> (f64, bool) = DIVISION_64.scale(a, b, c);
    [766] v_mad_u64_u32(a: u32, b: u32, c: u64) -> (u64, bool) = (u64::from(a) * u64::from(b)).overflowing_add(c);
    [767] v_mad_i64_i32(a: i32, b: i32, c: i64) -> (i64, bool) = {
        let exact = i128::from(a) * i128::from(b) + i128::from(c);
        (exact as i64, exact < 0)
    };
    [768] v_add_co_u32(a: u32, b: u32, clamp: u32) -> (u32, bool) = saturate(add(a, b, false), clamp, !0);
    [769] v_sub_co_u32(a: u32, b: u32, clamp: u32) -> (u32, bool) = saturate(subtract(a, b, false), clamp, 0);
    [770] v_subrev_co_u32(a: u32, b: u32, clamp: u32) -> (u32, bool) = saturate(subtract(b, a, false), clamp, 0);
    [771] v_add_nc_u16(a: u16, b: u16, clamp: u32) -> u16 = limited(i64::from(a) + i64::from(b), clamp, 0, u16::MAX) as u16;
    [772] v_sub_nc_u16(a: u16, b: u16, clamp: u32) -> u16 = limited(i64::from(a) - i64::from(b), clamp, 0, u16::MAX) as u16;
    [773] v_mul_lo_u16(a: u16, b: u16) -> u16 = a.wrapping_mul(b);
    [774] v_cvt_pk_i16_f32(a: f32, b: f32) -> u32 = halves(a as i16 as u16, b as i16 as u16);
    [775] v_cvt_pk_u16_f32(a: f32, b: f32) -> u32 = halves(a as u16, b as u16);
    [777] v_max_u16(a: u16, b: u16) -> u16 = a.max(b);
    [778] v_max_i16(a: i16, b: i16) -> i16 = a.max(b);
    [779] v_min_u16(a: u16, b: u16) -> u16 = a.min(b);
    [780] v_min_i16(a: i16, b: i16) -> i16 = a.min(b);
    [781] v_add_nc_i16(a: i16, b: i16, clamp: u32) -> i16 = if clamp != 0 { a.saturating_add(b) } else { a.wrapping_add(b) };
    [782] v_sub_nc_i16(a: i16, b: i16, clamp: u32) -> i16 = if clamp != 0 { a.saturating_sub(b) } else { a.wrapping_sub(b) };
    [NONE, 783] v_permlane16_var_b32(a: u32, _b: u32) -> u32 = a;
    [NONE, 784] v_permlanex16_var_b32(a: u32, _b: u32) -> u32 = a;
    [785] v_pack_b32_f16(a: HalfBits, b: HalfBits) -> u32 = halves(a, b);
    [786] v_cvt_pk_norm_i16_f16(a: Half, b: Half) -> u32 = halves(snorm(a), snorm(b));
    [787] v_cvt_pk_norm_u16_f16(a: Half, b: Half) -> u32 = halves(unorm(a), unorm(b));
    [796] v_ldexp_f32(a: f32, b: i32) -> f32 = ldexp(a.into(), b) as f32;
    [797] v_bfm_b32(a: u32, b: u32) -> u32 = (low_bits(a & 31) as u32).wrapping_shl(b);
    [798] v_bcnt_u32_b32(a: u32, b: u32) -> u32 = a.count_ones().wrapping_add(b);
    [799] v_mbcnt_lo_u32_b32(a: u32, b: u32, lane: u32) -> u32 = (a & low_bits(lane) as u32).count_ones().wrapping_add(b);
    [800] v_mbcnt_hi_u32_b32(a: u32, b: u32, lane: u32) -> u32 = (joined(a, 0) & low_bits(lane)).count_ones().wrapping_add(b);
    [801] v_cvt_pk_norm_i16_f32(a: f32, b: f32) -> u32 = halves(snorm(a.into()), snorm(b.into()));
    [802] v_cvt_pk_norm_u16_f32(a: f32, b: f32) -> u32 = halves(unorm(a.into()), unorm(b.into()));
    [803] v_cvt_pk_u16_u32(a: u32, b: u32) -> u32 = a.min(0xffff) | b.min(0xffff) << 16;
    [804] v_cvt_pk_i16_i32(a: i32, b: i32) -> u32 = halves(a.clamp(-32768, 32767) as u16, b.clamp(-32768, 32767) as u16);
    [805] v_sub_nc_i32(a: i32, b: i32, clamp: u32) -> i32 = if clamp != 0 { a.saturating_sub(b) } else { a.wrapping_sub(b) };
    [806] v_add_nc_i32(a: i32, b: i32, clamp: u32) -> i32 = if clamp != 0 { a.saturating_add(b) } else { a.wrapping_add(b) };
    [807, VOP2 + 2] v_add_f64(a: f64, b: f64) -> f64 = a + b;
    [808, VOP2 + 6] v_mul_f64(a: f64, b: f64) -> f64 = a * b;
    [809, VOP2 + 13] v_min_f64(a: f64, b: f64) -> f64 = min(a, b);
    [810, VOP2 + 14] v_max_f64(a: f64, b: f64) -> f64 = max(a, b);
    [811] v_ldexp_f64(a: f64, b: i32) -> f64 = ldexp(a, b);
    [812] v_mul_lo_u32(a: u32, b: u32) -> u32 = a.wrapping_mul(b);
    [813] v_mul_hi_u32(a: u32, b: u32) -> u32 = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    [814] v_mul_hi_i32(a: i32, b: i32) -> i32 = ((i64::from(a) * i64::from(b)) >> 32) as i32;
    [824] v_lshlrev_b16(a: u16, b: u16) -> u16 = b.wrapping_shl(a.into());
    [825] v_lshrrev_b16(a: u16, b: u16) -> u16 = b.wrapping_shr(a.into());
    [826] v_ashrrev_i16(a: u16, b: i16) -> i16 = b.wrapping_shr(a.into());
    [828, VOP2 + 31] v_lshlrev_b64(a: u32, b: u64) -> u64 = b.wrapping_shl(a);
    [829] v_lshrrev_b64(a: u32, b: u64) -> u64 = b.wrapping_shr(a);
    [830] v_ashrrev_i64(a: u32, b: i64) -> i64 = b.wrapping_shr(a);
    [NONE, 833] v_minimum_f64(a: f64, b: f64) -> f64 = keeping_nan(min, a, b);
    [NONE, 834] v_maximum_f64(a: f64, b: f64) -> f64 = keeping_nan(max, a, b);
    [866] v_and_b16(a: u16, b: u16) -> u16 = a & b;
    [867] v_or_b16(a: u16, b: u16) -> u16 = a | b;
    [868] v_xor_b16(a: u16, b: u16) -> u16 = a ^ b;
    [NONE, 869] v_minimum_f32(a: f32, b: f32) -> f32 = keeping_nan(min, a, b) as f32;
    [NONE, 870] v_maximum_f32(a: f32, b: f32) -> f32 = keeping_nan(max, a, b) as f32;
};

/// The packed encoding's instructions that are more than one of the above for each half.
pub static MIXED: &[Op] = table! {
    [23] v_dot4_u32_u8(a: u32, b: u32, c: u32, clamp: u32) -> u32 =
        limited(over_bytes(a, b, |a, b| i64::from(a) * i64::from(b)) + i64::from(c), clamp, 0, u32::MAX) as u32;
    [32] v_fma_mix_f32(a: f32, b: f32, c: f32) -> f32 = a.mul_add(b, c);
    [33] v_fma_mixlo_f16(a: f32, b: f32, c: f32) -> Half = a.mul_add(b, c).into();
    [34] v_fma_mixhi_f16(a: f32, b: f32, c: f32) -> Half = a.mul_add(b, c).into();
};

/// What each packed opcode does to a half. gfx12 moves the last two to 27 and 28.
#[rustfmt::skip]
pub const PACKED: &[&str] = &[
    "v_mad_i16", "v_mul_lo_u16", "v_add_nc_i16", "v_sub_nc_i16", "v_lshlrev_b16", "v_lshrrev_b16", "v_ashrrev_i16",
    "v_max_i16", "v_min_i16", "v_mad_u16", "v_add_nc_u16", "v_sub_nc_u16", "v_max_u16", "v_min_u16", "v_fma_f16",
    "v_add_f16", "v_mul_f16", "v_min_f16", "v_max_f16",
];

/// What each opcode of a dual-issue pair does.
#[rustfmt::skip]
pub const DUAL: &[&str] = &[
    "v_fmac_f32", "v_fmaak_f32", "v_fmamk_f32", "v_mul_f32", "v_add_f32", "v_sub_f32", "v_subrev_f32",
    "v_mul_dx9_zero_f32", "v_mov_b32", "v_cndmask_b32", "v_max_f32", "v_min_f32", "", "", "", "", "v_add_nc_u32",
    "v_lshlrev_b32", "v_and_b32",
];

fn snorm(value: f64) -> u16 {
    normalized(value, -1.0, 32767.0)
}

fn unorm(value: f64) -> u16 {
    normalized(value, 0.0, 65535.0)
}
