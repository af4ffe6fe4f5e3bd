// Counts the bodies near a point, through the quadtree of gravity.comp.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const uint LEVELS = 8u;
const float RADIUS = 0.06;

// No body of a cell lies further from its centre of mass than its diagonal.
bool is_near(vec4 cell, vec2 point) { return distance(cell.xy, point) <= RADIUS + 1.42 * cell.w; }

#ifdef HAND
uint count(uint at, vec2 point) {
    uint stack[3u * LEVELS + 1u], top = 0u, sum = 0u;
    for (;;) {
        vec4 cell = uintBitsToFloat(data[at]);
        if (is_near(cell, point)) {
            if (cell.w == 0.0) {
                sum += uint(cell.z);
            } else {
                uvec4 children = data[at + 1u];
                for (int n = 0; n < 4; n++) if (children[n] != 0u) stack[top++] = children[n];
            }
        }
        if (top == 0u) return sum;
        at = stack[--top];
    }
}
#else
FN_MAX_DEPTH(LEVELS);
#define CHILD(at) (at == 0u ? 0u : count(at, point))
FN(uint, count, (uint at, vec2 point), (0u, vec2(0))) {
    vec4 cell = uintBitsToFloat(data[at]);
    if (!is_near(cell, point)) return 0u;
    if (cell.w == 0.0) return uint(cell.z);
    uvec4 children = data[at + 1u];
    return CHILD(children.x) + CHILD(children.y) + CHILD(children.z) + CHILD(children.w);
}
#endif

uint compute(uint id) {
    uint sum = 0u;
    for (uint n = 0u; n < size; n++) sum += count(0u, film(id) + 0.5 + 0.002 * float(n));
    return sum;
}
