#version 460
#extension GL_GOOGLE_include_directive : require
#include "work.glsl"

void main() { gl_Position = corner(gl_VertexIndex) * float(work(0u)); }
