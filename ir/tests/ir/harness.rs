//! Runs a function `@test(%lane: u32) -> u32` on eight lanes.

use vkfp_ir::interp::{self, Buffer, Dispatch, Outcome};
use vkfp_ir::{Module, Result, text, verify};

/// The result of a lane that stored none.
pub const UNTOUCHED: u32 = u32::MAX;

const MAIN: &str = r#"version 1.3
entry GLCompute "main" @main
  mode LocalSize 8, 1, 1
$Words = TypeRuntimeArray u32 [ArrayStride 4]
$Results = TypeStruct $Words [Block, member 0 Offset 0]
$results: ptr<StorageBuffer, $Results> = Variable StorageBuffer [DescriptorSet 0, Binding 0]
$lane: ptr<Input, u32> = Variable Input [BuiltIn LocalInvocationIndex]
fn @main() {
  %lane: u32 = Load $lane
  %result: u32 = call @test(%lane)
  %own: ptr<StorageBuffer, u32> = AccessChain $results, 0u, %lane
  Store %own, %result
  return
}
"#;

/// `text` defines `@test`.
#[track_caller]
pub fn module(text: &str) -> Module {
    let module = text::parse(&format!("{MAIN}{text}")).and_then(|module| verify(&module).map(|()| module));
    module.unwrap_or_else(|error| panic!("{error} (after {} lines of the harness)", MAIN.lines().count()))
}

pub fn run(module: &Module, dispatch: &Dispatch) -> Result<([u32; 8], Outcome)> {
    let mut buffers = [Buffer { binding: Some((0, 0)), bytes: [UNTOUCHED.to_le_bytes(); 8].concat() }];
    let outcome = interp::run(module, dispatch, &mut buffers)?;
    let (words, _) = buffers[0].bytes.as_chunks();
    Ok((std::array::from_fn(|lane| u32::from_le_bytes(words[lane])), outcome))
}
