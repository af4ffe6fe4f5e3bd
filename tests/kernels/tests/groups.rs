//! The functions that a workgroup or a subgroup calls together.

use vkfp_suite::host::Options;
use vkfp_suite::{on, open};

use crate::harness::{builds, difference, drivers, run};

/// More than one batch of the workgroup functions, and not a whole number of subgroups.
const LANES: usize = 70;

#[test]
fn workgroups_reduce_scan_and_copy() {
    let text = "kernel __attribute__((reqd_work_group_size(35, 2, 1))) void run(global uint *v) {
        local uint shared[100];
        size_t lane = get_local_linear_id();
        event_t copied = async_work_group_strided_copy(shared, v, 100, 3, 0);
        wait_group_events(1, &copied);
        uint own = v[lane], mirrored = shared[99 - lane];
        barrier(CLK_GLOBAL_MEM_FENCE);
        v += 7 * lane;
        v[0] = mirrored;
        v[1] = work_group_scan_exclusive_add(own);
        v[2] = work_group_scan_inclusive_max((int)own);
        v[3] = work_group_reduce_add((ulong)own) >> 32;
        v[4] = work_group_reduce_min((float)(own >> 8));
        v[5] = work_group_broadcast(own, 33, 1);
        v[6] = (work_group_any(lane == 69) != 0) + 2 * (work_group_all(lane < 69) != 0);
    }";
    let mut random = fastrand::Rng::with_seed(3);
    let input: Vec<u32> = (0..7 * LANES).map(|_| random.u32(..)).collect();
    let own = &input[..LANES];
    let lane = |lane: usize| {
        [
            input[3 * (99 - lane)],
            own[..lane].iter().fold(0, |sum: u32, &it| sum.wrapping_add(it)),
            own[..=lane].iter().map(|&it| it as i32).max().unwrap() as u32,
            (own.iter().map(|&it| u64::from(it)).sum::<u64>() >> 32) as u32,
            own.iter().min().unwrap() >> 8,
            own[68],
            1,
        ]
    };
    let expected: Vec<u32> = (0..LANES).flat_map(lane).collect();
    on(drivers(), |driver| {
        let gpu = open(Options::default());
        for build in builds(driver as usize) {
            assert_eq!(difference(run(&gpu, &build.compile_text(text), 1, &input), &expected), None, "{build}");
        }
    });
}

#[test]
fn subgroups_reduce_and_broadcast() {
    let text = "kernel __attribute__((reqd_work_group_size(70, 1, 1))) void run(global uint *v) {
        uint lane = get_local_id(0);
        v += 4 * lane;
        v[0] = get_max_sub_group_size();
        v[1] = get_sub_group_size() + 100 * get_sub_group_id() + 10000 * get_sub_group_local_id();
        v[2] = sub_group_scan_inclusive_add(lane);
        v[3] = sub_group_broadcast((ulong)lane << 31, 1) >> 31;
    }";
    on(drivers(), |driver| {
        let gpu = open(Options::default());
        for build in builds(driver as usize + 1) {
            let words = run(&gpu, &build.compile_text(text), 1, &[0u32; 4 * LANES]).unwrap();
            let size = words[0];
            let lane = |lane: u32| {
                let first = lane / size * size;
                let ids = size.min(LANES as u32 - first) + 100 * (lane / size) + 10_000 * (lane % size);
                [size, ids, (first..=lane).sum(), first + 1]
            };
            assert_eq!(words, Vec::from_iter((0..LANES as u32).flat_map(lane)), "{build}");
        }
    });
}
