//! Kernels without calls, each beside the same shader in GLSL.

use crate::modules::source;
use crate::{Program, Set, Shader};

/// Points and masses as floats from 0 to 1.
fn bodies() -> Vec<[u32; 4]> {
    let mut random = fastrand::Rng::with_seed(7);
    (0..4096).map(|_| [(); 4].map(|()| random.f32().to_bits())).collect()
}

/// Random words, in rising order of the first.
fn keys() -> Vec<[u32; 4]> {
    let mut random = fastrand::Rng::with_seed(7);
    let mut keys: Vec<[u32; 4]> = (0..4096).map(|_| [(); 4].map(|()| random.u32(..1 << 30))).collect();
    keys.sort_unstable();
    keys
}

fn pair(natural: Shader, twin: Shader, size: u32) -> Program {
    let program = Program::new(Set::Kernels, natural, 64, size);
    Program { twin: twin.by_hand(), recursive: false, depth: Some(0), input: keys, ..program }
}

pub fn programs() -> [Program; 6] {
    [
        pair(source!("kernels/stencil.cl"), source!("kernels/stencil.comp"), 256),
        Program { tolerance: 1, ..pair(source!("kernels/logistic.cl"), source!("kernels/logistic.comp"), 256) },
        Program {
            input: bodies,
            tolerance: 1,
            ..pair(source!("kernels/gravity.cl"), source!("kernels/gravity.comp"), 512)
        },
        pair(source!("kernels/sorting.cl"), source!("kernels/sorting.comp"), 4),
        pair(source!("kernels/search.cl"), source!("kernels/search.comp"), 32),
        pair(source!("kernels/scan.cl"), source!("kernels/scan.comp"), 32),
    ]
}
