// A ray tracer written the natural way: `trace` calls a material through a pointer, and materials call `trace`.
//
//     vkfp run examples/demo/scene.comp -b 960x540:XR24=demo.png -p 960,540
#version 460
#extension GL_GOOGLE_include_directive : require
#include "vkfp.glsl"
#include "optics.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) writeonly buffer Picture { uint pixels[]; };
layout(push_constant) uniform Size { uint width, height; };
layout(constant_id = 0) const uint SAMPLES = 24u;

const uint BOUNCES = 6u;
FN_MAX_DEPTH(BOUNCES + 1u);

FN_TYPE(Material, vec3, (Material material, Ray ray, Hit hit));
#define MATERIAL(name) FN(vec3, name, (Ray ray, Hit hit), (any_ray, any_hit))
Ray any_ray;
Hit any_hit;

vec3 trace(Ray ray);

// The light that comes back from a new direction. `share` is how much of it the surface passes on.
vec3 follow(Ray ray, Hit hit, vec3 direction, vec3 share) {
    float weight = ray.weight * max(share.r, max(share.g, share.b));
    if (ray.bounces == BOUNCES || weight < 0.02) return share * sky(direction) * 0.4;
    return share * trace(Ray(hit.point + 2e-3 * direction, direction, weight, ray.bounces + 1u));
}

// A clear coat over a surface of the given colour.
vec3 lacquer(Ray ray, Hit hit, vec3 colour, float roughness) {
    float mirrored = fresnel(ray, hit, 0.04);
    vec3 base = (1.0 - mirrored) * colour * daylight(hit);
    return base + follow(ray, hit, scatter(ray, hit, roughness), vec3(mirrored));
}

MATERIAL(metal) {
    vec3 share = mix(hit.colour, vec3(1), fresnel(ray, hit, 0.0));
    return follow(ray, hit, reflect(ray.direction, hit.normal), share);
}

MATERIAL(glass) {
    vec3 through = refract(ray.direction, hit.normal, hit.inside ? 1.5 : 1.0 / 1.5);
    float mirrored = through == vec3(0) ? 1.0 : fresnel(ray, hit, 0.05);
    vec3 light = follow(ray, hit, reflect(ray.direction, hit.normal), vec3(mirrored));
    if (mirrored < 1.0) light += follow(ray, hit, through, vec3(1.0 - mirrored));
    return hit.inside ? light * exp((hit.colour - 1.0) * hit.distance) : light;
}

MATERIAL(paint) { return lacquer(ray, hit, hit.colour, 0.0); }

MATERIAL(marble) {
    vec3 p = hit.point * 3.0;
    p += 0.6 * sin(1.7 * p.yzx) + 0.3 * sin(4.1 * p.zxy) + 0.12 * sin(9.3 * p.yzx);
    float vein = smoothstep(0.0, 0.7, abs(sin(p.x + 1.5 * p.y)));
    return lacquer(ray, hit, mix(hit.colour, vec3(0.9, 0.88, 0.82), vein), 0.0);
}

MATERIAL(tiles) {
    vec2 cell = floor(mat2(0.8, 0.6, -0.6, 0.8) * hit.point.xz * 0.9);
    vec3 colour = fract(0.5 * (cell.x + cell.y)) < 0.25 ? hit.colour : vec3(0.035, 0.04, 0.055);
    return mix(sky(ray.direction), lacquer(ray, hit, colour, 0.02), exp(-0.0006 * hit.distance * hit.distance));
}

MATERIAL(lamp) { return hit.colour * (0.6 + 2.4 * pow(-dot(ray.direction, hit.normal), 3.0)); }

FN(vec3, trace, (Ray ray), (any_ray)) {
    Material materials[] = {
        FN_ADDRESS(Material, tiles), FN_ADDRESS(Material, glass), FN_ADDRESS(Material, metal),
        FN_ADDRESS(Material, marble), FN_ADDRESS(Material, paint), FN_ADDRESS(Material, lamp),
    };
    Hit hit;
    return intersect(ray, hit) ? call(materials[hit.material], ray, hit) : sky(ray.direction);
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (pixel.x >= width || pixel.y >= height) return;
    vec3 light = vec3(0);
    for (uint n = 0u; n < SAMPLES; n++) {
        start_sample(pixel, n);
        light += min(trace(camera((vec2(pixel) + jitter(0u) - 0.5 * vec2(width, height)) / float(height))), 6.0);
    }
    pixels[pixel.y * width + pixel.x] = packUnorm4x8(vec4(develop(light / float(SAMPLES)).bgr, 1));
}
