// What native code builds from many instructions, on awkward inputs. Each runs on lanes' own values and on shared ones.
#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_shuffle : require
layout(local_size_x = 80) in;
layout(binding = 0) buffer Words { uint words[]; };
layout(binding = 2) readonly buffer Source { uint64_t numbers[]; };

uint at;
void put(uint x) { words[at++] = x; }
void put(int x) { put(uint(x)); }
void put(bool x) { put(uint(x)); }
void put(float x) { put(floatBitsToUint(x)); }
void put(uint64_t x) { put(uint(x)); put(uint(x >> 32)); }
void put(int64_t x) { put(uint64_t(x)); }
void put(double x) { put(doubleBitsToUint64(x)); }

void divisions(uint64_t a, uint64_t b) {
    uint64_t d = max(b, 1ul);
    int64_t s = int64_t(a) >> 1, t = int64_t(d);
    put(a / d); put(a % d); put(s / t); put(s % t); put(a / 7ul); put(a % 1000000007ul); put(a / 0xf000000000000001ul);
    uint u = uint(a), e = max(uint(b), 1u);
    int i = int(u) >> 1;
    put(u / e); put(u % e); put(i / int(e)); put(i % int(e)); put(u / 3u); put(u / 7u); put(u / 0x80000001u); put(u % 10u);
    put(int(u) / 7); put(int(u) / -3); put(int(u) / 8); put(int(u) % 10); put(int(u) % -6); put(int(u) / 0x7fffffff);
    put(uint(uint8_t(u) / (uint8_t(e) | uint8_t(1)))); put(int((int16_t(u) >> 1) / (int16_t(e) | 1s)));
}

void bits(uint64_t a, uint64_t b) {
    uint count = uint(b) & 63u, u = uint(a);
    put(a << count); put(a >> count); put(int64_t(a) >> count); put(a << 7); put(a >> 40); put(int64_t(a) >> 33);
    put(a + b); put(a - b); put(a * b); put(5ul - a); put(min(a, b)); put(max(int64_t(a), int64_t(b))); put(abs(int64_t(a) >> 1));
    put(a < b); put(int64_t(a) >= int64_t(b)); put(a == b); put(int8_t(a) < int8_t(b)); put(uint(max(int16_t(a), int16_t(b))));
    int size = int(count % 33u), offset = int(u % uint(33 - size));
    put(bitfieldExtract(u, offset, size)); put(bitfieldExtract(int(u), offset, size)); put(bitfieldInsert(u, ~u, offset, size));
}

void conversions(uint64_t a, uint64_t b) {
    put(float(a)); put(float(int64_t(a))); put(double(a)); put(double(int64_t(a))); put(double(int(a))); put(float(int16_t(a)));
    double x = double(a >> 1), y = double(b) + 0.75lf;
    put(uint64_t(x)); put(int64_t(-x * 0.5lf)); put(uint64_t(float(a >> 2))); put(int(double(int(a)) * 0.7lf));
    put(x / y); put(sqrt(x)); put(floor(y)); put(fma(x, -y, 1.0lf)); put(min(x, y)); put(x < y); put(float(y));
    put(uint(float16BitsToUint16(float16_t(float(a % 60000ul) * 0.37))));
}

void scans(uint64_t a) {
    if (a % 7ul == 0ul) return;
    put(subgroupInclusiveAdd(uint(a))); put(subgroupExclusiveAdd(uint(a))); put(subgroupMin(double(a))); put(subgroupOr(a % 5ul == 0ul));
    put(subgroupExclusiveMax(float(uint(a)))); put(subgroupClusteredAdd(uint(a), 4)); put(subgroupClusteredXor(uint(a), 32));
}

void work(uint64_t a, uint64_t b) { divisions(a, b); bits(a, b); conversions(a, b); scans(a); }

void main() {
    uint id = gl_GlobalInvocationID.x;
    at = 256u * id;
    work(numbers[id], numbers[id + 161u]);
    work(numbers[gl_WorkGroupID.x + 3u], numbers[gl_WorkGroupID.x + 40u]);
    put(subgroupShuffle(id * id, gl_LocalInvocationIndex < 64u ? (id * 37u) % gl_SubgroupSize : 0u));
}
