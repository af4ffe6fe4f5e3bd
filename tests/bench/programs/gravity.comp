// The pull of 4,096 bodies on a point, by Barnes and Hut's method: a far cell of the quadtree acts as one body.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

// A cell is two entries: (centre of mass, mass, side) and its four children, or 0 for none. A body has a side of 0.
const uint LEVELS = 8u;

bool is_far(vec4 cell, vec2 point) { vec2 d = cell.xy - point; return cell.w * cell.w < 0.5 * dot(d, d) || cell.w == 0.0; }

vec2 pull(vec4 cell, vec2 point) {
    vec2 d = cell.xy - point;
    float inverse = inversesqrt(dot(d, d) + 1e-3);
    return cell.z * inverse * inverse * inverse * d;
}

#ifdef HAND
vec2 force(uint at, vec2 point) {
    uint stack[3u * LEVELS + 1u], top = 0u;
    vec2 sum = vec2(0);
    for (;;) {
        vec4 cell = uintBitsToFloat(data[at]);
        if (is_far(cell, point)) {
            sum += pull(cell, point);
        } else {
            uvec4 children = data[at + 1u];
            for (int n = 3; n >= 0; n--) if (children[n] != 0u) stack[top++] = children[n];
        }
        if (top == 0u) return sum;
        at = stack[--top];
    }
}
#else
FN_MAX_DEPTH(LEVELS);
FN(vec2, force, (uint at, vec2 point), (0u, vec2(0))) {
    vec4 cell = uintBitsToFloat(data[at]);
    if (is_far(cell, point)) return pull(cell, point);
    uvec4 children = data[at + 1u];
    vec2 sum = vec2(0);
    for (int n = 0; n < 4; n++) if (children[n] != 0u) sum += force(children[n], point);
    return sum;
}
#endif

uint compute(uint id) {
    float sum = 0.0;
    for (uint n = 0u; n < size; n++) sum += length(force(0u, film(id) + 0.5 + 0.002 * float(n)));
    return uint(sum);
}
