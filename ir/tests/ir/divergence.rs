//! Which values the divergence analysis lets be uniform.

use vkfp_ir::analysis::Divergence;
use vkfp_ir::text;

/// Each value whose name starts with `same` must be uniform, and each with `own` divergent.
const PROGRAM: &str = r#"
version 1.3
memory Logical GLSL450
capability Shader
entry GLCompute "main" @main
  mode LocalSize 64, 1, 1
$0: ptr<Input, u32> = Variable Input [BuiltIn LocalInvocationIndex]
$1: ptr<Input, u32> = Variable Input [BuiltIn SubgroupId]
$2 = TypeFunction u32, u32
#0 = targets $2 complete (1: @first, 2: @second)

fn @first(%own_through_its_set.0: u32) -> u32 [signature $2, address 1] {
  return 1u
}

fn @second(%own_argument.0: u32) -> u32 [signature $2, address 2] {
  return 2u
}

fn @twice(%same_argument.0: u32) -> u32 {
  %same_sum.1: u32 = IAdd %same_argument.0, %same_argument.0
  return %same_sum.1
}

fn @main() {
  %own_id.0: u32 = Load $0
  %same_wave.1: u32 = Load $1
  %own_after_loop.2: u32 = loop '0 (%same_counter.3: u32 = 0u) {
    %own_test.4: bool = IEqual %same_counter.3, %own_id.0
    if '1 %own_test.4 {
      exit '0 %same_counter.3
    }
    %same_result.5: u32 = call @twice(%same_counter.3)
    continue '0 %same_result.5
  }
  %own_by_target.6: u32 = call_indirect #0 %own_id.0(%same_wave.1)
  %same_by_promise.7: u32 = call_indirect uniform #0 %own_id.0(%same_wave.1)
  %8: u32 = call @second(%own_id.0)
  %9: bool = IEqual %own_id.0, 3u
  %own_by_arm.10: u32 = if '2 %9 {
    exit '2 1u
  } else {
    exit '2 2u
  }
  %same_first.11: u32 = GroupNonUniformBroadcastFirst 3u, %own_by_arm.10
  return
}
"#;

#[test]
fn values_diverge_by_operands_exits_and_calls() {
    let module = text::parse(PROGRAM).unwrap();
    let (divergence, mut checked) = (Divergence::of(&module), 0);
    for (id, function) in module.functions.iter() {
        for value in (0..function.locals.len()).map(vkfp_ir::Value::from_local) {
            let Some(name) = function.locals.name(value) else { continue };
            assert_eq!(divergence.is_divergent(id, value), name.starts_with("own"), "{name}");
            checked += 1;
        }
    }
    assert_eq!(checked, 14);
}
