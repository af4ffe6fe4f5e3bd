//! Unusual modules that are valid stay valid on their way through the IR.

use vkfp_compiler::{Input, Options};
use vkfp_suite::{Source, assemble, validate};

#[track_caller]
fn round_trip(words: &[u32]) {
    validate(words);
    validate(&vkfp_compiler::compile(Input::Spirv(words), &Options::default()).unwrap().words);
}

#[test]
fn a_decoration_that_two_groups_give() {
    round_trip(&assemble(
        r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %data
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %set DescriptorSet 0
        OpDecorate %place DescriptorSet 0
        OpDecorate %place Binding 0
        %set = OpDecorationGroup
        %place = OpDecorationGroup
        OpGroupDecorate %set %data
        OpGroupDecorate %place %data
        %void = OpTypeVoid
        %entry = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %block = OpTypeStruct %uint
        %pointer = OpTypePointer StorageBuffer %block
        %data = OpVariable %pointer StorageBuffer
        %main = OpFunction %void None %entry
        %top = OpLabel
        OpReturn
        OpFunctionEnd"#,
    ));
}

#[test]
fn a_constant_for_narrow_storage() {
    let shader = "#version 460
        #extension GL_EXT_shader_8bit_storage : require
        #extension GL_EXT_shader_16bit_storage : require
        layout(binding = 0) buffer Data { int16_t half_word; uint8_t byte; };
        void main() { half_word = int16_t(-3); byte = uint8_t(9u); }";
    round_trip(&Source::text("narrow.comp", shader).compile());
}
