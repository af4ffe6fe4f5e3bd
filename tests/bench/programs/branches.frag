// The distance to a tree whose every branch bears two more. A branch that cannot come nearer is left out.
#version 460
#extension GL_GOOGLE_include_directive : require
#define FRAGMENT
#include "common.glsl"

const uint GENERATIONS = 8u;
const float SHRINK = 0.7, REACH = 1.0 / (1.0 - SHRINK);
const mat2 TURN = SHRINK * mat2(0.85, 0.5268, -0.5268, 0.85);

// `offset` is the point as seen from the start of the branch.
float to_branch(vec2 offset, vec2 branch) {
    return length(offset - branch * clamp(dot(offset, branch) / dot(branch, branch), 0.0, 1.0));
}
bool is_too_far(vec2 offset, vec2 branch, float best) { return length(offset) - REACH * length(branch) > best; }

#ifdef HAND
float nearest(vec2 offset, vec2 branch, uint left, float best) {
    vec4 waiting[GENERATIONS];
    uint lefts[GENERATIONS], top = 0u;
    for (;;) {
        if (!is_too_far(offset, branch, best)) {
            best = min(best, to_branch(offset, branch));
            if (left != 0u) {
                offset -= branch;
                waiting[top] = vec4(offset, branch * TURN);
                lefts[top++] = --left;
                branch = TURN * branch;
                continue;
            }
        }
        if (top == 0u) return best;
        left = lefts[--top];
        offset = waiting[top].xy;
        branch = waiting[top].zw;
    }
}
#else
FN_MAX_DEPTH(GENERATIONS);
FN(float, nearest, (vec2 offset, vec2 branch, uint left, float best), (vec2(0), vec2(0), 0u, 0.0)) {
    if (is_too_far(offset, branch, best)) return best;
    best = min(best, to_branch(offset, branch));
    if (left == 0u) return best;
    best = nearest(offset - branch, TURN * branch, left - 1u, best);
    return nearest(offset - branch, branch * TURN, left - 1u, best);
}
#endif

uint compute(uint id) {
    float sum = 0.0;
    for (uint n = 0u; n < size; n++) sum += nearest(film(id) + vec2(0.002 * float(n), 0.5), vec2(0, 0.3), GENERATIONS, 1.0);
    return uint(sum * 1e4);
}
