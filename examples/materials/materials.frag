// Materials behind pointers, in a fragment shader. They sample textures, take derivatives and discard.
// The host writes one material into each of the four by four cells, by the values that are chosen here.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "vkfp.glsl"

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
layout(binding = 0) uniform sampler2D bricks;
layout(binding = 1) uniform sampler2D moss;

FN_TYPE(Material, vec4, (Material material, sampler2D map, vec2 at));
#define MATERIAL(name) FN(vec4, name, (sampler2D map, vec2 at), (bricks, vec2(0)))

// `under` is what a layered material lies on. It is not itself layered, so calls go two deep.
struct Cell { Material material, under; };
layout(binding = 2) readonly buffer Cells { Cell cells[16]; };
FN_MAX_DEPTH(2);

Cell this_cell() { return cells[int(uv.y * 4.0) * 4 + int(uv.x * 4.0)]; }

MATERIAL(plain) { return texture(map, at); }

MATERIAL(embossed) {
    vec4 texel = texture(map, at);
    return vec4(texel.rgb * (0.75 + 2.0 * (dFdxFine(texel.r) + dFdyFine(texel.r))), 1);
}

MATERIAL(cut_out) {
    vec4 texel = texture(map, at);
    if (texture(moss, at).a < 0.5) discard;
    return texel;
}

MATERIAL(overgrown) {
    vec4 growth = texture(moss, at);
    return vec4(mix(call(this_cell().under, map, at).rgb, growth.rgb, growth.a), 1);
}

FN_VALUE(plain, 1);
FN_VALUE(embossed, 2);
FN_VALUE(cut_out, 3);
FN_VALUE(overgrown, 4);

void main() { colour = call(this_cell().material, bricks, uv); }
