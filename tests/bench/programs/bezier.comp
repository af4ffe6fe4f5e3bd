// The length of cubic curves, by halving each until its pieces are flat.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const uint LEVELS = 10u;
struct Curve { vec2 a, b, c, d; };

float hull(Curve k) { return distance(k.a, k.b) + distance(k.b, k.c) + distance(k.c, k.d); }

// Negative if the curve must be halved again.
float flat_length(Curve k, uint level) {
    float outer = hull(k), chord = distance(k.a, k.d);
    return outer - chord < 2e-6 || level == LEVELS ? 0.5 * (outer + chord) : -1.0;
}

void halve(Curve k, out Curve left, out Curve right) {
    vec2 ab = 0.5 * (k.a + k.b), bc = 0.5 * (k.b + k.c), cd = 0.5 * (k.c + k.d);
    vec2 abc = 0.5 * (ab + bc), bcd = 0.5 * (bc + cd), middle = 0.5 * (abc + bcd);
    left = Curve(k.a, ab, abc, middle);
    right = Curve(middle, bcd, cd, k.d);
}

#ifdef HAND
// A waiting piece starts where the piece before it ends, so its first point is not kept.
float arc(Curve k, uint level) {
    vec2 bs[LEVELS], cs[LEVELS], ds[LEVELS];
    uint levels[LEVELS], top = 0u;
    float sum = 0.0;
    for (;;) {
        float piece = flat_length(k, level);
        if (piece < 0.0) {
            Curve right;
            halve(k, k, right);
            bs[top] = right.b; cs[top] = right.c; ds[top] = right.d; levels[top++] = ++level;
            continue;
        }
        sum += piece;
        if (top == 0u) return sum;
        level = levels[--top];
        k = Curve(k.d, bs[top], cs[top], ds[top]);
    }
}
#else
FN_MAX_DEPTH(LEVELS);
Curve any_curve;
FN(float, arc, (Curve k, uint level), (any_curve, 0u)) {
    float piece = flat_length(k, level);
    if (piece >= 0.0) return piece;
    Curve left, right;
    halve(k, left, right);
    return arc(left, level + 1u) + arc(right, level + 1u);
}
#endif

uint compute(uint id) {
    float sum = 0.0;
    for (uint n = 0u; n < size; n++) {
        uint seed = 8u * hash(n + (spread == 0u ? id / 64u : id) * 16u);
        vec2 p[4];
        for (uint k = 0u; k < 4u; k++) p[k] = vec2(unit(seed + k), unit(seed + 4u + k));
        p[3].x += 1e-4 * float(id % 64u);
        sum += arc(Curve(p[0], p[1], p[2], p[3]), 0u);
    }
    return uint(sum * 1e4);
}
