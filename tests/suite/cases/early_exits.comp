// A call in a continue block, and values that leave a loop by break and by return.
#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };

uint icall_unary(const uint p, uint x) { return 0u; }
uint addr_hop() { return 0u; }
uint addr_skip() { return 0u; }

uint hop(uint x) { if ((x & 1u) == 0u) return x + 3u; return x + 1u; }
uint skip(uint x) { for (uint k = 2u; k < 9u; k++) if (x % k == 0u) return x + k; return x + 11u; }
uint search(uint f, uint x) {
    uint last;
    for (;; x = icall_unary(f, x)) {
        last = x * 7u;
        if (x % 13u == 12u) return x;
        if (x > 90u) break;
        if ((x & 4u) != 0u) continue;
        x++;
    }
    return last;
}
void main() {
    uint i = gl_LocalInvocationIndex;
    v[i] = search(i % 3u == 0u ? addr_hop() : addr_skip(), v[i]);
}
