#version 460
// The twin of gravity.cl.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

uint compute(uint id) {
    vec3 own = uintBitsToFloat(data[(spread != 0u ? hash(id) : id) & 4095u].xyz), pull = vec3(0.0);
    for (uint n = 0u; n < size; n++) {
        vec4 body = uintBitsToFloat(data[n]);
        vec3 way = body.xyz - own;
        float inverse = inversesqrt(dot(way, way) + 0.01);
        pull += way * (body.w * inverse * inverse * inverse);
    }
    return uint(length(pull));
}
