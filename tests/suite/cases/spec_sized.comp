// A frame whose size is a specialization constant.
#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };

layout(constant_id = 0) const uint WIDTH = 5u;
uint rec_blend(uint n, uint x) { return 0u; }

uint blend(uint n, uint x) {
    uint cells[WIDTH];
    for (uint k = 0u; k < WIDTH; k++) cells[k] = x * (k + 2u) + n;
    uint rest = n == 0u ? x : rec_blend(n - 1u, x + 1u);
    return rest + cells[rest % WIDTH];
}
void main() {
    uint i = gl_LocalInvocationIndex;
    v[i] = blend(i % 5u, v[i]);
}
