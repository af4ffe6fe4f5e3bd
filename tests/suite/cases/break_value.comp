// Lavapipe 22 and SwiftShader lose x here unless the loop exits at its header.
#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };

uint icall_unary(const uint p, uint x) { return 0u; }
uint addr_above() { return 0u; }

uint above(uint limit) {
    uint at = 64u, x;
    for (;;) { x = v[at++]; if (x > limit) break; }
    return x;
}
void main() {
    uint i = gl_LocalInvocationIndex;
    v[i] = icall_unary(addr_above(), 64u + i);
}
