//! Each rule of the verifier, with an input that breaks it.

use vkfp_ir::text::parse;
use vkfp_ir::{
    Construct, ErrorKind, Function, Head, Jump, Label, Module, Node, Operand, TargetSet, Type, Value, limits, verify,
};

const PRELUDE: &str = "version 1.3
$S = TypeStruct u32, f32
$T = TypeStruct u32, u32
$Sig = TypeFunction u32, u32
$Rest = TypeRuntimeArray u32
$Block = TypeStruct u32, $Rest
$block: ptr<StorageBuffer, $Block> = Variable StorageBuffer
$M = TypeMatrix f32x2, 2
fn @same(%x: u32) -> u32 [signature $Sig] {
  return %x
}
fn @nothing() {
  return
}
";

/// Each line is the text, with `;` for its line ends, then `=>` and a part of the message.
fn assert_refused(cases: &str, wrap: impl Fn(&str) -> String) {
    verify(&parse(&wrap("")).unwrap()).unwrap();
    for case in cases.lines().map(str::trim).filter(|case| !case.is_empty()) {
        let (text, cause) = case.split_once(" => ").unwrap();
        let module = parse(&wrap(&text.replace(';', "\n"))).unwrap_or_else(|error| panic!("{case}: {error}"));
        let error = verify(&module).expect_err(case);
        assert!(error.cause.contains(cause), "{case}: {error}");
    }
}

fn in_function(body: &str) -> String {
    format!(
        "{PRELUDE}fn @test(%u: u32, %f: f32, %b: bool, %v: u32x3, %s: $S, %p: ptr<Function, $S>) {{\n{body}\nreturn\n}}"
    )
}

#[test]
fn globals() {
    let cases = r#"
        $a = TypeArray $b, 2u; $b = TypeStruct u32 => not yet declared
        $a = TypeStruct $a => not yet declared
        $a: $block = Undef => a value stands for a type
        $a = TypeStruct 1u => a member is not data
        $a = TypeStruct void => a member is not data
        $a = TypeStruct u32 [member 1 Offset 0] => a member that it lacks
        $a = TypeStruct u32 [member 0 Offset] => is missing
        $a = TypeInt 0, 0 => has no bits
        $a = TypeInt 128, 0 => not supported
        $a = TypeInt 32 => is missing
        $a = TypeFloat 24 => has 24 bits
        $a = TypeVector $S, 2 => not scalars
        $a = TypeVector u32, 0 => has 0 elements
        $a = TypeMatrix f32, 2 => vectors as its columns
        $a = TypeArray void, 2u => not data
        $a = TypeArray u32, 0u => length is 0
        $a = TypeArray u32, 1.0:f32 => not an integer constant
        $a = TypeArray u32, undef:u32 => not an integer constant
        $a = TypeRuntimeArray $Sig => not data
        $a = TypeFunction void, void => not data
        $a = TypePointer Function, $Sig => not spelled as an integer
        $a = TypePointer 999, u32 => wrong kinds
        $a: u32 = TypeSampler => missing or extra
        $a: u32 = ConstantTrue => where bool is needed
        $a: u64 = Constant 1 => do not fit its type
        $a: $S = ConstantComposite 1u, 1u => where f32 is needed
        $a: $T = ConstantComposite 1u => 1 parts do not make
        $a: $Sig = ConstantNull => is a function type
        $a: f32 = ConstantFunctionPointerINTEL @same => not an integer
        $a: u32 = ConstantFunctionPointerINTEL @nothing => has no signature
        $a: u32 = ConstantFunctionPointerINTEL 1u => names no function
        $a: u32 = SpecConstantOp 65000 => opcode is unknown
        $a: u32 = SpecConstantOp IAdd, 1u, true => cannot be bool
        $a: u32 = Variable Private => not a pointer
        $a: ptr<Private, u32> = Variable Workgroup => not that of its type
        $a: ptr<Function, u32> = Variable Function => outside a function
        $a: ptr<Private, void> = Variable Private => holds no data
        $a: ptr<Private, u32> = Variable Private, true => its initializer is bool
        $a: u32 = IAdd 1u, 1u => cannot stand outside a function
        $a = String 1094795585 => a string has no end
        carried IAdd 1u, 1u => cannot be carried
        entry GLCompute "e" @same => returns a value
        entry GLCompute "e" @e; fn @e(%x: u32) {; return; } => has parameters
        entry GLCompute "e" @e; fn @e() [imported] {; unreachable; } => has no body
        entry GLCompute "e" @nothing 1u => what is no variable
        entry GLCompute "e" @nothing; mode LocalSize 1 => is missing
        fn @e() [address 0] {; return; } => which is null
        fn @d() [address 4] {; return; }; fn @e() [address 4] {; return; } => both have
        fn @e() [signature u32] {; return; } => no function type
        fn @e() [imported] {; Nop; return; } => has a body
        fn @e() -> void {; unreachable; } => of type void
        fn @e() [signature $Sig] {; return; } => a target's parameter
        #0 = targets $Sig (1: @same, 1: @same); fn @e() {; %r: u32 = call_indirect #0 1u(1u); return; } => distinct keys
        #0 = targets $Sig (0: @same); fn @e() {; %r: u32 = call_indirect #0 1u(1u); return; } => null is the key
        #0 = targets $Sig (1: @same, 2: @nothing); fn @e() {; %r: u32 = call_indirect #0 1u(1u); return; } => a target's
    "#;
    assert_refused(cases, |text| format!("{PRELUDE}{text}"));
}

#[test]
fn scopes_jumps_and_calls() {
    let cases = "
        %x: u32 = IAdd %x, 1u => before its definition
        block 'a {; %x: u32 = Not %u; }; %y: u32 = Not %x => outside the region
        if 'a %b {; %x: u32 = Not %u; } else {; %y: u32 = Not %x; } => outside the region
        loop 'a (%i: u32 = 0u) {; exit 'a; }; %y: u32 = Not %i => outside the region
        loop 'a (%i: u32 = %i) {; exit 'a; } => before its definition
        %x: u32 = block 'a {; exit 'a %x; } => before its definition
        %x: void = CopyObject undef:void => of type void
        var %x: u32 => not a pointer
        var %x: ptr<Private, u32> => to Function storage
        var %x: ptr<Function, void>; Store %x, undef:void => points to void
        if 'a %u {; } => the condition is u32
        switch 'a %f {; default {; }; } => not an integer
        switch 'a %u {; case 1 {; }; case 1 {; }; default {; }; } => the case 1 repeats
        switch 'a %u {; case 4294967296 {; }; default {; }; } => too wide
        loop 'a (%i: u32 = %f) {; exit 'a; } => an initial value is f32
        loop 'a (%i: u32 = 0u) {; continue 'a; } => 0 given for 1
        block 'a {; continue 'a; } => is no loop
        %x: u32 = block 'a {; } => 0 given for 1
        %x: u32 = block 'a {; exit 'a %f; } => an exit's value is f32
        block 'a {; return %u; } => 1 given for 0
        block 'a {; stop IAdd; } => does not end an invocation
        block 'a {; stop EmitMeshTasksEXT %u; } => three or four
        block 'a {; unreachable %u; } => 1 given for 0
        %x: u32 = call @same() => 0 given for 1
        %x: u32 = call @same(%f) => an argument is f32
        call @same(%u) => a result is missing
        %x: f32 = call_indirect $Sig %u(%u) => a result is f32
        %x: u32 = call_indirect $Sig %f(%u) => not a 32-bit integer
        %x: u32 = call_indirect $S %u(%u) => no function type
        %x: u32 = call tail @same(%u) => a tail call
        call tail @nothing(); Nop => a tail call
        stack_depth %u => one integer constant
    ";
    assert_refused(cases, in_function);
}

#[test]
fn instructions() {
    let cases = "
        %x: u32 = Phi %u, %u => cannot stand among
        %x: u32 = Constant 1 => cannot stand among
        Kill => cannot stand among
        IAdd %u, %u => cannot have 0 results
        %x: u32 = MemoryBarrier 1u, 0u => cannot have 1 results
        %x: u32 = IAdd %u => is missing
        %x: u32 = IAdd %u, %u, %u => too many
        %x: u32 = IAdd %u, 1 => not of the kind
        %x: f32 = glsl.FMin %f => is missing
        %x: $S = Load %p, 2 => is missing
        %x: $S = Load %p, 0x40000000 => unknown MemoryAccess
        %x: u32 = Load %u => not a pointer
        %x: $T = Load %p => the result is
        Store %p, %u => the stored value is u32
        CopyMemory %p, $block => the source is
        CopyMemorySized %p, %p, %f => size is not an integer
        LifetimeStart %u, 0 => not a pointer
        %x: $S = AtomicIAdd %p, 1u, 0u, %u => the value is u32
        %x: $S = AtomicCompareExchange %p, 1u, 0u, 0u, %s, %u => a value is u32
        %x: ptr<Function, u32> = AccessChain %p, %u => names no part
        %x: ptr<Function, u32> = AccessChain %p, 2u => names no part
        %x: ptr<Function, u32> = AccessChain %p, 0u, 0u => names no part
        %x: ptr<Function, u32> = AccessChain %p, %f => index is not an integer
        %x: ptr<Function, u32> = AccessChain %p, 1u => the result's pointee
        %x: ptr<Private, u32> = AccessChain %p, 0u => storage class changes
        %x: u32 = AccessChain %p, 0u => result is not a pointer
        %x: u32 = ArrayLength $block, 0 => runtime array
        %x: u64 = ConvertPtrToU %b => no address
        %x: bool = PtrEqual %p, %f => no address
        %x: u32 = CopyObject %f => the operand is f32
        %x: $T = CopyLogical %s => a copied part
        %x: u32 = Select %u, %u, %u => not a vector
        %x: u32x3 = Select %v, %v, %v => not a Boolean
        %x: u32 = Select %b, %u, %f => a choice is f32
        %x: u32x3 = CompositeConstruct %v, %u => 4 elements are given for 3
        %x: u32x2 = CompositeConstruct %f, %u => a part is f32
        %x: $M = CompositeConstruct %f, %f => a part is f32
        %x: u32 = CompositeConstruct %u => do not make u32
        %x: u32 = CompositeExtract %v, 3 => has no part 3
        %x: u32 = CompositeExtract %u => no index
        %x: u32 = CompositeExtract %s, 1 => the result is u32
        %x: $S = CompositeInsert %u, %s, 1 => the part is u32
        %x: $T = CompositeInsert %u, %s, 0 => the composite is
        %x: u32 = VectorExtractDynamic %s, %u => not a vector
        %x: u32x3 = VectorInsertDynamic %v, %f, %u => the element is f32
        %x: u32x2 = VectorShuffle %v, %v, 0, 6 => do not fit
        %x: u32x2 = VectorShuffle %v, %v, 0 => do not fit
        %x: f32 = IAdd %f, %f => the result cannot be f32
        %x: u32 = IAdd %u, %v => operand 2 cannot be u32x3
        %x: u64 = IAdd %u, %u => operand 1 cannot be u32
        %x: bool = ULessThan %u, 1:u64 => operand 2 cannot be u64
        %x: bool = IEqual %v, %v => operand 1 cannot be u32x3
        %x: f32 = ConvertUToF %f => operand 1 cannot be f32
        %x: u32x3 = BitFieldUExtract %v, %v, %u => operand 2 cannot be u32x3
        %x: bool = Any %v => operand 1 cannot be u32x3
        %x: f32 = glsl.Sqrt %u => operand 1 cannot be u32
        %x: u64 = Bitcast %u => cannot be cast
        %x: u32 = Bitcast %s => cannot be cast
    ";
    assert_refused(cases, in_function);
}

/// What a pass can get wrong and the text form cannot say.
#[test]
fn broken_arenas() {
    fn test(module: &mut Module) -> &mut Function {
        module.functions.iter_mut().last().unwrap().1
    }
    fn block(label: Label, regions: Vec<Jump>) -> Node {
        Construct::new(label, Vec::new(), Head::Block, regions.into_iter().map(Into::into).collect()).into()
    }
    type Edit = fn(&mut Module);
    let cases: [(Edit, &str); 9] = [
        (|m| test(m).body.nodes.extend_from_within(..1), "defined twice"),
        (|m| test(m).body.nodes.extend_from_within(1..), "a label is used twice"),
        (|m| test(m).body.nodes.push(block(Label(9), vec![Jump::Return])), "does not belong"),
        (|m| test(m).body.nodes[1] = block(Label(0), vec![Jump::Return; 2]), "needs 1 regions"),
        (|m| test(m).body.end = Jump::Exit(Label(0)).into(), "not round it"),
        (|m| test(m).body.end = Jump::Return.with([Value::from_local(99)]), "does not belong"),
        (
            |m| test(m).body.each_inst_mut(|inst| inst.operands[0] = Operand::Value(Type::U32.0.into())),
            "stands for a global value",
        ),
        (|m| _ = m.functions.remove(m.functions.ids()[0]), "does not exist"),
        (
            |m| {
                let functions = m.functions.ids();
                let set = TargetSet {
                    functions,
                    ..TargetSet::unresolved(m.functions.iter().find_map(|(_, f)| f.signature).unwrap())
                };
                let op = vkfp_ir::Op::CallIndirect { targets: m.globals.target_set(set), flags: Default::default() };
                test(m).body.each_inst_mut(|inst| inst.op = op);
            },
            "distinct keys",
        ),
    ];
    for (edit, cause) in cases {
        let mut module = parse(&in_function("%x: u32 = call @same(%u)\nblock 'a {\n}")).unwrap();
        verify(&module).unwrap();
        edit(&mut module);
        let error = verify(&module).expect_err(cause);
        assert!(error.cause.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn an_error_quotes_the_instruction_and_its_source_line() {
    let module = parse(&in_function("at \"shade\" \"scene.comp\" 40\n%sum: u32 = IAdd %u, %f")).unwrap();
    let expected = "shade (scene.comp:40), in `%sum.6: u32 = IAdd %u.0, %f.1`: operand 2 cannot be f32";
    assert_eq!(verify(&module).unwrap_err().to_string(), expected);
}

#[test]
fn pointer_types_count_as_one_only_under_physical_addressing() {
    let text = in_function("var %x: ptr<Function, ptr<Function, u32>>\nStore %x, %p");
    assert!(verify(&parse(&text).unwrap()).is_err());
    verify(&parse(&format!("{text}\nmemory Physical64 OpenCL")).unwrap()).unwrap();
}

#[test]
fn types_nest_up_to_the_limit() {
    let nested = |depth: u32| {
        let types: String = (1..depth).map(|n| format!("${n} = TypeStruct ${}\n", n - 1)).collect();
        verify(&parse(&format!("version 1.0\n$0 = TypeStruct u32\n{types}")).unwrap()).map_err(|error| error.kind)
    };
    assert_eq!(nested(limits::TYPE_NESTING), Ok(()));
    assert_eq!(nested(limits::TYPE_NESTING + 1), Err(ErrorKind::Limit));
}
