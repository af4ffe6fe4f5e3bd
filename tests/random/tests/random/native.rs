//! The native back end: its results against the interpreter's, and its bytes against LLVM's assembler.

use std::fmt::Write;

use vkfp_compiler::native::{self, Budget, WaveSize};
use vkfp_compiler::{FaultKind, Input, Options, Stack};
use vkfp_ir::interp::{self, Buffer, Dispatch};
use vkfp_random::native::{Launch, Machine, Native, Outcome};
use vkfp_suite::{Source, Toolset, scratch};

#[test]
fn random_programs_run_right() {
    for seed in 0..16 {
        let checked = vkfp_random::check_seed(&Native { all_machines: false, assemble: true }, seed, false);
        assert!(checked.unwrap_or_else(|failure| panic!("seed {seed}: {}\n{}", failure.message, failure.text)));
    }
}

/// What the interpreter gives for a value that SPIR-V leaves open.
const UNDEFINED: u32 = 0xa5a5_a5a5;

/// The push constants start with the address of the last buffer.
fn push_constants(last: u64) -> Vec<u8> {
    [last, 0x0123_4567_89ab_cdef].map(u64::to_le_bytes).concat()
}

fn bound(binding: u32, bytes: Vec<u8>) -> Buffer {
    Buffer { binding: Some((0, binding)), bytes }
}

/// Runs a shader on machines and on the interpreter. Only buffer `inexact` holds floats, which need just be close.
fn compare(
    source: Source,
    machines: &[Machine],
    groups: [u32; 3],
    buffers: &[Buffer],
    inexact: Option<usize>,
) -> Vec<Outcome> {
    let (words, specialization) = (source.compile(), vec![(0, 2), (1, 3)]);
    let options = Options { specialization: Some(specialization.clone()), ..Options::default() };
    let program = native::prepare(Input::Spirv(&words), &options).unwrap();
    let expected = WaveSize::ALL.map(|wave| {
        let (mut buffers, specialization) = (buffers.to_vec(), specialization.clone());
        let push_constants = push_constants(interp::address(buffers.len() - 1));
        let dispatch =
            Dispatch { groups, subgroup_size: wave.lanes(), specialization, push_constants, ..Dispatch::default() };
        let fault = interp::run(&vkfp_frontend::read(&words).unwrap(), &dispatch, &mut buffers).unwrap().fault;
        (buffers, fault.map(|fault| fault.kind))
    });
    let check = |machine: &Machine| {
        let launch =
            Launch { groups, buffers: buffers.to_vec(), push_constants: &|all| push_constants(all[all.len() - 1]) };
        let outcome = machine.run(&program, launch).unwrap_or_else(|error| panic!("{machine:?}: {error:#}"));
        let (expected, fault) = &expected[machine.wave.lanes() as usize / 64];
        assert_eq!(outcome.run.fault, *fault, "{machine:?}");
        for (index, (found, right)) in outcome.run.buffers.iter().zip(expected).enumerate() {
            let [found, right] = [found, right].map(|buffer| bytemuck::pod_collect_to_vec::<u8, u32>(&buffer.bytes));
            let is_close = |[found, right]: [f32; 2]| (found - right).abs() <= 1e-4 * right.abs().max(1.0);
            let is_right = |n: usize| {
                [found[n], UNDEFINED].contains(&right[n])
                    || (inexact == Some(index) && is_close([found[n], right[n]].map(f32::from_bits)))
            };
            let wrong: Vec<_> = (0..right.len())
                .filter(|&n| !is_right(n))
                .map(|n| (n / 256, n % 256, found[n], right[n]))
                .take(12)
                .collect();
            assert_eq!(wrong, [], "invocation, result, found and right in buffer {index} on {machine:?}");
        }
        machine.check_assembly(&outcome.output).unwrap_or_else(|error| panic!("{machine:?}: {error:#}"));
        outcome
    };
    machines.iter().map(check).collect()
}

/// Each chip in each wave size, two of them with the fewest registers.
fn four_machines() -> Vec<Machine> {
    [0, 3, 5, 6].map(|index| Machine::all()[index]).to_vec()
}

/// Numbers of every length, and those next to powers of two.
fn awkward_numbers() -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(1);
    let number = |n| match n % 3 {
        0 => (1u64 << rng.u32(..64)).wrapping_add_signed(rng.i64(-1..=1)).wrapping_mul([1, u64::MAX][rng.usize(..2)]),
        _ => rng.u64(..) >> rng.u32(..64),
    };
    (0..400).map(number).flat_map(u64::to_le_bytes).collect()
}

#[test]
fn operations_agree_with_the_interpreter() {
    let numbers: Vec<u8> = (0..64).flat_map(|n| (n as f32 * 0.37 - 5.0).to_le_bytes()).collect();
    let contents = [vec![0; 4 * (8 + 32 * 256)], vec![0; 4 * 32 * 256], numbers.clone(), numbers];
    let buffers: Vec<_> = (0..).zip(contents).map(|(binding, bytes)| bound(binding, bytes)).collect();
    compare(Source::file("shaders/operations.comp"), &four_machines(), [1, 2, 1], &buffers, Some(1));
}

#[test]
fn wide_arithmetic_is_exact() {
    let buffers = [bound(0, vec![0; 4 * 256 * 160]), bound(2, awkward_numbers())];
    compare(Source::file("shaders/wide.comp"), &four_machines(), [2, 1, 1], &buffers, None);
}

#[test]
fn every_kind_of_memory_works() {
    let buffers = [
        (0, vec![0; 4 * 256 * 160]),
        (1, vec![0; 2080]),
        (1, vec![0; 2080]),
        (2, awkward_numbers()),
        (3, vec![7; 640]),
    ];
    compare(
        Source::file("shaders/places.comp"),
        &four_machines(),
        [2, 1, 1],
        &buffers.map(|(binding, bytes)| bound(binding, bytes)),
        None,
    );
}

const PRELUDE: &str = "#version 460
    #extension GL_GOOGLE_include_directive : require
    #include \"vkfp.glsl\"
    layout(local_size_x = 70) in;
    layout(binding = 0) buffer Data { uint v[]; };
    FN_TYPE(Unary, uint, (Unary f, uint x));";

fn small_shader(text: &str, machines: &[Machine]) -> Vec<Outcome> {
    let buffers = [bound(0, (0..256u32).flat_map(u32::to_le_bytes).collect())];
    compare(Source::text("small.comp", &format!("{PRELUDE}\n{text}")), machines, [1; 3], &buffers, None)
}

#[test]
fn a_fault_stops_only_its_own_invocation() {
    let text = "FN_MAX_DEPTH(9);
        FN(uint, twice, (uint x), (0u)) { return 2u * x; }
        FN(uint, flip, (uint x), (0u)) { return ~x; }
        FN(uint, square, (uint x), (0u)) { return x * x; }
        FN_VALUE(twice, 1); FN_VALUE(flip, 2); FN_VALUE(square, 4);
        FN(uint, walk, (uint n, uint x), (0u, 0u)) {
            return n == 0u ? call(Unary(x % 4u + 1u), x) : walk(n - 1u, x) * x + n;
        }
        void main() {
            uint i = gl_LocalInvocationIndex;
            v[i + 100u] = FN_ADDRESS(Unary, twice).value + FN_ADDRESS(Unary, flip).value;
            v[i + 100u] += FN_ADDRESS(Unary, square).value;
            v[i] = walk(i % 7u, v[i]);
        }";
    assert!(
        small_shader(text, &four_machines()).iter().all(|outcome| outcome.run.fault == Some(FaultKind::WrongSignature))
    );
}

#[test]
fn branches_reach_across_more_than_128_kib() {
    let mut body = String::new();
    (1..5500u32).for_each(|n| write!(body, "x = (x * {}u ^ {}u) + {}u;", n * 7919, n * 104_729, n * 977).unwrap());
    let text = format!(
        "FN_MAX_DEPTH(3);
        FN(uint, far, (uint n, uint y), (0u, 0u)) {{
            uint x = y;
            for (uint k = 0u; k < n; k++) {{ {body} x += far(n - 1u, x); }}
            return x;
        }}
        void main() {{ uint i = gl_LocalInvocationIndex; v[i] = far(i == 5u ? 2u : 0u, v[i]); }}"
    );
    assert!(small_shader(&text, &Machine::all()[1..2])[0].output.shader.instruction_bytes > 140 << 10);
}

#[test]
fn a_call_with_nothing_live_takes_the_return_address_size() {
    let text = "FN(void, down, (uint n), (0u)) { if (n > 0u) { down(n - 1u); v[0] = 9u; } }
        void main() { down(v[200] + gl_LocalInvocationIndex % 2u - 1u); }";
    let words = Source::text("down.comp", &format!("{PRELUDE}\n{text}")).compile();
    for (depth, fault) in [(200, None), (150, Some(FaultKind::StackOverflow))] {
        let options = Options { stack: Some(Stack::Bytes(depth * native::RETURN_ADDRESS_SIZE)), ..Options::default() };
        let program = native::prepare(Input::Spirv(&words), &options).unwrap();
        for machine in Machine::all().into_iter().filter(|machine| machine.budget == Budget::Full) {
            let buffers = vec![bound(0, (0..256u32).flat_map(u32::to_le_bytes).collect())];
            let outcome =
                machine.run(&program, Launch { groups: [1; 3], buffers, push_constants: &|_| Vec::new() }).unwrap();
            assert_eq!(outcome.run.fault, fault, "{machine:?}");
        }
    }
}

#[test]
fn a_disassembler_reads_the_object() {
    let text = "FN_MAX_DEPTH(9); FN(uint, sum, (uint n), (0u)) { return n == 0u ? 0u : sum(n - 1u) * 3u ^ n; }
        void main() { v[gl_LocalInvocationIndex] = sum(gl_LocalInvocationIndex % 8u); }";
    for outcome in small_shader(text, &four_machines()[..2]) {
        let object = scratch().join("sum.o");
        std::fs::write(&object, outcome.output.elf()).unwrap();
        let dump = Toolset::Llvm22.command("llvm-objdump-22").unwrap().arg("-d").arg(&object).output().unwrap();
        let text = String::from_utf8(dump.stdout).unwrap();
        assert!(["<f_sum_", "s_call_b64", "s_setpc_b64", "s_endpgm"].iter().all(|part| text.contains(part)), "{text}");
    }
}
