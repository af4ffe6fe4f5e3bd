// Measures nested JSON text, which it first copies to private memory and damages.
#include "program.h"

typedef struct { uint deepest, values, characters; } Totals;

const char *value(const char *at, uint depth, Totals *totals) {
    totals->values++;
    if (depth > totals->deepest) totals->deepest = depth;
    if (*at == '"') {
        for (at++; *at != '"'; at++, totals->characters++) if (!*at) return NULL;
        return at + 1;
    }
    if (*at != '[' && *at != '{') return *at >= '0' && *at <= '9' ? at + 1 : NULL;
    char close = *at + 2;
    do at = value(at + 1, depth + 1, totals);
    while (at && (*at == ',' || *at == ':'));
    return at && *at == close ? at + 1 : NULL;
}

KERNEL void run(global uint *words) {
    VKFP_MAX_DEPTH(6);
    global uint *v = MINE(words);
    char text[] = "{\"a\":[1,2,[3,{\"bc\":4}]],\"def\":[[5],6]}";
    text[v[0] % (sizeof text - 1)] = "7]\"x"[v[1] & 3];
    Totals totals = { 0 };
    const char *end = value(text, 0, &totals);
    v[0] = end ? end - text : -1;
    *(global Totals *)(v + 1) = totals;
}
