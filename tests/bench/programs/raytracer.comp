// A ray tracer whose materials trace further rays: glass two, the others one or none.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const uint BOUNCES = 6u, MATTE = 0u, MIRROR = 1u, GLASS = 2u, COATED = 3u, SKY = 4u;
const vec3 SUN = normalize(vec3(-0.5, 0.8, -0.4));
const vec4 BALLS[] = {
    vec4(0, -101, 4, 100), vec4(-1.1, 0, 4.5, 1), vec4(0.7, -0.2, 3.2, 0.8), vec4(1.6, 0.3, 6, 1.3),
    vec4(-0.9, -0.65, 2.6, 0.35), vec4(-0.2, 1.4, 5, 0.6),
};
const uint SURFACES[] = { COATED, MIRROR, GLASS, MATTE, GLASS, COATED };

struct Ray { vec3 origin, direction; uint bounces; };
struct Hit { vec3 point, normal; uint material; bool inside; };

Hit intersect(vec3 origin, vec3 direction) {
    float nearest = 100.0;
    vec4 found = vec4(0, 0, 0, 1);
    uint material = SKY;
    for (int n = 0; n < BALLS.length(); n++) {
        vec3 offset = origin - BALLS[n].xyz;
        float along = -dot(offset, direction), square = along * along - dot(offset, offset) + BALLS[n].w * BALLS[n].w;
        float half_chord = sqrt(max(square, 0.0)), t = along - half_chord > 0.01 ? along - half_chord : along + half_chord;
        if (square > 0.0 && t > 0.01 && t < nearest) { nearest = t; found = BALLS[n]; material = SURFACES[n]; }
    }
    vec3 point = origin + nearest * direction, normal = normalize(point - found.xyz);
    bool inside = dot(normal, direction) > 0.0;
    return Hit(point, inside ? -normal : normal, material, inside);
}

vec3 sky_light(Ray ray) { return mix(vec3(0.9, 0.8, 0.7), vec3(0.2, 0.4, 0.9), abs(ray.direction.y)); }
vec3 lit(Hit hit) { return vec3(0.1 + (intersect(hit.point, SUN).material == SKY ? max(dot(hit.normal, SUN), 0.0) : 0.0)); }
vec3 pattern(Hit hit) { return 0.5 + 0.4 * sin(3.0 * hit.point.xzy); }
float fresnel(Ray ray, Hit hit) { float c = 1.0 + dot(ray.direction, hit.normal); return 0.1 + 0.9 * c * c * c; }
Ray reflected(Ray ray, Hit hit) { return Ray(hit.point, reflect(ray.direction, hit.normal), ray.bounces + 1u); }
Ray refracted(Ray ray, Hit hit) {
    vec3 direction = refract(ray.direction, hit.normal, hit.inside ? 1.3 : 1.0 / 1.3);
    return direction == vec3(0) ? reflected(ray, hit) : Ray(hit.point, direction, ray.bounces + 1u);
}
const vec3 GOLD = vec3(0.9, 0.7, 0.3);

#ifdef HAND
vec3 trace(Ray ray) {
    Ray rays[BOUNCES];
    vec3 weights[BOUNCES], weight = vec3(1), sum = vec3(0);
    uint top = 0u;
    for (;;) {
        Hit hit = intersect(ray.origin, ray.direction);
        float mirrored = fresnel(ray, hit);
        bool goes_on = hit.material != SKY && hit.material != MATTE && ray.bounces + 1u < BOUNCES;
        if (hit.material == MATTE || hit.material == COATED) {
            sum += weight * (hit.material == MATTE ? 1.0 : 1.0 - mirrored) * pattern(hit) * lit(hit);
        } else if (hit.material == SKY) {
            sum += weight * sky_light(ray);
        } else if (hit.material == GLASS && goes_on) {
            rays[top] = refracted(ray, hit);
            weights[top++] = weight * (1.0 - mirrored);
        }
        if (goes_on) {
            weight *= hit.material == MIRROR ? GOLD : vec3(mirrored);
            ray = reflected(ray, hit);
            continue;
        }
        if (top == 0u) return sum;
        ray = rays[--top];
        weight = weights[top];
    }
}
#else
FN_MAX_DEPTH(BOUNCES);
FN_TYPE(Material, vec3, (Material material, Ray ray, Hit hit));
#define MATERIAL(name) FN(vec3, name, (Ray ray, Hit hit), (any_ray, any_hit))
Ray any_ray;
Hit any_hit;

vec3 trace(Ray ray);
MATERIAL(matte) { return pattern(hit) * lit(hit); }
MATERIAL(mirror) { return GOLD * trace(reflected(ray, hit)); }
MATERIAL(glass) { return mix(trace(refracted(ray, hit)), trace(reflected(ray, hit)), fresnel(ray, hit)); }
MATERIAL(coated) { return mix(pattern(hit) * lit(hit), trace(reflected(ray, hit)), fresnel(ray, hit)); }
MATERIAL(sky) { return sky_light(ray); }

FN(vec3, trace, (Ray ray), (any_ray)) {
    if (ray.bounces == BOUNCES) return vec3(0);
    Material materials[] = {
        FN_ADDRESS(Material, matte), FN_ADDRESS(Material, mirror), FN_ADDRESS(Material, glass),
        FN_ADDRESS(Material, coated), FN_ADDRESS(Material, sky),
    };
    Hit hit = intersect(ray.origin, ray.direction);
    return call(materials[hit.material], ray, hit);
}
#endif

uint compute(uint id) {
    vec3 sum = vec3(0);
    for (uint n = 0u; n < size; n++) sum += trace(Ray(vec3(0), normalize(vec3(film(id) + 0.003 * float(n), 1)), 0u));
    return uint(dot(sum, vec3(1000)));
}
