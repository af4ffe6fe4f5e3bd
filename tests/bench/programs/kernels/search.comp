#version 460
// The twin of search.cl.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

uint compute(uint id) {
    uint sum = 0u;
    for (uint round = 0u; round < size; round++) {
        uint key = hash(round + (id & spread) * 4099u) >> 2, low = 0u, high = 4096u;
        while (low < high) {
            uint middle = (low + high) / 2u;
            if (data[middle].x < key) low = middle + 1u; else high = middle;
        }
        sum += low;
    }
    return sum;
}
