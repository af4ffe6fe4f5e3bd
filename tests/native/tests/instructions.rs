//! Corners of single instructions that compiled shaders seldom reach.

use vkfp_native::llvm::Target;

use crate::checks::run;

/// The value of `v1` in each lane after `text`.
fn lanes(target: Target, text: &str) -> Vec<u32> {
    let text = format!(
        "{text}; s_waitcnt_depctr 0; s_mov_b64 exec, -1; v_lshlrev_b32 v15, 2, v0; global_store_b32 v15, v1, s[0:1]"
    );
    run(target, &text, |_| {}).unwrap().0
}

fn value(text: &str) -> u32 {
    lanes(Target::GFX11_WAVE64, text)[0]
}

#[test]
fn division_steps_treat_their_special_cases() {
    assert_eq!(value("v_div_fixup_f32 v1, 0x7fc00000, -1.0, 1.0"), f32::NEG_INFINITY.to_bits());
    assert_eq!(value("v_div_scale_f32 v2, vcc, 1.0, 0, 1.0; v_cndmask_b32 v1, 0, 1, vcc"), 1);
}

#[test]
fn a_permutation_crosses_halves_only_on_gfx12() {
    let text = "v_xor_b32 v2, 33, v0; v_lshlrev_b32 v2, 2, v2; ds_bpermute_b32 v1, v2, v0";
    assert_eq!(lanes(Target::GFX11_WAVE64, &format!("{text}; s_waitcnt 0"))[..2], [1, 0]);
    assert_eq!(lanes(Target::GFX12_WAVE64, &format!("{text}; s_wait_dscnt 0"))[..2], [33, 32]);
}

#[test]
fn a_buffer_ends_within_a_load() {
    let load = "buffer_load_b64 v[2:3], off, s[4:7], 0 offset:252; s_waitcnt 0";
    assert_eq!(value(&format!("{load}; v_lshl_or_b32 v1, v3, 8, v2")), 7);
}

#[test]
fn denormals_follow_the_mode() {
    assert_eq!(value("v_mul_f32 v1, 2.0, 1"), 2);
    assert_eq!(value("s_denorm_mode 12; v_mul_f32 v1, 2.0, 1"), 0);
    assert_eq!(value("v_sqrt_f32 v1, 1"), 0);
}
