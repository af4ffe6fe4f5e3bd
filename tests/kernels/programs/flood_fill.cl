// A recursive fill of a grid of bytes.
#include "program.h"

uint fill(uchar grid[4][5], int x, int y, uchar from) {
    if (x < 0 || x >= 5 || y < 0 || y >= 4 || grid[y][x] != from) return 0;
    grid[y][x] = 9;
    return 1 + fill(grid, x + 1, y, from) + fill(grid, x - 1, y, from) + fill(grid, x, y + 1, from) + fill(grid, x, y - 1, from);
}

KERNEL void run(global uint *words) {
    VKFP_MAX_DEPTH(20);
    global uint *v = MINE(words);
    uchar grid[4][5];
    for (int i = 0; i < 20; i++) grid[i / 5][i % 5] = v[0] >> i & 1;
    v[0] = fill(grid, 2, 1, grid[1][2]);
    __builtin_memcpy(v + 1, grid, sizeof grid);
}
