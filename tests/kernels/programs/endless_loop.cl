// Loops with no exit, which no invocation enters, and jumps out of nested ones.
#include "program.h"

KERNEL void run(global uint *words) {
    volatile global uint *v = MINE(words);
    uint steps = 0;
    if (v[0] == v[1] && v[1] == v[2]) for (;;) v[3]++;
    for (int i = 0; i < 5; i++) {
        for (int j = 0; j < 5; j++) {
            steps += v[i + j] & 15;
            if (v[i + j] % 11 == 0) goto next_row;
            if (v[i * j % 16] % 13 == 0) goto found;
        }
        steps *= 3;
    next_row:;
    }
    steps = ~steps;
found:
    v[0] = steps;
}
