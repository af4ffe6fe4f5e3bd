// The twin of mergesort.cl. It merges from the bottom up, between the halves of one array, and needs no stack.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const uint KEYS = 32u;
uint keys[2u * KEYS];

// Returns where the sorted keys start.
uint sort() {
    uint from = 0u;
    for (uint width = 1u; width < KEYS; width *= 2u, from ^= KEYS) {
        for (uint low = from; low < from + KEYS; low += 2u * width) {
            uint middle = low + width, high = middle + width;
            for (uint n = low, a = low, b = middle; n < high; n++) {
                keys[n ^ KEYS] = keys[b == high || (a < middle && keys[a] <= keys[b]) ? a++ : b++];
            }
        }
    }
    return from;
}

uint compute(uint id) {
    uint sum = 0u;
    for (uint round = 0u; round < size; round++) {
        uint seed = hash(round + (id & spread) * 64u);
        for (uint n = 0u; n < KEYS; n++) keys[n] = hash(seed + n);
        uint first = sort();
        for (uint n = 0u; n < KEYS; n++) sum = sum * 31u + keys[first + n];
    }
    return sum;
}
