use vkfp_suite::host::{Options, Stage};
use vkfp_suite::{Driver, Source, on, on_both_back_ends, open, run_words};

use super::{NUMBERS, assert_refused, glsl};

/// `Twin` has the shape of `Pair`, and the libraries do not know which of the two comes first here.
const MAIN: &str = r#"
struct Twin { uint a, b; };
struct Pair { uint a, b; };
FN_TYPE(Fold, uint, (Fold f, Pair pair));
layout(constant_id = 1) const uint SCALE = 1u;
FN_IMPORT(uint, countdown, (uint n), "countdown");
FN_IMPORT(uint, product, (Pair pair), "product");
FN_IMPORT(uint, unused, (uint n), "nowhere");
FN(uint, step_down, (uint n), (0u)) { return SCALE + countdown(n - 1u); }
FN_EXPORT(step_down, "step_down");
void main() {
    Twin twin = Twin(v[i], 10u);
    Fold fold = i < 4u ? Fold(v[8]) : FN_ADDRESS(Fold, product);
    v[i] = 1000u * countdown(twin.a) + call(fold, Pair(twin.a, twin.b));
}"#;

const RECURSIVE: &str = r#"
FN_MAX_DEPTH(16);
layout(constant_id = 1) const uint SCALE = 1u;
FN_IMPORT(uint, step_down, (uint n), "step_down");
uint base = 40u + SCALE;
FN(uint, countdown, (uint n), (0u)) { return n == 0u ? base : step_down(n); }
FN_EXPORT(countdown, "countdown");
void main() {}"#;

const FOLDS: &str = r#"
struct Pair { uint a, b; };
Pair any;
FN(uint, sum, (Pair pair), (any)) { return pair.a + pair.b + v[9] + i; }
FN(uint, product, (Pair pair), (any)) { return pair.a * pair.b; }
FN_EXPORT(sum, "sum");
FN_EXPORT(product, "product");
void main() { v[0] = 999u; }"#;

#[test]
fn modules_share_functions_types_resources_and_constants() {
    let plain = [MAIN, RECURSIVE, FOLDS].map(|text| glsl(text).compile());
    let stripped = [MAIN, RECURSIVE, FOLDS].map(|text| glsl(text).glslc().flags(&["-O"]).compile());
    let expected = NUMBERS.map(|n| 1000 * (42 + 2 * n) + if n < 4 { n + 10 + 300 + n } else { n * 10 });
    on_both_back_ends(|options| {
        let gpu = open(options);
        for modules in [&plain, &stripped] {
            let [main, libraries @ ..] = modules.each_ref().map(|words| gpu.module(words).unwrap());
            let sum = main.function_pointer("sum", &libraries).unwrap();
            let stage = Stage::compute(&main).libraries(&libraries).constant(1, 2u32);
            assert_eq!(run_words(&gpu, &stage, &[&NUMBERS[..], &[sum, 300]].concat()).unwrap()[..8], expected);
        }
    });
}

#[test]
fn a_type_that_points_to_itself_is_shared() {
    let list = "#extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer List;
        layout(buffer_reference) buffer List { List next; uint value; };
        layout(push_constant) uniform Push { List head; };\n";
    let main = r#"FN_IMPORT(uint, second, (List list), "second"); void main() { v[i] = second(head) + head.value; }"#;
    let library = r#"FN(uint, second, (List list), (head)) { return list.next.value + head.value; }
        FN_EXPORT(second, "second"); void main() {}"#;
    let [main, library] = [main, library].map(|text| glsl(&format!("{list}{text}")).compile());
    on(&[Driver::Lavapipe], |_| {
        let gpu = open(Options::default());
        let tail = gpu.buffer(&[0u64, 500]).unwrap();
        let (head, data) = (gpu.buffer(&[tail.address().unwrap(), 3]).unwrap(), gpu.buffer(&NUMBERS).unwrap());
        let bindings = gpu.bind(&[data.storage()]).unwrap();
        let stage = Stage::compute(&gpu.module(&main).unwrap()).libraries(&[gpu.module(&library).unwrap()]);
        let push = head.address().unwrap().to_le_bytes();
        gpu.compute(&stage, &bindings).unwrap().dispatch(&bindings, [1, 1, 1], &push).unwrap();
        assert_eq!(data.read::<u32>(), [506; 8]);
    });
}

#[test]
fn plain_linkage_needs_no_header() {
    let main = glsl(r#"FN_IMPORT(uint, f, (uint n), "factorial"); FN_MAX_DEPTH(8); void main() { v[i] = f(v[i]); }"#);
    let text = "#version 460\nuint factorial(uint n) { return n < 2u ? 1u : n * factorial(n - 1u); }";
    let library = Source::text("library.comp", text).flags(&["--no-link"]);
    on(&[Driver::Lavapipe], |_| {
        let gpu = open(Options::default());
        let [main, library] = [&main, &library].map(|source| gpu.module(&source.compile()).unwrap());
        let stage = Stage::compute(&main).libraries(&[library]);
        assert_eq!(run_words(&gpu, &stage, &NUMBERS).unwrap(), NUMBERS.map(|n| (1..=n).product::<u32>()));
    });
}

#[test]
fn what_does_not_fit_is_refused() {
    let main = glsl(
        r#"layout(push_constant) uniform Push { uint offset; };
        layout(constant_id = 1) const uint SCALE = 1u;
        FN_IMPORT(uint, far, (uint x), "far");
        FN(uint, near, (uint x), (0u)) { return x; }
        FN_VALUE(near, 5);
        void main() { v[i] = far(offset * SCALE); }"#,
    )
    .compile();
    let library = |before: &str, parameter: &str, result: &str, after: &str| {
        glsl(&format!(
            r#"{before} FN(uint, far, ({parameter} x), (0u)) {{ return {result}; }} FN_EXPORT(far, "far"); {after}"#
        ))
    };
    let empty = "void main() {}";
    let good = library("", "uint", "x", empty).compile();
    assert_refused(&main, &[], "`far` is imported, and no linked library exports it");
    assert_refused(&main, &[&good, &good], "`far` is exported twice");
    for (library, cause) in [
        (library("", "float", "1u", empty), "imported as u32(&u32), but exported as u32(&f32)"),
        (library("", "uint", "x", "FN_VALUE(far, 5); void main() {}"), "both choose the pointer value 5"),
        (library("layout(push_constant) uniform Push { float f; };", "uint", "uint(f)", empty), "PushConstant block"),
        (library("layout(constant_id = 1) const uint K = 2u;", "uint", "K", empty), "specialization constant 1"),
        (library("uint g = 1u;", "uint", "g", "void main() { v[0] = 1u; }"), "leave its `main` empty"),
        (library("", "uint", "v[x]", empty).flags(&["--target-env", "vulkan1.0"]), "same target environment"),
    ] {
        assert_refused(&main, &[&library.compile()], cause);
    }
}
