// As common.glsl. The twin of a C program is GLSL, since that is what runs without vkfp.
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

static uint hash(uint h) { h = (h + 1u) * 0x9E3779B1u; h ^= h >> 15; h *= 0x85EBCA6Bu; return h ^ (h >> 13); }

static uint compute(uint id, uint size, uint spread, global const uint4 *data);

kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void run(uint size, uint spread, global uint *results, global const uint4 *data) {
    results[get_global_id(0)] = compute(get_global_id(0), size, spread, data);
}
