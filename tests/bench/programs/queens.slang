// Counts the ways to place queens on a board that has a few forbidden squares, by backtracking.
#include "common.slang"

static const uint ROWS = 9, ALL = (1u << ROWS) - 1;

uint open(uint row, uint attacked, uint holes) { return ALL & ~attacked & ~(1u << (holes >> 3 * row & 7)); }

#ifdef HAND
uint place(uint row, uint columns, uint left, uint right, uint holes) {
    uint4 stack[ROWS];
    uint count = 0, free = open(row, columns | left | right, holes);
    for (;;) {
        if (free != 0) {
            uint bit = free & (0 - free);
            free ^= bit;
            if (row == ROWS - 1) { count++; continue; }
            stack[row++] = uint4(free, columns, left, right);
            columns |= bit; left = (left | bit) << 1; right = (right | bit) >> 1;
            free = open(row, columns | left | right, holes);
        } else {
            if (row == 0) return count;
            uint4 saved = stack[--row];
            free = saved.x; columns = saved.y; left = saved.z; right = saved.w;
        }
    }
}
#else
import vkfp;
uint place(uint row, uint columns, uint left, uint right, uint holes) {
    if (row == ROWS) return 1;
    uint count = 0;
    for (uint free = open(row, columns | left | right, holes); free != 0; free &= free - 1) {
        uint bit = free & (0 - free);
        count += place(row + 1, columns | bit, (left | bit) << 1, (right | bit) >> 1, holes);
    }
    return count;
}
#endif

uint compute(uint id) {
#ifdef HAND
#define start place
#else
    declareMaxDepth(ROWS + 1);
    let start = addressOf(place);
#endif
    uint count = 0;
    for (uint n = 0; n < push.size; n++) count += start(0, 0, 0, 0, hash(n + (id & push.spread)));
    return count;
}
