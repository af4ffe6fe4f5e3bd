// Backtracking: counts the ways to place seven queens, with the first one given.
#ifndef BY_HAND
FN(uint, place, (uint columns, uint left, uint right), (0u, 0u, 0u)) {
    if (columns == 127u) return 1u;
    uint count = 0u;
    for (uint open = ~(columns | left | right) & 127u; open != 0u; open &= open - 1u) {
        uint queen = open & (0u - open);
        count += place(columns | queen, (left | queen) << 1, (right | queen) >> 1);
    }
    return count;
}
#else
// The stack is over 256 bytes, so that ACO keeps it in scratch. In registers it takes two to three times the instructions.
uint place(uint columns, uint left, uint right) {
    uvec4 stack[20];
    uint top = 0u, count = 0u, open = ~(columns | left | right) & 127u;
    for (;;) {
        if (open == 0u) {
            if (columns == 127u) count++;
            if (top == 0u) return count;
            uvec4 frame = stack[--top];
            columns = frame.x; left = frame.y; right = frame.z; open = frame.w;
        }
        uint queen = open & (0u - open);
        if (open != queen) stack[top++] = uvec4(columns, left, right, open ^ queen);
        columns |= queen; left = (left | queen) << 1; right = (right | queen) >> 1;
        open = ~(columns | left | right) & 127u;
    }
}
#endif

uint run(uint id) {
    uint queen = 1u << data[id] % 7u;
    return place(queen, queen << 1, queen >> 1);
}
