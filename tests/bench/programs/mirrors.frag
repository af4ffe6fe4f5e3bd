// Light between mirrored spheres. Each hit adds its own colour to what one further ray brings.
#version 460
#extension GL_GOOGLE_include_directive : require
#define FRAGMENT
#include "common.glsl"

// A sphere is two entries: (centre, radius) and its colour.
const uint SPHERES = 8u, BOUNCES = 5u;
struct Ray { vec3 origin, direction; };

// Gives the colour of the sphere that the ray hits, and reflects the ray. The sky has a colour of its own.
bool bounce(inout Ray ray, out vec3 colour) {
    float nearest = 100.0;
    uint found = 0u;
    for (uint n = 0u; n < 2u * SPHERES; n += 2u) {
        vec4 sphere = uintBitsToFloat(data[n]);
        vec3 offset = ray.origin - sphere.xyz;
        float along = -dot(offset, ray.direction), square = along * along - dot(offset, offset) + sphere.w * sphere.w;
        float t = along - sqrt(max(square, 0.0));
        if (square > 0.0 && t > 0.01 && t < nearest) { nearest = t; found = n; }
    }
    colour = vec3(0.5) + 0.4 * ray.direction;
    if (nearest == 100.0) return false;
    colour = uintBitsToFloat(data[found + 1u].xyz);
    ray.origin += nearest * ray.direction;
    ray.direction = reflect(ray.direction, normalize(ray.origin - uintBitsToFloat(data[found].xyz)));
    return true;
}

#ifdef HAND
vec3 trace(Ray ray, uint left) {
    vec3 sum = vec3(0), weight = vec3(1), colour;
    for (; bounce(ray, colour) && left != 0u; left--) {
        weight *= colour;
        sum += 0.2 * weight;
    }
    return sum + weight * colour;
}
#else
FN_MAX_DEPTH(BOUNCES);
Ray any_ray;
FN(vec3, trace, (Ray ray, uint left), (any_ray, 0u)) {
    vec3 colour;
    return bounce(ray, colour) && left != 0u ? colour * (0.2 + trace(ray, left - 1u)) : colour;
}
#endif

uint compute(uint id) {
    vec3 sum = vec3(0);
    for (uint n = 0u; n < size; n++) sum += trace(Ray(vec3(0), normalize(vec3(film(id) + 0.003 * float(n), 1))), BOUNCES);
    return uint(dot(sum, vec3(1000)));
}
