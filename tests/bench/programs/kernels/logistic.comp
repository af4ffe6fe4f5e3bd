#version 460
// The twin of logistic.cl.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

uint compute(uint id) {
    float x = float(hash(id) & 255u) / 256.0, rate = 0.3 + float(hash(id & spread) & 15u) / 64.0;
    for (uint n = 0u; n < size; n++) x = rate * x * (1.0 - x) + 0.1 * sin(x) + 0.1 * sqrt(x + 1.0);
    return uint(x * 1000.0);
}
