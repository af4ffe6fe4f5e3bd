// A workgroup sorts structs in local memory.
#include "program.h"

typedef struct { ulong key; uchar origin; } Item;

KERNEL void run(global uint *words) {
    local Item items[LANES];
    global uint *v = MINE(words);
    size_t lane = get_local_id(0);
    items[lane] = (Item){ (ulong)(v[0] & 3) << 32 | v[1], lane };
    for (size_t run = 2; run <= LANES; run *= 2) {
        for (size_t gap = run / 2; gap; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            local Item *a = items + lane, *b = items + (lane ^ gap);
            if (a < b && (a->key > b->key) == !(lane & run)) { Item t = *a; *a = *b; *b = t; }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    v[0] = items[lane].origin;
    v[1] = items[lane].key >> 16;
}
