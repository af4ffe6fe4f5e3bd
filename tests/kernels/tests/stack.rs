//! The stack that holds the variables of recursive functions.

use vkfp_suite::host::Options;
use vkfp_suite::{on, open};

use crate::harness::{builds, drivers, launch, stage};

/// Each level adds its own variables, by way of its callee.
const CHAIN: &str = "typedef struct Link { const struct Link *up; uint values[3]; } Link;
    __attribute__((noinline)) uint descend(const Link *up, uint n) {
        Link here = { up, { n, 2 * n, 3 * n } };
        uint sum = n ? descend(&here, n - 1) : 0;
        return sum + (up ? up->values[n % 3] : 0);
    }
    kernel void run(global uint *v) { VKFP_MAX_DEPTH(6); *v = descend(NULL, *v); }";

fn chain(levels: u32) -> u32 {
    (0..levels).map(|n| (n + 1) * (n % 3 + 1)).sum()
}

#[test]
fn variables_fit_the_declaration_and_fault_beyond_it() {
    on(drivers(), |driver| {
        for build in builds(driver as usize) {
            let (gpu, words) = (open(Options::default()), build.compile_text(CHAIN));
            let declared = stage(&gpu, &words, "run").unwrap();
            let descend = |stage, levels: u32| {
                let buffer = gpu.buffer(&[levels]).unwrap();
                launch(&gpu, stage, [1; 3], &[&buffer]).map(|()| buffer.read::<u32>()[0])
            };
            let (deeper, in_bytes) = (declared.clone().max_depth(30), declared.clone().stack_size(512));
            assert_eq!(descend(&declared, 6).unwrap(), chain(6), "{build}");
            assert_eq!(descend(&deeper, 30).unwrap(), chain(30), "{build}");
            assert_eq!(descend(&in_bytes, 8).unwrap(), chain(8), "{build}");
            let too_deep = declared.clone().max_depth(100_000);
            assert!(descend(&too_deep, 1).unwrap_err().to_string().contains("maxStackSize"), "{build}");
            let error = descend(&declared, 7).unwrap_err();
            assert!(
                error.is_device_lost() && error.to_string().contains("stack overflow in descend"),
                "{build}: {error}"
            );
        }
    });
}
