// Binary searches in the buffer: each load waits for the one before.
#include "common.h"

static uint compute(uint id, uint size, uint spread, global const uint4 *data) {
    uint sum = 0;
    for (uint round = 0; round < size; round++) {
        uint key = hash(round + (id & spread) * 4099) >> 2, low = 0, high = 4096;
        while (low < high) {
            uint middle = (low + high) / 2;
            if (data[middle].x < key) low = middle + 1; else high = middle;
        }
        sum += low;
    }
    return sum;
}
