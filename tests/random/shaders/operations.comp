// Many operations, for comparing the interpreter with a driver. Words must be equal, and reals close.
#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_buffer_reference : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 4, local_size_y = 2, local_size_z_id = 0) in;
layout(constant_id = 1) const int length_ = 2;

struct Padded { float a; vec3 b; mat2 c; };
layout(binding = 0) buffer Words { uint shared_words[8]; uint words[]; };
layout(binding = 1) buffer Reals { float reals[]; };
layout(binding = 2, std140) uniform Source { layout(row_major) mat3x2 rows; mat3 columns; Padded padded[2]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Link { float values[4]; };
layout(push_constant) uniform Push { Link link; };
shared uint ring[16];

uint word_at, real_at;
void put(uint x) { words[word_at++] = x; }
void put(int x) { put(uint(x)); }
void put(bool x) { put(uint(x)); }
void put(uvec2 x) { put(x.x); put(x.y); }
void put(uint64_t x) { put(unpack32(x)); }
void put(float x) { reals[real_at++] = x; }
void put(vec2 x) { put(x.x); put(x.y); }
void put(vec3 x) { put(x.xy); put(x.z); }
void put(mat3 x) { put(x[0]); put(x[1]); put(x[2]); }

void integers(uint u, int s) {
    uint carry, high, low;
    int signed_high, signed_low;
    put(u / 7u); put(u % 7u); put(s / -7); put(abs(s) % 7); put(s >> 3); put(u >> 3); put(~u << 5); put(-s);
    put(bitfieldExtract(u, 3, 9)); put(bitfieldExtract(s, 3, 9)); put(bitfieldInsert(u, 77u, 28, 4));
    put(bitfieldReverse(u)); put(bitCount(u)); put(findLSB(u)); put(findMSB(u >> 9)); put(findMSB(s >> 9));
    put(sign(s)); put(clamp(s, -9, 1 << 30)); put(min(u, 1u << 31)); put(max(s, 5)); put(s < 3); put(u >= 1u << 31);
    put(uaddCarry(u, u, carry)); put(carry); put(usubBorrow(u, 1u << 31, carry)); put(carry);
    umulExtended(u, u, high, low); put(high); put(low);
    imulExtended(s, 77777, signed_high, signed_low); put(signed_high); put(signed_low);
    put(int(int8_t(s) * int8_t(3))); put(uint(uint16_t(u) / uint16_t(9))); put(int(int16_t(s) >> 2));
    put(uint64_t(int64_t(s) * 1234567l / 11l)); put(uint(unpack8(u).z)); put(pack32(u16vec2(u, s >> 4)));
    uvec3 v = uvec3(u, s, 3);
    v[u % 3u] = 9u;
    put(v.zx); put(any(equal(v, uvec3(3)))); put(all(lessThan(v.xy, uvec2(1u << 31))));
    put(mix(v.xy, v.yz, bvec2(s < 0, s > 0)));
    uint list[length_ * 2 + 1];
    for (int n = 0; n < list.length(); n++) list[n] = u * n;
    put(list[list.length() - 1]); put(words.length());
}

void floats(float x, vec3 a, vec3 b) {
    float y = abs(x) + 0.3, whole;
    int exponent;
    put(vec3(floor(x), ceil(x), trunc(x))); put(vec3(roundEven(x), fract(x), sign(x))); put(mod(x, 0.7));
    put(vec3(sin(x), cos(x), tan(x / 4))); put(vec3(asin(x / 5), acos(x / 5), atan(x))); put(atan(x, -y));
    put(vec3(sinh(x), cosh(x), tanh(x))); put(vec3(asinh(x), acosh(y + 1), atanh(x / 5)));
    put(vec3(exp(x), exp2(x), pow(y, x))); put(vec2(log(y), log2(y))); put(vec2(sqrt(y), inversesqrt(y)));
    put(vec2(radians(x), degrees(x))); put(vec3(step(0.5, x), smoothstep(-1.0, 2.0, x), mix(3.0, 7.0, x)));
    put(vec3(clamp(x, -1, 1), fma(x, y, 2), ldexp(x, 3))); put(modf(x, whole)); put(whole);
    put(frexp(y, exponent)); put(exponent); put(int(x * 100)); put(uint(y * 100)); put(x < y); put(isnan(x));
    put(vec3(length(a), distance(a, b), dot(a, b))); put(cross(a, b)); put(normalize(a)); put(faceforward(a, b, -a));
    put(reflect(a, normalize(b))); put(refract(normalize(a), normalize(b), y));
    put(packSnorm4x8(vec4(a, x) / 3.1)); put(packUnorm2x16(b.xy / 3.1)); put(packHalf2x16(vec2(floor(x * 8), 0.5)));
    put(unpackUnorm4x8(word_at * 99991u).xyz); put(unpackSnorm2x16(word_at * 999331u)); put(unpackHalf2x16(0xc500u + word_at));
    put(float(double(x) / 3.0lf)); put(float(float16_t(floor(x * 8)) * 0.25hf)); put(unpackDouble2x32(double(x)));
    mat3 m = outerProduct(a, b) + mat3(3, 1, 0, 0, 9, 2, 1, 0, -7) * 9.0;
    put(m * a); put(a * m); put(transpose(m) * columns); put(inverse(m) * 50.0); put(determinant(m));
}

void lanes(uint u, uint i) {
    uvec4 votes = subgroupBallot(u % 3u == 0u);
    put(votes.xy); put(subgroupBallotBitCount(votes)); put(subgroupBallotExclusiveBitCount(votes));
    put(subgroupInverseBallot(votes)); put(subgroupBallotBitExtract(votes, 2u)); put(subgroupBallotFindMSB(gl_SubgroupLeMask));
    put(subgroupShuffle(u, (i + 3u) % gl_SubgroupSize)); put(subgroupShuffleXor(u, 1u)); put(subgroupBroadcast(u, 2u));
    put(subgroupQuadSwapVertical(u)); put(subgroupQuadBroadcast(u, 1u)); put(gl_SubgroupGtMask.x & 15u); put(gl_SubgroupID);
    uint below = subgroupShuffleUp(u, 1u);
    put(gl_SubgroupInvocationID > 0u ? below : 0u);
    if (u % 5u != 0u) {
        put(subgroupElect()); put(subgroupBroadcastFirst(u)); put(subgroupAll(u > 1u << 28)); put(subgroupAny(u < 1u << 28));
        put(subgroupAllEqual(i / 8u)); put(subgroupAdd(u)); put(subgroupInclusiveMul(u | 1u)); put(subgroupExclusiveMin(int(u)));
        put(subgroupMax(uvec2(u, i))); put(subgroupExclusiveAnd(u)); put(subgroupXor(u)); put(subgroupInclusiveAdd(float(i)));
    }
}

void main() {
    uint i = gl_LocalInvocationIndex, n = i + 16u * gl_WorkGroupID.y, u = (n + 1u) * 2654435761u;
    word_at = real_at = 256u * n;
    put(gl_GlobalInvocationID.yz); put(gl_LocalInvocationID.xy); put(gl_NumWorkGroups.y * gl_WorkGroupSize.z);
    integers(u, int(u));
    float x = float(n) * 0.23 - 3.4;
    floats(x, vec3(x, 1, -2), vec3(0.5, -x, 1.5));
    put(rows[i % 3u]); put(rows[1][i % 2u]); put(rows * columns[i % 3u]); put(link.values[i % 4u]);
    Padded copy = padded[i % 2u];
    put(copy.a); put(copy.b); put(copy.c[1]);
    ring[i] = u;
    barrier();
    put(ring[(i + 9u) % 16u]);
    atomicAdd(shared_words[0], u); atomicMax(shared_words[1], u); atomicXor(shared_words[2], u); atomicOr(shared_words[3], 1u << n);
    put(atomicCompSwap(words[256u * n + 255u], i % 2u, u)); put(atomicExchange(words[256u * n + 254u], u));
    lanes(u, i);
}
