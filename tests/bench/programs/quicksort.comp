// The twin of quicksort.cl.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const int KEYS = 32;
uint keys[KEYS];

bool before(uint order, uint a, uint b) {
    return order == 0u ? a < b : order == 1u ? a > b : (a << 16 | a >> 16) < (b << 16 | b >> 16);
}

// The longer part waits on the stack, so five entries are enough.
void sort(uint order) {
    ivec2 stack[5];
    int top = 0, low = 0, high = KEYS - 1;
    for (;;) {
        if (low >= high) {
            if (top == 0) return;
            low = stack[--top].x;
            high = stack[top].y;
            continue;
        }
        uint pivot = keys[high];
        int split = low;
        for (int n = low; n < high; n++) {
            uint key = keys[n];
            if (before(order, key, pivot)) { keys[n] = keys[split]; keys[split++] = key; }
        }
        keys[high] = keys[split];
        keys[split] = pivot;
        bool left_first = split - low < high - split;
        stack[top++] = left_first ? ivec2(split + 1, high) : ivec2(low, split - 1);
        if (left_first) high = split - 1; else low = split + 1;
    }
}

uint compute(uint id) {
    uint sum = 0u;
    for (uint round = 0u; round < size; round++) {
        uint seed = hash(round + (id & spread) * 64u);
        for (int n = 0; n < KEYS; n++) keys[n] = hash(seed + uint(n));
        sort(seed % 3u);
        for (int n = 0; n < KEYS; n++) sum = sum * 31u + keys[n];
    }
    return sum;
}
