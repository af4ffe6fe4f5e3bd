use serde_json::Value;
use vkfp_suite::assemble;
use vkfp_suite::host::bytemuck;

use crate::{SHADER, fails, file, succeeds};

#[test]
fn tells_targets_frames_and_the_call_graph() {
    file("shader.comp", SHADER);
    let text = succeeds(&["explain", "shader.comp", "-X", "-g", "--recursion", "stack"]);
    for part in
        ["main (shader.comp:14): indirect, may diverge", "targets: scale, fib", "Frames", "stack overflow in fib"]
    {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }

    let json: Value =
        serde_json::from_str(&succeeds(&["explain", "shader.comp", "--json", "--recursion", "stack"])).unwrap();
    let frames = json["frames"].as_array().unwrap();
    assert!(frames.iter().any(|frame| frame["function"] == "fib" && frame["bytes"].as_u64() > Some(0)), "{json:#}");
    assert_eq!(json["pointers"].as_array().unwrap().len(), 2);

    let dot = succeeds(&["explain", "shader.comp", "--format", "dot"]);
    assert!(
        dot.contains(r#""main" -> "scale" [style=dashed"#) && dot.contains(r#""fib" -> "fib" [style=solid"#),
        "{dot}"
    );
    fails(&["explain", "missing.spv"], &["missing.spv"]);
}

#[test]
fn names_stay_text() {
    let words = assemble(
        "OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1
        OpName %f \"a\\\" -> b\\\\N\u{1b}[2J\"
        %void = OpTypeVoid
        %action = OpTypeFunction %void
        %main = OpFunction %void None %action %1 = OpLabel %2 = OpFunctionCall %void %f OpReturn OpFunctionEnd
        %f = OpFunction %void None %action %3 = OpLabel %4 = OpFunctionCall %void %f OpReturn OpFunctionEnd",
    );
    file("odd.spv", bytemuck::cast_slice(&words));
    assert!(succeeds(&["explain", "odd.spv", "--dot"]).contains(r#"-> "a\" -> b\\N\\u{1b}[2J" ["#));
    assert!(!succeeds(&["explain", "odd.spv"]).contains('\u{1b}'));
}
