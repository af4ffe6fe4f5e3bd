// A material system: twelve procedural patterns and four ways to blend, which a table of the host's combines.
#version 460
#extension GL_GOOGLE_include_directive : require
#define FRAGMENT
#include "common.glsl"

// A layer is (pattern, blend, the bits of its scale, -). Each of 16 materials has `size` layers, of at most 8.
float noise(vec2 p) {
    uvec2 cell = uvec2(ivec2(floor(p)) + 1000);
    vec2 f = smoothstep(0.0, 1.0, fract(p));
    uint corner = cell.x + 4096u * cell.y;
    return mix(mix(unit(corner), unit(corner + 1u), f.x), mix(unit(corner + 4096u), unit(corner + 4097u), f.x), f.y);
}

float clouds(vec2 p) {
    float sum = 0.0;
    for (float scale = 1.0; scale < 16.0; scale *= 2.0) sum += noise(p * scale) / (2.0 * scale);
    return sum;
}

float cells(vec2 p) {
    float nearest = 2.0;
    for (int n = 0; n < 9; n++) {
        vec2 cell = floor(p) + vec2(n % 3 - 1, n / 3 - 1);
        uint seed = uint(cell.x + 1000.0) + 4096u * uint(cell.y + 1000.0);
        nearest = min(nearest, distance(p, cell + vec2(unit(seed), unit(~seed))));
    }
    return nearest;
}

#define PATTERNS(X) \
    X(0, plaster, vec4(0.8, 0.78, 0.7, noise(p))) \
    X(1, stripes, vec4(0.7, 0.1, 0.1, 0.5 + 0.5 * sin(6.0 * p.x))) \
    X(2, weave, vec4(0.3, 0.3, 0.6, abs(sin(4.0 * p.x) * sin(4.0 * p.y)))) \
    X(3, dots, vec4(1, 1, 0.8, smoothstep(0.2, 0.4, length(fract(p) - 0.5)))) \
    X(4, wood, vec4(vec3(0.5, 0.3, 0.1) * (1.0 + 0.4 * sin(9.0 * length(p) + 4.0 * noise(p))), 0.9)) \
    X(5, marble, vec4(vec3(abs(sin(p.x + 6.0 * clouds(p)))), 0.8)) \
    X(6, rust, vec4(0.5, 0.2, 0.05, smoothstep(0.4, 0.6, clouds(2.0 * p)))) \
    X(7, scales, vec4(vec3(0.1, 0.6, 0.3) * cells(p), 0.7)) \
    X(8, cracks, vec4(0, 0, 0, smoothstep(0.5, 0.8, cells(p + noise(3.0 * p))))) \
    X(9, film_of_oil, vec4(0.5 + 0.5 * cos(vec3(5, 7, 9) * noise(0.5 * p)), 0.3)) \
    X(10, brushed, vec4(vec3(0.5 + 0.3 * noise(p * vec2(0.2, 12))), 1)) \
    X(11, glow, vec4(1, 0.5, 0.1, exp(-dot(p, p))))

#define BLENDS(X) \
    X(0, over, top) X(1, multiply, under * top) X(2, screen, under + top - under * top) \
    X(3, soft_light, (1.0 - 2.0 * top) * under * under + 2.0 * top * under)

#ifdef HAND
#define CASE(number, name, value) case number: result = value; break;
vec4 paint(uint pattern, vec2 p) { vec4 result = vec4(0); switch (int(pattern)) { PATTERNS(CASE) } return result; }
vec3 blend(uint mode, vec3 under, vec3 top) { vec3 result = under; switch (int(mode)) { BLENDS(CASE) } return result; }
#else
FN_TYPE(Pattern, vec4, (Pattern f, vec2 p));
FN_TYPE(Blend, vec3, (Blend f, vec3 under, vec3 top));
#define PATTERN(number, name, value) FN(vec4, name, (vec2 p), (vec2(0))) { return value; } FN_VALUE(name, 100 + number);
#define BLEND(number, name, value) \
    FN(vec3, name, (vec3 under, vec3 top), (vec3(0), vec3(0))) { return value; } FN_VALUE(name, 200 + number);
PATTERNS(PATTERN)
BLENDS(BLEND)
#define paint(pattern, p) call(Pattern(100u + pattern), p)
#define blend(mode, under, top) call(Blend(200u + mode), under, top)
#endif

uint compute(uint id) {
    uvec2 pixel = uvec2(id % 64u, id / 64u);
    uint material = hash(spread == 0u ? pixel.x / 16u + 4u * (pixel.y / 16u) : id) % 16u;
    vec3 colour = vec3(0.5);
    for (uint n = 0u; n < size; n++) {
        uvec4 layer = data[8u * material + n];
        vec4 top = paint(layer.x, (vec2(pixel) - 32.0) * uintBitsToFloat(layer.z));
        colour = mix(colour, blend(layer.y, colour, top.rgb), top.a);
    }
    return uint(dot(colour, vec3(1000)));
}
