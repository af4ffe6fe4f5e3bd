//! The benchmark's programs. Each is written once, in what C and GLSL share, and has three forms:
//! C for LLVM, GLSL with real calls for vkfp, and GLSL without them (`BY_HAND`) for ACO.

use vkfp_bench::dispatch;

pub const INVOCATIONS: u32 = 128;
/// Where the C form finds its buffer: it need not load a descriptor, which favours LLVM.
pub const DATA_ADDRESS: u64 = 0xffff_8000_0400_0000;
const INPUT_WORDS: u32 = 4096;

#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    /// Defines `uint run(uint id)`, which may read `data`.
    text: String,
    /// How many of the functions `f0`, `f1`… are in the table that `CALL` indexes.
    targets: u32,
}

macro_rules! written {
    ($name:literal, $file:literal) => {
        Program { name: $name.into(), text: include_str!(concat!("../programs/", $file)).into(), targets: 0 }
    };
}

pub fn all() -> Vec<Program> {
    vec![
        written!("fib", "fib.h"),
        written!("tak", "tak.h"),
        written!("tree query", "tree.h"),
        written!("queens", "queens.h"),
        interpreter("16 targets, uniform", 16, "0u"),
        interpreter("16 targets, divergent", 16, "id"),
        written!("mandelbrot, no calls", "mandelbrot.h"),
        written!("search, no calls", "search.h"),
    ]
}

/// Random words, then room for the results.
pub fn input() -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(5);
    (0..INPUT_WORDS + INVOCATIONS).map(|_| random.u32(..)).collect()
}

fn functions(count: u32) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let function = |n| format!("FN(uint, f{n}, (uint x, uint y), (0u, 0u)) {{ {} }}\n", dispatch::body(&mut random));
    (0..count).map(function).collect::<String>() + "TABLE\n"
}

/// Calls one function after another, as the input says.
fn interpreter(name: &str, targets: u32, start: &str) -> Program {
    let step = format!("y += x >> 3; x = CALL(data[{start} + i] % {targets}u, x, y);");
    let run =
        format!("uint x = id, y = data[id]; for (uint i = 0u; i < 32u + data[0] % 2u; i++) {{ {step} }} return x ^ y;");
    Program { name: name.into(), text: format!("{}uint run(uint id) {{ {run} }}", functions(targets)), targets }
}

/// Four uniform calls in a row. With `direct`, the same work with the callees known, which needs no dispatch.
pub fn four_sites(targets: u32, direct: bool) -> Program {
    let sites = (0..4).zip(input()).map(|(site, word)| match direct {
        true => format!("y += x >> 3; x = f{}(x, y); ", word % targets),
        false => format!("y += x >> 3; x = CALL(data[{site}] % {targets}u, x, y); "),
    });
    let run = format!("uint run(uint id) {{ uint x = id, y = data[id]; {}return x ^ y; }}", sites.collect::<String>());
    Program { name: format!("{targets} targets at 4 sites"), text: functions(targets) + &run, targets }
}

fn if_tree(first: u32, end: u32) -> String {
    let middle = first.midpoint(end);
    match end - first {
        ..=1 => format!("r = f{first}(x, y);"),
        _ => format!("if (i < {middle}u) {{ {} }} else {{ {} }}", if_tree(first, middle), if_tree(middle, end)),
    }
}

impl Program {
    fn form(&self, prelude: &str, table: &str, entry: &str) -> String {
        format!("{prelude}\n{}\n{entry}\n", self.text.replace("TABLE", table))
    }

    fn list(&self, entry: impl Fn(u32) -> String) -> String {
        (0..self.targets).map(entry).collect::<Vec<_>>().join(", ")
    }

    pub fn c(&self) -> String {
        let prelude = format!(
            "typedef unsigned uint;
            #define data ((const __attribute__((address_space(4))) uint *){DATA_ADDRESS:#x})
            #define results ((__attribute__((address_space(1))) uint *){DATA_ADDRESS:#x} + {INPUT_WORDS})
            #define FN(Result, name, parameters, example) static Result name parameters
            #define CALL(i, x, y) table[i](x, y)
            #define min(a, b) ((a) < (b) ? (a) : (b))
            #define toFloat(a) ((float)(a))
            static inline __attribute__((always_inline)) uint run(uint id);"
        );
        let table = format!("static uint (*const table[])(uint, uint) = {{ {} }};", self.list(|n| format!("f{n}")));
        self.form(&prelude, &table, "void entry(uint id) { results[id] = run(id); }")
    }

    fn glsl(&self, definitions: &str, table: &str) -> String {
        let prelude = format!(
            "#version 460
            {definitions}
            #define toFloat(a) float(a)
            layout(local_size_x = {INVOCATIONS}) in;
            layout(binding = 0) readonly restrict buffer Input {{ uint data[{INPUT_WORDS}]; }};
            layout(binding = 0) writeonly restrict buffer Output {{ layout(offset = {}) uint results[]; }};",
            INPUT_WORDS * 4
        );
        self.form(&prelude, table, "void main() { results[gl_LocalInvocationID.x] = run(gl_LocalInvocationID.x); }")
    }

    pub fn with_calls(&self) -> String {
        let definitions = "#extension GL_GOOGLE_include_directive : require
            #include \"vkfp.glsl\"
            FN_TYPE(Binary, uint, (Binary f, uint x, uint y));
            FN_MAX_DEPTH(32);
            #define CALL(i, x, y) call(table[i], x, y)";
        self.glsl(
            definitions,
            &format!("Binary table[] = {{ {} }};", self.list(|n| format!("FN_ADDRESS(Binary, f{n})"))),
        )
    }

    pub fn by_hand(&self) -> String {
        let definitions = "#define BY_HAND\n#define FN(Result, name, parameters, example) Result name parameters";
        let tree = format!("uint CALL(uint i, uint x, uint y) {{ uint r; {} return r; }}", if_tree(0, self.targets));
        self.glsl(definitions, &tree)
    }
}
