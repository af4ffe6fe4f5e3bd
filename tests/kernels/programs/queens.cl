// Counts placements of queens by backtracking, with the board as a chain of the callers' locals.
#include "program.h"

typedef struct Queen { const struct Queen *above; int column; } Queen;

static bool attacked(const Queen *q, int column) {
    for (int rows = 1; q; q = q->above, rows++) {
        if (q->column == column || q->column - column == rows || column - q->column == rows) return true;
    }
    return false;
}

uint count(const Queen *above, int left, int size) {
    if (!left) return 1;
    uint total = 0;
    for (Queen q = { above, 0 }; q.column < size; q.column++) {
        if (!attacked(above, q.column)) total += count(&q, left - 1, size);
    }
    return total;
}

KERNEL void run(global uint *words) {
    VKFP_MAX_DEPTH(5);
    global uint *v = MINE(words);
    int size = 2 + v[0] % 4;
    v[0] = count(NULL, size - (v[1] & 1), size);
}
