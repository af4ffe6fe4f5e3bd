//! Generates tables of small functions, called through pointers or through a `switch`.

use crate::Shader;

/// 20 to 40 integer operations. No two functions have the same shape, so a driver cannot merge them.
pub fn body(random: &mut fastrand::Rng) -> String {
    let mut names = vec!["x".to_owned(), "y".to_owned()];
    let mut text = String::new();
    for n in 0..random.u32(10..=20) {
        let (a, b) = (&names[names.len() - 1], &names[random.usize(..names.len() - 1)]);
        let (k, shift) = (random.u32(..1 << 31) | 1, random.u32(1..=17));
        let value = match random.u32(..7) {
            0 => format!("{a} * {k}u + {b}"),
            1 => format!("{a} ^ ({b} >> {shift})"),
            2 => format!("{a} + ({b} << {shift})"),
            3 => format!("({a} ^ {k}u) - {b}"),
            4 => format!("{a} + ({b} & {k}u)"),
            5 => format!("{a} ^ min({b}, {k}u)"),
            _ => format!("{a} * ({b} | 1u)"),
        };
        text += &format!("uint t{n} = {value}; ");
        names.push(format!("t{n}"));
    }
    format!("{text}return {};", names[names.len() - 1])
}

fn each(count: u32, line: impl FnMut(u32) -> String) -> String {
    (0..count).map(line).collect::<Vec<_>>().join("\n")
}

pub fn shader(targets: u32, sites: u32) -> Shader {
    let mut random = fastrand::Rng::with_seed(1);
    let functions = each(targets, |n| format!("TARGET(f{n}) {{ {} }}", body(&mut random)));
    let cases = each(targets, |n| format!("case {n}u: r = f{n}(x, y); break;"));
    let addresses = each(targets, |n| format!("FN_ADDRESS(Binary, f{n}),"));
    let calls =
        each(sites, |n| format!("y = (y ^ (x >> {})) + {}u; x = CALL(hash(c++) % {targets}u);", n + 1, 77 * n + 5));
    let text = format!(
        r#"#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#ifdef HAND
#define TARGET(name) uint name(uint x, uint y)
#define CALL(index) select(index, x, y)
#else
FN_TYPE(Binary, uint, (Binary f, uint x, uint y));
#define TARGET(name) FN(uint, name, (uint x, uint y), (0u, 0u))
#define CALL(index) call(table[index], x, y)
#endif
{functions}
#ifdef HAND
uint select(uint index, uint x, uint y) {{ uint r = 0u; switch (index) {{ {cases} }} return r; }}
#endif
uint compute(uint id) {{
#ifndef HAND
    Binary table[] = {{ {addresses} }};
#endif
    uint x = id, y = id * 7u + 1u, c = (id & spread) * 4099u;
    for (uint n = 0u; n < size; n += {sites}u) {{ {calls} }}
    return x ^ y;
}}
"#
    );
    Shader::new(&format!("dispatch-{targets}x{sites}.comp"), &text)
}
