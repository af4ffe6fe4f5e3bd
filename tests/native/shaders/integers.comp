#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

void work(uint a, uint b, uint c) {
    int x = int(a), y = int(b), offset = int(c & 15u), count = int(c >> 4 & 15u);
    uint divisor = (b >> (c & 31u)) | 1u, carry, high, low;
    int signedHigh, signedLow;
    put(a + b); put(a - b); put(a * b); put(a * b + c); put(a + b + c); put((a & 0xffffffu) * (b >> 8));
    put(a / divisor); put(a % divisor); put(a / 7u); put(x / 10); put((x | 1) / (int(divisor >> 1) + 1));
    put(a & b | c); put(a ^ b ^ c); put(~a & b); put(~(a ^ b)); put(a & c | b & ~c);
    put(a << (b & 31u)); put(a >> (b & 31u)); put(x >> (b & 31u)); put((a << 3) + b); put(a << 7 | a >> 25);
    put(min(a, b)); put(max(x, y)); put(min(min(x, y), int(c))); put(clamp(a, 1000u, 90000u)); put(abs(x)); put(sign(x));
    put(a < b); put(x < y); put(a == b); put(x >= -5); put(a > 70000u && b != c || x <= y); put(a < b ? c : 9u);
    put(bitCount(a)); put(findLSB(a)); put(findMSB(a)); put(findMSB(x)); put(bitfieldReverse(a));
    put(bitfieldExtract(a, offset, count)); put(bitfieldExtract(x, offset, count)); put(bitfieldInsert(a, b, offset, count));
    put(uaddCarry(a, b, carry)); put(carry); put(usubBorrow(a, b, carry)); put(carry);
    umulExtended(a, b, high, low); put(high); imulExtended(x, y, signedHigh, signedLow); put(signedHigh);

    uint64_t p = pack64(uvec2(a, b)), q = pack64(uvec2(c, a));
    put(p + q); put(p - q); put(p * q); put(uint64_t(a) * b + q); put(p / (uint64_t(divisor) << (c & 7u))); put(p % divisor);
    put(p << (c & 63u)); put(p >> (c & 63u)); put(int64_t(p) >> (c & 63u)); put(p & ~q); put(-int64_t(p)); put(int64_t(x));
    put(p < q); put(int64_t(p) > int64_t(q)); put(p == q); put(min(p, q)); put(abs(int64_t(p)));

    u16vec2 s = unpack16(a), t = unpack16(b);
    i16vec2 m = i16vec2(s), n = i16vec2(t);
    put(pack32(s + t)); put(pack32(s * t - s.yx)); put(pack32(max(m, n))); put(pack32(s >> (t & 15us))); put(pack32(m >> 3s));
    put(uint(s.y * t.x)); put(int(m.y - n.x)); put(m.x < n.y); put(s.y > t.y); put(uint(s.x / (t.y | 1us))); put(int(abs(m.y)));
    u8vec4 u = unpack8(a), w = unpack8(b);
    put(pack32(u + w)); put(pack32(u.wzxy * w)); put(int(int8_t(u.z))); put(int8_t(u.y) < int8_t(w.w)); put(uint(min(u.x, w.y)));
}
