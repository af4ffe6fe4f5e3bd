// One lane calls null.
#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };

uint icall_unary(const uint p, uint x) { return 0u; }
uint addr_twice() { return 0u; }

uint twice(uint x) { return 2u * x; }
void main() {
    uint i = gl_LocalInvocationIndex;
    v[i] = icall_unary(v[i] == 21u ? 0u : addr_twice(), i);
}
