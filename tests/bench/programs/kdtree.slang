// The nearest of 4,095 points, through a k-d tree.
#include "common.slang"

// Entry `n` is (point, split axis), and its children are entries `2n` and `2n + 1`. Entry 0 is unused.
static const uint POINTS = 4096, LEVELS = 12;

#ifdef HAND
float nearest(uint node, float3 query, float best) {
    uint nodes[LEVELS];
    float gaps[LEVELS];
    uint top = 0;
    for (;;) {
        if (node < POINTS) {
            uint4 entry = data[node];
            float3 offset = query - asfloat(entry.xyz);
            float side = offset[entry.w];
            best = min(best, dot(offset, offset));
            node = 2 * node + uint(side > 0);
            if (node < POINTS && side * side < best) { nodes[top] = node ^ 1; gaps[top++] = side * side; }
        } else {
            if (top == 0) return best;
            if (gaps[--top] < best) node = nodes[top];
        }
    }
}
#else
import vkfp;
float nearest(uint node, float3 query, float best) {
    if (node >= POINTS) return best;
    uint4 entry = data[node];
    float3 offset = query - asfloat(entry.xyz);
    float side = offset[entry.w];
    uint child = 2 * node + uint(side > 0);
    best = nearest(child, query, min(best, dot(offset, offset)));
    if (side * side < best) best = nearest(child ^ 1, query, best);
    return best;
}
#endif

uint compute(uint id) {
#ifdef HAND
#define search nearest
#else
    declareMaxDepth(LEVELS + 1);
    let search = addressOf(nearest);
#endif
    float sum = 0;
    for (uint n = 0; n < push.size; n++) {
        uint seed = 4 * hash(n + (push.spread == 0 ? id / 64 : id) * 16);
        sum += sqrt(search(1, float3(unit(seed), unit(seed + 1), unit(seed + 2)) + 1e-4 * (id % 64), 10));
    }
    return uint(sum * 1e5);
}
