//! Evaluates many expressions on many operands in one kernel.

use vkfp_suite::host::Gpu;

use crate::harness::{Build, launch, stage};

/// Gives, for each row of operands, the bits of each expression. `prologue` makes variables of `in[0]` to `in[2]`.
pub fn evaluate(gpu: &Gpu, build: Build, prologue: &str, expressions: &[String], rows: &[[u64; 3]]) -> Vec<Vec<u64>> {
    let stores: String = expressions.iter().enumerate().map(|(n, it)| format!("    out[{n}] = {it};\n")).collect();
    let count = expressions.len();
    let text = format!(
        "kernel __attribute__((reqd_work_group_size(8, 1, 1))) void run(global const ulong *in, global ulong *out) {{
            in += 3 * get_global_id(0);
            out += {count} * get_global_id(0);
            {prologue}\n{stores}}}"
    );
    assert_eq!(rows.len() % 8, 0);
    let (input, output) = (gpu.buffer(rows).unwrap(), gpu.zeroed_buffer(8 * count * rows.len()).unwrap());
    let stage = stage(gpu, &build.compile_text(&text), "run").unwrap();
    launch(gpu, &stage, [rows.len() as u32 / 8, 1, 1], &[&input, &output])
        .unwrap_or_else(|error| panic!("{build}: {error}"));
    output.read().chunks(count).map(<[u64]>::to_vec).collect()
}
