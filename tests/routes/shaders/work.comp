#version 460
#extension GL_GOOGLE_include_directive : require
#include "work.glsl"

layout(local_size_x = 8) in;

void main() { work(gl_LocalInvocationIndex); }
