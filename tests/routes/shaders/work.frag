#version 460
#extension GL_GOOGLE_include_directive : require
#include "work.glsl"

layout(location = 0) out uint color;

void main() { color = work(4u) + uint(gl_FragCoord.x); }
