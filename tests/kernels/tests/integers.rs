//! Integer operators, functions and conversions of every width, against arithmetic on unbounded numbers.

use vkfp_suite::host::Options;
use vkfp_suite::{Llvm, on, open};

use crate::harness::{assert_no_failures, builds, drivers};
use crate::table::evaluate;

#[derive(Clone, Copy)]
struct Kind {
    name: &'static str,
    width: u32,
    signed: bool,
}

const KINDS: [Kind; 8] = {
    let names = ["uchar", "char", "ushort", "short", "uint", "int", "ulong", "long"];
    let mut kinds = [Kind { name: "", width: 0, signed: false }; 8];
    let mut n = 0;
    while n < 8 {
        kinds[n] = Kind { name: names[n], width: 8 << (n / 2), signed: n % 2 == 1 };
        n += 1;
    }
    kinds
};

impl Kind {
    fn wrap(self, number: i128) -> i128 {
        let shifted = number << (128 - self.width);
        if self.signed { shifted >> (128 - self.width) } else { (shifted as u128 >> (128 - self.width)) as i128 }
    }

    fn clamp(self, number: i128) -> i128 {
        let end = 1 << (self.width - u32::from(self.signed));
        number.clamp(if self.signed { -end } else { 0 }, end - 1)
    }

    fn bits(self, number: i128) -> u64 {
        number as u64 & u64::MAX >> (64 - self.width)
    }

    fn high_product(self, x: i128, y: i128) -> i128 {
        if self.signed { (x * y) >> self.width } else { ((x as u128 * y as u128) >> self.width) as i128 }
    }
}

/// `T` is the type, `U` its unsigned twin, `d` a divisor that is neither 0 nor -1, and `s` a shift within the width.
type Case = (&'static str, fn(Kind, [i128; 3]) -> i128);

fn divisor(y: i128) -> i128 {
    if y == 0 || y == -1 { 3 } else { y }
}

const CASES: &[Case] = &[
    ("(U)x + (U)y", |_, [x, y, _]| x + y),
    ("(U)x - (U)y", |_, [x, y, _]| x - y),
    ("(ulong)x * (ulong)y", |_, [x, y, _]| x.wrapping_mul(y)),
    ("x / d", |_, [x, y, _]| x / divisor(y)),
    ("z % d", |_, [_, y, z]| z % divisor(y)),
    ("x / 8 + y % 16", |_, [x, y, _]| x / 8 + y % 16),
    ("(U)x << s", |kind, [x, _, z]| x << (z & i128::from(kind.width - 1))),
    ("x >> s", |kind, [x, _, z]| x >> (z & i128::from(kind.width - 1))),
    ("(x < y) + 2 * (x >= z) + 4 * (y == z)", |_, [x, y, z]| {
        i128::from(x < y) + 2 * i128::from(x >= z) + 4 * i128::from(y == z)
    }),
    ("__builtin_add_overflow((U)x, (U)y, &spare)", |kind, [x, y, _]| (kind.bits(x + y) < kind.bits(x)).into()),
    ("__builtin_mul_overflow((U)x, (U)y, &spare)", |kind, [x, y, _]| {
        ((u128::from(kind.bits(x)) * u128::from(kind.bits(y))) >> kind.width != 0).into()
    }),
    ("any((V)(x, y)) + 2 * all((V)(x, z))", |kind, [x, y, z]| {
        let top = |number| i128::from(kind.bits(number) >> (kind.width - 1));
        (top(x) | top(y)) + 2 * (top(x) & top(z))
    }),
    ("abs(x)", |_, [x, ..]| x.abs()),
    ("abs_diff(x, y)", |_, [x, y, _]| (x - y).abs()),
    ("add_sat(x, y)", |kind, [x, y, _]| kind.clamp(x + y)),
    ("sub_sat(x, y)", |kind, [x, y, _]| kind.clamp(x - y)),
    ("hadd(x, y)", |_, [x, y, _]| (x + y) >> 1),
    ("rhadd(x, y)", |_, [x, y, _]| (x + y + 1) >> 1),
    ("clamp(x, min(y, z), max(y, z))", |_, [x, y, z]| x.clamp(y.min(z), y.max(z))),
    ("clz(x)", |kind, [x, ..]| (kind.bits(x).leading_zeros() + kind.width - 64).into()),
    ("ctz(x)", |kind, [x, ..]| x.trailing_zeros().min(kind.width).into()),
    ("popcount(x)", |kind, [x, ..]| kind.bits(x).count_ones().into()),
    ("mad_hi(x, y, z)", |kind, [x, y, z]| kind.high_product(x, y) + z),
    ("mad_sat(x, y, z)", |kind, [x, y, z]| kind.clamp(x.saturating_mul(y).saturating_add(z))),
    ("rotate(x, y)", |kind, [x, y, _]| {
        let (bits, by) = (u128::from(kind.bits(x)), y as u32 % kind.width);
        (bits << by | bits >> (kind.width - by)) as i128
    }),
    ("bitselect(x, y, z) ^ select(x, y, z)", |_, [x, y, z]| (x & !z | y & z) ^ if z != 0 { y } else { x }),
    ("convert_char_sat(x)", |_, [x, ..]| x.clamp(-128, 127)),
    ("convert_ushort_sat(x)", |_, [x, ..]| x.clamp(0, 65_535)),
    ("convert_long_sat(x)", |_, [x, ..]| x.min(i64::MAX.into())),
    ("CONVERT_SAT((float)x)", |kind, [x, ..]| kind.clamp(x as f32 as i128)),
    ("CONVERT_SAT(convert_float_rtz(x))", |_, [x, ..]| {
        let dropped = (128 - x.abs().leading_zeros()).saturating_sub(24);
        x.signum() * (x.abs() >> dropped << dropped)
    }),
    ("CONVERT_SAT(convert_float_rtn(x))", |_, [x, ..]| {
        let dropped = (128 - x.abs().leading_zeros()).saturating_sub(24);
        x >> dropped << dropped
    }),
];

fn rows() -> Vec<[u64; 3]> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut operand = || match random.u32(..4) {
        0 => (1u64 << [0, 7, 8, 15, 16, 31, 32, 63][random.usize(..8)]).wrapping_sub(random.u64(..3)),
        1 => random.u64(..) >> random.u32(..64),
        2 => !(random.u64(..) >> random.u32(..64)),
        _ => random.u64(..),
    };
    (0..512).map(|_| [(); 3].map(|()| operand())).collect()
}

/// llvm-spirv-15 has no overflow checks. LLVM 22 takes a saturated operand to have the other signedness than its result.
fn translates(llvm: Llvm, kind: Kind, text: &str) -> bool {
    match llvm {
        Llvm::V15 => !text.contains("overflow"),
        Llvm::V22 => text.strip_prefix("convert_").is_none_or(|to| to.starts_with('u') == kind.signed),
    }
}

#[test]
fn integers_of_every_width_are_exact() {
    on(drivers(), |driver| {
        let (gpu, rows, mut failures) = (open(Options::default()), rows(), Vec::new());
        for (turn, kind @ Kind { name, width, .. }) in KINDS.into_iter().enumerate() {
            let prologue = format!(
                "typedef {name} T; typedef u{0} U; typedef {0}2 V; U spare;
                #define CONVERT_SAT convert_{name}_sat
                T x = in[0], y = in[1], z = in[2], d = y == 0 || (y == (T)-1 && y < 0) ? 3 : y, s = z & {1};",
                name.trim_start_matches('u'),
                width - 1
            );
            for &build in builds(turn + turn / 4) {
                let cases: Vec<&Case> = CASES.iter().filter(|case| translates(build.0, kind, case.0)).collect();
                let expressions: Vec<String> = cases.iter().map(|case| format!("(U)({})", case.0)).collect();
                let results = evaluate(&gpu, build, &prologue, &expressions, &rows);
                for (n, (text, model)) in cases.into_iter().enumerate() {
                    failures.extend(rows.iter().zip(&results).find_map(|(row, result)| {
                        let operands = row.map(|bits| kind.wrap(bits.into()));
                        let (got, wanted) = (result[n], kind.bits(model(kind, operands)));
                        (got != wanted).then(|| {
                            format!("{name} {text} of {operands:?}, {build}, {driver}: {got:#x}, not {wanted:#x}")
                        })
                    }));
                }
            }
        }
        assert_no_failures(&failures);
    });
}
