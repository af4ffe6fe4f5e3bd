#version 460
// The twin of scan.cl.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

shared uint sums[64], bins[64];

uint compute(uint id) {
    uint lane = gl_LocalInvocationID.x, value = id * 2654435761u;
    bins[lane] = 0u;
    for (uint round = 0u; round < size; round++) {
        for (uint step = 1u; step < 64u; step *= 2u) {
            sums[lane] = value;
            barrier();
            if (lane >= step) value += sums[lane - step];
            barrier();
        }
        atomicAdd(bins[(value & spread) >> 26], 1u);
    }
    barrier();
    return value + bins[lane];
}
