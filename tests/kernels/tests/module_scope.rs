//! Pointer values, initializers, and what one kernel leaves for another.

use vkfp_compiler::{Input, Options as CompilerOptions};
use vkfp_suite::host::{Options, Stage};
use vkfp_suite::{Source, assemble, on, open, validate};

use crate::harness::{BUILDS, builds, drivers, launch, run, stage};

#[test]
fn a_host_fills_a_table_with_chosen_and_queried_values() {
    let text = "uint twice(uint x) { return 2 * x; }
        uint square(uint x) { return x * x; }
        float other(float x) { return x; }
        typedef uint (*Unary)(uint);
        kernel void run(global ulong *v) {
            VKFP_POINTER_VALUE(twice, 700);
            VKFP_POINTER_VALUE(other, 9);
            v[get_global_id(0)] = v[0] == 1234 ? (ulong)square : ((Unary)v[get_global_id(0)])(5);
        }";
    on(drivers(), |driver| {
        for build in builds(driver as usize) {
            let (gpu, words) = (open(Options::default()), build.compile_text(text));
            let square = gpu.module(&words).unwrap().function_pointer("square", &[]).unwrap().into();
            assert_eq!(run(&gpu, &words, 1, &[1234u64]).unwrap(), [square], "{build}");
            assert_eq!(run(&gpu, &words, 2, &[700, square]).unwrap(), [10, 25], "{build}");
            for (pointer, cause) in [(0u64, "null"), (9, "signature"), (700 + (1 << 32), "signature")] {
                let error = run(&open(Options::default()), &words, 1, &[pointer]).unwrap_err();
                assert!(error.is_device_lost() && error.to_string().contains(cause), "{build}: {error}");
            }
        }
    });
}

#[test]
fn objects_that_one_kernel_makes_work_in_another() {
    let text = "#include \"vkfp_cl.h\"
        inline void *operator new(size_t, void *place) { return place; }
        struct Shape { uint side; virtual uint area() const { return side * side; } };
        struct Triangle : Shape { uint area() const override { return side * side / 2; } };
        kernel __attribute__((reqd_work_group_size(2, 1, 1))) void make(global ulong *shapes, global uint *areas) {
            void *place = shapes + 2 * get_global_id(0);
            (get_global_id(0) & 1 ? new (place) Triangle : new (place) Shape)->side = 10 + get_global_id(0);
        }
        kernel __attribute__((reqd_work_group_size(4, 1, 1))) void measure(global ulong *shapes, global uint *areas) {
            areas[get_global_id(0)] = ((Shape *)(ulong *)shapes)[get_global_id(0)].area() * get_local_size(0);
        }";
    on(drivers(), |driver| {
        let gpu = open(Options::default());
        for build in builds(driver as usize + 1) {
            let words = build.compile(Source::text("shapes.clcpp", text));
            let offline = vkfp_compiler::compile(Input::Spirv(&words), &CompilerOptions::default()).unwrap().words;
            validate(&offline);
            for module in [&words, &offline] {
                let (shapes, areas) = (gpu.zeroed_buffer(64).unwrap(), gpu.zeroed_buffer(16).unwrap());
                for (kernel, groups) in [("make", 2), ("measure", 1)] {
                    launch(&gpu, &stage(&gpu, module, kernel).unwrap(), [groups, 1, 1], &[&shapes, &areas]).unwrap();
                }
                assert_eq!(areas.read::<u32>(), [400, 240, 576, 336], "{build}");
            }
        }
    });
}

#[test]
fn program_scope_objects_are_constructed() {
    let text = "#include \"vkfp_cl.h\"
        struct Shape { virtual uint area() const { return 1; } };
        struct Square : Shape { uint side; Square(uint side) : side(side) {} uint area() const override { return side * side; } };
        global Square big(7);
        global Shape tiny;
        global Shape *global shapes[2] = { &big, &tiny };
        kernel void run(global uint *v) { v[get_global_id(0)] = shapes[get_global_id(0)]->area(); }";
    on(drivers(), |_| {
        let gpu = open(Options::default());
        // llvm-spirv-15 refuses the empty list of constructors that -O2 leaves.
        for build in &BUILDS[1..] {
            assert_eq!(
                run(&gpu, &build.compile(Source::text("objects.clcpp", text)), 2, &[0u32; 2]).unwrap(),
                [49, 1],
                "{build}"
            );
        }
    });
}

/// Both translators crash on such data, so it is in assembly, with a struct passed as a value as well.
#[test]
fn initializers_may_form_cycles() {
    let text = r#"
        OpCapability Kernel
        OpCapability Addresses
        OpCapability Int64
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %run "run"
        OpTypeForwardPointer %link UniformConstant
        %void = OpTypeVoid
        %uint = OpTypeInt 32 0
        %node = OpTypeStruct %link %uint
        %link = OpTypePointer UniformConstant %node
        %out = OpTypePointer CrossWorkgroup %uint
        %arguments = OpTypeStruct %out
        %signature = OpTypeFunction %void %arguments
        %one = OpConstant %uint 1
        %two = OpConstant %uint 2
        %bool = OpTypeBool
        %a = OpVariable %link UniformConstant %to_b
        %to_a = OpSpecConstantComposite %node %a %two
        %b = OpVariable %link UniformConstant %to_a
        %to_b = OpSpecConstantComposite %node %b %one
        %run = OpFunction %void None %signature
        %given = OpFunctionParameter %arguments
        %entry = OpLabel
        %v = OpCompositeExtract %out %given 0
        %count = OpLoad %uint %v
        OpBranch %loop
        %loop = OpLabel
        %at = OpPhi %link %a %entry %next %loop
        %left = OpPhi %uint %count %entry %fewer %loop
        %here = OpLoad %node %at
        %next = OpCompositeExtract %link %here 0
        %fewer = OpISub %uint %left %one
        %done = OpIEqual %bool %left %one
        OpBranchConditional %done %end %loop
        %end = OpLabel
        %key = OpCompositeExtract %uint %here 1
        OpStore %v %key
        OpReturn
        OpFunctionEnd"#;
    on(drivers(), |_| {
        let gpu = open(Options::default());
        let stage = Stage::compute(&gpu.module(&assemble(text)).unwrap()).entry("run");
        for (count, key) in [(5u32, 1), (6, 2)] {
            let buffer = gpu.buffer(&[count]).unwrap();
            launch(&gpu, &stage, [1; 3], &[&buffer]).unwrap();
            assert_eq!(buffer.read::<u32>(), [key]);
        }
    });
}
