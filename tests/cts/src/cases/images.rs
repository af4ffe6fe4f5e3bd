//! Images and samplers as arguments.

use super::Cases;
use super::families::Family;
use crate::stage::Stage;

/// Past the image's edge for some lanes, where the two samplers differ.
const POINT: &str = "fn point(x: u32) -> f32x2 { let eighth = bitcast f32(0x3e000000);
    return f32x2(f32(x % 7 * 2 + 1) * eighth, f32(x / 7 % 4 * 2 + 1) * eighth); }";

/// The type, the other declarations, and how a word is read through `H`.
const HANDLES: [(&str, &str, &str); 4] = [
    ("texture", "constant edges: sampler = 1;", "sample(combine(H, edges), point(x)).0"),
    ("sampler", "constant picture: texture = 3;", "sample(combine(picture, H), point(x)).0"),
    ("sampled", "", "sample(H, point(x)).0"),
    ("image", "", "read(H, u32x2(x & 3, x >> 2 & 3)).0"),
];

pub(super) fn add(cases: &mut Cases) {
    for (handle, others, read) in HANDLES {
        let separate = format!("constant one: {handle} = 0; constant two: {handle} = 1;");
        let in_array = format!("constant both: [{handle}; 2] = [0, 1]; push which: u32 = 1;");
        let pointer = format!("*constant {handle}");
        let passings = [
            ("by_value", &separate, handle, "", "one, two"),
            ("by_pointer", &separate, &pointer, "*", "&one, &two"),
            ("array_element", &in_array, &pointer, "*", "&both[which], &both[0]"),
        ];
        for (passing, resources, ty, load, arguments) in passings {
            // An array of storage images would need a feature of its own.
            if (handle, passing) == ("image", "array_element") {
                continue;
            }
            let [a, b] = ["a", "b"].map(|name| read.replace('H', &format!("{load}{name}")));
            let family = Family {
                declarations: &format!("{resources} {others} {POINT}"),
                signature: &format!("(n: u32, x: u32, a: {ty}, b: {ty}) -> u32"),
                body: &format!(
                    "var r = {a} * SALT; if n > 0 {{ r = r + NEXT(n - 1, x >> 1, b, a) * 7; }} return r / 2 + {b};"
                ),
                test: &format!("let x = stir(i + 1); return NEXT(i % LEVELS, x, {arguments});"),
                ..Family::DIVERGENT
            };
            for (calls, test) in family.tests() {
                cases.in_stages(
                    format!("signature.image.{handle}.{passing}.{calls}"),
                    &[Stage::Compute, Stage::Fragment],
                    &test,
                );
            }
        }
    }
}
