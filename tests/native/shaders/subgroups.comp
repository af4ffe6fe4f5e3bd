#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require
#include "common.glsl"

// Each result is compared with a loop over this array, so the outputs are the same for every subgroup size.
shared uint values[128];

void work(uint a, uint b, uint c) {
    uint lane = gl_SubgroupInvocationID, size = gl_SubgroupSize, first = gl_SubgroupID * size;
    barrier();
    values[first + lane] = a;
    barrier();
    put(first + lane == gl_LocalInvocationIndex); put(gl_NumSubgroups * size == 128u);
    put(subgroupShuffle(a, b % size) == values[first + b % size]);
    put(subgroupShuffleXor(a, 5u) == values[first + (lane ^ 5u)]);
    put(subgroupShuffleXor(a, size / 2u) == values[first + (lane ^ size / 2u)]);
    uint up = subgroupShuffleUp(a, 1u), down = subgroupShuffleDown(a, 3u);
    put(lane == 0u || up == values[first + lane - 1u]); put(lane + 3u >= size || down == values[first + lane + 3u]);
    put(subgroupBroadcast(a, 3u) == values[first + 3u]);
    put(subgroupQuadBroadcast(a, 2u) == values[first + (lane & ~3u) + 2u]);
    put(subgroupQuadSwapDiagonal(a) == values[first + (lane ^ 3u)]);

    uint wrong = 0u;
    if (a % 3u != 0u) {
        uint sum = 0u, before = 0u, cluster = 0u, count = 0u, rank = 0u, lowest = size, largest = 0u, both = ~0u;
        int least = 0x7fffffff;
        for (uint i = 0u; i < size; i++) {
            uint value = values[first + i];
            if (value % 3u == 0u) continue;
            sum += value; count++; lowest = min(lowest, i); least = min(least, int(value)); both &= value;
            if (i < lane) { before += value; rank++; }
            if (i <= lane) largest = max(largest, value);
            if (i / 4u == lane / 4u) cluster ^= value;
        }
        uvec4 ballot = subgroupBallot(true);
        bool checks[] = {
            subgroupAdd(a) == sum, subgroupExclusiveAdd(a) == before, subgroupInclusiveMax(a) == largest,
            subgroupMin(int(a)) == least, subgroupClusteredXor(a, 4u) == cluster, subgroupAdd(1.0) == float(count),
            subgroupBallotBitCount(ballot) == count, subgroupBallotExclusiveBitCount(ballot) == rank,
            subgroupBallotFindLSB(ballot) == lowest, subgroupBallotBitExtract(ballot, lane),
            subgroupElect() == (lane == lowest), subgroupBroadcastFirst(a) == values[first + lowest],
            subgroupAll((a & 16u) != 0u) == ((both & 16u) != 0u), subgroupAny((a & 32u) == 0u) == ((both & 32u) == 0u),
        };
        for (int i = 0; i < checks.length(); i++) wrong |= checks[i] ? 0u : 1u << i;
    }
    put(wrong);
}
