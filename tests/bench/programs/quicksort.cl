// Sorts 32 keys in each invocation, in one of three orders that a function pointer gives.
#include "common.h"

#define KEYS 32
typedef bool (*Before)(uint a, uint b);
static bool rising(uint a, uint b) { return a < b; }
static bool falling(uint a, uint b) { return a > b; }
static bool by_low_half(uint a, uint b) { return (a << 16 | a >> 16) < (b << 16 | b >> 16); }

static void sort(private uint *keys, int low, int high, Before before) {
    if (low >= high) return;
    uint pivot = keys[high];
    int split = low;
    for (int n = low; n < high; n++) {
        uint key = keys[n];
        if (before(key, pivot)) { keys[n] = keys[split]; keys[split++] = key; }
    }
    keys[high] = keys[split];
    keys[split] = pivot;
    sort(keys, low, split - 1, before);
    sort(keys, split + 1, high, before);
}

static uint compute(uint id, uint size, uint spread, global const uint4 *data) {
    uint keys[KEYS], sum = 0;
    for (uint round = 0; round < size; round++) {
        uint seed = hash(round + (id & spread) * 64), order = seed % 3;
        for (uint n = 0; n < KEYS; n++) keys[n] = hash(seed + n);
        sort(keys, 0, KEYS - 1, order == 0 ? rising : order == 1 ? falling : by_low_half);
        for (uint n = 0; n < KEYS; n++) sum = sum * 31 + keys[n];
    }
    return sum;
}
