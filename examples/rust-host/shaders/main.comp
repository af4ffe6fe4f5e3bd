// Applies one function to every value. It does not know which functions there are.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "vkfp.glsl"

FN_TYPE(Unary, uint, (Unary f, uint x));

layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint values[]; };
layout(push_constant) uniform Choice { Unary function; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    values[i] = call_uniform(function, values[i]);
}
