// An indirect call that is never reached, in a module that takes no address.
#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };

uint icall_unary(const uint p, uint x) { return 0u; }

void main() {
    uint i = gl_LocalInvocationIndex;
    v[i] = v[i] > 1000u ? icall_unary(v[255], i) : v[i] + 1u;
}
