//! The stated limits. Each input is compiled by a process of its own, in 2 GiB, from a thread with a 256 KiB stack.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use vkfp_ir::limits;
use vkfp_suite::{assemble, scratch};

/// The milliseconds of CPU time that the compiler took, and its result as text.
fn compile(file: &Path) -> (u64, String) {
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -v 2097152 && exec "$@""#, "sh", env!("CARGO_BIN_EXE_vkfp-random"), "compile"]);
    let output = command.arg(file).output().unwrap();
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    let (time, outcome) = str::from_utf8(&output.stdout).unwrap().trim().split_once(" ms: ").unwrap();
    (time.parse().unwrap(), outcome.to_owned())
}

#[track_caller]
fn assert_compiles(file: &Path) {
    assert_eq!(compile(file).1, "Ok(())");
}

#[track_caller]
fn assert_past_limit(file: &Path) {
    let (time, outcome) = compile(file);
    assert!(outcome.contains("kind: Limit") && time < 1000, "{time} ms: {outcome}");
}

fn saved(name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = scratch().join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, n| writeln!(text, "{}", line(n)).map(|()| text).unwrap())
}

/// A shader in the text form whose `main` has `body`, which can read `%x`. `%out` points to a word in a buffer.
fn text(name: &str, body: &str, rest: &str) -> PathBuf {
    let head = r#"version 1.3
        capability Shader
        entry GLCompute "main" @main
        mode LocalSize 1, 1, 1
        $Data = TypeStruct u32 [Block, member 0 Offset 0]
        $data: ptr<StorageBuffer, $Data> = Variable StorageBuffer [DescriptorSet 0, Binding 0]
        fn @main() {
        %out: ptr<StorageBuffer, u32> = AccessChain $data, 0u
        %x: u32 = Load %out"#;
    saved(&format!("{name}.vkir"), format!("{head}\n{body}\nreturn\n}}\n{rest}"))
}

/// The same in SPIR-V.
fn spirv(declarations: &str, body: &str, rest: &str) -> Vec<u32> {
    assemble(&format!(
        r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %data
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %Data Block
        OpMemberDecorate %Data 0 Offset 0
        OpDecorate %data DescriptorSet 0
        OpDecorate %data Binding 0
        %void = OpTypeVoid
        %bool = OpTypeBool
        %u32 = OpTypeInt 32 0
        %Main = OpTypeFunction %void
        %Unary = OpTypeFunction %u32 %u32
        %Data = OpTypeStruct %u32
        %DataPointer = OpTypePointer StorageBuffer %Data
        %Pointer = OpTypePointer StorageBuffer %u32
        %data = OpVariable %DataPointer StorageBuffer
        %zero = OpConstant %u32 0
        {declarations}
        %main = OpFunction %void None %Main
        %entry = OpLabel
        %out = OpAccessChain %Pointer %data %zero
        %x = OpLoad %u32 %out
        {body}
        OpReturn
        OpFunctionEnd
        {rest}"#
    ))
}

fn binary(name: &str, words: &[u32]) -> PathBuf {
    saved(&format!("{name}.spv"), bytemuck::cast_slice(words))
}

fn nested_text(depth: usize) -> PathBuf {
    let open =
        lines(depth, |n| format!("%y{n}: u32 = Load %out\n%c{n}: bool = ULessThan {n}u, %y{n}\nif '{n} %c{n} {{"));
    text(
        &format!("nested{depth}"),
        &(open + &lines(depth, |n| format!("%r{n}: u32 = AtomicIAdd %out, 1u, 0u, %x\n}}"))),
        "",
    )
}

fn nested_spirv(depth: usize) -> PathBuf {
    let open = lines(depth, |n| {
        format!(
            "%y{n} = OpLoad %u32 %out\n%c{n} = OpULessThan %bool %x %y{n}\nOpSelectionMerge %m{n} None\nOpBranchConditional %c{n} %t{n} %m{n}\n%t{n} = OpLabel"
        )
    });
    let close = lines(depth, |n| format!("OpStore %out %y{0}\nOpBranch %m{0}\n%m{0} = OpLabel", depth - 1 - n));
    binary(&format!("nested{depth}"), &spirv("", &(open + &close), ""))
}

#[test]
fn a_chain_of_ten_thousand_functions_compiles() {
    let functions = lines(10_000, |n| {
        let call = if n < 9_999 { format!("OpFunctionCall %u32 %f{}", n + 1) } else { "OpNot %u32".to_owned() };
        format!(
            "%f{n} = OpFunction %u32 None %Unary\n%p{n} = OpFunctionParameter %u32\n%l{n} = OpLabel\n%r{n} = {call} %p{n}
            %s{n} = OpIAdd %u32 %r{n} %p{n}\nOpReturnValue %s{n}\nOpFunctionEnd"
        )
    });
    assert_compiles(&binary("chain", &spirv("", "%y = OpFunctionCall %u32 %f0 %x\nOpStore %out %y", &functions)));
}

#[test]
fn the_deepest_nesting_compiles_and_deeper_is_refused() {
    assert_compiles(&nested_spirv(1023));
    assert_compiles(&nested_text(limits::NESTING));
    assert_past_limit(&nested_text(limits::NESTING + 1));
    assert_past_limit(&nested_spirv(limits::NESTING + 1));
}

#[test]
fn the_deepest_types_compile_and_deeper_are_refused() {
    let nested = |depth: u32| {
        let types = lines(depth as usize - 2, |n| format!("${} = TypeStruct ${n}", n + 1));
        let body = format!("var %v: ptr<Function, ${0}>\n%all: ${0} = Load %v\nStore %v, %all", depth - 2);
        text(&format!("types{depth}"), &body, &format!("$0 = TypeStruct u32\n{types}"))
    };
    assert_compiles(&nested(limits::TYPE_NESTING));
    assert_past_limit(&nested(limits::TYPE_NESTING + 1));
}

#[test]
fn modules_that_are_too_large_are_refused() {
    let mut words = spirv("", "", "");
    words[3] = limits::ID_BOUND;
    assert_compiles(&binary("most_ids", &words));
    words[3] += 1;
    assert_past_limit(&binary("too_many_ids", &words));

    let long = [
        (binary("long", &spirv("", "", "")), 4 * limits::MODULE_WORDS + 4),
        (text("long", "", ""), limits::TEXT_BYTES + 1),
    ];
    for (path, length) in long {
        std::fs::File::options().write(true).open(&path).unwrap().set_len(length as u64).unwrap();
        assert_past_limit(&path);
    }
}

#[test]
fn modules_that_would_grow_too_large_are_refused() {
    // The ballots keep the calls from sharing one dispatch.
    let sites = lines(1001, |n| {
        format!(
            "%y{n}: u32 = call_indirect $Nullary %x()\n%b{n}: u32x4 = GroupNonUniformBallot 3u, true
            %l{n}: u32 = CompositeExtract %b{n}, 0\nStore %out, %l{n}"
        )
    });
    let targets =
        lines(1000, |n| format!("fn @f{n}() -> u32 [signature $Nullary, address {}] {{\nreturn {n}u\n}}", n + 1));
    assert_past_limit(&text("dispatch", &sites, &format!("$Nullary = TypeFunction u32\n{targets}")));

    let calls = lines(3000, |n| format!("%a{n}: u32 = call @f({n}u)"));
    let uses = lines(3000, |n| format!("%s{}: u32 = ISub %a{n}, %s{n}", n + 1));
    let recursive = format!("fn @f(%s0: u32) -> u32 {{\n{calls}{uses}return %s3000\n}}");
    assert_past_limit(&text("frames", "%y: u32 = call @f(%x)\nStore %out, %y", &recursive));

    let entries = lines(1000, |n| format!("entry GLCompute \"e{n}\" @main"));
    assert_past_limit(&text("entries", &"Store %out, %x\n".repeat(4001), &entries));
}

#[test]
fn byte_order_and_line_ends_do_not_change_the_output() {
    let words = vkfp_suite::Source::file("../suite/cases/typed.spvasm").compile();
    let swapped: Vec<u32> = words.iter().map(|word| word.swap_bytes()).collect();
    let text = vkfp_ir::text::print(&vkfp_frontend::read(&words).unwrap());
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let output = |input| vkfp_compiler::compile(input, &Default::default()).unwrap().words;
    assert_eq!(output(vkfp_compiler::Input::Spirv(&swapped)), output(vkfp_compiler::Input::Spirv(&words)));
    assert_eq!(output(vkfp_compiler::Input::Text(&windows)), output(vkfp_compiler::Input::Text(&text)));
}
