#version 460
// The twin of stencil.cl.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

uint compute(uint id) {
    uvec4 sum = uvec4(0u);
    uint start = spread != 0u ? hash(id) : id;
    for (uint n = 0u; n < size; n++) sum += data[(start + n) & 4095u] * (n + 1u);
    return sum.x ^ sum.y ^ sum.z ^ sum.w;
}
