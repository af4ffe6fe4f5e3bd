// More words that differ between lanes than a native call has registers for, and then one that is the same in all.
#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };

struct Many { uint words[160]; };
uint rec_sum(uint n, const Many many, const uint same) { return 0u; }

uint sum(uint n, const Many many, const uint same) {
    return n == 0u ? many.words[159] + same : many.words[n] + same + rec_sum(n - 1u, many, same);
}
void main() {
    uint i = gl_LocalInvocationIndex;
    Many many;
    for (uint k = 0u; k < 160u; k++) many.words[k] = i + k;
    v[i] = sum(i % 4u, many, v[64]);
}
