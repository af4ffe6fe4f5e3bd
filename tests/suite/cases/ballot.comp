// Subgroup operations see the lanes that real calls would bring: in, between and after calls.
#version 460
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };

uint rec_walk(uint n, uint salt) { return 0u; }

uint lanes() { return subgroupBallot(true).x; }
uint walk(uint n, uint salt) {
    uint h = lanes();
    if (n == 0u) return h;
    if ((salt & 1u) == 1u) h = h * 31u + rec_walk(n - 1u, salt >> 1);
    h = h * 31u + lanes();
    if ((salt & 2u) == 2u) return h * 31u + rec_walk(n - 1u, salt * 5u + 1u);
    return h * 31u + subgroupAdd(salt);
}
void main() {
    uint i = gl_LocalInvocationIndex;
    uint h = walk(i % 4u, v[i] * 2654435761u >> 9);
    v[i] = h * 31u + lanes();
}
