// A merge sort whose scratch array is a local of each activation.
#include "program.h"

static void merge(uint *to, const uint *a, const uint *a_end, const uint *b, const uint *b_end) {
    while (a < a_end || b < b_end) *to++ = b == b_end || (a < a_end && *a <= *b) ? *a++ : *b++;
}

void sort(uint *items, uint count) {
    if (count < 2) return;
    uint scratch[12], left = count / 2;
    for (uint i = 0; i < count; i++) scratch[i] = items[i];
    sort(scratch, left);
    sort(scratch + left, count - left);
    merge(items, scratch, scratch + left, scratch + left, scratch + count);
}

KERNEL void run(global uint *words) {
    VKFP_MAX_DEPTH(4);
    global uint *v = MINE(words);
    sort(v, v[15] % 13);
}
