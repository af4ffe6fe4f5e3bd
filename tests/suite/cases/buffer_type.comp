// A struct read from a buffer lives across a recursive call: no explicit layout may reach the stack.
#version 460
layout(local_size_x = 64) in;
struct Row { uint cells[4]; };
layout(binding = 0) buffer Data { uint v[64]; Row rows[48]; };

uint rec_sum(Row row, uint n) { return 0u; }

uint sum(Row row, uint n) {
    if (n == 0u) return 1u;
    uint rest = rec_sum(rows[(row.cells[n & 3u] + n) % 48u], n - 1u);
    return rest * 31u + row.cells[rest & 3u];
}
void main() {
    uint i = gl_LocalInvocationIndex;
    v[i] = sum(rows[i % 48u], i % 5u);
}
