// Recursion as deep as the input, with one word in each frame and no declaration.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "vkfp.glsl"

layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint values[]; };

FN(uint, mix_down, (uint n), (0u)) { return n == 0u ? 1u : (mix_down(n - 1u) * 31u) ^ n; }

void main() { values[gl_GlobalInvocationID.x] = mix_down(values[gl_GlobalInvocationID.x]); }
