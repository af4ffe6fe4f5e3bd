#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_atomic_int64 : require
#include "common.glsl"

layout(binding = 0) coherent buffer Bytes { uint8_t bytes[]; };
layout(binding = 0) coherent buffer Shorts { int16_t shorts[]; };
layout(binding = 0) buffer Quads { uvec4 quads[]; };
layout(binding = 0) buffer Longs { uint64_t longs[]; };
shared uint words[128];
shared uvec4 wide[128];
shared uint8_t narrow[128];
shared int counters[8];

void work(uint a, uint b, uint c) {
    uint id = gl_LocalInvocationIndex;
    put(uint(bytes[a & 1023u])); put(int(shorts[b & 511u])); put(longs[c & 127u]); put(outputs.length());
    uvec4 quad = quads[a & 63u];
    put(quad.x ^ quad.y + quad.z - quad.w);

    words[id] = a; wide[id] = quad + id; narrow[id] = uint8_t(b);
    if (id < 8u) counters[id] = 0;
    barrier();
    put(words[127u - id]); put(wide[b & 127u].z + wide[b & 127u].x); put(uint(narrow[c & 127u])); put(words[id & 63u] + words[(id & 63u) + 9u]);
    atomicAdd(counters[0], int(a)); atomicMin(counters[1], int(a)); atomicMax(counters[2], int(b));
    atomicOr(counters[3], int(a & b & c)); atomicXor(counters[4], int(c)); atomicAnd(counters[1], -1);
    if (atomicCompSwap(counters[5], 0, 77) == 0) atomicAdd(counters[6], 1);
    barrier();
    put(counters[id & 7u]);
    put(atomicExchange(words[id], b)); put(atomicAdd(words[id], 1u));

    // The inputs from 512 on are free to change.
    atomicAdd(inputs[512], a); atomicMax(inputs[513 + (b & 3u)], c); atomicAdd(longs[260], uint64_t(b) << 9);
    put(atomicCompSwap(inputs[640u + id], inputs[640u + id], a)); put(atomicXor(inputs[640u + id], b));
    bytes[3072u + id] = uint8_t(c); shorts[1600u + id] = int16_t(a);
    memoryBarrierBuffer();
    barrier();
    put(uint(bytes[3199u - id])); put(int(shorts[1727u - id]));
    memoryBarrierBuffer();
    barrier();
}
