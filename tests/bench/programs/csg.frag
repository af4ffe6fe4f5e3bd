// Marches rays through a solid that a tree of 31 unions, cuts and shapes describes.
#version 460
#extension GL_GOOGLE_include_directive : require
#define FRAGMENT
#include "common.glsl"

// A node is two entries: (kind, left child, -, -) and (centre, radius). Nodes lie in postfix order, so the right
// child comes just before its parent. There are eight trees.
const uint NODES = 31u, SPHERE = 0u, BOX = 1u, BLEND = 2u, CUT = 3u;

float shape(uint kind, uint node, vec3 point) {
    vec4 place = uintBitsToFloat(data[node + 1u]);
    vec3 offset = point - place.xyz;
    return kind == SPHERE ? length(offset) - place.w : length(max(abs(offset) - 0.7 * place.w, 0.0)) - 0.02;
}

float combine(uint kind, float a, float b) {
    float overlap = max(0.1 - abs(a - b), 0.0);
    return kind == CUT ? max(a, -b) : min(a, b) - 2.5 * overlap * overlap;
}

#ifdef HAND
// A stack machine over the postfix order: it needs no child links and no return addresses.
float solid(uint root, vec3 point) {
    float stack[5], last = 0.0;
    uint top = 0u;
    for (uint node = root - 2u * (NODES - 1u); node <= root; node += 2u) {
        uint kind = data[node].x;
        if (kind < BLEND) {
            stack[top++] = last;
            last = shape(kind, node, point);
        } else {
            last = combine(kind, stack[--top], last);
        }
    }
    return last;
}
#else
FN_MAX_DEPTH(4);
FN(float, solid, (uint node, vec3 point), (0u, vec3(0))) {
    uvec4 head = data[node];
    if (head.x < BLEND) return shape(head.x, node, point);
    return combine(head.x, solid(head.y, point), solid(node - 2u, point));
}
#endif

uint compute(uint id) {
    uint root = 2u * (NODES * (1u + (hash(id) & spread & 7u)) - 1u);
    vec3 direction = normalize(vec3(film(id), 1));
    float t = 1.0;
    for (uint n = 0u; n < size && t < 4.0; n++) {
        float gap = solid(root, vec3(0, 0, -2.5) + t * direction);
        if (gap < 0.002) break;
        t += gap;
    }
    return uint(t * 1000.0);
}
