//! Float functions against double precision, within the bounds that docs/kernels.md states.

use std::f64::consts::PI;

use vkfp_suite::host::Options;
use vkfp_suite::{on, open};

use crate::harness::{assert_no_failures, builds, drivers};
use crate::table::evaluate;

/// The error allowed, as a share of the right result's size, or of 1 if that is larger and `absolute`.
#[derive(Clone, Copy)]
struct Bound {
    share: f64,
    absolute: bool,
}

const EXACT: Bound = Bound { share: 0.0, absolute: false };
const CLOSE: Bound = Bound { share: 1e-6, absolute: false };
const POWER: Bound = Bound { share: 2e-5, absolute: false };
const LOGARITHM: Bound = Bound { share: 2e-6, absolute: true };
const SINE: Bound = Bound { share: 1.0 / 2048.0, absolute: true };
const SPECIAL: Bound = Bound { share: 5e-5, absolute: true };

/// `x` and `y` lie within ±10, `u` is `x / 8`, and `n` is a small integer.
type Case = (&'static str, Bound, fn(f64, f64, i32) -> f64);

/// The integral of `f` from `from` to `to`, by Simpson's rule.
fn integral(from: f64, to: f64, f: impl Fn(f64) -> f64) -> f64 {
    let step = (to - from) / 600.0;
    let panel = |at: f64| (f(at) + 4.0 * f(at + step / 2.0) + f(at + step)) * step / 6.0;
    (0..600).map(|n| panel(from + f64::from(n) * step)).sum()
}

fn erf(x: f64) -> f64 {
    integral(0.0, x, |t| (-t * t).exp()) * 2.0 / PI.sqrt()
}

fn gamma(x: f64) -> f64 {
    let steps = (6.0 - x).max(0.0).ceil();
    let below: f64 = (0..steps as i32).map(|n| x + f64::from(n)).product();
    if below == 0.0 && x < 0.0 {
        f64::NAN
    } else {
        integral(0.0, 80.0, |t| t.powf(x + steps - 1.0) * (-t).exp()) / below
    }
}

const CASES: &[Case] = &[
    ("round(x)", EXACT, |x, _, _| x.round()),
    ("rint(x) + 32 * floor(y) + 1024 * ceil(x) + trunc(y) / 32", EXACT, |x, y, _| {
        x.round_ties_even() + 32.0 * y.floor() + 1024.0 * x.ceil() + y.trunc() / 32.0
    }),
    ("fmod(x * 1048576.0f, y)", EXACT, |x, y, _| (x * 1_048_576.0) % y),
    ("remainder(x, y)", EXACT, |x, y, _| x - (x / y).round_ties_even() * y),
    (
        "(remquo(x, y, &whole), (float)(whole % 8))",
        EXACT,
        |x, y, _| if y == 0.0 { 0.0 } else { (x / y).round_ties_even() % 8.0 },
    ),
    ("copysign(fdim(x, y), y)", EXACT, |x, y, _| f64::from((x - y).max(0.0) as f32).copysign(y)),
    ("maxmag(x, y)", EXACT, |x, y, _| if (x.abs(), x) > (y.abs(), y) { x } else { y }),
    ("fmin(x, y > 0 ? y : NAN)", EXACT, |x, y, _| if y > 0.0 { x.min(y) } else { x }),
    (
        "sign(x) * step(y, x) * clamp(x, -2.0f, 3.0f)",
        EXACT,
        |x, y, _| if x < y { 0.0 } else { x.clamp(-2.0, 3.0).abs() },
    ),
    ("ldexp(x, 20 * n)", EXACT, |x, _, n| x * 2f64.powi(20 * n)),
    ("frexp(x, &whole)", EXACT, |x, _, _| if x == 0.0 { x } else { x / (x.abs().log2().floor() + 1.0).exp2() }),
    ("logb(x)", EXACT, |x, _, _| x.abs().log2().floor()),
    ("modf(x, &part)", EXACT, |x, _, _| x.fract()),
    ("(fract(x, &part), part)", EXACT, |x, _, _| x.floor()),
    ("nextafter(x + 32, y)", EXACT, |x, _, _| (x as f32 + 32.0).next_down().into()),
    ("(float)(isnan(x / y) + 2 * isinf(x / y) + 4 * (signbit(x) != 0) + 8 * isnormal(y))", EXACT, |x, y, _| {
        [(x / y).is_nan(), (x / y).is_infinite(), x < 0.0, y != 0.0]
            .iter()
            .rev()
            .fold(0.0, |sum, &bit| 2.0 * sum + f64::from(bit))
    }),
    ("(float)(convert_int_rte(x) + 32 * convert_long_rtp(y) + 1024 * convert_uchar_sat_rtn(x))", EXACT, |x, y, _| {
        x.round_ties_even() + 32.0 * y.ceil() + 1024.0 * x.floor().max(0.0)
    }),
    ("(vstore_half(x, 1, (private half *)halves), vload_half(1, (private half *)halves))", EXACT, |x, _, _| {
        let unit = (x.abs().log2().floor().max(-14.0) - 10.0).exp2();
        (x / unit).round_ties_even() * unit
    }),
    ("(vstore_half_rtn(x, 0, (private half *)halves), vload_half(0, (private half *)halves))", EXACT, |x, _, _| {
        let unit = (x.abs().log2().floor().max(-14.0) - 10.0).exp2();
        (x / unit).floor() * unit
    }),
    ("(vstore3((float3)(x, y, u), 1, row), shuffle(vload2(2, row), (uint2)(n, 0)).x)", EXACT, |x, y, n| {
        if n & 1 == 0 { y } else { x / 8.0 }
    }),
    ("sqrt(x)", CLOSE, |x, _, _| x.sqrt()),
    ("hypot(x * 0x1p100f, y * 0x1p100f)", CLOSE, |x, y, _| x.hypot(y) * 2f64.powi(100)),
    ("distance((float3)(x, y, 1), (float3)(0, 0, 3))", CLOSE, |x, y, _| x.hypot(y).hypot(2.0)),
    ("normalize((float2)(x, y) * 0x1p-80f).x", CLOSE, |x, y, _| if x == 0.0 { 0.0 } else { x / x.hypot(y) }),
    ("dot(cross((float3)(x, 0, 0), (float3)(0, y, 0)), (float3)(5, 7, 3))", CLOSE, |x, y, _| 3.0 * x * y),
    ("degrees(x)", CLOSE, |x, _, _| x.to_degrees()),
    ("mix(x, y, 0.25f) / 16 + smoothstep(-8.0f, 8.0f, x)", LOGARITHM, |x, y, _| {
        let t = ((x + 8.0) / 16.0).clamp(0.0, 1.0);
        (x + (y - x) / 4.0) / 16.0 + t * t * (3.0 - 2.0 * t)
    }),
    ("atan(x)", CLOSE, |x, _, _| x.atan()),
    ("atan2(x, y)", CLOSE, |x, y, _| x.atan2(y)),
    ("asin(u)", CLOSE, |x, _, _| (x / 8.0).asin()),
    ("acospi(u)", CLOSE, |x, _, _| (x / 8.0).acos() / PI),
    ("sinpi(x)", CLOSE, |x, _, _| if x.fract() == 0.0 { 0.0 } else { (x * PI).sin() }),
    ("cospi(x)", CLOSE, |x, _, _| if x.fract().abs() == 0.5 { 0.0 } else { (x * PI).cos() }),
    ("cbrt(x)", CLOSE, |x, _, _| x.cbrt()),
    ("exp(x)", POWER, |x, _, _| x.exp()),
    ("exp10(x)", POWER, |x, _, _| 10f64.powf(x)),
    ("expm1(x)", POWER, |x, _, _| x.exp_m1()),
    ("pow(x, y)", POWER, |x, y, _| x.powf(y)),
    ("pown(x, n)", POWER, |x, _, n| x.powi(n)),
    ("rootn(x, 5)", POWER, |x, _, _| x.abs().powf(0.2).copysign(x)),
    ("sinh(x)", POWER, |x, _, _| x.sinh()),
    ("cosh(x)", POWER, |x, _, _| x.cosh()),
    ("tanh(x)", POWER, |x, _, _| x.tanh()),
    ("asinh(x)", POWER, |x, _, _| x.asinh()),
    ("acosh(x)", POWER, |x, _, _| x.acosh()),
    ("atanh(u)", POWER, |x, _, _| (x / 8.0).atanh()),
    ("log1p(x)", POWER, |x, _, _| x.ln_1p()),
    ("log(x)", LOGARITHM, |x, _, _| x.ln()),
    ("log10(x)", LOGARITHM, |x, _, _| x.log10()),
    ("sin(x)", SINE, |x, _, _| x.sin()),
    ("(sincos(x, &part), part)", SINE, |x, _, _| x.cos()),
    ("erf(x)", LOGARITHM, |x, _, _| erf(x)),
    ("erfc(x)", LOGARITHM, |x, _, _| 1.0 - erf(x)),
    ("lgamma(fabs(x))", SPECIAL, |x, _, _| gamma(x.abs()).ln()),
    ("tgamma(x)", SPECIAL, |x, _, _| gamma(x)),
];

fn rows() -> Vec<[u64; 3]> {
    let mut random = fastrand::Rng::with_seed(2);
    let mut number = || match random.u32(..4) {
        0 => random.i32(-8..=8) as f32 / 2.0,
        1 => (random.f32() - 0.5) / (1 << random.u32(..12)) as f32,
        _ => 20.0 * random.f32() - 10.0,
    };
    (0..512).map(|n| [number().to_bits().into(), number().to_bits().into(), n % 9]).collect()
}

/// The error in units of the bound's scale. Results too small or too large for a float count as right.
fn error(got: f32, wanted: f64, bound: Bound) -> f64 {
    if got == wanted as f32 || got.is_nan() && wanted.is_nan() || wanted.abs() < 1e-37 && got.abs() < 1e-37 {
        return 0.0;
    }
    let error = (f64::from(got) - wanted).abs() / wanted.abs().max(if bound.absolute { 1.0 } else { 0.0 });
    if error.is_nan() { f64::INFINITY } else { error }
}

#[test]
fn float_functions_are_within_their_bounds() {
    let prologue = "float x = as_float((uint)in[0]), y = as_float((uint)in[1]), u = x * 0.125f, part, row[6];
        int n = (int)in[2] - 4, whole;
        ushort halves[2];";
    on(drivers(), |driver| {
        let (gpu, rows, mut failures) = (open(Options::default()), rows(), Vec::new());
        let expressions: Vec<String> = CASES.iter().map(|case| format!("as_uint({})", case.0)).collect();
        for &build in builds(driver as usize) {
            let results = evaluate(&gpu, build, prologue, &expressions, &rows);
            for (n, &(text, bound, model)) in CASES.iter().enumerate() {
                let errors = rows.iter().zip(&results).map(|(&[x, y, whole], result)| {
                    let [x, y, got] = [x, y, result[n]].map(|bits| f32::from_bits(bits as u32));
                    let wanted = model(x.into(), y.into(), whole as i32 - 4);
                    (error(got, wanted, bound), format!("{got}, not {wanted}, at {x}, {y}"))
                });
                let (worst, case) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
                println!("{driver}: {text}: {worst:.1e}");
                failures.extend(
                    (worst > bound.share).then(|| format!("{text}, {build}, {driver}: off by {worst:.1e}: {case}")),
                );
            }
        }
        assert_no_failures(&failures);
    });
}
