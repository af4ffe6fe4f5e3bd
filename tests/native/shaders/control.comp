#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const uint primes[8] = {2u, 3u, 5u, 7u, 11u, 13u, 17u, 19u};
const float weights[5] = {0.1, 2.5, -3.7, 1e9, 0.003};

uint collatz(uint n) {
    for (uint steps = 0u; steps < 40u; steps++) {
        if (n == 1u) return steps;
        n = (n & 1u) == 1u ? 3u * n + 1u : n / 2u;
    }
    return 99u;
}

void work(uint a, uint b, uint c) {
    put(collatz(a % 200u + 1u));
    uint sum = 0u;
    bool seen = false;
    for (uint i = 0u; i < (b & 15u); i++) {
        if ((a >> i & 1u) == 0u) continue;
        for (uint j = 0u; j < i; j++) {
            sum += primes[(c + j) & 7u];
            if (sum % 13u == 0u) { seen = !seen; break; }
        }
        if (sum > 150u) break;
    }
    put(sum); put(seen); put(weights[a % 5u]);
    switch (c % 6u) {
        case 0u: sum += a;
        case 1u: sum ^= b; break;
        case 2u: case 4u: sum = collatz(sum + 1u); break;
        default: sum = 7u;
    }
    put(sum);

    // Large enough to live in scratch.
    uint sorted[80];
    for (uint i = 0u; i < 80u; i++) {
        uint value = (a + i * b) * 0x9e3779b1u, at = i;
        for (; at > 0u && at + 4u > i && sorted[at - 1u] > value; at--) sorted[at] = sorted[at - 1u];
        sorted[at] = value;
    }
    put(sorted[c % 80u]); put(sorted[79]);
    uvec4 small = uvec4(a, b, c, sum);
    small[b & 3u] += 5u;
    put(small[a & 3u]);
}
