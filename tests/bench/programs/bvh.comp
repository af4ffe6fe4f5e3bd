// The nearest of 2,048 spheres along a ray, through a bounding volume hierarchy, nearer child first.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

// A node is two entries: (low corner, split axis or LEAF) and (high corner, right child). The left child follows it.
const uint LEAF = 3u;
struct Ray { vec3 origin, direction, inverse; };

bool enters(Ray ray, uvec4 low, uvec4 high, float nearest) {
    vec3 a = (uintBitsToFloat(low.xyz) - ray.origin) * ray.inverse;
    vec3 b = (uintBitsToFloat(high.xyz) - ray.origin) * ray.inverse;
    vec3 from = min(a, b), to = max(a, b);
    return max(max(from.x, from.y), max(from.z, 0.0)) <= min(min(to.x, to.y), min(to.z, nearest));
}

float hit_sphere(Ray ray, uvec4 low, uvec4 high, float nearest) {
    vec3 offset = ray.origin - 0.5 * (uintBitsToFloat(low.xyz) + uintBitsToFloat(high.xyz));
    float radius = 0.5 * (uintBitsToFloat(high.x) - uintBitsToFloat(low.x)), along = -dot(offset, ray.direction);
    float square = along * along - dot(offset, offset) + radius * radius;
    return square > 0.0 ? min(along - sqrt(square), nearest) : nearest;
}

uvec2 children(Ray ray, uint node, uvec4 low, uvec4 high) {
    return ray.direction[low.w] < 0.0 ? uvec2(high.w, node + 2u) : uvec2(node + 2u, high.w);
}

#ifdef HAND
float traverse(Ray ray, uint node, float nearest) {
    uint stack[11], top = 0u;
    for (;;) {
        uvec4 low = data[node], high = data[node + 1u];
        if (enters(ray, low, high, nearest)) {
            if (low.w != LEAF) {
                uvec2 next = children(ray, node, low, high);
                stack[top++] = next.y;
                node = next.x;
                continue;
            }
            nearest = hit_sphere(ray, low, high, nearest);
        }
        if (top == 0u) return nearest;
        node = stack[--top];
    }
}
#else
FN_MAX_DEPTH(11);
Ray any_ray;
FN(float, traverse, (Ray ray, uint node, float nearest), (any_ray, 0u, 0.0)) {
    uvec4 low = data[node], high = data[node + 1u];
    if (!enters(ray, low, high, nearest)) return nearest;
    if (low.w == LEAF) return hit_sphere(ray, low, high, nearest);
    uvec2 next = children(ray, node, low, high);
    return traverse(ray, next.y, traverse(ray, next.x, nearest));
}
#endif

uint compute(uint id) {
    float sum = 0.0;
    for (uint n = 0u; n < size; n++) {
        vec3 direction = normalize(vec3(0.5 * film(id) + 0.001 * float(n), 1));
        sum += traverse(Ray(vec3(0.5, 0.5, -1.5), direction, 1.0 / direction), 0u, 10.0);
    }
    return uint(sum * 1000.0);
}
