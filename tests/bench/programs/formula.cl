// Evaluates syntax trees. Each kind of node has a function, which evaluates the children that it needs.
#include "common.h"

// A node is (kind, constant or first child, second child, third child). Entries 0 to 15 are the roots.
typedef uint (*Evaluate)(global const uint4 *tree, uint4 node, uint x);
static uint evaluate(global const uint4 *tree, uint at, uint x);

#define NODE(name) static uint name(global const uint4 *tree, uint4 node, uint x)
#define CHILD(member) evaluate(tree, node.member, x)
NODE(number) { return node.y; }
NODE(variable) { return x; }
NODE(scramble) { return hash(CHILD(y)); }
NODE(plus) { return CHILD(y) + CHILD(z); }
NODE(times) { return CHILD(y) * (CHILD(z) | 1); }
NODE(least) { return min(CHILD(y), CHILD(z)); }
NODE(if_odd) { return CHILD(y) & 1 ? CHILD(z) : CHILD(w); }

static uint evaluate(global const uint4 *tree, uint at, uint x) {
    Evaluate kinds[] = { number, variable, scramble, plus, times, least, if_odd };
    return kinds[tree[at].x](tree, tree[at], x);
}

static uint compute(uint id, uint size, uint spread, global const uint4 *data) {
    uint sum = 0;
    for (uint n = 0; n < size; n++) {
        uint seed = hash(n + (spread ? id : id / 64) * 64);
        sum = sum * 31 + evaluate(data, seed % 16, seed);
    }
    return sum;
}
