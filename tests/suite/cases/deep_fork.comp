// A small fork that goes deeper in some lanes than lavapipe gets levels for, and on into the stack below them.
#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };

uint rec_walk(uint n, uint hash) { return 0u; }

uint walk(uint n, uint hash) {
    return n == 0u ? hash : rec_walk(n / 8u, rec_walk(n - 1u, hash) * 31u + n) * 31u + 1u;
}
void main() {
    uint i = gl_LocalInvocationIndex;
    v[i] = walk(v[i] % 30u, i);
}
