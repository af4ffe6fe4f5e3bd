// Sorts 32 keys in each invocation, by sorting both halves and merging them.
#include "common.h"

#define KEYS 32

// Both arrays start with the same keys, and `to` ends with them in order.
static void sort(private uint *from, private uint *to, uint low, uint high) {
    if (high - low < 2) return;
    uint middle = (low + high) / 2;
    sort(to, from, low, middle);
    sort(to, from, middle, high);
    for (uint n = low, a = low, b = middle; n < high; n++) {
        to[n] = from[b == high || (a < middle && from[a] <= from[b]) ? a++ : b++];
    }
}

static uint compute(uint id, uint size, uint spread, global const uint4 *data) {
    uint keys[KEYS], spare[KEYS], sum = 0;
    for (uint round = 0; round < size; round++) {
        uint seed = hash(round + (id & spread) * 64);
        for (uint n = 0; n < KEYS; n++) spare[n] = keys[n] = hash(seed + n);
        sort(spare, keys, 0, KEYS);
        for (uint n = 0; n < KEYS; n++) sum = sum * 31 + keys[n];
    }
    return sum;
}
