//! Each of the emulator's checks, with code that breaks it and the same code mended.

use vkfp_emulator::{Buffers, Counts, Fault, Kernel};
use vkfp_native::llvm::Target;

const W32: Target = Target::GFX11_WAVE32;
const W64: Target = Target::GFX11_WAVE64;
const GFX12: Target = Target::GFX12_WAVE32;

/// Runs instructions, separated by `;`. `s[0:1]` is the address and `s[4:7]` the descriptor of a buffer of 64 words.
pub fn run(target: Target, text: &str, adjust: impl Fn(&mut Kernel)) -> Result<(Vec<u32>, Counts), Fault> {
    let mut memory = Buffers::default();
    let entry = memory.add(target.assemble(&format!("{text}; s_endpgm\n").replace(';', "\n")).unwrap());
    let buffer = memory.add_words(&[7; 64]);
    let mut kernel = Kernel {
        user_sgprs: [[buffer as u32, (buffer >> 32) as u32, 0, 0], memory.descriptor(buffer)].concat(),
        vgprs: 16,
        sgprs: 24,
        scratch_bytes_per_lane: 16,
        lds_bytes: 512,
        instruction_limit: 1000,
        ..Kernel::new(target.generation, target.wave_size, entry)
    };
    adjust(&mut kernel);
    vkfp_emulator::run(&kernel, [1, 1, 1], &mut memory).map(|counts| (memory.words(buffer), counts))
}

/// `text` has one place `<broken|mended>`.
#[track_caller]
fn check_with(target: Target, message: &str, text: &str, adjust: impl Fn(&mut Kernel)) {
    let [before, broken, mended, after] = text.split(['<', '|', '>']).collect::<Vec<_>>()[..] else { panic!("{text}") };
    let fault = run(target, &[before, broken, after].concat(), &adjust).expect_err(text);
    assert!(fault.message.contains(message), "{text}: {fault}");
    run(target, &[before, mended, after].concat(), &adjust).expect(text);
}

#[track_caller]
fn check(target: Target, message: &str, text: &str) {
    check_with(target, message, text, |_| {});
}

#[test]
fn declared_resources_are_enforced() {
    check(W32, "v16 is past", "v_lshlrev_b64 <v[15:16]|v[14:15]>, 1, v[0:1]");
    check(W32, "s24 is past", "s_mov_b32 <s24|s23>, 0");
    check(W32, "m0 leads past", "s_mov_b32 m0, <15|14>; v_movrels_b32 v0, v1");
    check(W32, "scratch offset 12", "s_mov_b32 s2, 4; scratch_store_b64 off, v[0:1], s2 offset:<8|4>");
    check(W32, "scratch offset", "s_mov_b32 s2, <-4|4>; scratch_store_b32 off, v0, s2 offset:8");
    check(GFX12, "scratch offset -4", "s_mov_b32 s2, -4; scratch_store_b32 off, v0, s2 offset:<0|4>");
    check(W32, "LDS offset 512", "v_mov_b32 v1, 0; ds_store_b32 v1, v0 offset:<512|508>");
    check(W32, "nothing is mapped", "s_load_b32 s2, s[0:1], <256|252>");
    check(W32, "no raw buffer descriptor", "buffer_load_b32 v1, off, <s[8:11]|s[4:7]>, 0");
    check(W32, "no end after", "again: <s_branch|s_cbranch_execz> again");
    check(W32, "given up", "s_nop 0; <s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)|>; v_mov_b32 v1, 0");
}

#[test]
fn addresses_must_be_whole() {
    check(W32, "upper 16 bits", "v_mov_b32 v1, 0; global_load_b32 v1, v1, <s[4:5]|s[0:1]>");
    check(GFX12, "upper 16 bits", "s_getpc_b64 s[2:3]; <|s_sext_i32_i16 s3, s3>; s_load_b32 s8, s[2:3], 0");
    check(W32, "no code at", "s_getpc_b64 s[2:3]; s_add_u32 s2, s2, <10|8>; s_setpc_b64 s[2:3]");
}

#[test]
fn missing_waits_are_found() {
    let two_loads = "buffer_load_b32 v1, off, s[4:7], null; buffer_load_b32 v2, off, s[4:7], null";
    check(W32, "v2 is read", &format!("{two_loads}; s_waitcnt vmcnt(1); v_mov_b32 v3, <v2|v1>"));
    check(GFX12, "v1 is read", &format!("{two_loads}; <s_wait_dscnt|s_wait_loadcnt> 1; v_mov_b32 v3, v1"));
    check(W32, "v1 is overwritten", &format!("{two_loads}; <|s_waitcnt vmcnt(0)>; v_mov_b32 v1, 0"));
    check(GFX12, "v1 is overwritten", &format!("{two_loads}; <|s_wait_loadcnt 0>; {two_loads}"));
    check(
        W32,
        "s8 is read",
        "s_load_b32 s8, s[0:1]; s_load_b32 s9, s[0:1]; s_waitcnt lgkmcnt(<1|0>); s_mov_b32 s2, s8",
    );
    check(W64, "v1 is read", "ds_bpermute_b32 v1, v0, v0; s_waitcnt <vmcnt|lgkmcnt>(0); v_mov_b32 v2, v1");
    let exchange = "v_lshlrev_b32 v1, 2, v0; ds_store_b32 v1, v0; <|s_waitcnt lgkmcnt(0)>; s_barrier; \
                    v_xor_b32 v1, 128, v1; ds_load_b32 v2, v1";
    check_with(W32, "still in flight at the barrier", exchange, |kernel| kernel.workgroup_size = [64, 1, 1]);
}

#[test]
fn hazards_are_found() {
    check(W32, "transcendental", "v_rcp_f32 v1, v0; v_nop; <|s_waitcnt_depctr 0xfff>; v_add_f32 v2, v1, v1");
    check(W32, "v_permlane follows", "v_cmpx_eq_u32 v0, v0; <|v_nop>; v_permlanex16_b32 v1, v0, 0, 0");
    let forwarded =
        "v_mov_b32 v1, 0; s_mov_b64 exec, -1; v_mov_b32 v2, 0; <|s_waitcnt_depctr 0xfff>; v_or_b32 v3, v1, v2";
    check(W64, "either side", forwarded);
    let mask = "v_cndmask_b32 v1, v0, v0, s[8:9]";
    check(W64, "sa_sdst", &format!("{mask}; s_mov_b64 s[8:9], 0; <|s_waitcnt_depctr 0xfffe>; s_not_b32 s2, s8"));
    check(W64, "va_sdst", &format!("{mask}; v_cmp_eq_u32 s[8:9], v0, v0; <|s_waitcnt_depctr 0xf1ff>; {mask}"));
    check(GFX12, "sa_sdst", "v_mov_b32 v1, s3; s_mov_b32 s2, 0; <|s_wait_alu 0xfffe>; v_mov_b32 v1, s2");
    check(GFX12, "va_sdst", "v_mov_b32 v1, s2; v_readfirstlane_b32 s2, v0; <|s_wait_alu 0xf1ff>; v_mov_b32 v1, s2");
    check(W32, "overlaps a factor", "v_mad_u64_u32 v[2:3], null, <v3|v4>, v0, v[2:3]");
    check(W32, "carry out of bit 1", "s_mov_b32 s2, 2; v_mov_b32 v1, <2|1>; scratch_store_b8 v1, v0, s2");
    check(GFX12, "not signalled", "<|s_barrier_signal -1>; s_barrier_wait -1");
    check(W32, "output modifier", "<|s_denorm_mode 12>; v_add_f32 v1, 1.0, 1.0 mul:2");
}

#[test]
fn what_was_never_written_is_noise() {
    let text = "v_mov_b32 v1, 0; v_mov_b32 v2, s20; ds_load_b32 v4, v1; scratch_load_b32 v5, v1, off; s_waitcnt 0; \
                global_store_b128 v1, v[2:5], s[0:1]";
    let (words, counts) = run(W32, text, |_| {}).unwrap();
    assert!(words[..4].iter().all(|word| word >> 20 == 0xdea), "{words:x?}");
    let Counts { instructions, vector, control, waits, memory, scratch, lds, .. } = counts;
    assert_eq!([instructions, vector, control, waits, memory, scratch, lds], [7, 2, 1, 1, 1, 1, 1]);
}
