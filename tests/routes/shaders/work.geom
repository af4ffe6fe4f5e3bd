#version 460
#extension GL_GOOGLE_include_directive : require
#include "work.glsl"

layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;

// The recursion emits the vertices.
FN(void, emit, (uint count), (0u)) {
    if (count == 0u) return;
    emit(count - 1u);
    gl_Position = gl_in[count - 1u].gl_Position * float(work(3u));
    EmitVertex();
}

void main() { emit(3u); }
