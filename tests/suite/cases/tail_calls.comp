// Thousands of indirect tail calls on a stack of size 0.
#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };

uint icall_step(const uint p, const uint n, const uint sum) { return 0u; }
uint addr_ping() { return 0u; }
uint addr_pong() { return 0u; }

uint ping(const uint n, const uint sum) { if (n == 0u) return sum; return icall_step(addr_pong(), n - 1u, sum + 1u); }
uint pong(const uint n, const uint sum) { return icall_step(v[255] == 255u ? addr_ping() : addr_pong(), n - 1u, sum + 2u); }
void main() {
    uint i = gl_LocalInvocationIndex;
    v[i] = ping(100u * v[i], 0u);
}
