// Each frame lends one of its locals to the next.
#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };

void rec_fill(uint n, inout uvec2 parent) {}

void fill(uint n, inout uvec2 parent) {
    uvec2 mine = uvec2(n, parent.x + 1u);
    if (n > 0u) rec_fill(n - 1u, mine);
    parent[n & 1u] += mine.x * 5u + mine.y;
}
void main() {
    uint i = gl_LocalInvocationIndex;
    uvec2 root = uvec2(v[i], 3u);
    fill(i % 8u, root);
    v[i] = root.x * 65599u + root.y;
}
