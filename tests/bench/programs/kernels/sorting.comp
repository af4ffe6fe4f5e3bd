#version 460
// The twin of sorting.cl.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

uint compute(uint id) {
    uint keys[24], sum = 0u;
    for (uint round = 0u; round < size; round++) {
        for (int n = 0; n < 24; n++) {
            uint key = hash(round * 24u + n + (id & spread) * 4099u);
            int at = n;
            for (; at > 0 && keys[at - 1] > key; at--) keys[at] = keys[at - 1];
            keys[at] = key;
        }
        sum = sum * 31u + keys[round % 24u];
    }
    return sum;
}
