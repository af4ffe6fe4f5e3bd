// Each shader defines `work`, which runs once on inputs that differ between lanes and once on inputs that do not.
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 128) in;
layout(binding = 0) buffer Data { uint inputs[1024]; uint outputs[]; };

uint results = 0u;
void put(uint x) { outputs[results++ * 128u + gl_LocalInvocationIndex] = x; }
void put(int x) { put(uint(x)); }
void put(bool x) { put(x ? 1u : 0u); }
void put(float x) { put(floatBitsToUint(x)); }
void put(uint64_t x) { put(uint(x)); put(uint(x >> 32)); }
void put(int64_t x) { put(uint64_t(x)); }
void put(vec3 x) { put(x.x); put(x.y); put(x.z); }

void work(uint a, uint b, uint c);

void main() {
    uint id = gl_LocalInvocationIndex;
    work(inputs[id], inputs[id + 128u], inputs[id + 256u]);
    work(inputs[500], inputs[501], inputs[502]);
}
