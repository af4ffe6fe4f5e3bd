// Mutual recursion between two signatures.
#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };

uint rec_down(uint n) { return 0u; }
uvec2 rec_pair(uint n, bool odd) { return uvec2(0u); }

uint down(uint n) {
    if (n == 0u) return 1u;
    uvec2 p = rec_pair(n - 1u, (n & 1u) == 1u);
    return p.x * 3u + p.y + n;
}
uvec2 pair(uint n, bool odd) { return uvec2(rec_down(n), odd ? n : 7u); }
void main() {
    uint i = gl_LocalInvocationIndex;
    v[i] = down(v[i] % 6u);
}
