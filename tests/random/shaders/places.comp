// Every kind of memory, and calls with more arguments than registers.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_null_initializer : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "vkfp.glsl"
layout(local_size_x = 80) in;
layout(binding = 0) buffer Words { uint words[]; };
layout(binding = 2) readonly buffer Source { uint64_t numbers[]; };
layout(binding = 1) coherent buffer Cells { uint64_t wide[160]; int narrow[160]; uint8_t bytes[160]; } cells[2];
layout(buffer_reference, buffer_reference_align = 4) buffer Link { uint values[]; };
layout(push_constant) uniform Push { Link link; uint16_t halves[4]; };
shared uint counts[80] = {};
shared uint64_t totals[80];
const uint primes[6] = { 2u, 3u, 5u, 7u, 11u, 13u };
uint large[1500];
FN_MAX_DEPTH(4);

uint at;
void put(uint x) { words[at++] = x; }
void put(int x) { put(uint(x)); }
void put(uint64_t x) { put(uint(x)); put(uint(x >> 32)); }

struct Many { uvec4 parts[20]; bool flag; };
Many any_many;
FN(Many, stir, (const Many many, const uint n), (any_many, 0u)) {
    if (n == 0u) return many;
    Many next = many;
    next.parts[3] += many.parts[19].wzyx;
    next.flag = !many.flag;
    next = stir(next, n - 1u);
    next.parts[n] ^= many.parts[0] + many.parts[17] + gl_LocalInvocationIndex;
    return next;
}

void main() {
    uint id = gl_GlobalInvocationID.x, own = gl_LocalInvocationIndex, u = uint(numbers[id]), side = u & 1u;
    at = 256u * id;
    put(atomicAdd(cells[nonuniformEXT(side)].wide[id], numbers[id])); put(atomicMax(cells[nonuniformEXT(side)].narrow[id], int(u)));
    put(atomicCompSwap(cells[gl_WorkGroupID.x].wide[id], 0ul, 9ul)); put(atomicMin(cells[0].narrow[id], -5));
    cells[nonuniformEXT(side)].bytes[id] = uint8_t(u);
    put(uint(cells[1].bytes[id])); put(atomicExchange(link.values[id], u)); put(atomicCompSwap(link.values[id], u, 1u));
    atomicAdd(counts[u % 80u], u);
    totals[own] = numbers[id];
    put(atomicCompSwap(totals[own], numbers[id], 77ul)); put(atomicXor(totals[own], numbers[id]));
    barrier();
    put(counts[own]); put(totals[79u - own]); put(atomicExchange(counts[own], 1u));
    put(primes[u % 6u]); put(primes[gl_WorkGroupID.x]); put(uint(halves[u % 4u])); put(uint(halves[3])); put(gl_LocalInvocationID[u % 3u]);
    large[1499u - u % 3u] = u;
    put(large[1499u - u % 3u]);
    Many many;
    for (uint n = 0u; n < 20u; n++) many.parts[n] = uvec4(u + n, u * n, n, u >> n);
    many.flag = side == 0u;
    many = stir(many, u % 4u);
    for (uint n = 0u; n < 20u; n++) put(many.parts[n].x + 3u * many.parts[n].w + uint(many.flag));
}
