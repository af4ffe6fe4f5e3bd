#version 460
#extension GL_GOOGLE_include_directive : require
#include "work.glsl"

layout(triangles) in;

void main() {
    mat3x4 corners = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position);
    gl_Position = corners * gl_TessCoord * float(work(2u));
}
