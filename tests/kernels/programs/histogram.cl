// Atomics on local and global memory.
#include "program.h"

KERNEL void run(global uint *words) {
    local uint bins[16];
    local int lowest;
    global uint *v = MINE(words);
    uint lane = get_local_id(0);
    if (lane < 16) bins[lane] = 0;
    if (lane == 0) lowest = INT_MAX;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 4; i < 16; i++) atomic_inc(&bins[v[i] & 15]);
    atomic_min(&lowest, (int)v[4]);
    atomic_add(&words[0], v[5]);
    atomic_max(&words[1], v[6]);
    for (uint seen = 0, old; (old = atomic_cmpxchg(&words[2], seen, seen ^ v[7])) != seen;) seen = old;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    v[8] = bins[lane & 15];
    v[9] = lowest;
    v[10] = words[0];
}
