// What every program gets: an invocation number, a buffer of input, and two numbers that set its work.
// `spread` is 0 where neighbouring lanes do like work, and all ones where they do not.
// With HAND defined, a program is its hand-written twin, and plain GLSL.
#ifndef HAND
#include "vkfp.glsl"
#endif

layout(push_constant) uniform Push { uint size, spread; };
layout(binding = 1) readonly buffer Input { uvec4 data[]; };

uint compute(uint id);

#ifdef FRAGMENT
layout(location = 0) out uint result;
void main() { result = compute(uint(gl_FragCoord.y) * 64u + uint(gl_FragCoord.x)); }
#else
layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Output { uint results[]; };
void main() { results[gl_GlobalInvocationID.x] = compute(gl_GlobalInvocationID.x); }
#endif

uint hash(uint h) { h = (h + 1u) * 0x9E3779B1u; h ^= h >> 15; h *= 0x85EBCA6Bu; return h ^ (h >> 13); }
float unit(uint h) { return float(hash(h) >> 8) / 16777216.0; }

// The point of a 64 by 64 picture, from -0.5 to 0.5, that an invocation works on.
vec2 film(uint id) {
    uint pixel = (spread == 0u ? id : hash(id)) % 4096u;
    return (vec2(pixel % 64u, pixel / 64u) - 31.5) / 64.0;
}
