// A sum over a tree in a buffer, which each lane prunes in its own way. It runs as a loop on every back end.
#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };

uint rec_visit(uint node, uint key) { return 0u; }

uint visit(uint node, uint key) {
    uint word = v[64u + node];
    if (node >= 96u || (word ^ key) % 5u == 0u) return word;
    return rec_visit(2u * node, key) + rec_visit(2u * node + 1u, key);
}
void main() {
    uint i = gl_LocalInvocationIndex;
    v[i] = visit(1u, i);
}
