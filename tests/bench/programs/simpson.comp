// Integrates one of four functions, given by a pointer, by Simpson's rule on ever smaller halves.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const uint LEVELS = 9u;
#define INTEGRANDS(X) \
    X(0, peak, 1.0 / (0.01 + (x - k) * (x - k))) X(1, root, sqrt(abs(x - k))) \
    X(2, wave, x * sin(20.0 * k * x)) X(3, bell, exp(-40.0 * (x - k) * (x - k)))

// A span is its ends, and the integrand at those and at its middle.
struct Span { float low, high; vec3 values; };
float rule(Span s) { return (s.high - s.low) / 6.0 * dot(s.values, vec3(1, 4, 1)); }

#define HALVE(s, at) \
    float middle = 0.5 * (s.low + s.high); \
    Span left = Span(s.low, middle, vec3(s.values.x, at(0.5 * (s.low + middle)), s.values.y)); \
    Span right = Span(middle, s.high, vec3(s.values.y, at(0.5 * (middle + s.high)), s.values.z)); \
    float finer = rule(left) + rule(right);

#ifdef HAND
#define CASE(number, name, formula) case number: return formula;
float integrand(uint kind, float x, float k) { switch (int(kind)) { INTEGRANDS(CASE) } return 0.0; }
#define AT(x) integrand(kind, x, k)

// A waiting span starts where the one before it ends.
float integral(uint kind, float k, Span s, uint level) {
    vec3 waiting[LEVELS];
    uint levels[LEVELS], top = 0u;
    float sum = 0.0;
    for (;;) {
        HALVE(s, AT)
        if (level < LEVELS && abs(finer - rule(s)) > 1e-6) {
            waiting[top] = vec3(right.high, right.values.yz);
            levels[top++] = ++level;
            s = left;
            continue;
        }
        sum += finer;
        if (top == 0u) return sum;
        level = levels[--top];
        s = Span(s.high, waiting[top].x, vec3(s.values.z, waiting[top].yz));
    }
}
#else
FN_MAX_DEPTH(LEVELS + 1u);
FN_TYPE(Integrand, float, (Integrand f, float x, float k));
#define DEFINE(number, name, formula) FN(float, name, (float x, float k), (0.0, 0.0)) { return formula; }
INTEGRANDS(DEFINE)
#define AT(x) call(kind, x, k)

Span any_span;
Integrand any_integrand;
FN(float, integral, (Integrand kind, float k, Span s, uint level), (any_integrand, 0.0, any_span, 0u)) {
    HALVE(s, AT)
    if (level == LEVELS || abs(finer - rule(s)) <= 1e-6) return finer;
    return integral(kind, k, left, level + 1u) + integral(kind, k, right, level + 1u);
}
#endif

uint compute(uint id) {
    float sum = 0.0;
    for (uint n = 0u; n < size; n++) {
        uint seed = hash(n + (spread == 0u ? id / 64u : id) * 16u);
#ifdef HAND
        uint kind = seed & 3u;
#else
#define ENTRY(number, name, formula) FN_ADDRESS(Integrand, name),
        Integrand integrands[] = { INTEGRANDS(ENTRY) };
        Integrand kind = integrands[seed & 3u];
#endif
        float k = unit(seed) + 1e-5 * float(id % 64u);
        sum += integral(kind, k, Span(0.0, 1.0, vec3(AT(0.0), AT(0.5), AT(1.0))), 0u);
    }
    return uint(1000.0 * (sum + 1.0));
}
