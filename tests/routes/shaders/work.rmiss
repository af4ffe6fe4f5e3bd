#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_ray_tracing : require
#include "work.glsl"

layout(location = 0) rayPayloadInEXT uint payload;

void main() { payload = work(1u); }
