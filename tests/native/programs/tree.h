// Sums the leaves of a tree of 2,047 nodes that a query reaches. Each lane prunes other branches.
#define PRUNED(node, query) (node > 3u && ((data[node] ^ query) * 0x9e3779b1u) < 0x40000000u)

#ifndef BY_HAND
FN(uint, visit, (uint node, uint query), (0u, 0u)) {
    if (PRUNED(node, query)) return 0u;
    if (node >= 1024u) return data[node + 1024u] ^ query;
    return visit(2u * node, query) + visit(2u * node + 1u, query);
}
#else
// The stack is over 256 bytes, so that ACO keeps it in scratch. In registers it takes two to three times the instructions.
uint visit(uint node, uint query) {
    uint stack[80], top = 0u, sum = 0u;
    for (;;) {
        if (!PRUNED(node, query)) {
            if (node < 1024u) {
                stack[top++] = 2u * node + 1u;
                node *= 2u;
                continue;
            }
            sum += data[node + 1024u] ^ query;
        }
        if (top == 0u) return sum;
        node = stack[--top];
    }
}
#endif

uint run(uint id) { return visit(1u, data[3072u + id]); }
