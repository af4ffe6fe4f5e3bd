// One lane recurses as deep as the host says, while the others wait at a barrier.
#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };
layout(push_constant) uniform Push { uint depth; };

uint rec_chain(uint n) { return 0u; }

shared uint results[64];
uint chain(uint n) { if (n == 0u) return 1u; uint rest = rec_chain(n - 1u); return v[64u + rest % 192u] * n + (rest >> 3); }
void main() {
    uint i = gl_LocalInvocationIndex;
    results[i] = chain(i == 37u ? depth : 2u);
    barrier();
    v[i] = results[63u - i];
}
