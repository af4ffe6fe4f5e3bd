// Reads a window of the buffer for each result: nearly all loads.
#include "common.h"

static uint compute(uint id, uint size, uint spread, global const uint4 *data) {
    uint4 sum = 0;
    uint start = spread ? hash(id) : id;
    for (uint n = 0; n < size; n++) sum += data[(start + n) & 4095] * (n + 1);
    return sum.x ^ sum.y ^ sum.z ^ sum.w;
}
