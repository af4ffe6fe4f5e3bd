#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

float between(uint bits, float low, float high) { return low + (high - low) * float(bits >> 20) / 4096.0; }

void work(uint a, uint b, uint c) {
    float x = between(a, -8.0, 8.0), y = between(b, 0.25, 4.25), z = between(c, -0.875, 0.875);
    vec3 u = vec3(x, y, z), v = vec3(z, 1.5, y);
    put(x + y); put(x - y); put(-x * abs(z)); put(fma(x, y, z)); put(x / y); put(x * 3.25 + y); put((x + y) * 2.0);
    put(min(x, z)); put(max(max(x, y), z)); put(clamp(x, 0.0, 1.0)); put(clamp(x, -2.0, y)); put(mix(x, y, z));
    put(floor(x)); put(ceil(x)); put(trunc(x)); put(roundEven(x)); put(fract(x)); put(sign(x)); put(mod(x, 2.0));
    put(sqrt(y)); put(inversesqrt(y)); put(exp(x)); put(exp2(x)); put(log(y)); put(log2(y)); put(pow(y, z));
    put(sin(x)); put(cos(x)); put(tan(z)); put(asin(z)); put(acos(z)); put(atan(x)); put(atan(x, y)); put(tanh(z)); put(sinh(z));
    put(step(z, x)); put(smoothstep(-4.0, y, x)); put(x < z ? y : -y); put(float(x >= y)); put(float(isnan(x) || isinf(y)));
    put(float(int(x * 64.0))); put(float(uint(y * 64.0))); put(float(a)); put(float(int(b))); put(float(a >> 8 & 255u));
    int exponent;
    put(frexp(y, exponent)); put(float(exponent)); put(ldexp(x, int(c & 15u) - 8));
    put(dot(u, v)); put(length(u)); put(normalize(u)); put(cross(u, v)); put(reflect(u, v)); put(mat3(u, v, u.zxy) * v);
    put(unpackHalf2x16(packHalf2x16(vec2(floor(x * 8.0), z))).x); put(unpackUnorm4x8(a).z); put(unpackSnorm2x16(b).y);
    put(unpackUnorm4x8(packUnorm4x8(vec4(0.0, unpackUnorm4x8(c).xyz))).y);

    double p = double(x) + 1e-9lf, q = double(y);
    put(float(p * q + p)); put(float(p / q)); put(float(sqrt(q))); put(float(inversesqrt(q))); put(float(floor(p)));
    put(float((p - double(x)) * 1e9lf)); put(float(min(p, q))); put(float(p < q)); put(float(int(p * 8.0lf))); put(float(double(a)));

    f16vec2 h = f16vec2(floor(vec2(x, y) * 4.0)), k = f16vec2(floor(vec2(y, z) * 4.0));
    put(float(h.x * k.y)); put(float((h + k).y)); put(float((h * k - h.yx).x)); put(float(max(h, k).y)); put(float(h.y < k.x));
    put(float(h.y) * z + float(k.x)); put(float(floor(h.x * 0.25hf))); put(float(int16_t(h.x)));
}
