// Workgroup barriers before and after a recursive call.
#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };

uint rec_reduce(uint i, uint width) { return 0u; }

shared uint sums[64];
uint reduce(uint i, uint width) {
    barrier();
    if (width == 0u) return sums[0];
    if (i < width) sums[i] += sums[i + width];
    uint total = rec_reduce(i, width / 2u);
    barrier();
    return total + sums[i % width];
}
void main() {
    uint i = gl_LocalInvocationIndex;
    sums[i] = v[i] * v[i];
    v[i] = reduce(i, 32u);
}
