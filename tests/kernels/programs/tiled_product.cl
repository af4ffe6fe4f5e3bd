// A matrix product with decaying sums, in tiles of local memory.
#include "program.h"

KERNEL void run(global uint *words) {
    local uint a[8][9], b[8][9];
    uint row = get_local_id(0) / 8, column = get_local_id(0) % 8, sum = 0;
    for (uint tile = 0; tile < 4; tile++) {
        a[row][column] = words[row * 32 + tile * 8 + column];
        b[row][column] = words[256 + (tile * 8 + row) * 8 + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < 8; k++) sum = (sum >> 1) + a[row][k] * b[k][column];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    words[512 + row * 8 + column] = sum;
}
