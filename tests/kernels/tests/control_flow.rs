//! Random graphs of `goto`s, against a direct walk of each graph.

use fastrand::Rng;
use vkfp_suite::host::Options;
use vkfp_suite::{on, open};

use crate::harness::{assert_no_failures, builds, difference, drivers, is_exhaustive, run};

const GRAPHS: usize = 8;
const FUEL: u32 = 60;

/// A block mixes the state, and picks one of its successors by it. One past the last block is the exit.
struct Block {
    salt: u32,
    successors: Vec<usize>,
}

fn graph(random: &mut Rng) -> Vec<Block> {
    let count = random.usize(2..14);
    let block = |_| {
        let ways = [1, 2, 2, 2, 4][random.usize(..5)];
        Block { salt: random.u32(..), successors: (0..ways).map(|_| random.usize(..=count)).collect() }
    };
    (0..count).map(block).collect()
}

fn walk(graph: &[Block], mut state: u32) -> u32 {
    let (mut at, mut fuel, mut previous) = (0, FUEL, 0);
    while let Some(block) = graph.get(at) {
        (previous, state) = (state, (state ^ block.salt).wrapping_mul(0x9e37_79b1).wrapping_add(previous));
        // Only a jump backwards costs fuel, so that the other blocks have no edge to the exit.
        let next = block.successors[(state >> 28) as usize % block.successors.len()];
        if block.successors.iter().any(|&successor| successor <= at) {
            fuel -= 1;
        }
        at = if fuel == 0 { graph.len() } else { next };
    }
    state ^ previous
}

fn function(name: usize, graph: &[Block]) -> String {
    let mut text = format!("uint f{name}(uint state) {{\n    uint fuel = {FUEL}, previous = 0, mixed;\n");
    for (at, Block { salt, successors }) in graph.iter().enumerate() {
        text +=
            &format!("b{at}: mixed = (state ^ {salt}u) * 0x9e3779b1u + previous; previous = state; state = mixed;\n");
        if successors.iter().any(|&successor| successor <= at) {
            text += &format!("    if (!--fuel) goto b{};\n", graph.len());
        }
        text += &match successors[..] {
            [only] => format!("    goto b{only};\n"),
            [even, odd] => format!("    if (state >> 28 & 1) goto b{odd}; else goto b{even};\n"),
            _ => {
                let case = |(n, target): (usize, &usize)| format!("case {n}: goto b{target}; ");
                let cases: String = successors.iter().enumerate().map(case).collect();
                format!("    switch (opaque(state >> 28 & 3)) {{ default: {cases}}}\n")
            }
        };
    }
    text + &format!("b{}: return state ^ previous;\n}}\n", graph.len())
}

#[test]
fn unstructured_control_flow_follows_its_graph() {
    on(drivers(), |driver| {
        let (gpu, mut failures) = (open(Options::default()), Vec::new());
        for seed in 0..if is_exhaustive() { 25 } else { 4 } {
            let mut random = Rng::with_seed(seed);
            let graphs: Vec<Vec<Block>> = (0..GRAPHS).map(|_| graph(&mut random)).collect();
            let input: Vec<u32> = (0..64 * GRAPHS).map(|_| random.u32(..)).collect();
            let expected: Vec<u32> =
                input.iter().enumerate().map(|(n, &state)| walk(&graphs[n % GRAPHS], state)).collect();
            // llvm-spirv-15 refuses the 2-bit switch that LLVM would make of a selector that it can see.
            let mut text =
                "__attribute__((noinline)) uint opaque(uint x) { return x + get_global_offset(0); }\n".to_owned();
            text.extend(graphs.iter().enumerate().map(|(name, graph)| function(name, graph)));
            text += &format!(
                "kernel __attribute__((reqd_work_group_size(64, 1, 1))) void run(global uint *v) {{\n    v += {GRAPHS} * get_global_id(0);\n"
            );
            text.extend((0..GRAPHS).map(|n| format!("    v[{n}] = f{n}(v[{n}]);\n")));
            for build in builds(seed as usize) {
                let result = run(&gpu, &build.compile_text(&format!("{text}}}")), 1, &input);
                failures.extend(
                    difference(result, &expected).map(|cause| format!("seed {seed}, {build}, {driver}: {cause}")),
                );
            }
        }
        assert_no_failures(&failures);
    });
}

#[test]
fn a_barrier_in_a_loop_with_two_entries_holds() {
    let text = "kernel __attribute__((reqd_work_group_size(64, 1, 1))) void run(global uint *v) {
        local uint shared[64];
        uint lane = get_local_id(0), x = lane, turns = v[64];
        if (v[65]) goto second;
    first:
        if (lane & 1) x += 100;
        shared[lane] = x;
        barrier(CLK_LOCAL_MEM_FENCE);
        x = shared[(lane + 9) % 64];
    second:
        barrier(CLK_LOCAL_MEM_FENCE);
        if (turns--) goto first;
        v[lane] = x;
    }";
    on(drivers(), |driver| {
        let gpu = open(Options::default());
        for build in builds(driver as usize) {
            let input = [&[0; 64][..], &[4, 1]].concat();
            let expected: Vec<u32> = (0..64).map(|lane| (lane + 36) % 64 + 200).collect();
            assert_eq!(difference(run(&gpu, &build.compile_text(text), 1, &input), &expected), None, "{build}");
        }
    });
}
