// What every stage does: a call through a pointer, to a function that recurses or to one that does not.
#include "vkfp.glsl"

FN_TYPE(Unary, uint, (Unary f, uint x));
FN_MAX_DEPTH(16);

layout(binding = 0) buffer Data { uint inputs[8]; uint results[8]; };
layout(constant_id = 3) const uint FACTOR = 2u;

FN(uint, scale, (uint x), (0u)) { return FACTOR * x; }
FN(uint, fib, (uint n), (0u)) { return n < 2u ? n : fib(n - 1u) + fib(n - 2u); }

// 0 calls null, and 2 calls a value that is no function.
uint work(uint slot) {
    uint n = inputs[slot];
    Unary f = n % 2u == 1u ? FN_ADDRESS(Unary, fib) : FN_ADDRESS(Unary, scale);
    uint result = call(n == 0u || n == 2u ? Unary(n * 500u) : f, n);
    results[slot] = result;
    return result;
}

// The corners of a triangle that covers the target.
vec4 corner(uint index) { return vec4(index == 1u ? 3 : -1, index == 2u ? 3 : -1, 0, 1); }
