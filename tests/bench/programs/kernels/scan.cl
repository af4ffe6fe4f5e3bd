// Prefix sums and a histogram in local memory, with barriers and atomics.
kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void run(uint size, uint spread, global uint *results, global const uint4 *data) {
    local uint sums[64], bins[64];
    uint lane = get_local_id(0), value = get_global_id(0) * 2654435761u;
    bins[lane] = 0;
    for (uint round = 0; round < size; round++) {
        for (uint step = 1; step < 64; step *= 2) {
            sums[lane] = value;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (lane >= step) value += sums[lane - step];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        atomic_inc(&bins[(value & spread) >> 26]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    results[get_global_id(0)] = value + bins[lane];
}
