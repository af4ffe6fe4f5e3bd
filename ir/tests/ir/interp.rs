//! The interpreter's rules for lanes, faults and the stack, against results worked out by hand.

use vkfp_ir::fault::FaultKind;
use vkfp_ir::interp::{Dispatch, Outcome};
use vkfp_ir::{Result, Stack};

use crate::harness::{UNTOUCHED, module, run};

/// `@lanes` gives the ballot of those that call it.
const LANES: &str = "
fn @lanes() -> u32 [signature $Lanes] {
  %ballot: u32x4 = GroupNonUniformBallot 3u, true
  %low: u32 = CompositeExtract %ballot, 0
  return %low
}
$Lanes = TypeFunction u32
";

/// `@down` calls itself `%n` times.
const DOWN: &str = "
fn @down(%n: u32) -> u32 {
  %done: bool = IEqual %n, 0u
  if 'a %done {
    return 0u
  }
  %less: u32 = ISub %n, 1u
  %rest: u32 = call @down(%less)
  %sum: u32 = IAdd %rest, %n
  return %sum
}
";

fn test(body: &str, others: &str, dispatch: &Dispatch) -> Result<([u32; 8], Outcome)> {
    run(&module(&format!("fn @test(%lane: u32) -> u32 {{\n{body}\n}}\n{others}")), dispatch)
}

fn results(body: &str, others: &str) -> [u32; 8] {
    test(body, others, &Dispatch::default()).unwrap().0
}

#[test]
fn lanes_that_call_one_function_run_it_together() {
    let other = LANES.replace("@lanes", "@other").replace("$Lanes = TypeFunction u32", "");
    let body = "%third: u32 = UMod %lane, 3u
        %first: bool = IEqual %third, 0u
        %p: u32 = Select %first, @lanes:u32, @other:u32
        %inside: u32 = call_indirect $Lanes %p()
        %after: u32 = call @lanes()
        %both: u32 = BitFieldInsert %inside, %after, 8u, 8u
        return %both";
    let (few, most) = (0xff49, 0xffb6);
    assert_eq!(results(body, &format!("{LANES}{other}")), [few, most, most, few, most, most, few, most]);
}

#[test]
fn lanes_leave_a_loop_apart_and_rejoin_after_it() {
    let body = "%half: u32 = UDiv %lane, 2u
        %inside: u32 = loop 'l (%i: u32 = 0u) {
          %done: bool = IEqual %i, %half
          if 'a %done {
            %leaving: u32 = call @lanes()
            exit 'l %leaving
          }
          %next: u32 = IAdd %i, 1u
          continue 'l %next
        }
        %after: u32 = call @lanes()
        %both: u32 = BitFieldInsert %inside, %after, 8u, 8u
        return %both";
    assert_eq!(results(body, LANES), [0xff03, 0xff03, 0xff0c, 0xff0c, 0xff30, 0xff30, 0xffc0, 0xffc0]);
}

#[test]
fn a_barrier_holds_subgroups_until_all_have_stored() {
    let body = "%own: ptr<Workgroup, u32> = AccessChain $boxes, %lane
        Store %own, %lane
        ControlBarrier 2u, 2u, 264u
        %mirror: u32 = ISub 7u, %lane
        %other: ptr<Workgroup, u32> = AccessChain $boxes, %mirror
        %word: u32 = Load %other
        return %word";
    let boxes = "$boxes: ptr<Workgroup, array<u32, 8>> = Variable Workgroup";
    let dispatch = Dispatch { subgroup_size: 2, ..Dispatch::default() };
    assert_eq!(test(body, boxes, &dispatch).unwrap().0, [7, 6, 5, 4, 3, 2, 1, 0]);
}

#[test]
fn bad_pointers_stop_only_their_own_lanes() {
    for (pointer, kind) in
        [("0u", FaultKind::NullCall), ("77u", FaultKind::WrongSignature), ("@odd:u32", FaultKind::WrongSignature)]
    {
        let body = format!(
            "%bad: bool = IEqual %lane, 1u\n%p: u32 = Select %bad, {pointer}, @lanes:u32\n%r: u32 = call_indirect $Lanes %p()\nreturn %r"
        );
        let odd = "$Odd = TypeFunction void\nfn @odd() [signature $Odd] {\nreturn\n}";
        let (words, outcome) = test(&body, &format!("{LANES}{odd}"), &Dispatch::default()).unwrap();
        assert_eq!((&words[..3], outcome.fault.unwrap().kind), (&[0xfd, UNTOUCHED, 0xfd][..], kind));
    }
}

#[test]
fn the_pipeline_declares_the_stack_before_the_shader_and_the_setting() {
    let finished = |in_shader: &str, stack, default_stack| {
        let body = format!("{in_shader}\n%r: u32 = call @down(%lane)\nreturn %r");
        let (words, outcome) = test(&body, DOWN, &Dispatch { stack, default_stack, ..Dispatch::default() }).unwrap();
        let count = (0..8).zip(words).take_while(|&(n, word)| word == n * (n + 1) / 2).count();
        assert_eq!(outcome.fault.map(|fault| fault.kind), (count < 8).then_some(FaultKind::StackOverflow));
        count
    };
    assert_eq!(finished("", None, None), 2);
    assert_eq!(finished("", None, Some(Stack::Depth(3))), 4);
    assert_eq!(finished("stack_depth 5u", None, Some(Stack::Depth(3))), 6);
    assert_eq!(finished("stack_depth 5u", Some(Stack::Depth(7)), None), 8);
    assert_eq!(finished("stack_bytes 0u", None, None), 1);
}

#[test]
fn deep_calls_need_no_host_stack_and_tail_calls_no_declared_one() {
    let body = "%r: u32 = call @down(20000u)\nreturn %r";
    let small = std::thread::Builder::new().stack_size(128 << 10);
    let deep = small.spawn(|| test(body, DOWN, &Dispatch { stack: Some(Stack::Depth(20_000)), ..Dispatch::default() }));
    let (words, outcome) = deep.unwrap().join().unwrap().unwrap();
    assert_eq!((words[0], outcome.depth, outcome.fault), (200_010_000, 20_000, None));

    let tail = DOWN.replace("%sum: u32 = IAdd %rest, %n\n  return %sum", "return %rest");
    let (words, outcome) =
        test(body, &tail, &Dispatch { stack: Some(Stack::Bytes(0)), ..Dispatch::default() }).unwrap();
    assert_eq!((words[0], outcome.fault), (0, None));
}

#[test]
fn undefined_behaviour_and_endless_loops_are_errors() {
    let cases = [
        (
            "var %a: ptr<Function, array<u32, 4>>\n%p: ptr<Function, u32> = AccessChain %a, %lane\nStore %p, 1u",
            "out of bounds",
        ),
        ("%c: bool = IEqual %lane, 0u\nif 'a %c {\nControlBarrier 2u, 2u, 0u\n}", "only some lanes"),
        ("block 'a {\nunreachable\n}", "unreachable"),
        ("loop 'a () {\ncontinue 'a\n}", "step limit"),
        ("%t: u64 = ReadClockKHR 3u", "cannot run"),
    ];
    for (body, cause) in cases {
        let error =
            test(&format!("{body}\nreturn 0u"), "", &Dispatch { step_limit: 1000, ..Dispatch::default() }).unwrap_err();
        assert!(error.cause.contains(cause), "{cause}: {error}");
    }
}
