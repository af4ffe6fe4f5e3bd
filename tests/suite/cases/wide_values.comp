// 64-bit values across a recursive call.
#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };

uint64_t rec_grow(uint64_t x, uint n) { return 0ul; }

uint64_t grow(uint64_t x, uint n) { return n == 0u ? x : (rec_grow(x * 0x100000003ul, n - 1u) >> 7) ^ x; }
void main() {
    uint i = gl_LocalInvocationIndex;
    uint64_t r = grow(uint64_t(v[i]), i % 6u);
    v[i] = uint(r) + uint(r >> 32);
}
