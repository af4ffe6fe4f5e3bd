use vkfp_suite::Toolset;
use vkfp_suite::xtask::process;

use crate::{fails, file, read, succeeds};

const KERNEL: &str = r#"#include "vkfp_cl.h"
typedef struct { char shift; float factor; short table[3]; } Settings;
uint triangle(uint n) { return n ? n + (triangle(n - 1) & 255) : 0; }
kernel void scale(global float *data, Settings settings, local float *shared, global const uint *optional, uchar2 pair) {
    VKFP_MAX_DEPTH(8);
    size_t i = get_local_id(0), count = get_local_size(0);
    shared[i] = data[i] * settings.factor + settings.shift + settings.table[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[i] = shared[count - 1 - i] + (optional ? *optional : triangle(pair.y));
}
"#;

const ARGUMENTS: [&str; 5] = ["data=f32:1,2,3=-", "settings=-1,0.5,10,20,-30", "shared=12", "optional=null", "4=0,4"];

/// Compiles with the command itself, which finds clang on the path.
fn module() -> &'static str {
    file("scale.cl", KERNEL);
    let path = std::env::join_paths([Toolset::Llvm15.folder().unwrap()]).unwrap();
    let mut command = crate::vkfp(&["compile", "scale.cl", "--emit", "input-ir", "-o", "scale.vkir"]);
    process::output(command.env("PATH", path)).unwrap();
    file("scale.spv", bytemuck::cast_slice(&vkfp_suite::Source::text("scale.cl", KERNEL).compile()));
    "scale.spv"
}

fn run<'a>(module: &'a str, arguments: &[&'a str]) -> Vec<&'a str> {
    let given = arguments.iter().flat_map(|&argument| ["-a", argument]);
    ["run", module, "--workgroup-size", "3"].into_iter().chain(given).collect()
}

#[test]
fn arguments_go_by_name() {
    let module = module();
    assert_eq!(succeeds(&[&run(module, &ARGUMENTS)[..], &["--validate"]].concat()), "-19.5 30.0 19.5\n");
    assert_eq!(succeeds(&[&run("scale.vkir", &ARGUMENTS)[..], &["--interpret"]].concat()), "-19.5 30.0 19.5\n");

    file("settings.bin", [1, 0, 0, 0, 0, 0, 0, 0x40, 1, 0, 2, 0, 3, 0, 0, 0]);
    let others = [ARGUMENTS[0], "settings=@settings.bin", ARGUMENTS[2], "optional=u32:100", "pair=0,0"];
    assert_eq!(succeeds(&run(module, &others)), "110.0 107.0 104.0\n");

    fails(&run(module, &ARGUMENTS[..3]), &["scale.spv", "optional, pair"]);
    fails(&run(module, &["size=1"]), &["--arg size=1", "data, settings, shared, optional, pair"]);
    fails(&run(module, &["pair=1"]), &["--arg pair=1", "2 numbers"]);
    fails(&run(module, &["pair=1,256"]), &["256 does not fit in 8 bits"]);
    fails(&run(module, &["pair=@settings.bin"]), &["16 bytes"]);
    fails(&run(module, &["shared=4", "2=4"]), &["`shared` is given twice"]);
}

#[test]
fn the_layout_is_json_and_is_in_the_module() {
    let module = module();
    succeeds(&["compile", module, "-o", "out.spv", "--layout", "layout.json", "--max-push-constants-size", "32"]);
    let layout: serde_json::Value = serde_json::from_slice(&read("layout.json")).unwrap();
    let expected = serde_json::json!([{
        "name": "scale", "workgroupSize": null, "workgroupSizeConstantIds": [0, 1, 2], "pushConstantsSize": 32,
        "uniformBuffer": { "set": 0, "binding": 0, "size": 16 },
        "arguments": [
            { "name": "data", "kind": "pointer", "in": "pushConstants", "offset": 0, "size": 8 },
            { "name": "settings", "kind": "value", "in": "pushConstants", "offset": 8, "size": 16 },
            { "name": "shared", "kind": "local", "wordsConstantId": 3 },
            { "name": "optional", "kind": "pointer", "in": "pushConstants", "offset": 24, "size": 8 },
            { "name": "pair", "kind": "value", "in": "uniformBuffer", "offset": 0, "size": 2 },
        ],
    }]);
    assert_eq!(layout["kernels"], expected);

    let words = bytemuck::pod_collect_to_vec(&read("out.spv"));
    vkfp_suite::validate(&words);
    let text = vkfp_suite::disassemble(&words);
    for instruction in [
        "Kernel",
        "ArgumentPointerPushConstant",
        "ArgumentPodUniform",
        "ArgumentWorkgroup",
        "SpecConstantWorkgroupSize",
    ] {
        assert!(text.contains(&format!(" {instruction} ")), "no {instruction} in:\n{text}");
    }
    assert!(succeeds(&["explain", module]).contains("3 optional: pointer, 8 bytes at 24 in the push constants"));
}
