use vkfp_compiler::Input;
use vkfp_ir::Op;
use vkfp_suite::host::{Options, Stage};
use vkfp_suite::{Driver, Source, on, open, run_words};

use super::{NUMBERS, assert_refused, fib, glsl};

/// `outer` ends in a call of a function of its own signature, which an inliner could make an address name instead.
const EVERYTHING: &str = "
layout(constant_id = 0) const int DEPTH = 9;
FN_MAX_DEPTH(DEPTH);
FN_TYPE(Visit, void, (Visit visit, inout uint sum));
uint visits = 0u, any;
FN_DECLARE(uint, later, (uint x));
bool odd(uint n);
FN(bool, even, (uint n), (0u)) { return n == 0u || odd(n - 1u); }
FN(bool, odd, (uint n), (0u)) { return n != 0u && even(n - 1u); }
FN(uint, fib, (uint n), (0u)) { return n < 2u ? n : fib(n - 1u) + call(FN_ADDRESS(Unary, fib), n - 2u); }
FN(uint, inner, (uint x), (visits++)) { return 3u * x; }
FN(uint, outer, (uint x), (inner(0u))) { return inner(x + 1u); }
FN(void, bump, (inout uint sum), (any)) { sum += 1000u * ++visits; }
FN_VALUE(inner, 77);
void main() {
    Unary table[4] = { FN_ADDRESS(Unary, fib), FN_ADDRESS(Unary, outer), Unary(77u), FN_ADDRESS(Unary, later) };
    uint sum = call(table[i % 4u], v[i]);
    call_uniform(FN_ADDRESS(Visit, bump), sum);
    bump(sum);
    bool compares = table[2] == FN_ADDRESS(Unary, inner) && table[1] != table[2] && table[i % 4u] != FN_NULL(Unary);
    v[i] = sum + (even(v[i]) ? 100u : 0u) + (compares ? 0u : 1000000u);
}
FN(uint, later, (uint x), (0u)) { return x + 50u; }";

#[test]
fn every_compiler_and_flag_gives_the_same_results() {
    let new = [&[][..], &["-g"], &["-gVS"], &["-Os"], &["--target-env", "vulkan1.0"]]
        .map(|flags| glsl(EVERYTHING).flags(flags));
    let old = [&[][..], &["-g"], &["-gVS"]].map(|flags: &[&str]| glsl(EVERYTHING).glslang_12().flags(flags));
    let glslc = [&["-O"][..], &["-O", "-g"], &["-Os"]].map(|flags| glsl(EVERYTHING).glslc().flags(flags));
    let sources = [&new[..], &old, &glslc, &[glsl(EVERYTHING).glslang_12().glslc()]].concat();
    let expected = NUMBERS.map(|n| [fib(n), 3 * (n + 1), 3 * n, n + 50][n as usize % 4] + 3000 + 100 * (1 - n % 2));
    on(&[Driver::Lavapipe], |_| {
        let gpu = open(Options::default());
        for source in &sources {
            let stage = Stage::compute(&gpu.module(&source.compile()).unwrap());
            assert_eq!(run_words(&gpu, &stage, &NUMBERS).unwrap(), expected, "{source:?}");
        }
    });
}

#[test]
fn an_optimizer_without_noinline_is_refused() {
    let old = glsl(EVERYTHING).glslang_12();
    for source in [old.clone().flags(&["-Os"]), old.glslc().flags(&["-O"])] {
        assert_refused(&source.compile(), &[], "compile without -O");
    }
}

#[test]
fn the_address_of_a_plain_function_does_not_compile() {
    let source = glsl("uint plain(uint x) { return x; } void main() { v[i] = call(FN_ADDRESS(Unary, plain), 1u); }");
    assert!(format!("{:#}", source.try_compile().unwrap_err()).contains("FN_named_plain"));
}

#[test]
fn helpers_leave_nothing_behind() {
    let words = glsl(
        "FN(uint, down, (uint n), (0u)) { return n == 0u ? 1u : down(n - 1u); } void main() { v[i] = down(v[i]); }",
    );
    let module = vkfp_frontend::read(&words.compile()).unwrap();
    assert_eq!(module.functions.iter().map(|(_, function)| &function.name[..]).collect::<Vec<_>>(), ["main", "down"]);
    let (id, down) = module.functions.iter().last().unwrap();
    assert!(down.body.any_inst(|inst| matches!(inst.op, Op::Call { callee, .. } if callee == id)));
    assert_eq!(down.signature, None);
}

#[test]
fn tail_calls_need_no_stack_and_pointer_calls_count_once() {
    let tail = glsl(
        "FN_STACK_SIZE(0);
        FN(uint, count, (uint n, uint sum), (0u, 0u)) { if (n == 0u) return sum; return count(n - 1u, sum + 2u); }
        void main() { v[i] = count(500u * v[i], 0u); }",
    );
    let exact = glsl(
        "FN_MAX_DEPTH(8);
        FN(uint, chain, (uint n), (0u)) { return n == 0u ? 1u : (call(Unary(v[8]), n - 1u) ^ 5u) * 3u; }
        FN_VALUE(chain, 9);
        void main() { v[i] = call(Unary(v[8]), v[i]); }",
    );
    on(&[Driver::Lavapipe], |_| {
        let gpu = open(Options::default());
        let run = |source: &Source, input: &[u32]| {
            run_words(&gpu, &Stage::compute(&gpu.module(&source.compile()).unwrap()), input).unwrap()
        };
        assert_eq!(run(&tail, &NUMBERS), NUMBERS.map(|n| 1000 * n));
        let chains = NUMBERS.map(|n| (0..n).fold(1, |sum, _| (sum ^ 5) * 3));
        assert_eq!(run(&exact, &[&NUMBERS[..], &[9]].concat())[..8], chains);
    });
}

#[test]
fn faults_name_the_users_function_and_line() {
    let source =
        glsl("FN(uint, through, (uint x), (0u)) {\nreturn call(Unary(x), x); }\nvoid main() { v[i] = through(v[i]); }");
    let output = vkfp_compiler::compile(Input::Spirv(&source.flags(&["-g"]).compile()), &Default::default()).unwrap();
    let places: Vec<_> = output.report.faults.iter().map(|fault| &fault.place).collect();
    assert!(
        places.iter().any(|place| place.starts_with("through (") && place.ends_with("shader.comp:9)")),
        "{places:?}"
    );
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    let functions = "FN(uint, f, (uint x), (0u)) { return x; } FN(uint, g, (float x), (0.0)) { return 1u; }";
    for (mistake, body, cause) in [
        (
            "",
            "v[i] = call(FN_ADDRESS(Unary, g), 1u);",
            "`g` has the signature u32(&f32), but a `Unary` points to u32(&u32)",
        ),
        ("FN_VALUE(f, 0);", "", "cannot be 0"),
        ("FN_VALUE(f, 0xF9F90000u);", "", "is reserved"),
        ("FN_VALUE(f, 5); FN_VALUE(g, 5);", "", "value 5"),
        ("layout(constant_id = 0) const uint K = 1u; FN_VALUE(f, K);", "", "no specialization changes"),
        ("", "FN_MAX_DEPTH(v[0]);", "must be a constant"),
        ("FN_TYPE(Odd, uint, (float x));", "v[i] = call(1.0);", "first parameter in FN_TYPE"),
        ("", "vkfp_marker(0xF9F90209u, 1u);", "markers of version 2"),
        ("", "vkfp_marker(0xF9F901FFu, 1u);", "is unknown"),
        ("", "vkfp_marker(VKFP_DEPTH);", "takes 1 operands"),
    ] {
        assert_refused(&glsl(&format!("{functions} {mistake} void main() {{ {body} }}")).compile(), &[], cause);
    }
}
