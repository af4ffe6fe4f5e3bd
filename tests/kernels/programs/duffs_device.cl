// A switch that jumps into a loop, and a generator that resumes inside one.
#include "program.h"

__attribute__((noinline)) void copy(global ushort *to, const ushort *from, int turns, int first) {
    switch (first) {
    case 0: do { *to++ = *from++;
    case 3:      *to++ = *from++;
    case 2:      *to++ = *from++;
    case 1:      *to++ = *from++;
            } while (--turns > 0);
    }
}

typedef struct { int resume, row, column; } Generator;

int produce(Generator *g) {
    switch (g->resume) {
    case 0:
        for (g->row = 1;; g->row++) {
            for (g->column = 0; g->column < g->row; g->column++) {
                g->resume = 1;
                return g->row * 100 + g->column;
    case 1:;
            }
            g->resume = 2;
            return -g->row;
    case 2:;
        }
    }
    return 0;
}

KERNEL void run(global uint *words) {
    global uint *v = MINE(words);
    Generator g = { 0 };
    ushort produced[20];
    for (int i = 0; i < 20; i++) produced[i] = produce(&g);
    copy((global ushort *)v + 1, produced, 1 + v[15] % 5, v[14] % 4);
}
