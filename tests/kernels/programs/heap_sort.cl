// A heap sort of 12-byte records by one of three comparators.
#include "program.h"

typedef struct { short age; uchar rank, flags; float weight; uint id; } Record;
typedef bool (*Before)(const Record *, const Record *);

bool by_age(const Record *a, const Record *b) { return a->age < b->age; }
bool by_rank(const Record *a, const Record *b) { return a->rank != b->rank ? a->rank > b->rank : a->id < b->id; }
bool by_weight(const Record *a, const Record *b) { return a->weight < b->weight; }

static void swap(Record *a, Record *b) { Record t = *a; *a = *b; *b = t; }

void sift(Record *r, int at, int count, Before before) {
    int child = 2 * at + 1;
    if (child + 1 < count && before(&r[child], &r[child + 1])) child++;
    if (child >= count || !before(&r[at], &r[child])) return;
    swap(&r[at], &r[child]);
    sift(r, child, count, before);
}

KERNEL void run(global uint *words) {
    VKFP_MAX_DEPTH(5);
    global uint *v = MINE(words);
    Record r[9];
    for (int i = 0; i < 9; i++) r[i] = (Record){ v[i], v[i] >> 30, 0, (v[i] >> 12) * 0.25f, i };
    Before orders[] = { by_age, by_rank, by_weight }, before = orders[v[9] % 3];
    for (int i = 3; i >= 0; i--) sift(r, i, 9, before);
    for (int end = 8; end > 0; end--) { swap(r, r + end); sift(r, 0, end, before); }
    for (int i = 0; i < 9; i++) v[i] = r[i].id;
}
