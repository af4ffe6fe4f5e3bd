// A library: exports, and an empty main.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "vkfp.glsl"

FN(uint, cube, (uint x), (0u)) { return x * x * x; }
FN(uint, factorial, (uint n), (0u)) { return n == 0u ? 1u : n * factorial(n - 1u); }
FN_EXPORT(cube, "cube");
FN_EXPORT(factorial, "factorial");

void main() {}
