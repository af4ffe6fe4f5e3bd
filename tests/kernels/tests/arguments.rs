//! Where arguments lie, worked out here from the rules and not from the compiler's layout.

use vkfp_suite::host::{Buffer, Options, bytemuck};
use vkfp_suite::{Driver, on, open};

use crate::harness::{builds, drivers, stage};

/// Each argument's alignment and bytes, as push constants and a uniform buffer.
fn pack(arguments: &[(usize, Vec<u8>)], limit: usize) -> [Vec<u8>; 2] {
    let (mut blocks, mut which) = ([Vec::new(), Vec::new()], 0);
    for (align, bytes) in arguments {
        if blocks[0].len().next_multiple_of(*align) + bytes.len() > limit {
            which = 1;
        }
        let start = blocks[which].len().next_multiple_of(*align);
        blocks[which].resize(start, 0xee);
        blocks[which].extend(bytes);
    }
    blocks.map(|block| [&block[..], &[0; 16][..block.len().next_multiple_of(16) - block.len()]].concat())
}

fn pointer(buffer: &Buffer) -> (usize, Vec<u8>) {
    (8, buffer.address().unwrap().to_le_bytes().to_vec())
}

#[test]
fn forty_pointers_and_a_struct_of_300_bytes() {
    let each = |text: fn(u32) -> String| (0..39).map(text).collect::<String>();
    let text = format!(
        "typedef struct {{ uchar bytes[42]; short middle; uint words[64]; }} Big;
        kernel __attribute__((reqd_work_group_size(64, 1, 1))) void run(global uint *out, {} Big big, uchar last) {{
            uint lane = get_global_id(0), sum = last + big.middle;
            {}
            big.words[63 - lane] += 7;
            out[lane] = sum + big.words[lane] * big.bytes[lane % 42] + big.words[63 - lane];
        }}",
        each(|n| format!("global const uint *p{n}, ")),
        each(|n| format!("sum = sum * 3 + (p{n} ? p{n}[lane & 1] : 5);\n")),
    );
    on(drivers(), |driver| {
        let gpu = open(Options::default());
        let inputs: Vec<Buffer> = (0..39).map(|n| gpu.buffer(&[n, 1000 + n]).unwrap()).collect();
        let (bytes, words) = (Vec::from_iter(100..142u8), Vec::from_iter((0..64u32).map(|n| n * n)));
        let big = [&bytes[..], &(-3i16).to_le_bytes(), bytemuck::cast_slice(&words)].concat();
        assert_eq!(big.len(), 300);
        let lane = |lane: usize| {
            let read = |n: u32| if n == 35 { 5 } else { n + 1000 * (lane as u32 & 1) };
            let sum = (0..39).fold(200 - 3, |sum: u32, n| sum.wrapping_mul(3).wrapping_add(read(n)));
            sum.wrapping_add(words[lane] * u32::from(bytes[lane % 42]) + words[63 - lane] + 7)
        };
        for build in builds(driver as usize) {
            let output = gpu.zeroed_buffer(256).unwrap();
            let mut arguments: Vec<_> = std::iter::once(&output).chain(&inputs).map(pointer).collect();
            arguments[36].1.fill(0);
            arguments.extend([(4, big.clone()), (1, vec![200])]);
            let [push, uniform] = pack(&arguments, gpu.limits().max_push_constants_size as usize);
            let bindings = gpu.bind(&[gpu.buffer(&uniform).unwrap().uniform()]).unwrap();
            let pipeline = gpu.compute(&stage(&gpu, &build.compile_text(&text), "run").unwrap(), &bindings).unwrap();
            pipeline.dispatch(&bindings, [1; 3], &push).unwrap();
            assert_eq!(output.read::<u32>(), Vec::from_iter((0..64).map(lane)), "{build}");
        }
    });
}

/// Every address here is the same in all lanes, and no lane loads from it.
#[test]
fn guarded_loads_from_null_and_from_far_away_do_not_happen() {
    let text = "typedef struct Node { global struct Node *next; uint value; } Node;
        kernel void run(global uint *out, global Node *list, global uint *none) {
            uint sum = none ? *none : 1, count = out[0], far = out[1];
            for (uint n = 0; n < count; n++) sum += none[n];
            for (global Node *node = list; node; node = node->next) sum += node->value;
            out[2] = far < 100 ? out[far] : sum;
        }";
    on(&Driver::CPU, |driver| {
        let gpu = open(Options::default());
        for build in builds(driver as usize) {
            let (output, list) = (gpu.buffer(&[0, u32::MAX, 0]).unwrap(), gpu.buffer(&[0u64, 20]).unwrap());
            let (push, bindings) =
                ([pointer(&output).1, pointer(&list).1, vec![0; 8]].concat(), gpu.bind(&[]).unwrap());
            let pipeline = gpu.compute(&stage(&gpu, &build.compile_text(text), "run").unwrap(), &bindings).unwrap();
            pipeline.dispatch(&bindings, [1; 3], &push).unwrap();
            assert_eq!(output.read::<u32>()[2], 21, "{build}");
        }
    });
}

#[test]
fn small_vector_and_local_arguments_in_three_dimensions() {
    let text = "uint missing(void); kernel void other(global uint *out) { *out = missing(); }
        kernel void run(char a, local uint *first, short b, float3 c, local uchar *second, long d, constant uint *e, global uint *out) {
            size_t lane = get_local_linear_id(), lanes = get_local_size(0) * get_local_size(1) * get_local_size(2);
            first[lane] = get_local_id(0) + 10 * get_local_id(1) + 100 * get_group_id(2);
            second[lane] = lane;
            barrier(CLK_LOCAL_MEM_FENCE);
            local uchar *either = lane & 1 ? second + lanes - 1 : (local uchar *)first + 4;
            out += 4 * get_global_linear_id();
            out[0] = first[lanes - 1 - lane];
            out[1] = *either + 1000 * (to_local((uchar *)either) != NULL) + 2000 * (to_global((uchar *)either) != NULL);
            out[2] = a * b + (int)c.z + (d >> 32) + *e;
            out[3] = get_work_dim() + 10 * get_num_groups(2) + 100 * get_global_size(1) + 1000 * get_local_size(e[0] - 4);
        }";
    on(drivers(), |driver| {
        let gpu = open(Options::default());
        for build in builds(driver as usize + 1) {
            let (constant, output) = (gpu.buffer(&[5u32]).unwrap(), gpu.zeroed_buffer(12 * 16).unwrap());
            let arguments = [
                (1, vec![-2i8 as u8]),
                (2, 300i16.to_le_bytes().to_vec()),
                (16, bytemuck::cast_slice(&[1f32, 2.0, 30.0, 4.0]).to_vec()),
                (8, (1000i64 << 32).to_le_bytes().to_vec()),
                pointer(&constant),
                pointer(&output),
            ];
            let sized =
                stage(&gpu, &build.compile_text(text), "run").unwrap().constant(0, 3).constant(1, 2).constant(3, 6);
            let bindings = gpu.bind(&[]).unwrap();
            let error = gpu.compute(&sized, &bindings).err().expect("a local argument has no size").to_string();
            assert!(error.contains("specialization constant 4"), "{error}");
            let pipeline = gpu.compute(&sized.constant(4, 2), &bindings).unwrap();
            pipeline.dispatch(&bindings, [1, 1, 2], &pack(&arguments, 128)[0]).unwrap();
            let invocation = |id: u32| {
                let opposite = 5 - id % 6;
                [
                    opposite % 3 + 10 * (opposite / 3) + 100 * (id / 6),
                    if id & 1 == 1 { 1005 } else { 1001 + 100 * (id / 6) },
                    435,
                    2223,
                ]
            };
            assert_eq!(output.read::<[u32; 4]>(), Vec::from_iter((0..12).map(invocation)), "{build}");
        }
    });
}
