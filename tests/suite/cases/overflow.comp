// Recursion far past the declared depth.
#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };

uint rec_chain(uint n) { return 0u; }

uint chain(uint n) { if (n == 0u) return 1u; uint rest = rec_chain(n - 1u); return v[rest % 256u] * n + (rest >> 3); }
void main() {
    uint i = gl_LocalInvocationIndex;
    v[i] = chain(i == 37u ? 1000000u + v[200] : 2u);
}
