//! Source that many groups share.

use std::fmt::Display;

use crate::test::Test;

/// Four functions of one signature, no two of which commute.
pub const LEAVES: &str = "
type Op = fn(u32) -> u32;
fn twice(x: u32) -> u32 { return x * 2 + 1; }
fn square(x: u32) -> u32 { return x * x + 3; }
fn flip(x: u32) -> u32 { return x ^ 0x5a5a; }
fn stir(x: u32) -> u32 { return x * 0x9e3779b1 >> 7; }
";

pub fn with_leaves(source: impl Display) -> Test {
    Test::new(format!("{LEAVES}{source}"))
}

pub fn join<T>(items: impl IntoIterator<Item = T>, separator: &str, text: impl Fn(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(separator)
}

/// Functions `f0` and on of the type `Op`. `attributes` comes before each.
pub fn numbered_leaves(count: u32, attributes: impl Fn(u32) -> String) -> String {
    let leaf =
        |k| format!("{} fn f{k}(x: u32) -> u32 {{ return (x ^ {}) * {} + {k}; }}\n", attributes(k), k * 37, 2 * k + 3);
    format!("type Op = fn(u32) -> u32;\n{}", join(0..count, "", leaf))
}

/// How the functions of a [`Family`] reach one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calls {
    /// Each level has two functions of its own, so nothing recurses.
    Indirect,
    Recursive,
    Mutual,
    RecursiveIndirect,
}

impl Calls {
    pub const ALL: [(&str, Self); 4] = [
        ("indirect", Self::Indirect),
        ("recursive", Self::Recursive),
        ("mutual", Self::Mutual),
        ("recursive_indirect", Self::RecursiveIndirect),
    ];
}

/// One body, stamped out as functions that call one another.
///
/// `NEXT` stands for the callee, and `SALT` for a number that differs between the functions. The first parameter is
/// `n`, which starts below `LEVELS` and falls with each call.
#[derive(Clone, Copy)]
pub struct Family<'a> {
    pub declarations: &'a str,
    pub signature: &'a str,
    pub body: &'a str,
    pub test: &'a str,
    /// Picks the callee of an indirect call. It is evaluated in the body and in the test.
    pub pick: &'a str,
}

impl Family<'static> {
    /// Lanes differ in depth and in callee.
    pub const DIVERGENT: Self = Self {
        declarations: "",
        signature: "(n: u32, x: u32) -> u32",
        body: "",
        test: "let x = stir(i + 1); return NEXT(i % LEVELS, x);",
        pick: "x & 2 == 0",
    };
}

impl Family<'_> {
    pub fn test(self, calls: Calls) -> Test {
        let Self { declarations, signature, body, test, pick } = self;
        let either = |suffix: &str| format!("select({pick}, work{suffix}, other{suffix})");
        let function = |name: &str, salt: &str, next: &str| {
            format!("fn {name}{signature} {{\n{}\n}}\n", body.replace("NEXT", next).replace("SALT", salt))
        };
        let pair = |suffix: &str, first: &str, second: &str| {
            function(&format!("work{suffix}"), "3", first) + &function(&format!("other{suffix}"), "5", second)
        };
        let (functions, start, levels) = match calls {
            Calls::Recursive => (function("work", "3", "work"), "work".into(), "5"),
            Calls::Mutual => (pair("", "other", "work"), "work".into(), "5"),
            Calls::RecursiveIndirect => (pair("", &either(""), &either("")), either(""), "4"),
            Calls::Indirect => {
                let levels = [("2", either("1")), ("1", either("0")), ("0", "never".into())];
                let levels = join(levels, "", |(suffix, next)| pair(suffix, &next, &next));
                (format!("{levels}fn never{signature} {{}}\n"), either("2"), "3")
            }
        };
        let test = format!("fn test(i: u32) -> u32 {{\n{}\n}}", test.replace("NEXT", &start));
        with_leaves(format!("{declarations}\n{functions}{test}").replace("LEVELS", levels))
    }

    /// One test for each kind of call, with its name.
    pub fn tests(self) -> [(&'static str, Test); 4] {
        Calls::ALL.map(|(name, calls)| (name, self.test(calls)))
    }
}

/// A function that keeps a value across its call, which nothing can recompute or turn into an accumulator.
pub const CHAIN: &str = "
fn chain(n: u32, x: u32) -> u32 {
    if n == 0 { return x; }
    let kept = x * x + n >> 1;
    let rest = chain(n - 1, x * 5 + (kept >> 9));
    return (rest >> 3) * kept + (rest ^ kept);
}
";

/// `CHAIN`, as deep as the expression says.
pub fn chain(depth: impl Display) -> Test {
    Test::new(format!("{CHAIN}fn test(i: u32) -> u32 {{ return chain({depth}, i + 1); }}"))
}

/// `CHAIN`, with lanes at several depths up to this one.
pub fn chain_to(depth: u32) -> Test {
    chain(format!("{depth} - i % 4 * {depth} / 4"))
}
