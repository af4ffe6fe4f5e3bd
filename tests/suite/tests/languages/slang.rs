use vkfp_suite::host::{Options, Stage, bytemuck};
use vkfp_suite::xtask::process;
use vkfp_suite::{Driver, Source, Toolset, on, open, run_words, scratch};

use super::{NUMBERS, fib};

fn slang(functions: &str, body: &str) -> Source {
    let main = r#"[shader("compute")] [numthreads(8, 1, 1)] void main(uint i : SV_GroupIndex)"#;
    Source::text("shader.slang", &format!("import vkfp; RWStructuredBuffer<uint> v; {functions} {main} {{ {body} }}"))
}

#[test]
fn pointers_interfaces_and_libraries() {
    let pointers = slang(
        "static uint calls = 0;
        uint fib(uint n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        uint thrice(uint x) { calls++; return 3 * x; }
        void put(uint at, float2 parts) { v[at] = uint(parts.x + parts.y); }",
        "declareMaxDepth(8);
        chooseValue(thrice, 77);
        Fn1<uint, uint> table[] = { addressOf(fib), Fn1<uint, uint>(77) };
        let result = table[i & 1](v[i]);
        addressOf(put).callUniform(i, float2(result, 100 * calls + 1000 * uint(table[i & 1] == addressOf(thrice))));",
    );
    let interfaces = slang(
        "interface INode { uint sum(); }
        struct Leaf : INode { uint k; uint sum() { return k; } }
        struct Pair : INode { uint k; uint sum() { return node(2 * k + 1).sum() + node(2 * k + 2).sum(); } }
        INode node(uint k) { if (k >= 7) { Leaf leaf = { k }; return leaf; } Pair pair = { k }; return pair; }",
        "declareMaxDepth(16); v[i] = node(v[i]).sum();",
    );
    let importer = slang("", r#"v[i] = importAs<Fn1<uint, uint>>("square")(v[i]);"#);
    let library = slang("uint times_itself(uint x) { return x * x; }", r#"exportAs(times_itself, "square");"#);
    on(&[Driver::Lavapipe], |_| {
        let gpu = open(Options::default());
        let module = |source: &Source| gpu.module(&source.compile()).unwrap();
        let run = |stage: Stage| run_words(&gpu, &stage, &NUMBERS).unwrap();
        for source in [pointers.clone(), pointers.clone().flags(&["-g"])] {
            assert_eq!(run(Stage::compute(&module(&source))), NUMBERS.map(|n| [fib(n), 3 * n + 1100][n as usize % 2]));
        }
        assert_eq!(run(Stage::compute(&module(&interfaces))), [84, 34, 50, 15, 19, 23, 27, 7]);
        assert_eq!(run(Stage::compute(&module(&importer)).libraries(&[module(&library)])), NUMBERS.map(|n| n * n));
    });
}

/// Debian's clang has no hlsl.h, so the shader declares the two types that it would take from there.
#[test]
fn a_call_cycle_from_clangs_hlsl() {
    let text = "typedef unsigned int uint;
        typedef vector<uint, 3> uint3;
        [[vk::binding(0)]] RWStructuredBuffer<uint> v;
        uint fib(uint n) { if (n < 2) return n; return fib(n - 1) + fib(n - 2); }
        [numthreads(8, 1, 1)] void main(uint3 id : SV_DispatchThreadID) { v[id.x] = fib(v[id.x]); }";
    on(&[Driver::Lavapipe], |_| {
        let (source, module) = (scratch().join("fib.hlsl"), scratch().join("fib.spv"));
        std::fs::write(&source, text).unwrap();
        let mut clang = Toolset::Llvm22.command("clang-22").unwrap();
        clang.args(["--driver-mode=dxc", "-T", "cs_6_0", "-spirv", "-hlsl-no-stdinc", "-O2"]);
        process::output(clang.arg(source).arg("-Fo").arg(&module)).unwrap();
        let words: Vec<u32> = bytemuck::pod_collect_to_vec(&std::fs::read(module).unwrap());
        let gpu = open(Options::default());
        let stage = Stage::compute(&gpu.module(&words).unwrap()).max_depth(8);
        assert_eq!(run_words(&gpu, &stage, &NUMBERS).unwrap(), NUMBERS.map(fib));
    });
}
