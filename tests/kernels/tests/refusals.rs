//! What kernels cannot do is refused by name, and what they need not pay for is not there.

use vkfp_compiler::{Device, Input, Options};
use vkfp_suite::{Source, disassemble, validate};

use crate::harness::{BUILDS, builds};

#[test]
fn what_is_left_out_is_named() {
    let cases = [
        ("kernel void run(global uint *v) { printf(\"%u\\n\", *v); }", "`printf`"),
        ("global uint total; kernel void run(global uint *v) { *v = atomic_inc(&total); }", "`total` may be written"),
        ("uint missing(uint); kernel void run(global uint *v) { *v = missing(*v); }", "`missing`"),
        ("extern constant uint table[4]; kernel void run(global uint *v) { *v = table[*v]; }", "`table`"),
        (
            "kernel void run(read_only image2d_t picture, global int *v) { *v = get_image_width(picture); }",
            "argument 0 of run",
        ),
        ("kernel void run(global double *v) { *v = sin(*v); }", "`sin` is not supported on doubles"),
        ("kernel void run(global uint *v) { VKFP_MAX_DEPTH(*v); }", "not a constant"),
        ("void vkfp_v2_max_depth(uint); kernel void run() { vkfp_v2_max_depth(1); }", "not of version 1"),
        ("kernel void run(global uint *v) { uint big[1 << 23]; big[v[0]] = 1; v[1] = big[v[2]]; }", "larger than"),
        ("uint helper(uint x) { return x; }", "no entry point"),
    ];
    for (turn, (text, cause)) in cases.into_iter().enumerate() {
        for build in builds(turn) {
            let words = build.compile_text(text);
            let error = vkfp_compiler::compile(Input::Spirv(&words), &Options::default()).expect_err(text).to_string();
            assert!(error.contains(cause), "{text}, {build}: {error}");
        }
    }
    let single = Options { device: Device { float64: false, ..Device::default() }, ..Options::default() };
    let words = BUILDS[0].compile_text("kernel void run(global float *v) { *v *= 0.1; }");
    assert!(vkfp_compiler::compile(Input::Spirv(&words), &single).unwrap_err().cause.contains("shaderFloat64"));

    let narrow = Source::text("narrow.cl", "kernel void run(global uint *v) { *v = 1; }").flags(&["-target", "spir"]);
    let error = vkfp_compiler::compile(Input::Spirv(&narrow.compile()), &Options::default()).unwrap_err();
    assert!(error.cause.contains("64-bit pointers"), "{error}");
}

#[test]
fn ordinary_code_has_no_arrays_and_no_tests_of_addresses() {
    let text = "typedef struct { float3 at; uchar flags; global float *weights; } Particle;
        void step(Particle *p, const float *weight) { p->at *= *weight; p->flags++; }
        kernel void run(global float4 *v, global float *weights) {
            Particle p = { v[get_global_id(0)].xyz, 1, weights }, q = p;
            step(&q, q.weights + get_global_id(0));
            v[get_global_id(0)] = (float4)(q.at, q.flags);
        }";
    for build in BUILDS {
        for int64 in [false, true] {
            let options = Options { device: Device { int64, ..Device::default() }, ..Options::default() };
            let words = vkfp_compiler::compile(Input::Spirv(&build.compile_text(text)), &options).unwrap().words;
            validate(&words);
            let code = disassemble(&words);
            for absent in [" Private", "OpTypePointer Function", "OpBranchConditional", "OpFunctionCall", "Int8"] {
                assert!(!code.contains(absent), "{build} has {absent}:\n{code}");
            }
            assert_eq!(code.contains("Int64"), int64, "{build}");
        }
    }
}
