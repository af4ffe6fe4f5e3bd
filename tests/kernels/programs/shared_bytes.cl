// Neighbouring invocations write neighbouring bytes, in local and in global memory.
#include "program.h"

KERNEL void run(global uint *words) {
    local uchar cells[2][LANES];
    local short sums[LANES];
    uint lane = get_local_id(0);
    cells[0][lane] = MINE(words)[15] & 1;
    for (int turn = 0; turn < 6; turn++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        local const uchar *from = cells[turn & 1];
        uint around = from[(lane + 63) % LANES] * 4 + from[lane] * 2 + from[(lane + 1) % LANES];
        cells[!(turn & 1)][lane] = 110 >> around & 1;
        sums[lane] = (turn ? sums[lane] * -3 : 0) + around;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    ((global uchar *)words)[lane] = cells[0][63 - lane] + lane;
    ((global short *)words)[33 + lane] = sums[lane ^ 1];
}
