// As common.glsl.
struct Push { uint size, spread; };
[[vk::push_constant]] ConstantBuffer<Push> push;
[[vk::binding(0)]] RWStructuredBuffer<uint> results;
[[vk::binding(1)]] StructuredBuffer<uint4> data;

uint hash(uint h) { h = (h + 1u) * 0x9E3779B1u; h ^= h >> 15; h *= 0x85EBCA6Bu; return h ^ (h >> 13); }
float unit(uint h) { return float(hash(h) >> 8) / 16777216.0; }

[shader("compute")] [numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) { results[id.x] = compute(id.x); }
