use vkfp_suite::host::{Options, Stage};
use vkfp_suite::{Driver, Source, on, open, run_words};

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
