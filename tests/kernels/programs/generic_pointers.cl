// One pointer that leads to private, local or global memory, by turns and by way of an integer.
#include "program.h"

__attribute__((noinline)) void rotate_left(uint *items, uint count) {
    uint first = items[0];
    for (uint i = 1; i < count; i++) items[i - 1] = items[i];
    items[count - 1] = first;
}

KERNEL void run(global uint *words) {
    local uint shared[LANES][4];
    global uint *v = MINE(words);
    uint own[4], *places[3] = { own, shared[get_local_id(0)], v };
    for (int i = 0; i < 4; i++) own[i] = places[1][i] = v[4 + i] + i;
    for (int turn = 0; turn < 5; turn++) {
        uint *place = places[v[8 + turn] % 3];
        rotate_left(place, 2 + turn % 3);
        uintptr_t address = (uintptr_t)(place + 1) | 1;
        *(uint *)(address & ~(uintptr_t)3) += place == own ? 100 : address & 3;
        ((uchar *)place)[5 + turn] ^= turn;
    }
    for (int i = 0; i < 4; i++) { v[4 + i] = own[i]; v[8 + i] = shared[get_local_id(0)][i]; }
}
